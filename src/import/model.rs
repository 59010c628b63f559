//! Lays out the model file: what several CPUs share, and then each CPU with all that is its own.

use super::layout::{Namespace, fill, identifier, quoted};
use super::overrides::{self, Piece};
use super::predicates::Definition;
use super::records::{Record, Records};
use super::statements::{self, with_commas};
use super::timing::{Cpu, UNKNOWN_PHASE, last_phase};
use super::{Losses, cpus, instructions};
use crate::id::{OrderedMap, OrderedSet, Set};
use crate::pattern::PatternWriter;
use crate::resolve::Program;

/// Some whole lines: a definition, a statement of a CPU, or a comment.
pub struct Item {
    pub text: String,
    /// Set for an override, whose rules may have to number their operands.
    pub piece: Option<PieceId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PieceId {
    cpu: usize,
    piece: usize,
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        Item { text, piece: None }
    }
}

pub struct Source<'a> {
    records: &'a Records,
    /// The instruction file, compiled.
    program: &'a Program,
    instruction_file: &'a str,
    cpus: &'a [Cpu<'a>],
    predicates: &'a [Definition],
    /// By CPU.
    pieces: Vec<Vec<Piece<'a>>>,
}

impl<'a> Source<'a> {
    pub fn new(
        records: &'a Records,
        program: &'a Program,
        instruction_file: &'a str,
        cpus: &'a [Cpu<'a>],
        predicates: &'a [Definition],
    ) -> Self {
        let writer =
            PatternWriter::new(program.instructions.ids().map(|id| program.instruction_name(id)).collect());
        let pieces = cpus.iter().map(|cpu| overrides::pieces(program, cpu, &writer)).collect();
        Source { records, program, instruction_file, cpus, predicates, pieces }
    }

    /// The overrides in `numbered` name no operand.
    pub fn items(&self, numbered: &Set<PieceId>, losses: &mut Losses) -> Vec<Item> {
        let attributed: OrderedSet<String> =
            self.records.of_class("Instruction").flat_map(instructions::subunits).collect();
        let mut namespace = Namespace::default();
        attributed.iter().for_each(|name| _ = namespace.take([name.clone()]));
        let mut groups: OrderedMap<Record, Vec<usize>> = OrderedMap::default();
        for (at, cpu) in self.cpus.iter().enumerate() {
            for &group in cpu.resources.iter().filter(|resource| resource.is("ProcResGroup")) {
                groups.entry(group).or_default().push(at);
            }
        }
        let definitions = |is_wanted: &dyn Fn(&[usize]) -> bool| -> Vec<Item> {
            let groups = groups
                .iter()
                .filter(|(_, users)| is_wanted(users))
                .map(|(&group, _)| cpus::group_definition(group));
            let predicates =
                self.predicates.iter().filter(|it| is_wanted(&it.users)).map(|it| it.text.clone());
            groups.chain(predicates).map(Item::from).collect()
        };

        let mut items = definitions(&|users| users.len() > 1);
        if !items.is_empty() {
            items.insert(0, "\n// What several CPUs share.".to_owned().into());
        }
        for at in 0..self.cpus.len() {
            items.push(String::new().into());
            self.add_cpu(at, numbered, &mut namespace, &mut items, losses);
            items.extend(definitions(&|users| users == [at]));
        }
        let needs_cpu = self.cpus.iter().all(Cpu::times_nothing);
        items.extend(starting_point(needs_cpu, &attributed, &mut namespace).into_iter().map(Item::from));

        let last = items.iter().map(|item| last_phase(&item.text)).max().unwrap_or(0).max(4);
        let mut phases = format!("F1, E[1..{last}]");
        if items.iter().any(|item| item.text.contains("UNKNOWN_PHASE")) {
            phases += &format!(", UNKNOWN_PHASE = {UNKNOWN_PHASE}");
        }
        let head = [
            format!("import {};", quoted(self.instruction_file)),
            format!("phases {{ {phases} }}  // A result of latency n is written in phase En."),
        ];
        items.splice(..0, head.map(Item::from));
        items
    }

    fn add_cpu(
        &self,
        at: usize,
        numbered: &Set<PieceId>,
        namespace: &mut Namespace,
        items: &mut Vec<Item>,
        losses: &mut Losses,
    ) {
        let cpu = &self.cpus[at];
        items.extend(cpus::opening(cpu, losses).into_iter().map(Item::from));
        let class = |class: &super::timing::ClassDefinition| {
            Item::from(statements::listing("class", &with_commas(class.names.iter().cloned()), &class.body))
        };
        items.extend(cpu.classes.iter().map(class));
        let dead_tags = overrides::dead_tags(self.program, &self.pieces[at]);
        let mut subunits = Vec::new();
        let mut instances = String::new();
        let mut previous = None;
        for (number, piece) in self.pieces[at].iter().enumerate() {
            let id = PieceId { cpu: at, piece: number };
            if previous.replace(piece.source).is_none_or(|source| !std::ptr::eq(source, piece.source)) {
                items.extend(piece.source.classes.iter().map(class));
            }
            let body = piece.body(self.program, !numbered.contains(&id), &dead_tags);
            let Some(first) = piece.source.alternatives.first() else {
                items.push(Item {
                    text: statements::listing("override", &piece.selection(","), &body),
                    piece: Some(id),
                });
                continue;
            };
            let name = namespace.take([format!(
                "{}_{}",
                piece.source.terms.first().map_or("Stages", |it| &it.text),
                cpu.name
            )]);
            for arguments in &piece.source.alternatives {
                instances += &fill(&format!("  subunit {name}("), arguments, ", ", ");\n");
            }
            let parameters: Vec<String> = (0..first.len()).map(|number| format!("stage{number}")).collect();
            let tail = format!(" (resource {})", parameters.join(", "));
            let head = fill(&format!("subunit {name} : "), piece.selection(" :"), " ", &tail);
            subunits.push(Item { text: statements::block(&head, &body, 2), piece: Some(id) });
        }
        items.push("}".to_owned().into());
        if !subunits.is_empty() {
            // A name in `a | b` that the template cannot see would be a new resource.
            let head = format!("func_unit {}(resource ", identifier(&cpus::stages_template(cpu)));
            let head = fill(&head, cpu.resources.iter().map(|unit| identifier(unit.name())), ", ", ") {\n");
            items.push(format!("{head}{instances}}}").into());
            items.append(&mut subunits);
        }
    }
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
