//! An instruction's behaviors: the chain of templates that gives each, and what became of each rule.

use super::{Explainer, Step, step};
use crate::diagnostic::wording;
use crate::id::OrderedSet;
use crate::model::{Behavior, InstructionId, Target};
use crate::resolve::{Miss, Purpose};
use crate::specialize::instances::{BoundRule, Instance};
use crate::specialize::trace::trace;
use crate::syntax::ast::{self, Ident, Sibling, StatementKind};
use std::collections::BTreeSet;

impl Explainer<'_> {
    pub fn instruction(self, instruction: InstructionId) -> Vec<Step> {
        let (mut steps, count) = (self.latency(instruction), self.behaviors(instruction).count());
        let name = self.model.instructions[instruction].name.name;
        for fact in self.model.target_statements().into_iter().filter(|it| it.owner == Some(name)) {
            steps.push(step(format!("  in code, {} {}", fact.what, fact.value), None));
        }
        for fusion in &self.specialized().machine.fusions {
            for (side, place) in [(0, "before"), (1, "after")] {
                let Some(own) = fusion.member(side, instruction) else { continue };
                let others = crate::diagnostic::wording::list(
                    fusion.sides[1 - side].iter().map(|it| it.text(self.model)),
                    "or",
                );
                steps.push(step(
                    format!("  {} is fused straight {place} {others}", own.text(self.model)),
                    fusion.span,
                ));
            }
        }
        if count == 0 {
            steps.extend([step("", None), step("why no unit takes it", None)]);
            steps.extend(self.why_unsupported(instruction));
        }
        for (number, behavior) in (1..).zip(self.behaviors(instruction)) {
            steps.extend([step("", None), step(format!("behavior {number} of {count}"), None)]);
            self.chain(instruction, behavior, &mut steps);
            steps.push(step("", None));
            steps.extend(self.diagram(behavior).into_iter().map(|line| step(format!("  {line}"), None)));
        }
        steps
    }

    fn chain(self, instruction: InstructionId, behavior: &Behavior, steps: &mut Vec<Step>) {
        let (program, cpu) = (self.program, self.specialized());
        let (instance, machine) = (&self.expansion.cpus[self.cpu].instances[behavior.instance], &cpu.machine);
        // A derived opcode has the behaviors of its parent.
        let owner = match instance.site.subunit.is_none_or(|subunit| {
            self.expansion.ties.classes[self.model.class_of(instruction)].subunits.contains(&subunit)
        }) {
            true => instruction,
            false => self.model.classes[behavior.class].members[0],
        };
        steps.push(step(format!("  cpu {}", program.cpu_name(self.cpu)), program.cpus[self.cpu].name.span));
        let Some(subunit) = instance.site.subunit else {
            return steps.push(step("  default rules, by --gen-missing-info", None));
        };
        let name = program.subunit_name(subunit);
        let is_named = matches!(program.purposes[subunit], Purpose::Named);
        match instance.site.unit {
            Some((unit, template, call)) => {
                let template = program.text(program.templates[template].syntax.header.name);
                steps.push(step(
                    format!("  func_unit {template} {}", machine.unit_name(&program.names, unit)),
                    machine.units[unit].name.span,
                ));
                steps.push(if is_named {
                    step(format!("  subunit {name}"), call)
                } else {
                    self.introduce(owner, subunit)
                });
            }
            None if !is_named => steps.push(self.introduce(owner, subunit)),
            None => steps.push(step(
                format!("  subunit {name}, which its `fus` rules attach to this CPU"),
                program.subunits[subunit].header.name.span,
            )),
        }
        if owner != instruction {
            steps.push(step(
                format!("    derived from an instruction timed like `{}`", program.instruction_name(owner)),
                program.instructions[owner].syntax.name.span,
            ));
        }
        steps.extend(
            self.tie(owner, subunit).into_iter().map(|tie| step(format!("    {}", tie.text), tie.source)),
        );
        if let Purpose::Listed(_) = program.purposes[subunit] {
            let own: Vec<_> = program.listed_classes(owner).map(|listed| listed.statement()).collect();
            return self.rules(owner, (instance, behavior), &own, None, steps);
        }
        for call in &program.subunits[subunit].latencies {
            if !instance.site.passes(program, machine, &call.guard) {
                steps.push(step(
                    format!(
                        "  latency {}: dropped, {}",
                        program.text(call.name),
                        self.failed_guard(&call.guard)
                    ),
                    call.name.span,
                ));
                continue;
            }
            for latency in program
                .latencies
                .find(call.name.name)
                .into_iter()
                .flat_map(|latency| program.latency_bases.closure(latency))
            {
                let latency = &program.latencies[latency];
                if is_named {
                    steps.push(step(
                        format!("  latency {}", program.text(latency.header.name)),
                        latency.header.name.span,
                    ));
                }
                self.rules(owner, (instance, behavior), &latency.body, None, steps);
            }
        }
    }

    pub(super) fn failed_guard(self, guard: &[Ident]) -> String {
        format!("it is only for {}", wording::list(guard.iter().map(|&name| self.program.text(name)), "and"))
    }

    /// Within a class, `caller` is the rule that names it.
    fn rules(
        self,
        instruction: InstructionId,
        (instance, behavior): (&Instance, &Behavior),
        body: &[ast::Statement],
        caller: Option<&ast::Rule>,
        steps: &mut Vec<Step>,
    ) {
        let (program, traced) = (self.program, trace(self.program, instance, instruction));
        let mut guarded_out = Vec::new();
        ast::walk(body, &mut |statement| {
            if guarded_out.iter().any(|outer: &crate::source::Span| outer.contains(statement.span)) {
                return;
            }
            let passes = instance.site.passes(program, &self.specialized().machine, &statement.guard);
            let (span, fate) = match &statement.kind {
                StatementKind::Block(_) | StatementKind::If(_) if !passes => {
                    guarded_out.push(statement.span);
                    return steps.push(step(
                        format!("    a block: dropped, {}", self.failed_guard(&statement.guard)),
                        statement.span,
                    ));
                }
                StatementKind::Block(_) | StatementKind::If(_) => return,
                StatementKind::Rule(rule) if rule.sibling == Sibling::Further => return,
                StatementKind::Rule(rule) if passes && program.class_called(self.cpu, rule).is_some() => {
                    let Some(class) = program.class_called(self.cpu, rule) else { return };
                    steps.push(step(format!("    {}: by that class", self.quote(rule.span)), rule.span));
                    let mut inner = Vec::new();
                    let caller = caller.filter(|_| rule.is_for_class()).unwrap_or(rule);
                    let body = &program.latencies[class.latency].body;
                    self.rules(instruction, (instance, behavior), body, Some(caller), &mut inner);
                    return steps
                        .extend(inner.into_iter().map(|it| step(format!("  {}", it.text), it.source)));
                }
                StatementKind::Rule(rule) if passes => {
                    // A rule stands for one for each operand that it, or its caller, names.
                    let naming = self.quote(caller.filter(|_| rule.is_for_class()).unwrap_or(rule).span);
                    let is_own = |bound: &BoundRule| {
                        let operand = bound.operand();
                        bound.syntax.span == rule.span
                            && operand.is_none_or(|it| naming.contains(&self.quote(it.span)))
                    };
                    let own = traced.rules.iter().filter(|(bound, _)| is_own(bound));
                    let fates: Vec<_> = own
                        .map(|&(bound, excluded)| self.fate(instruction, behavior, bound, excluded))
                        .collect();
                    let fate = fates.iter().find(|fate| !fate.starts_with("dropped")).or(fates.first());
                    (
                        rule.span,
                        fate.map_or(
                            "this CPU does not time that class, so it is an ordinary read".into(),
                            String::clone,
                        ),
                    )
                }
                StatementKind::Fus(fus) if passes => {
                    let mut conditions = Vec::new();
                    behavior.body.walk_conditions(&mut |body, when| {
                        conditions.extend(
                            body.fus.iter().filter(|own| own.span == fus.span).map(|_| self.condition(when)),
                        )
                    });
                    (
                        fus.span,
                        conditions.pop().map_or(
                            "dropped, its arm or its operand is not for this instruction".into(),
                            |when| format!("applies{when}"),
                        ),
                    )
                }
                StatementKind::Rule(rule) => {
                    (rule.span, format!("dropped, {}", self.failed_guard(&statement.guard)))
                }
                StatementKind::Fus(fus) => {
                    (fus.span, format!("dropped, {}", self.failed_guard(&statement.guard)))
                }
            };
            steps.push(step(format!("    {}: {fate}", self.quote(span)), span));
        });
    }

    fn fate(
        self,
        instruction: InstructionId,
        behavior: &Behavior,
        rule: &BoundRule,
        excluded: Option<Ident>,
    ) -> String {
        let (program, shape, name) =
            (self.program, self.program.shape_of(instruction), self.program.instruction_name(instruction));
        if let Some(predicate) = excluded {
            return format!("dropped, `{}` decides for another arm on `{name}`", program.text(predicate));
        }
        let mut missed = None;
        rule.references(&mut |reference, verb| {
            missed = missed.or(shape.find(program, reference, verb).err().map(|miss| (reference, miss)))
        });
        match missed {
            Some((reference, Miss::Absent)) => {
                return format!("dropped, `{name}` has no `{}`", self.quote(reference.span));
            }
            Some((_, Miss::Type(index))) => {
                return format!(
                    "dropped, the operand's type is `{}`",
                    self.model.type_name(shape.leaves[index as usize].field_type)
                );
            }
            Some((_, Miss::Direction(_))) => {
                return format!(
                    "dropped, the operand's direction does not admit `{}`",
                    rule.syntax.verb.name()
                );
            }
            None => {}
        }
        let mut effects = OrderedSet::default();
        behavior.body.walk_conditions(&mut |body, when| {
            let accesses = body
                .accesses
                .iter()
                .filter(|access| access.span == rule.syntax.span)
                .map(|access| access.phase.to_string());
            let claims = body
                .claims
                .iter()
                .filter(|claim| rule.syntax.span.contains(claim.span))
                .map(|claim| claim.phase.to_string());
            effects
                .extend(accesses.chain(claims).map(|phase| format!("phase {phase}{}", self.condition(when))));
        });
        if effects.is_empty() {
            "applies, but claims nothing".into()
        } else {
            effects.into_iter().take(8).collect::<Vec<_>>().join(", ")
        }
    }

    /// What an instruction does, one fact a line, for comparing it with `other`. Operands that
    /// `other` lacks are left out.
    pub fn facts(self, instruction: InstructionId, other: InstructionId) -> BTreeSet<String> {
        let (program, cpu, mut facts) = (self.program, self.specialized(), BTreeSet::new());
        facts.insert(
            self.queries()
                .latency(super::opcode(instruction))
                .map_or("has a computed latency".into(), |cycles| format!("has latency {cycles}")),
        );
        for behavior in self.behaviors(instruction) {
            let shape = &program.shapes[self.model.classes[behavior.class].shape];
            let unit = behavior.unit.map_or(String::new(), |unit| {
                format!(" on `{}`", cpu.machine.unit_name(&program.names, unit))
            });
            facts.insert(format!("runs{unit}"));
            behavior.body.walk_conditions(&mut |body, when| {
                let mut add = |fact: String| facts.insert(format!("{fact}{unit}{}", self.condition(when)));
                for access in &body.accesses {
                    let Target::Operand(index) = access.target else { continue };
                    let name = shape.operand_name(&program.names, index);
                    if self.model.operand_named(other, &name, access.verb).is_some() {
                        let tag =
                            access.tag.map_or(String::new(), |tag| format!(" as `{}`", &program.names[tag]));
                        let from = access.bypass.as_ref().map_or(String::new(), |bypass| {
                            let tags: BTreeSet<_> =
                                bypass.tags.iter().map(|&tag| program.text(tag)).collect();
                            format!(" from {tags:?} ({})", bypass.cycles)
                        });
                        add(format!(
                            "has a `{}` of `{name}` in phase {}{tag}{from}",
                            access.verb.name(),
                            access.phase
                        ));
                    }
                }
                let mut rows = std::collections::BTreeMap::<String, usize>::new();
                self.occupied(body).into_iter().for_each(|row| {
                    *rows
                        .entry(format!("`{}` for {} from phase {}", row.label, row.cycles, row.start))
                        .or_default() += 1
                });
                rows.into_iter().for_each(|(row, times)| {
                    _ = add(format!(
                        "claims {row}{}",
                        if times > 1 { format!(" {times} times") } else { String::new() }
                    ))
                });
                let flags: BTreeSet<_> = body.fus.iter().flat_map(|fus| fus.flags.names()).collect();
                flags.into_iter().for_each(|flag| _ = add(format!("is `{flag}`")));
                let micro_ops: i64 = body.fus.iter().map(|fus| i64::from(fus.micro_ops)).sum();
                if !body.fus.is_empty() && (micro_ops != 1 || !when.is_empty()) {
                    add(format!("takes {micro_ops} micro-ops"));
                }
            });
        }
        facts
    }
}
