//! Resolves how registers overlap, and what each instruction says of itself.

use super::graph;
use super::program::Program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{Id, Map, OrderedSet};
use crate::limits;
use crate::model::{
    CpuId, Direction, InstructionId, RegisterId, RegisterTrait, Registers, TiedOperands, Traits, TraitsId,
};
use crate::source::{Ident, Name};
use crate::syntax::ast::OperandTarget;
use crate::syntax::facts::{ClassUse, Clause, RegisterMark};

/// Declares the registers that are only held, holding or marked.
pub(super) fn declare_registers(program: &mut Program) {
    for line in &program.register_lines {
        let held = line.holdings.iter().flat_map(|holding| [holding.whole, holding.part]);
        for name in held.chain(line.marked.iter().map(|&(_, name)| name)) {
            if program.registers.find(name.name).is_none() {
                program.registers.add(name.name, name);
            }
        }
    }
}

pub(super) fn resolve_registers(program: &mut Program, out: &mut Diagnostics) {
    let mut traits = program.registers.map(|_| RegisterTrait::default());
    let mut edges = program.registers.map(|_| Vec::new());
    let id = |name: Ident| program.registers.find(name.name).expect("they have been declared");
    for line in &program.register_lines {
        for holding in &line.holdings {
            edges[id(holding.whole)].push(id(holding.part));
        }
        for &(mark, name) in &line.marked {
            match mark {
                RegisterMark::Constant => traits[id(name)].is_constant = true,
                RegisterMark::Clearing => traits[id(name)].is_clearing = true,
            }
        }
    }
    if edges.iter().any(|parts| !parts.is_empty()) {
        let checked =
            graph::check(program, edges, |id: RegisterId| program.registers[id], ("register", "holds"), out);
        let mut links = 0;
        for whole in checked.order {
            let mut parts = Vec::new();
            for &part in &checked.links.0[whole] {
                links += 1 + traits[part].parts.len();
                if links > limits::LINKS {
                    out.push(Diagnostic::limit(
                        program.registers[whole].span,
                        "the registers have too many parts",
                        limits::LINKS,
                    ));
                    break;
                }
                parts.push(part.0);
                parts.extend(traits[part].parts.iter().map(|inner| inner.0));
            }
            if links > limits::LINKS {
                break;
            }
            parts.sort_unstable();
            parts.dedup();
            traits[whole].parts = parts.into_iter().map(RegisterId).collect();
        }
    }
    program.register_traits = traits.into();
}

pub(super) fn resolve_instructions(program: &mut Program, out: &mut Diagnostics) {
    let mut all = OrderedSet::from_iter([Traits::default()]);
    let mut shared = Map::default();
    shared.reserve(program.instructions.len());
    for id in program.instructions.ids() {
        let instruction = &program.instructions[id];
        let traits = match instruction.parents.first() {
            Some(&parent) if !instruction.defined => program.instructions[parent].traits,
            _ if !instruction.syntax.fields.has_clauses() => continue,
            _ => match shared.get(&instruction.syntax.fields.identity()) {
                Some(&known) => known,
                None => {
                    let reported = out.len();
                    let own = TraitsId::new(all.insert_full(traits_of(program, id, out)).0);
                    if out.len() == reported {
                        shared.insert(instruction.syntax.fields.identity(), own);
                    }
                    own
                }
            },
        };
        program.instructions.items[id].traits = traits;
    }
    program.traits = all.into_iter().collect();
}

fn traits_of(program: &Program, id: InstructionId, out: &mut Diagnostics) -> Traits {
    let mut traits = Traits::default();
    for clause in program.instructions[id].syntax.fields.clauses() {
        match clause {
            Clause::Effects(effects) => traits.effects.get_or_insert_default().0 |= effects.0,
            Clause::VariadicResults => traits.has_variadic_results = true,
            Clause::Clears(results) => {
                for result in results {
                    traits.clears.extend(program.operand_going(id, result, Direction::Out, out));
                }
            }
            Clause::Class(listed) => check_listed(program, id, &listed, out),
            Clause::Tied { result, source } => {
                let result = program.operand_going(id, result, Direction::Out, out);
                let source = program.operand_going(id, source, Direction::In, out);
                traits
                    .ties
                    .extend(result.zip(source).map(|(result, source)| TiedOperands { result, source }));
            }
        }
    }
    traits
}

/// Unlike a rule, which serves many instructions, a listed class must find its operand.
fn check_listed(program: &Program, id: InstructionId, listed: &ClassUse, out: &mut Diagnostics) {
    let shape = program.shape_of(id);
    for operand in &listed.operands {
        if shape.faulty || shape.find(program, operand, Some(listed.verb)).is_ok() {
            continue;
        }
        let direction = if listed.verb.writes() { Direction::Out } else { Direction::In };
        if let OperandTarget::Path(path, _) = operand.target
            && program.operand_going(id, path, direction, out).is_none()
        {
            continue;
        }
        let role = if listed.verb.writes() { "result" } else { "source" };
        let message = format!("`{}` has no such {role}", program.instruction_name(id));
        out.push(Diagnostic::new(Code::Field, operand.span, message));
    }
}

impl Program {
    /// The leaf that `name` means, which must be unmarked or go in `direction`.
    pub fn operand_going(
        &self,
        id: InstructionId,
        name: Ident,
        direction: Direction,
        out: &mut Diagnostics,
    ) -> Option<u32> {
        let shape = self.shape_of(id);
        let mut named = shape.named(name.name).peekable();
        let exists = named.peek().is_some();
        let found =
            named.find(|(_, leaf)| leaf.direction == direction || leaf.direction == Direction::Unmarked);
        if found.is_none() && exists {
            let role = if direction == Direction::Out { "result" } else { "source" };
            let message = format!("`{}` is no {role} of `{}`", self.text(name), self.instruction_name(id));
            out.push(Diagnostic::new(Code::Field, name.span, message));
        } else if found.is_none() && !shape.faulty {
            let what = format!("operand of `{}` called", self.instruction_name(id));
            self.report_unknown(name, &what, shape.leaves.iter().map(|leaf| leaf.path), out);
        }
        found.map(|(index, _)| index)
    }

    /// The class, of all CPUs or of `cpu`, or else the register.
    pub fn registers_named(&self, cpu: CpuId, name: Ident, out: &mut Diagnostics) -> Option<Registers> {
        let visible =
            || self.classes.entries().filter(|(_, class)| class.cpu.is_none_or(|owner| owner == cpu));
        let own = || visible().find(|(_, class)| class.name.name == name.name).map(|(id, _)| id);
        let class = self.classes.find(name.name).or_else(own);
        let found =
            class.map(Registers::Class).or_else(|| self.registers.find(name.name).map(Registers::One));
        if found.is_none() && name.name != Name::NULL {
            let known = visible().map(|(_, class)| class.name.name).chain(self.registers.names());
            self.report_unknown(name, "register class or register", known, out);
        }
        found
    }
}
