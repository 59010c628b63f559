//! Binds a subunit instance's rules to the operands of each class of instructions tied to it.

use super::fold::{Folded, Folder, PhaseFault};
use super::instances::{BoundArm, BoundRule, Instance, Node, Site};
use super::machine::Machine;
use super::ties::Ties;
use super::*;
use crate::diagnostic::Code;
use crate::id::{IdVec, Map};
use crate::resolve::shapes::{Miss, Target, Type};
use crate::syntax::ast::{self, Direction, Expr, ExprKind, Operator, Protection, Verb};
use std::sync::Arc;

pub(super) fn bind_all(
    cx: &mut Context,
    machine: Machine,
    instances: IdVec<InstanceId, Instance>,
    ties: &Ties,
) -> Result<Cpu, Exhausted> {
    let program = cx.program;
    let cpu_span = program.cpus[machine.cpu].name.span;
    cx.spend(ties.classes.len() / 4, cpu_span)?;
    let untied = || {
        ties.classes
            .entries()
            .filter(|(_, class)| class.subunits.is_empty() && class.parents.is_empty())
            .map(|(id, _)| (id, 0))
    };
    let mut behaviors = IdVec::default();
    let mut entries: Vec<(SchedClassId, u32, BehaviorId)> = Vec::new();
    let (mut known, mut misses, mut type_misses) = (Map::default(), Vec::new(), Vec::new());
    for (id, instance) in instances.entries() {
        let untied: Vec<_> = if instance.site.subunit.is_none() { untied().collect() } else { Vec::new() };
        let clients = instance.site.subunit.map_or(&untied, |subunit| &ties.clients[subunit]);
        cx.spend(clients.len() / 2, cpu_span)?;
        known.clear();
        known.shrink_to(64);
        for &(class_id, place) in clients {
            let class = &ties.classes[class_id];
            let key = match instance.sees_types {
                true => (class.shape.0, if instance.conditional { class.opcode_tests } else { 0 }),
                false => (ties.outlines[class_id], 0),
            };
            let (behavior, missed) = match known.get(&key) {
                Some(&outcome) => outcome,
                None => {
                    let mut binder = Binder {
                        cx,
                        machine: &machine,
                        site: instance.site,
                        folder: Folder::new(program, class.members[0]),
                        disqualified: false,
                        missed: Missed::default(),
                    };
                    let behavior = binder
                        .bind(instance)?
                        .map(|body| behaviors.push(Behavior { instance: id, class: class_id, body }));
                    *known.entry(key).or_insert((behavior, binder.missed))
                }
            };
            misses.extend(missed.name.then_some((id, class_id)));
            type_misses.extend(missed.ty.then_some((id, class_id)));
            entries.extend(behavior.map(|behavior| (class_id, place, behavior)));
        }
    }
    // A counting sort by class, since most classes have one entry.
    let mut rows = ties.classes.map(|_| (0, 0));
    entries.iter().for_each(|entry| rows[entry.0].1 += 1);
    let mut start = 0;
    for class in ties.classes.ids() {
        (rows[class], start) = ((start, start), start + rows[class].1);
    }
    let mut sorted = vec![(0, BehaviorId(0)); entries.len()];
    for (class, place, behavior) in entries {
        sorted[rows[class].1 as usize] = (place, behavior);
        rows[class].1 += 1;
    }
    rows.iter().for_each(|&(start, end)| sorted[start as usize..end as usize].sort_unstable());
    inherit_rows(ties, &mut rows);
    Ok(Cpu {
        machine,
        instances,
        behaviors,
        misses,
        type_misses,
        rows,
        row_items: sorted.into_iter().map(|entry| entry.1).collect(),
    })
}

/// Gives `derived` opcodes the behaviors of their parent, where they have none of their own.
fn inherit_rows(ties: &Ties, rows: &mut IdVec<SchedClassId, (u32, u32)>) {
    let is_empty = |(start, end): (u32, u32)| start == end;
    let mut children: Map<SchedClassId, Vec<SchedClassId>> = Map::default();
    for (id, class) in ties.classes.entries() {
        class.parents.iter().for_each(|&parent| children.entry(parent).or_default().push(id));
    }
    let mut givers: std::collections::VecDeque<_> =
        rows.ids().filter(|id| !children.is_empty() && !is_empty(rows[*id])).collect();
    while let Some(parent) = givers.pop_front() {
        for &child in children.get(&parent).into_iter().flatten() {
            if is_empty(rows[child]) {
                rows[child] = rows[parent];
                givers.push_back(child);
            }
        }
    }
}

struct Binder<'a, 'b> {
    cx: &'a mut Context<'b>,
    machine: &'a Machine,
    site: Site,
    folder: Folder<'b>,
    disqualified: bool,
    missed: Missed,
}

/// How references have failed to find an operand.
#[derive(Clone, Copy, Default)]
struct Missed {
    name: bool,
    ty: bool,
}

