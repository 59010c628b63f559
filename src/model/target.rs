//! What a description says of its target's code, on every CPU. The top-level `llvm { }` blocks spell it.

use super::Model;
use super::code_facts::CodeFacts;
use super::formula::Formula;
use super::ids::{InstructionId, RegisterId};
use crate::id::{OrderedMap, OrderedSet};
use crate::source::Name;

#[derive(Debug, Default)]
pub struct TargetFacts {
    /// `import` wrote the instructions, so their operands are in LLVM's order.
    pub is_imported: bool,
    /// The major version of the LLVM that it was imported from.
    pub version: Option<i64>,
    pub triple: Option<Name>,
    /// By processor: the triple that it needs instead, and the processor for which it is another name.
    pub triples: OrderedMap<Name, Name>,
    pub aliases: OrderedMap<Name, Name>,
    /// The registers in LLVM's order, from 1. Empty where `llvm-mc` prints their names.
    pub register_numbers: Vec<Name>,
    /// The operand types that are results wherever they stand.
    pub optional_results: Vec<Name>,
    /// The classes of the operands that hold a register only if the instruction is conditional.
    pub condition_classes: Vec<Name>,
    pub program_counters: Vec<Name>,
    /// The parts that stand for an overlap of which LLVM's sub-registers say nothing.
    pub shared_bits: Vec<Name>,
    /// The instructions whose `...(O)` LLVM does not declare.
    pub undeclared_results: Vec<Name>,
    /// What the C++ names in predicates stand for.
    pub symbols: OrderedMap<Name, i64>,
    pub bit_fields: OrderedMap<Name, BitField>,
    pub functions: OrderedMap<Name, Function>,
    pub features: OrderedMap<Name, Feature>,
    /// Each with the operand that holds the mode for the instructions that follow.
    pub mode_setters: OrderedMap<InstructionId, u32>,
    /// The instruction whose rules apply, by the mode modulo the list's length. No list is empty.
    pub timed_as: OrderedMap<InstructionId, Vec<InstructionId>>,
    /// The same as llvm-mca has it, where that differs.
    pub mca_timed_as: OrderedMap<InstructionId, Vec<InstructionId>>,
    /// Whether the description states all that reordering must respect. An import that is silent on it is older than
    /// the facts below.
    pub is_reorderable: Option<bool>,
    /// The comments for llvm-mca that state a digit of the mode, the lowest first, each with the names of its values.
    pub mode_comments: OrderedMap<Name, Vec<Name>>,
    /// By CPU: the features with which LLVM is to read its code.
    pub attributes: OrderedMap<Name, Name>,
    /// The parts of registers that no instruction can name.
    pub artificial: Vec<Name>,
    /// The registers that have no bits beside those of their parts.
    pub covered: OrderedSet<Name>,
    /// The register of the condition flags, and a letter for each.
    pub flags: Option<(RegisterId, Name)>,
    /// The registers that count from the top of a stack, the top first.
    pub stack: Vec<RegisterId>,
    /// By operand type. The formula counts its parts.
    pub address_types: OrderedMap<Name, Formula>,
    pub code: OrderedMap<InstructionId, CodeFacts>,
}

#[cfg(feature = "cli")]
impl TargetFacts {
    pub fn allows_reordering(&self) -> bool {
        self.is_reorderable.unwrap_or(!self.is_imported)
    }
}

/// A function from an immediate to `(((immediate >> shift) & mask) ^ flip) + offset`.
#[derive(Clone, Copy, Debug)]
pub struct BitField {
    pub shift: i64,
    pub mask: i64,
    pub flip: i64,
    pub offset: i64,
}

/// When a C++ predicate on a whole instruction holds.
#[derive(Debug)]
pub enum Function {
    Prefix(Name),
    /// The names are those of registers or classes.
    AnyOperandIn(Vec<Name>),
    OptionalResultIn(Vec<Name>),
    /// Operand 0's register appears again, at this index or later.
    FirstRegisterRepeats(i64),
    /// It has an operand of one of the types, whose first immediate is not `unless`.
    OperandOfType {
        types: Vec<Name>,
        unless: Option<i64>,
    },
}

#[derive(Debug)]
pub struct Feature {
    /// Its name in `--mattr`.
    pub attribute: Name,
    pub processors: Vec<Name>,
}

/// One fact in words.
pub struct Statement {
    /// `None` for the target as a whole.
    pub owner: Option<Name>,
    pub what: &'static str,
    pub value: String,
}

