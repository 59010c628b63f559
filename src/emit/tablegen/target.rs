//! The records of instructions and registers: their names, and for `--standalone`, their definitions.

use super::Export;
use super::operands::Layout;
use super::text::{Namespace, declared, joined, line, quoted, record, reference, sanitized};
use crate::id::{IdVec, Map, OrderedMap, OrderedSet, Set};
use crate::model::{ClassId, InstructionId, Model, RegisterClass, RegisterId, Registers, SchedClassId, Type};
use std::sync::LazyLock;

/// The records that `Target.td` defines in LLVM 19 or 22, less those with one of these beginnings.
const RESERVED: &str = include_str!("reserved.txt");
const RESERVED_FAMILIES: [&str; 7] = ["anonymous_", "int_", "llvm_", "atomic_", "AMDGPU", "IIT_", "SDNP"];

pub struct Records {
    instructions: IdVec<InstructionId, String>,
    registers: IdVec<RegisterId, String>,
    /// The register classes that standalone output has defined.
    own_classes: Map<Registers, String>,
}

/// Whether `Target.td` has a record of this name.
pub fn is_reserved(name: &str) -> bool {
    static WORDS: LazyLock<Set<&str>> = LazyLock::new(|| RESERVED.split_whitespace().collect());
    WORDS.contains(name)
}

impl Records {
    pub fn new(model: &Model, standalone: bool, names: &mut Namespace) -> Self {
        if standalone {
            // The last two are the variables of `pointer_pseudos`.
            RESERVED.split_whitespace().chain(["mdl_pseudo", "mdl_op"]).for_each(|name| _ = names.take(name));
        }
        let instructions = model.instructions.iter().map(|instruction| instruction.name);
        let wanted: Vec<_> =
            instructions.chain(model.registers.iter().copied()).map(|it| model.text(it)).collect();
        // Every name that can stay is taken before any other is made up.
        let usable =
            |name: &str| sanitized(name) == name && !RESERVED_FAMILIES.iter().any(|it| name.starts_with(it));
        let stays: Vec<bool> =
            wanted.iter().map(|name| names.take(name) && usable(name) || !standalone).collect();
        let name = |(name, stays): (&&str, bool)| {
            if stays { name.to_string() } else { names.fresh(&format!("MDL_{name}")) }
        };
        let mut all = wanted.iter().zip(stays).map(name);
        Records {
            instructions: all.by_ref().take(model.instructions.len()).collect(),
            registers: all.collect(),
            own_classes: Map::default(),
        }
    }

    pub fn instruction(&self, id: InstructionId) -> String {
        reference("Instruction", &self.instructions[id])
    }

    pub fn register(&self, id: RegisterId) -> String {
        reference("Register", &self.registers[id])
    }

    /// A register class with just these registers. An added file cannot define one, since that would
    /// renumber the target's, which are those declared beside the instructions.
    pub fn class(&self, model: &Model, registers: Registers) -> Option<String> {
        if let Some(own) = self.own_classes.get(&registers) {
            return Some(own.clone());
        }
        let target_file = model.instructions.iter().next()?.name.span.file;
        let fits = |class: &&RegisterClass| {
            class.cpu.is_none()
                && class.name.span.file == target_file
                && class.members == model.members(&registers)
        };
        let itself = match registers {
            Registers::Class(class) => Some(&model.register_classes[class]),
            Registers::One(_) => None,
        };
        let class = itself.into_iter().chain(model.register_classes.iter()).find(fits)?;
        Some(reference("RegisterClass", model.text(class.name)))
    }
}

struct Target {
    namespace: String,
    instruction_class: String,
    classes: IdVec<ClassId, String>,
    /// For operands with no class of their own, or an empty one.
    any_class: String,
}

