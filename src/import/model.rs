//! Lays out the model file: the CPUs, their subunits, the predicates and the named sets of instructions.

use super::layout::{Namespace, WIDTH, fill, quoted};
use super::records::{Record, Records};
use super::subunits::{self, Statement};
use super::timing::{Cpu, UNKNOWN_PHASE, last_phase};
use super::{Losses, cpus, instructions, ties};
use crate::id::{OrderedMap, OrderedSet, Set};
use crate::resolve::Program;

/// A top-level definition, or a comment.
pub struct Item {
    pub text: String,
    /// The CPUs and timings that a subunit stands for.
    pub timings: Vec<(usize, usize)>,
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        Item { text, timings: Vec::new() }
    }
}

pub struct Source<'a> {
    pub records: &'a Records,
    /// The instruction file, compiled.
    pub program: &'a Program,
    pub instruction_file: &'a str,
    pub cpus: &'a [Cpu<'a>],
    pub predicates: &'a [String],
}

/// A subunit of the file. CPUs with itineraries share one where they agree.
struct Written {
    name: String,
    parameters: usize,
    statements: Vec<Statement>,
    timings: Vec<(usize, usize)>,
}

/// `apart` is, for each CPU, what `subunits::gather` takes.
pub fn items(source: &Source, apart: &[Set<usize>], losses: &mut Losses) -> Vec<Item> {
    let Source { records, program, cpus, .. } = *source;
    let attributed: OrderedSet<String> =
        records.of_class("Instruction").flat_map(instructions::subunits).collect();
    let mut namespace = Namespace::default();
    attributed.iter().for_each(|name| _ = namespace.take([name.clone()]));
    let mut written: OrderedMap<(String, Vec<u32>), Written> = OrderedMap::default();
    let mut instances = vec![Vec::new(); cpus.len()];
    for (at, cpu) in cpus.iter().enumerate() {
        let gathered = subunits::gather(program, cpu, &apart[at]);
        let live_tags = subunits::live_tags(cpu, &gathered);
        for subunit in gathered {
            let ((timing, wishes), statements) =
                (&cpu.timings[subunit.timing], subunit.statements(program, cpu, &live_tags));
            let details = subunit
                .detail(program)
                .into_iter()
                .chain([program.instruction_name(crate::model::InstructionId(subunit.instructions[0]))]);
            let wishes = wishes
                .iter()
                .cloned()
                .chain(details.map(|detail| format!("{}_{}", wishes[0], detail.replace('.', "_"))));
            let parameters = timing.stages.as_ref().map_or(0, |instances| instances[0].len());
            let key = (subunits::on_one_line(&statements), subunit.instructions);
            let entry = written.entry(key).or_insert_with(|| Written {
                name: namespace.take(wishes),
                parameters,
                statements,
                timings: Vec::new(),
            });
            entry.timings.push((at, subunit.timing));
            instances[at].extend(
                timing
                    .stages
                    .iter()
                    .flatten()
                    .map(|arguments| fill(&format!("  subunit {}(", entry.name), arguments, ", ", ");\n")),
            );
        }
    }
    let clients: Vec<&[u32]> = written.keys().map(|key| &key.1[..]).collect();
    let ties = ties::tie(
        &clients,
        families(records),
        program.instructions.ids().map(|id| program.instruction_name(id)).collect(),
        &mut namespace,
    );

    let last = written.keys().map(|key| last_phase(&key.0)).max().unwrap_or(0).max(4);
    let unknown = if written.keys().any(|key| key.0.contains("UNKNOWN_PHASE")) {
        format!(", UNKNOWN_PHASE = {UNKNOWN_PHASE}")
    } else {
        String::new()
    };
    let mut items: Vec<Item> = vec![
        format!("\nimport {};", quoted(source.instruction_file)).into(),
        format!("\n// A result of latency n is written in phase En.\nphases {{ F1, E[1..{last}]{unknown} }}")
            .into(),
    ];
    let (mut groups, mut subunits) = (Set::default(), written.into_iter().zip(ties.of_subunit).peekable());
    for (at, cpu) in cpus.iter().enumerate() {
        items.extend([String::new().into(), cpus::definition(cpu, losses).into(), String::new().into()]);
        if cpu.has_itineraries {
            let units = cpu.resources.iter().map(|unit| super::layout::identifier(unit.name()));
            let units = if cpu.resources.is_empty() {
                String::new()
            } else {
                fill("  resource ", units, ", ", ";\n")
            };
            items.push(
                format!("func_unit {}() {{\n{units}{}}}", cpus::stages_template(cpu), instances[at].concat())
                    .into(),
            );
        }
        let new_groups =
            cpu.resources.iter().filter(|resource| resource.is("ProcResGroup") && groups.insert(**resource));
        items.extend(new_groups.map(|&group| cpus::group_definition(group).into()));
        while let Some((((line, _), subunit), ties)) =
            subunits.next_if(|((_, subunit), _)| subunit.timings[0].0 == at)
        {
            items.push(Item { text: subunit_text(&subunit, &line, &ties), timings: subunit.timings });
        }
    }
    if !source.predicates.is_empty() {
        items.push(String::new().into());
        items.extend(source.predicates.iter().cloned().map(Item::from));
    }
    if !ties.sets.is_empty() {
        items.push("\n// Sets of instructions that several subunits take as a base.".to_owned().into());
        items.extend(
            ties.sets
                .iter()
                .map(|(name, ties)| fill(&format!("subunit {name} : "), ties, " : ", " () {}").into()),
        );
    }
    items.extend(
        starting_point(cpus.iter().all(|cpu| cpu.timings.is_empty()), &attributed, &mut namespace)
            .into_iter()
            .map(Item::from),
    );
    items
}

