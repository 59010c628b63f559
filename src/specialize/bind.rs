//! Binds a subunit instance's rules to the operands of each class of instructions tied to it.

use super::context::{Context, Exhausted};
use super::fold::{Folded, Folder};
use super::instances::{BoundArm, BoundRule, Instance, Node};
use super::phases::PhaseFault;
use super::site::Site;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::model::{
    Access, Arm, Body, Claim, ClaimKind, Condition, Constraint, Machine, Model, Phase, Target, Type,
};
use crate::resolve::Miss;
use crate::source::Span;
use crate::syntax::ast::{self, Direction, Expr, Operator, Protection, Verb};
use std::sync::Arc;

pub(super) struct Binder<'a, 'b> {
    pub cx: &'a mut Context<'b>,
    pub model: &'a Model,
    pub machine: &'a Machine,
    pub site: Site,
    pub folder: Folder<'b>,
    pub disqualified: bool,
    pub missed: Missed,
}

/// How references have failed to find an operand.
#[derive(Clone, Copy, Default)]
pub(super) struct Missed {
    pub name: bool,
    pub ty: bool,
}

impl Binder<'_, '_> {
    /// `None` if the instruction cannot use the instance, or would do nothing on it.
    pub fn bind(&mut self, instance: &Instance) -> Result<Option<Body>, Exhausted> {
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
        let mut body = Body::default();
        for (index, leaf) in (0..).zip(&self.folder.shape.leaves).filter(|(_, leaf)| leaf.is_register()) {
            body.accesses.push(Access {
                verb: if leaf.direction == Direction::In { Verb::Use } else { Verb::Def },
                target: Target::Operand(index),
                phase: Phase::Fixed(self.machine.first_execute),
                protection: Protection::Protected,
                tag: None,
                bypass: None,
                span,
            });
        }
        body
    }

    pub fn body(&mut self, nodes: &[Node], in_arm: bool) -> Result<Body, Exhausted> {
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
                    match machine.fus(syntax, start) {
                        Some(fus) if syntax.items.iter().any(|item| item.by_operand.is_some()) => {
                            self.busy_by_operand(syntax, fus, body)?
                        }
                        fus => body.fus.extend(fus.map(Arc::new)),
                    }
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
                Folded::Open(test) => open.push(Arm {
                    condition: Some(Condition { name, test }),
                    body: self.body(&arm.rules, true)?,
                }),
            }
        }
        if open.is_empty() {
            return self.add(otherwise, in_arm, body);
        }
        open.push(Arm { condition: None, body: self.body(otherwise, true)? });
        if open.iter().any(|arm| !arm.body.is_empty()) {
            body.choices.push(open);
        }
        Ok(())
    }

    pub fn report(&mut self, error: Diagnostic) {
        self.cx.out.push(error.trail(self.site.trail(self.cx.program, self.machine)));
    }

    /// `None` if the rule is dropped.
    pub fn phase(&mut self, expr: &Expr) -> Option<(Phase, Protection)> {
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
            Err(PhaseFault::Argument(span, fault)) if applies => {
                self.report(Diagnostic::new(Code::Phase, span, fault))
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
        let found = rule.operand().map(|operand| shape.find(program, operand, Some(syntax.verb))).transpose();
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
                body.accesses.push(Access {
                    verb: syntax.verb,
                    target,
                    phase,
                    protection,
                    tag: syntax.tag.map(|tag| tag.name),
                    bypass: syntax.bypass.clone(),
                    span: syntax.span,
                });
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
            let allowed = self.model.members(&registers);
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
