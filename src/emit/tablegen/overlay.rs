//! What the target's own `.td` file demands of a model that is added to it.

use super::Export;
use super::text::{joined, line, reference};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Map, OrderedMap, Set};
use crate::model::{CpuId, InstructionId, Model, Setting, SettingValue};
use crate::source::{Ident, Name};

pub fn list(setting: Option<&Setting>) -> &[Ident] {
    match setting.map(|setting| &setting.value) {
        Some(SettingValue::List(names)) => names,
        _ => &[],
    }
}

/// The target's records that have `key`, each with its list.
fn owners<'a>(model: &'a Model, key: &'a str) -> impl Iterator<Item = (Name, &'a [Ident])> {
    let settings = model.settings.iter().filter(move |setting| model.text(setting.key) == key);
    settings.filter_map(|setting| Some((setting.owner?.name, list(Some(setting)))))
}

/// A model must define each of the target's writes and reads. Those that are not `timed` get a stub.
pub fn stubs(export: &Export, timed: &Set<Name>, text: &mut String) {
    let model = export.input.model;
    for (key, class, stub) in [
        ("SchedWrites", "SchedWrite", "WriteRes<mdl_item, []> { let Unsupported = true; }"),
        ("SchedReads", "SchedRead", "ReadAdvance<mdl_item, 0>;"),
    ] {
        let names = list(export.settings(model.target_settings()).get(None, key)).iter();
        let names =
            joined(names.filter(|it| !timed.contains(&it.name)).map(|&it| reference(class, model.text(it))));
        if !names.is_empty() {
            line(text, 2, &format!("foreach mdl_item = [{names}] in"));
            line(text, 4, &format!("def : {stub}"));
        }
    }
}

/// Defines a multiclass with all the stubs, for the CPUs that time no class, and returns its name.
pub fn shared_stubs(export: &mut Export, stem: &str, text: &mut String) -> Option<String> {
    let mut body = String::new();
    stubs(export, &Set::default(), &mut body);
    (!body.is_empty()).then(|| {
        let name = export.names.fresh(&format!("{stem}_Stubs"));
        *text += "// LLVM wants every model to define the writes and reads that instructions list.\n";
        *text += &format!("multiclass {name} {{\n{body}}}\n\n");
        name
    })
}

/// The writes and reads that a model can time itself. The target's others are made of these.
pub fn plain_classes(export: &Export) -> Set<Name> {
    let target = export.settings(export.input.model.target_settings());
    ["SchedWrites", "SchedReads"]
        .iter()
        .flat_map(|key| list(target.get(None, key)))
        .map(|it| it.name)
        .collect()
}

/// A standalone target has LLVM's pseudo instructions, which no description covers.
pub fn is_complete(export: &Export, cpu: CpuId) -> bool {
    let model = export.input.model;
    model.cpu_settings(cpu).is_on(None, "CompleteModel") && !export.options.standalone
}

/// A model may list an instruction only once, so each output marks those that it lists, and leaves out
/// those that an earlier output has marked. TableGen decides that a record is absent only within a `def`.
const LACKING: &str = r#"#ifndef MDL_LACKING
#define MDL_LACKING
class MDL_Lacked;
class MDL_Lacking<list<Instruction> all> {
  list<list<Instruction>> Each = !foreach(item, all,
      !if(!exists<MDL_Lacked>("MDL_Lacked_" # !cast<string>(item)), []<Instruction>, [item]));
  list<Instruction> New = !foldl([]<Instruction>, Each, found, item, !listconcat(found, item));
}
multiclass MDL_Lack<list<Instruction> new, list<SchedMachineModel> models> {
  foreach mdl_item = !if(!empty(new), []<SchedMachineModel>, models) in
    def : InstRW<[], !dag(instrs, new, ?)> { let SchedModel = mdl_item; }
}
#endif
"#;

/// An `InstRW` on an instruction that had no class makes the target's complete models answer for it.
pub fn keep_complete(export: &mut Export, per_operand: &[CpuId], text: &mut String) {
    let model = export.input.model;
    let target = export.settings(model.target_settings());
    let unscheduled: Set<Name> = list(target.get(None, "Unscheduled")).iter().map(|it| it.name).collect();
    let is_listed = |id| {
        let lists =
            |&cpu: &CpuId| is_complete(export, cpu) || !model.cpus[cpu].row(model.class_of(id)).is_empty();
        per_operand.iter().any(lists)
    };
    let all = model.instructions.entries();
    let moved = all.filter(|&(id, it)| unscheduled.contains(&it.name.name) && is_listed(id));
    let moved = joined(moved.map(|(id, _)| export.records.instruction(id)));
    let models = list(target.get(None, "CompleteModels")).iter();
    let models = joined(models.map(|&name| reference("SchedMachineModel", model.text(name))));
    if !moved.is_empty() && !models.is_empty() {
        let name = export.names.fresh(&format!("{}_Unscheduled", export.cpu_stem));
        *text += "\n// The target's complete models must now say that they lack these instructions.\n";
        *text += LACKING;
        line(text, 0, &format!("def {name} : MDL_Lacking<[{moved}]>;"));
        line(text, 0, &format!("defm : MDL_Lack<{name}.New, [{models}]>;"));
        line(text, 0, &format!("foreach mdl_item = {name}.New in"));
        line(text, 2, "def \"MDL_Lacked_\" # !cast<string>(mdl_item) : MDL_Lacked;");
    }
}

pub fn has_processor(model: &Model, name: &str) -> bool {
    owners(model, "Features").any(|(owner, _)| &model.names[owner] == name)
}

/// The target's processor that a CPU's `Like` names.
pub fn model_processor(export: &mut Export, cpu: CpuId) -> Option<Name> {
    let model = export.input.model;
    let setting = model.cpu_settings(cpu).get(None, "Like")?;
    let SettingValue::Text(name) = setting.value else { return None };
    let wanted = model.text(name);
    if !has_processor(model, wanted) {
        let message = format!("the target has no processor `{}`", wanted.escape_debug());
        let known = owners(model, "Features").map(|(owner, _)| &model.names[owner]);
        let error = Diagnostic::new(Code::Export, name.span, message).suggest(wanted, known);
        export.out.push(error.note("`mdlc import` lists the processors at the end of the instruction file"));
    }
    Some(name.name)
}

/// The target's itinerary classes, with their instructions.
pub fn itinerary_classes(model: &Model) -> OrderedMap<String, Vec<InstructionId>> {
    let mut unplaced: Map<Name, InstructionId> =
        model.instructions.entries().map(|(id, it)| (it.name.name, id)).collect();
    let mut classes = OrderedMap::default();
    for (class, members) in owners(model, "Instructions") {
        let members = members.iter().filter_map(|member| unplaced.remove(&member.name));
        classes.insert(model.names[class].to_owned(), members.collect());
    }
    let mut rest: Vec<_> = unplaced.into_values().collect();
    rest.sort_unstable();
    classes.insert("NoItinerary".to_owned(), rest);
    classes
}