/// The registers, instructions and `Target`.
pub fn standalone(
    export: &mut Export,
    layouts: &IdVec<SchedClassId, Layout>,
    itineraries: &OrderedMap<SchedClassId, String>,
) -> String {
    let (model, stem) = (export.input.model, export.stem.clone());
    let family = sanitized(model.family.map_or("MDL", |name| model.text(name)));
    let name =
        if export.names.take(&family) { family } else { export.names.fresh(&format!("{family}Target")) };
    let any_class = export.names.fresh(&format!("{stem}AnyRegister"));
    let target = Target {
        namespace: quoted(&name),
        instruction_class: format!("{stem}Instruction"),
        classes: model.register_classes.map(|class| match class.members.is_empty() {
            true => any_class.clone(),
            false => export.names.fresh(&format!("{stem}{}", model.text(class.name))),
        }),
        any_class,
    };
    let mut text = "\n".to_owned();
    if export.options.llvm.is_none() {
        text += &pointer_class(&stem);
    }
    text += "include \"llvm/Target/Target.td\"\n\n";
    registers(export, &target, &mut text);
    text += &format!(
        "\nclass {}<dag results, dag sources> : Instruction {{\n  let Namespace = {};\n  \
         let OutOperandList = results;\n  let InOperandList = sources;\n  let hasSideEffects = false;\n}}\n\n",
        target.instruction_class, target.namespace
    );
    let mut definitions = layouts.map(|layout| instruction(export, &target, layout));
    for name in itineraries.values().collect::<OrderedSet<_>>() {
        record(&mut text, 0, &format!("{name} : InstrItinClass"), &[]);
    }
    for (&class, name) in itineraries {
        definitions[class].1.push(format!("Itinerary = {name}"));
    }
    for (id, name) in export.records.instructions.entries() {
        let (class, fields) = &definitions[export.input.model.class_of(id)];
        record(&mut text, 0, &format!("{} : {class}", declared(name)), fields);
    }
    // TableGen refuses a target with no instruction of its own.
    if model.instructions.is_empty() {
        let name = export.names.fresh(&format!("{stem}Nothing"));
        record(&mut text, 0, &format!("{name} : {}<(outs), (ins)>", target.instruction_class), &[]);
    }
    text.push('\n');
    match export.options.llvm {
        None => text += &pointer_pseudos(&stem, &target.any_class),
        Some(22..) => {
            line(&mut text, 0, &format!("defm : RemapAllTargetPseudoPointerOperands<{}>;", target.any_class))
        }
        Some(_) => {}
    }
    let info = export.names.fresh(&format!("{stem}InstrInfo"));
    record(&mut text, 0, &format!("{info} : InstrInfo"), &[]);
    record(&mut text, 0, &format!("{} : Target", declared(&name)), &[format!("InstructionSet = {info}")]);
    text
}

fn registers(export: &mut Export, target: &Target, text: &mut String) {
    let (model, namespace) = (export.input.model, &target.namespace);
    let spare = model.registers.is_empty().then(|| export.names.fresh(&format!("{}Register", export.stem)));
    let records = &export.records;
    let own = records.registers.iter().zip(model.registers.iter().map(|&name| model.text(name)));
    *text += &format!("let Namespace = {namespace} in {{\n");
    for (name, spelling) in own.chain(spare.iter().map(|name| (name, "r"))) {
        record(text, 2, &format!("{} : Register<{}>", declared(name), quoted(spelling)), &[]);
    }
    *text += "}\n\n";
    let mut class = |name: &str, members: String| {
        record(text, 0, &format!("{name} : RegisterClass<{namespace}, [i32], 32, (add {members})>"), &[])
    };
    for (id, own) in model.register_classes.entries().filter(|(_, class)| !class.members.is_empty()) {
        class(&target.classes[id], joined(own.members.iter().map(|&member| records.register(member))));
    }
    class(&target.any_class, joined(model.registers.ids().map(|id| records.register(id)).chain(spare)));
    let files =
        export.input.cpus.iter().flat_map(|&cpu| &model.cpus[cpu].machine.out_of_order.register_files);
    for entry in files.flat_map(|file| &file.entries) {
        let name = match entry.registers {
            _ if export.records.own_classes.contains_key(&entry.registers) => continue,
            Registers::Class(id) => target.classes[id].clone(),
            Registers::One(id) => {
                let name = export.names.fresh(&format!("{}{}", export.stem, model.text(model.registers[id])));
                class(&name, export.records.register(id));
                name
            }
        };
        export.records.own_classes.insert(entry.registers, name);
    }
}

