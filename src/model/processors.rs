//! The names by which the command line can choose a CPU.

use super::{CpuId, Model};
use crate::id::OrderedSet;
use crate::source::Name;

impl Model {
    /// All that `cpu_named` takes: the CPUs' own names, their processors, and the aliases of those.
    pub fn names_for_cpus(&self) -> Vec<&str> {
        let machines = || self.cpus.iter().map(|cpu| &cpu.machine);
        let mut names: OrderedSet<Name> = machines().map(|machine| machine.name.name).collect();
        names.extend(machines().flat_map(|machine| &machine.processors).map(|processor| processor.name));
        for (&alias, processor) in &self.target.aliases {
            if names.contains(processor) {
                names.insert(alias);
            }
        }
        names.into_iter().map(|name| &self.names[name]).collect()
    }

    /// The processor to read code for, if an imported CPU is called by its own name. An import sorts them, so the
    /// first may be a mere tuning, or lack the model's vector unit.
    pub fn usual_processor(&self, cpu: CpuId) -> Option<Name> {
        if !self.target.is_imported {
            return None;
        }
        let machine = &self.cpus[cpu].machine;
        let stem = self.text(machine.name).trim_end_matches("Model");
        let rank = |&processor: &Name| {
            let features = self.cpu_settings(cpu).get(Some(processor), "Features");
            let count = features.map_or(0, |setting| setting.value.list().len());
            let is_namesake = self.names[processor].replace(['-', '_'], "").eq_ignore_ascii_case(stem);
            (count > 0, is_namesake, !self.target.triples.contains_key(&processor), count)
        };
        let processors = machine.processors.iter().filter(|it| it.span != machine.name.span);
        // Reversed, so that the first of equals wins.
        processors.map(|it| it.name).rev().max_by_key(rank)
    }
}