impl Binder<'_, '_> {
    /// `None` if the instruction cannot use the instance, or would do nothing on it.
    fn bind(&mut self, instance: &Instance) -> Result<Option<Body>, Exhausted> {
        let program = self.folder.program;
        self.cx.spend(3, program.cpus[self.site.cpu].name.span)?;
        if instance.site.subunit.is_none() {
            return Ok(Some(
                self.default_body(program.instructions[self.folder.instruction].syntax.name.span),
            ));
        }
        let body = self.body(&instance.rules, false)?;
        let claims_unit = instance.unit().is_some_and(|unit| {
            self.machine.units[unit].reserved || !self.machine.units[unit].slots.is_empty()
        });
        Ok((!self.disqualified && (claims_unit || !body.is_empty())).then_some(body))
    }

    fn default_body(&self, span: Span) -> Body {
        let first_execute = self.machine.first_execute;
        let access = |(index, leaf): (u32, &crate::resolve::shapes::Leaf)| {
            let verb = if leaf.direction == Direction::In { Verb::Use } else { Verb::Def };
            let phase = Expr { kind: ExprKind::Number(first_execute), span, depth: 0 };
            let rule = ast::Rule {
                verb,
                phase,
                cycles: 1,
                repeat: (1, 1),
                operand: None,
                claims: Vec::new(),
                tag: None,
                bypass: None,
                weak: false,
                span,
            };
            Access {
                rule: Arc::new(rule),
                target: Target::Operand(index),
                phase: Phase::Fixed(first_execute),
                protection: Protection::Protected,
            }
        };
        Body {
            accesses: (0..)
                .zip(&self.folder.shape.leaves)
                .filter(|(_, leaf)| leaf.is_register())
                .map(access)
                .collect(),
            ..Body::default()
        }
    }

    fn body(&mut self, nodes: &[Node], in_arm: bool) -> Result<Body, Exhausted> {
        let mut body = Body::default();
        self.add(nodes, in_arm, &mut body)?;
        body.accesses.sort_by_key(|access| access.phase.fixed().unwrap_or(i32::MAX));
        body.claims.sort_by_key(|claim| claim.phase.fixed().unwrap_or(i32::MAX));
        Ok(body)
    }

    fn add(&mut self, nodes: &[Node], in_arm: bool, body: &mut Body) -> Result<(), Exhausted> {
        let span = self.folder.program.cpus[self.site.cpu].name.span;
        self.cx.spend(nodes.len() * (1 + self.folder.shape.leaves.len() / 32) / 4, span)?;
        for node in nodes {
            match node {
                Node::Rule(rule) => self.rule(rule, in_arm, body)?,
                Node::Fus { bound: Some(fus), .. } => body.fus.push(fus.clone()),
                Node::Fus { syntax, .. } => {
                    self.cx.spend(2 + syntax.items.len(), syntax.span)?;
                    let machine = self.machine;
                    let start = |expr: &Expr| {
                        self.phase(expr).map(|(phase, _)| self.resource_phase(phase, expr.span))
                    };
                    body.fus.extend(machine.fus(syntax, start).map(Arc::new));
                }
                Node::If(arms) => self.choice(arms, in_arm, body)?,
            }
        }
        Ok(())
    }

    fn choice(&mut self, arms: &[BoundArm], in_arm: bool, body: &mut Body) -> Result<(), Exhausted> {
        let (mut open, mut otherwise) = (Vec::new(), &[][..]);
        for arm in arms {
            let Some((name, id)) = arm.predicate else {
                otherwise = &arm.rules;
                break;
            };
            self.cx.evaluated.insert(id);
            let predicate = &self.folder.program.predicates[id];
            self.cx.spend(1 + predicate.size / 2, name.span)?;
            match self.folder.fold(&predicate.formula, &mut |check, _| {
                self.missed.name |= check.operands().any(|operand| self.folder.operand(operand).is_none());
            }) {
                Folded::Known(false) => {}
                Folded::Known(true) => {
                    otherwise = &arm.rules;
                    break;
                }
                Folded::Open(test) => {
                    open.push(Arm { test: Some((name, test)), body: self.body(&arm.rules, true)? })
                }
            }
        }
        if open.is_empty() {
            return self.add(otherwise, in_arm, body);
        }
        open.push(Arm { test: None, body: self.body(otherwise, true)? });
        if open.iter().any(|arm| !arm.body.is_empty()) {
            body.choices.push(open);
        }
        Ok(())
    }

    fn report(&mut self, error: Diagnostic) {
        self.cx.out.push(error.trail(self.site.trail(self.cx.program, self.machine)));
    }

