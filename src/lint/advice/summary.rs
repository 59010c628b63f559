//! The few figures of a behavior by which it can be compared with another.

use crate::model::{Access, Behavior, Body, Direction, FusItem, Leaf, Machine, Shape, Target};
use crate::source::Span;
use smallvec::SmallVec;

/// One case of a behavior.
pub struct Summary<'a> {
    pub machine: &'a Machine,
    pub behavior: &'a Behavior,
    pub bodies: SmallVec<[&'a Body; 2]>,
}

#[derive(Clone, Copy)]
pub struct Timed {
    pub cycles: i64,
    pub span: Span,
}

impl<'a> Summary<'a> {
    /// The case in which no test holds, since tests single out special operands.
    pub fn usual(machine: &'a Machine, behavior: &'a Behavior) -> Self {
        let mut bodies: SmallVec<[&Body; 2]> = smallvec::smallvec![&behavior.body];
        let mut at = 0;
        while let Some(&body) = bodies.get(at) {
            let last_arms = body.choices.iter().filter_map(|choice| choice.last());
            bodies.extend(last_arms.filter(|arm| arm.condition.is_none()).map(|arm| &arm.body));
            at += 1;
        }
        Summary { machine, behavior, bodies }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'a Access> + Clone {
        self.bodies.iter().flat_map(|body| &body.accesses)
    }

    pub fn units(&self) -> impl Iterator<Item = &'a FusItem> + Clone {
        let items = self.bodies.iter().flat_map(|body| &body.fus).flat_map(|fus| &fus.items);
        items.filter(|item| item.kind.is_some() && item.cycles > 0)
    }

    /// The unit that it holds for longest.
    #[cfg(feature = "cli")]
    pub fn longest_hold(&self) -> Option<&'a FusItem> {
        self.units().max_by_key(|item| item.cycles)
    }

    fn slowest(&self, is_wanted: impl Fn(Target) -> bool) -> Option<Timed> {
        let writes = self.accesses().filter(|access| access.verb.gives_value() && is_wanted(access.target));
        let timed = |access: &Access| {
            Some(Timed { cycles: self.machine.latency_of(access.phase.fixed()?.into()), span: access.span })
        };
        writes.filter_map(timed).max_by_key(|timed| timed.cycles)
    }

    /// `None` if no rule gives the result a fixed phase.
    pub fn result(&self, operand: u32) -> Option<Timed> {
        self.slowest(|target| target == Target::Operand(operand))
    }

    pub fn latency(&self) -> Option<Timed> {
        self.slowest(|target| matches!(target, Target::Operand(_)))
    }

    /// The first rule, or else the name of the subunit.
    pub fn span(&self) -> Span {
        let fus = self.bodies.iter().flat_map(|body| &body.fus).next().map(|fus| fus.span);
        let subunit = self.behavior.subunit.map(|name| name.span);
        self.latency().map(|timed| timed.span).or(fus).or(subunit).unwrap_or(self.machine.name.span)
    }

    /// The register results of a shape.
    pub fn results(shape: &Shape) -> impl Iterator<Item = (u32, &Leaf)> + Clone {
        (0..).zip(&shape.leaves).filter(|(_, leaf)| leaf.direction == Direction::Out && leaf.is_register())
    }
}
