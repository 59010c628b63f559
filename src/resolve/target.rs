//! What a description says of its target, as opposed to its rules.

use super::Program;
use crate::id::{Map, OrderedSet, Set};
use crate::model::{SettingValue, Settings};
use crate::source::{FileId, Ident, Name};
use crate::syntax::ast::LatencyKind;

impl Program {
    /// The files that hold a CPU, a template or a predicate. The others only declare the target.
    pub fn files_with_rules(&self) -> Set<FileId> {
        let latencies = self.latencies.iter().filter(|it| it.kind != LatencyKind::Listed);
        let mut names: Vec<_> = latencies.map(|it| it.header.name).collect();
        names.extend(self.cpus.iter().map(|cpu| cpu.name));
        names.extend(self.templates.iter().map(|it| it.syntax.header.name));
        names.extend(self.predicates.iter().map(|it| it.name).filter(|name| !name.span.range().is_empty()));
        names.into_iter().map(|name| name.span.file).collect()
    }

    /// Such a file is generated, so no fix edits it.
    pub fn only_lists_instructions(&self, file: FileId) -> bool {
        self.instructions.iter().any(|it| it.syntax.name.span.file == file)
            && !self.files_with_rules().contains(&file)
    }

    /// A list in the target's `llvm { }` blocks, or nothing.
    pub fn target_list(&self, key: &str) -> &[Ident] {
        match (Settings { names: &self.names, all: &self.settings }).get(None, key).map(|it| &it.value) {
            Some(SettingValue::List(names)) => names,
            _ => &[],
        }
    }

    /// The records of the target's features. A list imported without `SubtargetFeatures` has only those of its
    /// processors.
    pub fn features(&self) -> OrderedSet<Name> {
        let mut features = OrderedSet::default();
        for setting in &self.settings {
            if let SettingValue::List(names) = &setting.value
                && self.text(setting.key).ends_with("Features")
            {
                features.extend(names.iter().map(|it| it.name));
            }
        }
        features
    }

    /// By the instruction's name.
    pub fn itinerary_classes(&self) -> Map<Name, Name> {
        let mut classes = Map::default();
        for set in self.sets.iter().filter(|set| set.implicit).map(|set| &set.syntax) {
            classes.extend(set.selection.names().map(|member| (member.name, set.name.name)));
        }
        classes
    }
}