fn subunit_text(subunit: &Written, line: &str, ties: &[String]) -> String {
    let parameters: Vec<String> = (0..subunit.parameters).map(|number| format!("stage{number}")).collect();
    let parameters =
        if parameters.is_empty() { String::new() } else { format!("resource {}", parameters.join(", ")) };
    let header = fill(&format!("subunit {} : ", subunit.name), ties, " : ", &format!(" ({parameters}) {{{{"));
    match header.len() + line.len() + 4 <= WIDTH {
        true => format!("{header} {line} }}}}"),
        false => format!("{header}\n{}}}}}", subunits::on_lines(&subunit.statements, "  ")),
    }
}

/// The instructions of each of the target's own lists of writes, or itinerary classes.
fn families(records: &Records) -> Vec<(String, Vec<u32>)> {
    let mut families: OrderedMap<Record, Vec<u32>> = OrderedMap::default();
    for (number, instruction) in (0..).zip(records.of_class("Instruction")) {
        let class = instruction.records("SchedRW").next().or(instruction.record("Itinerary"));
        class
            .filter(|class| !class.is_anonymous())
            .into_iter()
            .for_each(|class| families.entry(class).or_default().push(number));
    }
    families.into_iter().map(|(class, members)| (format!("All_{}", class.name()), members)).collect()
}

/// Defines the subunits that `SubUnits` attributes name, and a CPU for them if the target has no model.
fn starting_point(
    needs_cpu: bool,
    attributed: &OrderedSet<String>,
    namespace: &mut Namespace,
) -> Vec<String> {
    let mut items = Vec::new();
    if !attributed.is_empty() {
        items.push(
            "\n// The subunits that instructions name in `SubUnits<[...]>`. Their rules are yours to write."
                .to_owned(),
        );
        items.extend(
            attributed
                .iter()
                .map(|name| format!("subunit {name}() {}", if needs_cpu { "{{ }}" } else { "{}" })),
        );
    }
    if needs_cpu {
        items.push("\n// No model of the target times any instruction, so this one has no rules yet: every latency is the default.".to_owned());
        let mut names: Vec<String> = attributed.iter().cloned().collect();
        if names.is_empty() {
            names.push(namespace.take(["every_instruction".to_owned()]));
            items.push(format!("subunit {} : \".\" () {{{{ }}}}", names[0]));
        }
        items.push(format!(
            "func_unit NewUnit() {{\n{}}}",
            names.iter().map(|name| format!("  subunit {name}();\n")).collect::<String>()
        ));
        items.push("cpu NewCpu { func_unit NewUnit unit(); }".to_owned());
    }
    items
}