    /// `None` if the rule is dropped.
    fn phase(&mut self, expr: &Expr) -> Option<(Phase, Protection)> {
        let (Folder { program, shape, .. }, machine, site) = (self.folder, self.machine, self.site);
        let operand = |reference: &ast::OperandRef| match shape.find(program, reference, None) {
            Ok(Target::Operand(index)) => Some(index),
            _ => None,
        };
        let mut applies = true;
        expr.operands(&mut |reference| applies &= operand(reference).is_some());
        self.missed.name |= !applies;
        match machine.evaluate(expr, &operand) {
            Ok(phase) => return Some(phase),
            Err(PhaseFault::UnknownPhase(name)) if applies => {
                _ = machine.phase(self.cx, name, &|| site.trail(program, machine))
            }
            Err(PhaseFault::ZeroDivisor(span)) if applies => {
                self.report(Diagnostic::new(Code::Phase, span, "this divisor is zero"))
            }
            Err(PhaseFault::Overflow(span)) if applies => {
                self.report(Diagnostic::limit(span, "this phase's value is too large", limits::CYCLES))
            }
            Err(_) => {}
        }
        None
    }

    fn resource_phase(&mut self, phase: Phase, span: Span) -> Phase {
        if let Some(value @ ..0) = phase.fixed() {
            self.report(Diagnostic::new(
                Code::Phase,
                span,
                format!("this claims a resource in phase {value}, before the instruction issues"),
            ));
        }
        phase
    }

    fn rule(&mut self, rule: &BoundRule, in_arm: bool, body: &mut Body) -> Result<(), Exhausted> {
        let (Folder { program, shape, .. }, syntax) = (self.folder, &rule.syntax);
        let found = syntax
            .operand
            .as_ref()
            .map(|operand| shape.find(program, operand, Some(syntax.verb)))
            .transpose();
        self.missed.name |= found == Err(Miss::Absent);
        self.missed.ty |= matches!(found, Err(Miss::Type(_)));
        let Ok(target) = found else { return Ok(()) };
        let constant = rule.phase.map(|(value, protection)| (Phase::Fixed(value), protection));
        let Some((phase, protection)) = constant.or_else(|| self.phase(&syntax.phase)) else { return Ok(()) };
        let (copies, step) = syntax.repeat;
        self.cx.spend(
            copies as usize * (1 + syntax.phase.depth as usize) + 3 * rule.requests.len(),
            syntax.span,
        )?;
        let kind = match syntax.verb {
            Verb::Hold => ClaimKind::Hold,
            Verb::Res => ClaimKind::Res,
            _ if syntax.weak => ClaimKind::Weak,
            _ => ClaimKind::Use,
        };
        if let Some(target) = target.filter(|_| syntax.verb.reads() || syntax.verb.writes()) {
            // The limits on copies and on the step keep this product within 32 bits.
            for offset in (0..copies).map(|copy| (copy * step) as i32) {
                let phase = match phase.fixed() {
                    Some(first) if first + offset > limits::CYCLES as i32 => {
                        self.report(Diagnostic::limit(
                            syntax.span,
                            "the last repeat's phase is too large",
                            limits::CYCLES,
                        ));
                        break;
                    }
                    Some(first) => Phase::Fixed(first + offset),
                    None if offset == 0 => phase.clone(),
                    None => Phase::Binary(Operator::Add, Arc::new((phase.clone(), Phase::Fixed(offset)))),
                };
                body.accesses.push(Access { rule: syntax.clone(), target, phase, protection });
            }
        }
        let operand = if let Some(Target::Operand(index)) = target { Some(index) } else { None };
        let leaf = operand.and_then(|index| shape.leaves.get(index as usize));
        for request in &rule.requests {
            let declared = request.members.first().and_then(|&member| self.machine.resources[member].phases);
            let (phase, protection) = declared.map_or((phase.clone(), protection), |(start, _)| {
                (Phase::Fixed(start.value), start.protection)
            });
            let phase = self.resource_phase(phase, syntax.phase.span);
            let (take, sharing) = request.sized(self.cx, self.machine, self.site, syntax, leaf);
            let (members, cycles, span) = (request.members.clone(), syntax.cycles, request.syntax.span);
            body.claims.push(Claim {
                kind,
                phase,
                cycles,
                protection,
                members,
                take,
                operand,
                sharing,
                span,
            });
        }
        for &(registers, span) in &rule.classes {
            let Some(operand) = operand else { break };
            let allowed = registers.members(program);
            let satisfiable = match leaf.map(|leaf| leaf.ty) {
                Some(Type::Operand(_)) => continue,
                Some(Type::Class(class)) => {
                    self.cx.spend(program.classes[class].members.len() / 16, span)?;
                    let overlaps = program.classes[class]
                        .members
                        .iter()
                        .any(|register| allowed.binary_search(register).is_ok());
                    self.disqualified |= !overlaps && !in_arm;
                    overlaps
                }
                Some(Type::Register(register)) => allowed.contains(&register),
                Some(Type::Any) | None => true,
            };
            body.constraints.push(Constraint { operand, registers, satisfiable, span });
        }
        Ok(())
    }
}
