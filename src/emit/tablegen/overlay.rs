//! What the target's own `.td` file demands of a model that is added to it.

use super::statements::{Side, Statement};
use super::text::reference;
use super::{Export, class_lists};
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

/// Defines a record of `class` for each of the target's writes or reads. `rest` has its further arguments.
pub fn for_each(side: Side, names: &[&str], class: &str, rest: &str) -> String {
    match names {
        [only] => format!("def : {class}<{}, {rest}>;", reference(side.class(), only)),
        _ => format!(
            "foreach mdl_item = {} in\ndef : {class}<mdl_item, {rest}>;",
            class_lists::list(side, names)
        ),
    }
}

/// A model must define each of the target's writes and reads. Those that are not `timed` get a stub.
/// `in_use` has the classes that time some instruction.
pub fn stubs(export: &Export, timed: &Set<Name>, in_use: &Set<Name>) -> Vec<Statement> {
    let model = export.input.model;
    let mut defined = timed.clone();
    let mut multiclasses: Vec<_> = owners(model, "Stubs").filter(|_| !export.options.standalone).collect();
    // One can include another.
    multiclasses.sort_by_key(|(_, classes)| std::cmp::Reverse(classes.len()));
    // Their reads are unsupported too, and so would be an instruction that lists one.
    multiclasses.retain(|(_, classes)| {
        let fits = classes.iter().all(|it| !defined.contains(&it.name) && !in_use.contains(&it.name));
        defined.extend(classes.iter().map(|it| it.name).filter(|_| fits));
        fits
    });
    let mut stubs: Vec<_> = multiclasses
        .iter()
        .map(|&(name, _)| Statement::new(format!("defm : {};", &model.names[name])))
        .collect();
    stubs.sort_by(|a, b| a.text.cmp(&b.text));
    let untimed = |key| -> Vec<&str> {
        let all = list(export.settings(model.target_settings()).get(None, key)).iter();
        all.filter(|it| !defined.contains(&it.name)).map(|&it| model.text(it)).collect()
    };
    let (writes, reads) = (untimed("SchedWrites"), untimed("SchedReads"));
    if !writes.is_empty() {
        let writes = class_lists::list(Side::Write, &writes);
        stubs.push(Statement::new(format!("let Unsupported = true in\ndefm : MDL_WriteRes<{writes}, []>;")));
    }
    if !reads.is_empty() {
        stubs.push(Statement::new(for_each(Side::Read, &reads, "ReadAdvance", "0")));
    }
    stubs
}

/// Defines a multiclass with all the stubs, for the CPUs that time no class, and returns its name.
pub fn shared_stubs(export: &mut Export, stem: &str, text: &mut String) -> Option<String> {
    let body: String =
        stubs(export, &Set::default(), &Set::default()).iter().map(|it| it.lines(None, |_| None)).collect();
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

/// Those, and all others that the target has outside its models. An older import does not list the others.
pub fn all_classes(model: &Model) -> Option<Set<Name>> {
    let target = model.target_settings();
    if model.target.is_imported {
        target.get(None, "OtherReadWrites")?;
    }
    let lists = ["SchedWrites", "SchedReads", "OtherReadWrites"].map(|key| list(target.get(None, key)));
    Some(lists.into_iter().flatten().map(|it| it.name).collect())
}

/// A standalone target has LLVM's pseudo instructions, which no description covers.
pub fn is_complete(export: &Export, cpu: CpuId) -> bool {
    let model = export.input.model;
    model.cpu_settings(cpu).is_on(None, "CompleteModel") && !export.options.standalone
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
