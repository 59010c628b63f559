//! Reports what a schedule must obey to run correctly, and LLVM's tables cannot hold.
//!
//! To LLVM a timing is a hint: it takes the hardware to stall, and any unit to reach any register. Where that
//! is so, an approximation costs only speed. These are the rules for which it is not so.

use super::Export;
use super::operands::Layout;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{IdVec, OrderedSet, Set};
use crate::model::{Behavior, Constraint, Cpu, Machine, Model, Protection, SchedClassId, Target, Type};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Loss {
    Phase(Protection),
    /// An operand with no rule is timed in the first execute phase.
    DefaultPhase(Protection),
    PortClass,
    PairDistance,
}

impl Loss {
    fn cause(self) -> String {
        match self {
            Loss::Phase(protection) => format!("cannot say that this phase is `{}`", protection.name()),
            Loss::DefaultPhase(protection) => {
                format!("cannot say that an operand with no rule here is `{}`", protection.name())
            }
            Loss::PortClass => "cannot hold a port's register class".to_owned(),
            Loss::PairDistance => "have no distances for a write after a write or a read".to_owned(),
        }
    }

    fn danger(self) -> &'static str {
        match self {
            Loss::Phase(_) | Loss::DefaultPhase(_) => "llc would count on the hardware to stall",
            Loss::PortClass => "llc would count on a unit that cannot reach the register",
            Loss::PairDistance => "llc would put the two instructions closer than this",
        }
    }
}

pub fn check(export: &mut Export, cpu: &Cpu, layouts: &IdVec<SchedClassId, Layout>) {
    let (model, machine) = (export.input.model, &cpu.machine);
    let mut losses = OrderedSet::default();
    let execute = execute_protection(machine);
    for (class, layout) in layouts.entries() {
        for behavior in cpu.behaviors_of(class) {
            add_rules(model, behavior, layout, &mut losses);
            if execute != Protection::Protected && has_untimed_register(behavior, layout) {
                losses.insert((behavior.subunit.unwrap_or(machine.name).span, Loss::DefaultPhase(execute)));
            }
        }
    }
    for stated in machine.pair_distances.values() {
        if stated.cycles == 0 {
            let cause = format!("LLVM's tables {}", Loss::PairDistance.cause());
            export.approximate(stated.span, &cause, "LLVM's own distance, which is no shorter");
        } else {
            losses.insert((stated.span, Loss::PairDistance));
        }
    }
    export.out.extend(losses.into_iter().map(|(span, loss)| report(model, machine, span, loss)));
}

fn add_rules(model: &Model, behavior: &Behavior, layout: &Layout, losses: &mut OrderedSet<(Span, Loss)>) {
    behavior.body.walk(&mut |body| {
        let accesses = body.accesses.iter().map(|access| (access.span, access.protection));
        let claims = body.claims.iter().map(|claim| (claim.span, claim.protection));
        for (span, protection) in accesses.chain(claims) {
            if protection != Protection::Protected {
                losses.insert((span, Loss::Phase(protection)));
            }
        }
        for constraint in body.constraints.iter().filter(|it| narrows(model, layout, it)) {
            losses.insert((constraint.span, Loss::PortClass));
        }
    });
}

/// Whether the port lacks a register that the operand's own type allows.
fn narrows(model: &Model, layout: &Layout, constraint: &Constraint) -> bool {
    let allowed = model.members(&constraint.registers);
    let is_barred = |register| allowed.binary_search(register).is_err();
    match layout.shape.leaves.get(constraint.operand as usize).map(|leaf| &leaf.ty) {
        Some(Type::Class(class)) => model.register_classes[*class].members.iter().any(is_barred),
        Some(Type::Register(register)) => is_barred(register),
        _ => true,
    }
}

fn execute_protection(machine: &Machine) -> Protection {
    let execute = machine.phases.values().find(|phase| phase.value == machine.first_execute);
    execute.map_or(Protection::Protected, |phase| phase.protection)
}

fn has_untimed_register(behavior: &Behavior, layout: &Layout) -> bool {
    let mut timed = Set::default();
    behavior.body.walk(&mut |body| timed.extend(body.accesses.iter().map(|access| access.target)));
    let mut registers = layout.slots(true).into_iter().chain(layout.slots(false));
    registers.any(|leaf| !timed.contains(&Target::Operand(leaf)))
}

/// The message names the CPU, so that allowing a shared rule on one CPU does not hide it on another.
fn report(model: &Model, machine: &Machine, span: Span, loss: Loss) -> Diagnostic {
    let message = format!("for `{}`, LLVM's tables {}", model.text(machine.name), loss.cause());
    Diagnostic::new(Code::UnsafeApproximation, span, message)
        .label(machine.name.span, "on this CPU")
        .note(format!("{}, so its code could be wrong", loss.danger()))
        .note("if a pass of the target sees to this, put `#[allow(unsafe-approximation)]` on the rule or the CPU")
}
