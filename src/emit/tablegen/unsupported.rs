//! What a CPU lacks: whole features, and the instructions that its model must list as not supported.

use super::classes::Aliases;
use super::{Export, overlay};
use crate::id::Set;
use crate::model::{Cpu, CpuId, InstructionId};
use crate::source::{Ident, Name};

pub fn features<'a>(export: &Export<'a>, cpu: CpuId) -> &'a [Ident] {
    overlay::list(export.settings(export.input.model.cpu_settings(cpu)).get(None, "UnsupportedFeatures"))
}

/// Those that its classes would time although it does not support them. A complete model must also list
/// all others that it lacks, unless LLVM can tell that.
pub fn instructions(export: &Export, cpu: &Cpu, aliases: &Aliases) -> Vec<InstructionId> {
    let model = export.input.model;
    let all = model.instructions.ids();
    if !overlay::is_complete(export, cpu.machine.cpu) {
        return all.filter(|&id| aliases.would_support(model, cpu, model.class_of(id))).collect();
    }
    let target = model.target_settings();
    let guarded = features(export, cpu.machine.cpu).iter().map(|it| target.get(Some(it.name), "Guards"));
    let lists = guarded.chain([target.get(None, "NoSchedulingInfo")]);
    let excused: Set<Name> = lists.flat_map(overlay::list).map(|it| it.name).collect();
    let must_list = |&id: &InstructionId| {
        let class = model.class_of(id);
        cpu.row(class).is_empty()
            && !excused.contains(&model.instructions[id].name.name)
            && !aliases.end_in_stub(model, class)
    };
    all.filter(must_list).collect()
}
