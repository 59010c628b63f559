//! What ties an instruction to a subunit, and why none of its subunits may run on a CPU.

use super::{Explainer, Step, step};
use crate::diagnostic::wording;
use crate::id::OrderedSet;
use crate::model::{InstructionId, SubunitId, Target, Type};
use crate::resolve::Purpose;
use crate::specialize::instances::Instance;
use crate::specialize::trace::trace;
use crate::syntax::ast::{self, StatementKind};

impl Explainer<'_> {
    /// From the subunit, through any bases, to the list or pattern that names the instruction.
    pub(super) fn tie(self, instruction: InstructionId, subunit: SubunitId) -> Vec<Step> {
        let (program, syntax) = (self.program, &self.program.subunits[subunit]);
        let listed = program.instructions[instruction]
            .syntax
            .subunits
            .iter()
            .find(|name| name.name == syntax.header.name.name);
        if let Some(name) = listed {
            return vec![step(
                format!("tied by the instruction's `subunit({})`", program.text(*name)),
                name.span,
            )];
        }
        let members = &self.expansion.ties.members;
        let included = &syntax.selection.included;
        let holds = |list: &[u32]| list.binary_search(&instruction.0).is_ok();
        if let Some(name) = included.names.iter().find(|&&name| holds(&members.of_name(program, name))) {
            let how = if program.instructions.find(name.name).is_some() {
                "its name".into()
            } else {
                format!("the set `{}`", program.text(*name))
            };
            return vec![step(format!("tied by {how}"), name.span)];
        }
        if let Some(&pattern) = included.patterns.iter().find(|&&pattern| holds(members.of_pattern(pattern)))
        {
            let found = members.of_pattern(pattern);
            let names = found.iter().map(|&id| program.instruction_name(InstructionId(id)));
            let tied = step(format!("tied by the pattern \"{}\"", program.text(pattern)), pattern.span);
            return [tied]
                .into_iter()
                .chain(
                    (found.len() > 1)
                        .then(|| step(format!("which matches {}", wording::list(names, "and")), None)),
                )
                .collect();
        }
        let tied = &self.expansion.ties.classes[self.model.class_of(instruction)].subunits;
        let base = syntax.header.bases.iter().find_map(|name| {
            Some((name, program.subunits.find(name.name).filter(|base| tied.contains(base))?))
        });
        base.map_or(Vec::new(), |(name, base)| {
            [step(format!("takes the instructions of its base `{}`", program.text(*name)), name.span)]
                .into_iter()
                .chain(self.tie(instruction, base))
                .collect()
        })
    }

    /// Names a subunit as it was written.
    pub(super) fn introduce(self, instruction: InstructionId, subunit: SubunitId) -> Step {
        let program = self.program;
        let header = &program.subunits[subunit].header;
        match program.purposes[subunit] {
            Purpose::Named => step(format!("  subunit {}", program.text(header.name)), header.name.span),
            Purpose::Override { replaced: None, .. } => {
                step("  an override of all its other timing", header.span)
            }
            Purpose::Override { replaced: Some(target), .. } => {
                step(format!("  an override of the subunit {}", program.subunit_name(target)), header.span)
            }
            Purpose::Listed(_) => {
                step("  the classes that it lists", program.instructions[instruction].syntax.name.span)
            }
        }
    }

    pub(super) fn why_unsupported(self, instruction: InstructionId) -> Vec<Step> {
        const MOST_SHOWN: usize = 6;
        let (program, tied) =
            (self.program, &self.expansion.ties.classes[self.model.class_of(instruction)].subunits);
        let is_only_a_set = |&id: &SubunitId| {
            program.subunits[id].latencies.is_empty()
                && program.subunit_bases.0.iter().any(|bases| bases.contains(&id))
        };
        let is_elsewhere = |&id: &SubunitId| match program.purposes[id] {
            Purpose::Override { cpu: Some(owner), .. } => owner != self.cpu,
            Purpose::Listed(_) => program.timed[self.cpu].is_empty(),
            _ => false,
        };
        let mut subunits: Vec<SubunitId> =
            tied.iter().copied().filter(|id| !is_only_a_set(id) && !is_elsewhere(id)).collect();
        let overrides = &self.expansion.cpus[self.cpu].overrides;
        let class = self.model.class_of(instruction);
        subunits.retain(|&id| overrides.in_place_of(program, id, class) == Some(id));
        if subunits.is_empty() {
            return vec![step(
                "  it lists no subunit, and no subunit's pattern matches its name",
                program.instructions[instruction].syntax.name.span,
            )];
        }
        let mut steps = Vec::new();
        for &subunit in subunits.iter().take(MOST_SHOWN) {
            let mut instances = self.expansion.cpus[self.cpu]
                .instances
                .iter()
                .filter(|instance| instance.site.subunit == Some(subunit))
                .peekable();
            let reasons = if instances.peek().is_some() {
                instances.map(|instance| self.why_refused(instruction, instance)).collect()
            } else {
                vec![self.why_absent(subunit)]
            };
            steps.push(self.introduce(instruction, subunit));
            steps.extend(
                reasons.into_iter().map(|reason| step(format!("    {}", reason.text), reason.source)),
            );
        }
        let others = subunits.iter().skip(MOST_SHOWN).map(|&subunit| program.subunit_name(subunit));
        steps.extend(
            (subunits.len() > MOST_SHOWN)
                .then(|| step(format!("  nor do {} run here", wording::list(others, "and")), None)),
        );
        steps
    }

    /// The CPU has the subunit, but the instruction cannot use it.
    fn why_refused(self, instruction: InstructionId, instance: &Instance) -> Step {
        let (program, shape) = (self.program, self.program.shape_of(instruction));
        let unit = instance.unit().map_or(String::new(), |unit| {
            format!("on `{}`, ", self.specialized().machine.unit_name(&program.names, unit))
        });
        for (rule, _) in
            trace(program, instance, instruction).rules.into_iter().filter(|(_, excluded)| excluded.is_none())
        {
            let Some(Ok(Target::Operand(index))) =
                rule.operand().map(|operand| shape.find(program, operand, Some(rule.syntax.verb)))
            else {
                continue;
            };
            let Some(Type::Class(class)) = shape.leaves.get(index as usize).map(|leaf| leaf.ty) else {
                continue;
            };
            let own = &program.classes[class];
            if let Some((registers, span)) = rule.classes.iter().find(|(registers, _)| {
                !self.model.members(registers).iter().any(|member| own.members.contains(member))
            }) {
                let (operand, class, port) = (
                    shape.operand_name(&program.names, index),
                    program.text(own.name),
                    self.model.registers_name(*registers),
                );
                return step(
                    format!(
                        "{unit}`{operand}` is in `{class}`, which shares no register with the port's `{port}`"
                    ),
                    *span,
                );
            }
        }
        step(
            format!("{unit}none of its rules applies to the instruction, and it claims no unit"),
            instance.site.unit.map(|unit| unit.2),
        )
    }

    /// The CPU has no instance of the subunit.
    fn why_absent(self, subunit: SubunitId) -> Step {
        let (program, machine) = (self.program, &self.specialized().machine);
        if let Purpose::Listed(classes) = &program.purposes[subunit] {
            let untimed =
                classes.iter().filter(|it| it.writes && !program.timed[self.cpu].contains_key(&it.name));
            let untimed = wording::list(untimed.map(|class| &program.names[class.name]), "or");
            return step(format!("this CPU does not time {untimed}"), None);
        }
        let calls = program
            .templates
            .entries()
            .flat_map(|(id, template)| template.syntax.subunits.iter().map(move |call| (id, call)));
        let calls: Vec<_> =
            calls.filter(|(_, call)| call.name.name == program.subunits[subunit].header.name.name).collect();
        let is_here =
            |template| machine.units.iter().flat_map(|unit| &unit.templates).any(|own| own.id == template);
        if let Some((_, call)) = calls.iter().find(|(template, _)| is_here(*template)) {
            return step(
                format!("a unit of this CPU lists it, but {}", self.failed_guard(&call.guard)),
                call.name.span,
            );
        }
        if let Some((_, first)) = calls.first() {
            let templates: OrderedSet<_> = calls
                .iter()
                .map(|(template, _)| program.text(program.templates[*template].syntax.header.name))
                .collect();
            return step(
                format!("it runs on {}, which this CPU lacks", wording::list(templates, "or")),
                first.name.span,
            );
        }
        let mut reason = None;
        let latencies = program.subunits[subunit]
            .latencies
            .iter()
            .filter_map(|call| program.latencies.find(call.name.name));
        for latency in latencies.flat_map(|latency| program.latency_bases.closure(latency)) {
            ast::walk(&program.latencies[latency].body, &mut |statement| {
                let StatementKind::Fus(fus) = &statement.kind else { return };
                let is_lacking = |name| {
                    program.cpus.find(name).is_none()
                        && machine.kind_by_name.get(&name).is_none_or(|&kind| !machine.kinds[kind].complete)
                };
                let lacking = fus.items.iter().find(|item| is_lacking(item.name.name));
                reason = reason.take().or(lacking.map(|item| {
                    step(
                        format!("its `fus` rule names `{}`, which this CPU lacks", program.text(item.name)),
                        item.name.span,
                    )
                }));
            });
        }
        reason.unwrap_or(step(
            "no unit template lists it, and none of its `fus` rules attaches it to this CPU",
            None,
        ))
    }
}
