//! The instructions that have no scheduling class in the target. Once an `InstRW` gives them one, every complete
//! model must list them, whether it is the target's or that of any output.

use super::overlay::list;
use super::text::{full_lines, joined, line, reference};
use super::{Export, selection};
use crate::id::Set;
use crate::model::InstructionId;
use crate::source::Name;

/// A model may list an instruction only once, so each output marks those that it lists, and leaves out
/// those that an earlier output has marked. TableGen decides that a record is absent only within a `def`.
const LACKING: &str = r#"#ifndef MDL_LACKING
#define MDL_LACKING
class MDL_Lacked;
class MDL_Lacking<list<Instruction> all> {
  list<list<Instruction>> Each = !foreach(item, all,
      !if(!exists<MDL_Lacked>("MDL_Lacked_" # !cast<string>(item)), []<Instruction>, [item]));
  list<Instruction> New = !foldl([]<Instruction>, Each, found, item, found # item);
}
multiclass MDL_Lack<list<Instruction> new, list<SchedMachineModel> models> {
  foreach mdl_item = !if(!empty(new), []<SchedMachineModel>, models) in
    def : InstRW<[], !dag(instrs, new, ?)> { let SchedModel = mdl_item; }
}
#endif
"#;

/// Those that a complete model of this output lacks.
pub struct Lacked {
    pub model: String,
    pub instructions: Vec<InstructionId>,
}

/// Empty if the target has no complete model to answer for them.
pub fn all(export: &Export) -> Set<InstructionId> {
    let model = export.input.model;
    let target = export.settings(model.target_settings());
    if list(target.get(None, "CompleteModels")).is_empty() {
        return Set::default();
    }
    let names: Set<Name> = list(target.get(None, "Unscheduled")).iter().map(|it| it.name).collect();
    model.instructions.entries().filter(|(_, it)| names.contains(&it.name.name)).map(|(id, _)| id).collect()
}

pub fn keep_complete(export: &mut Export, lacked: &[Lacked], text: &mut String) {
    let model = export.input.model;
    export.listed.extend(lacked.iter().flat_map(|it| &it.instructions));
    let mut moved: Vec<_> = all(export).intersection(&export.listed).copied().collect();
    moved.sort_unstable();
    if moved.is_empty() {
        return;
    }
    let all = export.names.fresh(&format!("{}_Unscheduled", export.cpu_stem));
    *text += "\n// The target gives these no class. Every complete model must now list them.\n";
    full_lines(
        text,
        0,
        &format!("defvar {all} = [{}];", joined(moved.iter().map(|&id| export.records.instruction(id)))),
    );
    for Lacked { model, instructions } in lacked.iter().filter(|it| !it.instructions.is_empty()) {
        let members = if *instructions == moved {
            format!("(instrs {all})")
        } else {
            selection::dag(export, instructions, &[])
        };
        line(text, 0, &format!("let SchedModel = {model} in"));
        line(text, 2, &format!("def : InstRW<[], {members}>;"));
    }
    let models = list(model.target_settings().get(None, "CompleteModels")).iter();
    let models = joined(models.map(|&name| reference("SchedMachineModel", model.text(name))));
    let name = export.names.fresh(&format!("{}_Lacking", export.cpu_stem));
    *text += LACKING;
    line(text, 0, &format!("def {name} : MDL_Lacking<{all}>;"));
    line(text, 0, &format!("defm : MDL_Lack<{name}.New, [{models}]>;"));
    line(text, 0, &format!("foreach mdl_item = {name}.New in"));
    line(text, 2, "def \"MDL_Lacked_\" # !cast<string>(mdl_item) : MDL_Lacked;");
}
