//! Which of the target's own writes and reads a model times, and which instructions need nothing more.

use super::{Export, overlay};
use crate::id::{Map, Set};
use crate::model::{ClassTiming, Cpu, Model, SchedClassId};
use crate::source::Name;

pub struct Aliases<'a> {
    /// Each becomes a `WriteRes`, a `ReadAdvance` or a `SchedAlias`.
    pub timings: Vec<&'a ClassTiming>,
    /// The classes that a model can time.
    definable: Set<Name>,
    /// For each class that the CPU times, whether its alias says all that it does.
    is_exact: Map<Name, bool>,
}

impl<'a> Aliases<'a> {
    pub fn new(export: &Export, cpu: &'a Cpu) -> Self {
        let definable = overlay::plain_classes(export);
        let is_alias = |timing: &ClassTiming| definable.contains(&timing.class.name);
        // A forward depends on the units of the whole instruction.
        let is_exact = |timing| is_alias(timing) && timing.is_plain && cpu.machine.forwards.is_empty();
        Aliases {
            timings: cpu.class_timings.iter().filter(|timing| is_alias(timing)).collect(),
            is_exact: cpu.class_timings.iter().map(|timing| (timing.class.name, is_exact(timing))).collect(),
            definable,
        }
    }

    /// Whether the instructions of a class run as they list, and the aliases say how.
    pub fn give_timing(&self, model: &Model, cpu: &Cpu, class: SchedClassId) -> bool {
        let is_exact = |name| self.is_exact.get(&name).copied().unwrap_or(self.definable.contains(&name));
        matches!(cpu.row(class), &[only] if cpu.behaviors[only].is_listed)
            && !model.classes[class].listed.is_empty()
            && model.classes[class].listed.iter().all(|listed| is_exact(listed.name))
    }

    pub fn is_definable(&self, class: Name) -> bool {
        self.definable.contains(&class)
    }

    fn is_stub(&self, class: Name) -> bool {
        self.definable.contains(&class) && !self.is_exact.contains_key(&class)
    }

    /// Whether LLVM takes the instructions for unsupported. A write after a stub would undo that.
    pub fn end_in_stub(&self, model: &Model, class: SchedClassId) -> bool {
        let last = model.classes[class].listed.iter().rfind(|listed| listed.writes);
        last.is_some_and(|listed| self.is_stub(listed.name))
    }

    /// Whether the aliases may time instructions that the CPU does not support.
    pub fn would_support(&self, model: &Model, cpu: &Cpu, class: SchedClassId) -> bool {
        let listed = &model.classes[class].listed;
        !self.timings.is_empty()
            && cpu.row(class).is_empty()
            && !listed.is_empty()
            && !listed.iter().any(|listed| listed.writes && self.is_stub(listed.name))
    }
}