/// The class with its arguments, and the fields.
fn instruction(export: &Export, target: &Target, layout: &Layout) -> (String, Vec<String>) {
    let (leaves, mut names) = (&layout.shape.leaves, Namespace::default());
    let mut operands = |list: &[u32], written: bool| -> Vec<(&str, String)> {
        let operand = |&leaf: &u32| {
            let leaf = &leaves[leaf as usize];
            let ty = match leaf.ty {
                Type::Class(class) => &target.classes[class],
                Type::Operand(_) if !written => "i32imm",
                _ => &target.any_class,
            };
            (ty, names.fresh(&export.input.model.names[leaf.path]))
        };
        list.iter().map(operand).collect()
    };
    let (outs, ins) = (operands(&layout.outs, true), operands(&layout.ins, false));
    let dag = |operator: &str, operands: &[(&str, String)], variadic: bool| {
        let named = operands.iter().map(|(ty, name)| format!("{ty}:${name}"));
        let list = joined(named.chain(variadic.then(|| "variable_ops".to_owned())));
        format!("({})", format!("{operator} {list}").trim_end())
    };
    let mut fields = Vec::new();
    let tie = |(leaf, out): (&u32, &(&str, String))| {
        Some(format!("${} = ${}", out.1, ins[layout.ins.iter().position(|other| other == leaf)?].1))
    };
    if layout.tied() > 0 {
        fields.push(format!("Constraints = \"{}\"", joined(layout.outs.iter().zip(&outs).filter_map(tie))));
    }
    for (field, list) in [("Defs", &layout.implicit_defs), ("Uses", &layout.implicit_uses)] {
        let registers = list.iter().filter_map(|&leaf| match leaves[leaf as usize].field_type {
            Type::Register(register) => Some(export.records.register(register)),
            _ => None,
        });
        fields.extend((!list.is_empty()).then(|| format!("{field} = [{}]", joined(registers))));
    }
    let (outs, ins) = (dag("outs", &outs, false), dag("ins", &ins, layout.shape.variadic));
    (format!("{}<{outs}, {ins}>", target.instruction_class), fields)
}

/// LLVM 22 finds a pseudo's replacement by a class that 19 lacks, and TableGen cannot test for a
/// class. One derived from its forward declaration is valid in both.
fn pointer_class(stem: &str) -> String {
    format!(
        "// Lets this file serve LLVM 19 and 22 alike. `--llvm` leaves it out.
class TargetSpecializedStandardPseudoInstruction;
class {stem}PointerPseudo : TargetSpecializedStandardPseudoInstruction;

"
    )
}

fn pointer_pseudos(stem: &str, registers: &str) -> String {
    format!(
        r#"// LLVM 22 wants a register class for the pointer operands of its pseudo instructions.
if !exists<Instruction>("RELOC_NONE") then
  foreach mdl_pseudo = [LOAD_STACK_GUARD, PREALLOCATED_ARG, PATCHABLE_EVENT_CALL,
                        PATCHABLE_TYPED_EVENT_CALL] in
    def : Instruction, {stem}PointerPseudo {{
      Instruction Instruction = mdl_pseudo;
      let OutOperandList = !foreach(mdl_op, mdl_pseudo.OutOperandList,
                                    !subst(ptr_rc, {registers}, mdl_op));
      let InOperandList = !foreach(mdl_op, mdl_pseudo.InOperandList,
                                    !subst(ptr_rc, {registers}, mdl_op));
      let Namespace = "TargetOpcode";
      let hasSideEffects = true;
      let isPseudo = true;
    }}

"#
    )
}