impl Model {
    /// All the facts, for `diff` and `explain`.
    pub fn target_statements(&self) -> Vec<Statement> {
        let TargetFacts {
            is_imported,
            version,
            triple,
            triples,
            aliases,
            register_numbers,
            optional_results,
            condition_classes,
            program_counters,
            shared_bits,
            undeclared_results,
            symbols,
            bit_fields,
            functions,
            features,
            mode_setters,
            timed_as,
            mca_timed_as,
            is_reorderable,
            mode_comments,
            attributes,
            artificial,
            covered,
            flags,
            stack,
            address_types,
            code,
        } = &*self.target;
        let mut all = Vec::new();
        let mut state = |owner: Option<Name>, what, value: String| {
            all.extend((!value.is_empty()).then_some(Statement { owner, what, value }));
        };
        let list = |names: &[Name]| names.iter().map(|&it| &self.names[it]).collect::<Vec<_>>().join(", ");
        let name_of = |id: InstructionId| self.instructions[id].name.name;
        state(None, "imported", if *is_imported { "yes" } else { "" }.to_owned());
        state(None, "LLVM's version", version.map_or(String::new(), |it| it.to_string()));
        state(None, "triple", list(triple.as_slice()));
        for (number, &register) in (1..).zip(register_numbers) {
            state(Some(register), "number", format!("{number}"));
        }
        state(None, "optional results", list(optional_results));
        state(None, "condition classes", list(condition_classes));
        state(None, "program counters", list(program_counters));
        state(None, "shared bits", list(shared_bits));
        state(None, "undeclared results", list(undeclared_results));
        for (what, names) in [("triple", triples), ("alias of", aliases), ("attributes", attributes)] {
            names.iter().for_each(|(&processor, &name)| state(Some(processor), what, list(&[name])));
        }
        for (&symbol, value) in symbols {
            state(Some(symbol), "value", value.to_string());
        }
        for (&function, BitField { shift, mask, flip, offset }) in bit_fields {
            state(Some(function), "gives", format!("(x >> {shift} & {mask} ^ {flip}) + {offset}"));
        }
        for (&function, test) in functions {
            let words = match test {
                Function::Prefix(prefix) => format!("the prefix {}", list(&[*prefix])),
                Function::AnyOperandIn(names) => format!("an operand in {}", list(names)),
                Function::OptionalResultIn(names) => format!("an optional result in {}", list(names)),
                Function::FirstRegisterRepeats(from) => {
                    format!("the first register again from operand {from}")
                }
                Function::OperandOfType { types, unless: None } => format!("an operand of {}", list(types)),
                Function::OperandOfType { types, unless: Some(value) } => {
                    format!("an operand of {} but {value}", list(types))
                }
            };
            state(Some(function), "holds for", words);
        }
        for (&feature, Feature { attribute, processors }) in features {
            state(Some(feature), "attribute", list(&[*attribute]));
            state(Some(feature), "processors", list(processors));
        }
        for (&id, &operand) in mode_setters {
            state(
                Some(name_of(id)),
                "sets the mode by",
                self.shape_of(id).operand_name(&self.names, operand),
            );
        }
        for (what, lists) in [("timed by mode as", timed_as), ("timed by llvm-mca as", mca_timed_as)] {
            for (&id, others) in lists {
                let names: Vec<Name> = others.iter().copied().map(name_of).collect();
                state(Some(name_of(id)), what, list(&names));
            }
        }
        state(None, "reorderable", is_reorderable.map_or(String::new(), |it| it.to_string()));
        for (&comment, values) in mode_comments {
            state(Some(comment), "states the mode as", list(values));
        }
        state(None, "artificial registers", list(artificial));
        state(None, "covered registers", list(&Vec::from_iter(covered.iter().copied())));
        if let Some((register, letters)) = *flags {
            state(Some(self.registers[register].name), "flags", list(&[letters]));
        }
        state(
            None,
            "stack of registers",
            list(&stack.iter().map(|&it| self.registers[it].name).collect::<Vec<_>>()),
        );
        for (&operand_type, formula) in address_types {
            state(Some(operand_type), "address", formula.text(|part| part.to_string()));
        }
        for (&id, facts) in code {
            for (what, value) in facts.words(self.shape_of(id), self) {
                state(Some(name_of(id)), what, value);
            }
        }
        all
    }
}
