//! Names to typed ids, and every check that needs no CPU.
//!
//! Faulty parts are reported and left out, so that the later passes can run on what remains.

mod classes;
pub mod code_facts;
mod constants;
mod duplicates;
mod facts;
mod features;
mod formula;
mod graph;
mod operand_types;
mod overrides;
mod patterns;
mod predicates;
mod program;
mod report;
mod rules;
mod sets;
mod settings;
mod shapes;
mod sums;
mod target;
mod templates;

pub use formula::Formula;
pub use overrides::Purpose;
#[cfg(feature = "cli")]
pub use patterns::as_regex;
pub use patterns::{effort, invalid_pattern, search};
pub use program::Program;
pub use sets::Selected;
pub use shapes::Miss;

use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::elaborate::ConstantNames;
use crate::id::Id;
use crate::model::{CpuId, RegisterClass, ShapeId, TraitsId};
use crate::source::Span;
use crate::syntax::ast::{self, Header, Ident, Item};
use crate::syntax::{Damage, Names};
use program::{Instruction, Links, Template};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Accept a file that only lists instructions, as `check` does.
    pub allow_instructions_alone: bool,
    /// With no instructions, let each subunit stand in for one.
    pub subunits_stand_in: bool,
}

pub fn resolve(
    items: Vec<Item>,
    constants: ConstantNames,
    names: Names,
    damage: Damage,
    options: Options,
    out: &mut Diagnostics,
) -> Program {
    let mut program = Program { names: names.into(), damage, constants, ..Program::default() };
    let Unfiled { classes, predicates, overrides } = file_items(&mut program, items, out);
    add_implicit_templates(&mut program);
    duplicates::check(&program, &classes, &predicates, out);
    facts::declare_registers(&mut program);
    add_classes(&mut program, &classes);
    facts::resolve_registers(&mut program, out);
    let unusable = operand_types::resolve(&mut program, out);
    shapes::resolve(&mut program, &unusable, out);
    facts::resolve_instructions(&mut program, out);
    predicates::resolve(&mut program, predicates, out);
    program.purposes = program.subunits.map(|_| Purpose::Named);
    let times_in_cpus = !overrides.is_empty() || program.cpus.iter().any(|cpu| !cpu.timings.is_empty());
    classes::resolve(&mut program, out);
    overrides::resolve(&mut program, overrides, out);
    sets::resolve(&mut program, out);
    templates::resolve(&mut program, out);
    constants::check(&mut program, out);
    rules::check(&program, out);
    settings::check(&program, out);
    features::check_cpus(&program, out);
    let mut facts = target::facts(&program, out);
    code_facts::add(&program, &mut facts, out);
    program.target = facts.into();
    let only_instructions =
        !program.instructions.is_empty() && program.cpus.is_empty() && program.subunits.is_empty();
    if !(only_instructions && options.allow_instructions_alone) {
        check_ties(&program, out);
        check_structure(&program, times_in_cpus, out);
    }
    if program.instructions.is_empty() && options.subunits_stand_in {
        shapes::add_stand_ins(&mut program);
    }
    program
}

/// What is filed once it is lowered.
#[derive(Default)]
struct Unfiled {
    classes: Vec<ast::RegisterClass>,
    predicates: Vec<ast::Predicate>,
    overrides: Vec<(Option<CpuId>, ast::Override)>,
}

fn file_items(program: &mut Program, items: Vec<Item>, out: &mut Diagnostics) -> Unfiled {
    let mut unfiled = Unfiled::default();
    let count = |wanted: fn(&Item) -> bool| items.iter().filter(|item| wanted(item)).count();
    program.instructions.reserve(count(|item| matches!(item, Item::Instruction(_))));
    let subunits = count(|item| matches!(item, Item::Subunit(_)));
    program.subunits.reserve(subunits);
    program.latencies.reserve(subunits);
    let mut own_groups = Vec::new();
    for item in items {
        match item {
            Item::Family(name) => set_family(program, name, out),
            Item::Import(_) | Item::Generic(_) => {}
            Item::Phases(pipeline) => program.pipelines.push(*pipeline),
            Item::Resources(resources) => program.resources.extend(resources),
            Item::Settings(settings) => program.settings.extend(settings),
            Item::Expectation(expectation) => program.expectations.push(*expectation),
            Item::Cpu(mut cpu) => {
                program.expectations.append(&mut cpu.expectations);
                let id = CpuId::new(program.cpus.len());
                unfiled
                    .overrides
                    .extend(std::mem::take(&mut cpu.overrides).into_iter().map(|it| (Some(id), it)));
                own_groups
                    .extend(cpu.groups.drain(..).map(|group| ast::UnitGroup { cpu: Some(id), ..group }));
                for name in cpu.bases.iter().chain([&cpu.name]) {
                    program.heirs.entry(name.name).or_default().push(id);
                }
                program.cpus.add(cpu.name.name, *cpu);
            }
            Item::Unit(unit) => {
                _ = program.templates.add(unit.header.name.name, Template { syntax: *unit, implicit: false })
            }
            Item::Group(group) => _ = program.groups.add(group.name.name, *group),
            Item::Subunit(mut subunit) => {
                if let Some(latency) = subunit.inline.take() {
                    program.latencies.add(latency.header.name.name, latency);
                }
                program.subunits.add(subunit.header.name.name, *subunit);
            }
            Item::Latency(latency) => _ = program.latencies.add(latency.header.name.name, *latency),
            Item::Instruction(syntax) => {
                let instruction = Instruction {
                    syntax,
                    shape: ShapeId::new(0),
                    traits: TraitsId::new(0),
                    parents: Vec::new(),
                    defined: true,
                    listed: None,
                };
                program.instructions.add(instruction.syntax.name.name, instruction);
            }
            Item::Operand(operand) => _ = program.operand_types.add(operand.name.name, *operand),
            Item::Registers(line) => {
                for &name in &line.declared {
                    program.registers.add(name.name, name);
                }
                program.register_lines.push(*line);
            }
            Item::Class(class) => unfiled.classes.push(*class),
            Item::Predicate(predicate) => unfiled.predicates.push(*predicate),
            Item::Set(set) => {
                _ = program.sets.add(set.name.name, sets::NamedSet { syntax: *set, implicit: false })
            }
            Item::Override(replacement) => unfiled.overrides.push((None, *replacement)),
        }
    }
    // After the others, so that a name finds the one of the top level.
    for group in own_groups {
        let key = (group.cpu, group.name.name);
        let id = program.groups.add(group.name.name, group);
        if let Some(first) = program.own_groups.insert(key, id) {
            out.push(program.duplicate(
                (program.groups[first].name, "unit group"),
                (program.groups[id].name, "unit group"),
            ));
        }
    }
    unfiled
}

fn set_family(program: &mut Program, name: Ident, out: &mut Diagnostics) {
    let first = *program.family.get_or_insert(name);
    if first.name != name.name {
        let message =
            format!("the family is called both `{}` and `{}`", program.text(first), program.text(name));
        out.push(Diagnostic::new(Code::Family, name.span, message).label(first.span, "first named here"));
    }
}

fn add_implicit_templates(program: &mut Program) {
    let units = program.cpus.iter().flat_map(ast::Cpu::all_clusters).flat_map(|cluster| &cluster.units);
    for &(name, _) in units.flat_map(|unit| &unit.kinds) {
        if program.templates.find(name.name).is_none() {
            let header = Header { name, bases: Vec::new(), parameters: Vec::new(), span: name.span };
            program
                .templates
                .add(name.name, Template { syntax: ast::UnitTemplate::empty(header), implicit: true });
        }
    }
}

fn add_classes(program: &mut Program, global: &[ast::RegisterClass]) {
    let local =
        program.cpus.entries().flat_map(|(id, cpu)| cpu.classes.iter().map(move |class| (Some(id), class)));
    for (cpu, class) in global.iter().map(|class| (None, class)).chain(local) {
        let registers = &mut program.registers;
        let register = |member: &Ident| {
            registers.find(member.name).unwrap_or_else(|| registers.add(member.name, *member))
        };
        let mut members: Vec<_> = class.members.iter().map(register).collect();
        members.sort_unstable();
        members.dedup();
        let class = RegisterClass { name: class.name, members, cpu };
        match cpu {
            None => program.classes.add(class.name.name, class),
            Some(_) => program.classes.items.push(class),
        };
    }
}

fn check_ties(program: &Program, out: &mut Diagnostics) {
    for &subunit in program.instructions.iter().flat_map(|instruction| &instruction.syntax.subunits) {
        if program.subunits.find(subunit.name).is_none() {
            program.report_unknown(subunit, "subunit", program.subunits.names(), out);
        }
    }
}

/// A CPU with classes or overrides needs no template.
fn check_structure(program: &Program, times_in_cpus: bool, out: &mut Diagnostics) {
    if program.damage.total || !program.damage.names.is_empty() {
        return;
    }
    let has_phases =
        !program.pipelines.is_empty() || program.cpus.iter().any(|cpu| !cpu.pipelines.is_empty());
    let needed = [
        (has_phases, "phases", "phases { F, E[1..4] }"),
        (!program.cpus.is_empty(), "cpu", "cpu Core { func_unit Alu alu(); }"),
        (times_in_cpus || !program.templates.is_empty(), "func_unit", "func_unit Alu() { subunit add(); }"),
        (times_in_cpus || !program.subunits.is_empty(), "subunit", "subunit add() { latency one(); }"),
        (times_in_cpus || !program.latencies.is_empty(), "latency", "latency one() { def(E1, $rd); }"),
    ];
    let missing: Vec<_> = needed.into_iter().filter(|(present, ..)| !present).collect();
    if !missing.is_empty() {
        let kinds = crate::diagnostic::wording::list(missing.iter().map(|entry| entry.1), "or");
        let examples: Vec<_> = missing.iter().map(|entry| entry.2).collect();
        let error =
            Diagnostic::new(Code::MissingDefinition, Span::START, format!("the description has no {kinds}"));
        out.push(error.note(format!("for example:\n{}", examples.join("\n"))));
    }
}
