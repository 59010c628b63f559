//! Flattens each instruction's fields into leaves, and finds the leaf that a reference means.

use super::operand_types::field_type;
use super::report::Scope;
use super::{Instruction, Program};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{IdVec, Map, OrderedSet};
use crate::limits;
use crate::model::{ClassId, Leaf, OperandTypeId, Shape, ShapeId, Target, TraitsId, Type};
use crate::syntax::Name;
use crate::syntax::ast::{self, Direction, Field, OperandRef, OperandTarget, StatementKind, Verb};
use crate::syntax::facts::Clause;
use std::sync::Arc;

/// Why a reference finds no operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent,
    Type(u32),
    Direction(u32),
}

impl Shape {
    pub fn find(
        &self,
        program: &Program,
        reference: &OperandRef,
        verb: Option<Verb>,
    ) -> Result<Target, Miss> {
        let index = match reference.target {
            OperandTarget::Path(path, _) => {
                let mut named = self.named(path.name);
                let (first, leaf) = named.next().ok_or(Miss::Absent)?;
                // An implicit register can be listed once for each direction.
                match leaf.is_implicit() && !leaf.admits(verb) {
                    true => named.find(|(_, other)| other.admits(verb)).map_or(first, |(index, _)| index),
                    false => first,
                }
            }
            OperandTarget::Index(index) if (index as usize) < self.leaves.len() => index,
            OperandTarget::Variadic(nth) if self.variadic => {
                return Ok(Target::Operand(self.leaves.len() as u32 + nth - 1));
            }
            OperandTarget::Index(_) | OperandTarget::Variadic(_) => return Err(Miss::Absent),
            OperandTarget::Ordinal(nth) => {
                let writes = verb.is_some_and(Verb::writes);
                return Ok(match self.ordinals(writes).nth(nth as usize) {
                    Some(leaf) => Target::Operand(leaf),
                    None if writes && self.has_variadic_results => self.numbered(nth, true),
                    None => Target::Surplus(nth),
                });
            }
        };
        let leaf = &self.leaves[index as usize];
        if reference.ty.is_some_and(|ty| !program.type_covers(ty.name, leaf.field_type)) {
            return Err(Miss::Type(index));
        }
        if leaf.admits(verb) { Ok(Target::Operand(index)) } else { Err(Miss::Direction(index)) }
    }
}

impl Program {
    /// Whether `named:$x` matches a field declared with `declared`.
    fn type_covers(&self, named: Name, declared: Type) -> bool {
        let has = |class: ClassId, register| self.classes[class].members.binary_search(register).is_ok();
        match (self.type_named(named), declared) {
            (_, Type::Any) => true,
            (Some(Type::Operand(derived)), Type::Operand(base)) => {
                self.operand_bases.closure(derived).contains(&base)
            }
            (Some(Type::Class(wide)), Type::Class(narrow)) => {
                let members = &self.classes[narrow].members;
                wide == narrow || !members.is_empty() && members.iter().all(|register| has(wide, register))
            }
            (Some(Type::Class(class)), Type::Register(register)) => has(class, &register),
            _ => false,
        }
    }
}

pub(super) fn resolve(program: &mut Program, unusable: &IdVec<OperandTypeId, bool>, out: &mut Diagnostics) {
    type Key = Vec<(Name, Option<Name>, Direction)>;
    let mut known: [Map<Key, ShapeId>; 3] = Default::default();
    let (mut key, mut leaves, mut shared) = (Key::new(), 0, Map::default());
    shared.reserve(program.instructions.len());
    for id in program.instructions.ids() {
        let syntax = &program.instructions[id].syntax;
        let (name, variadic) = (syntax.name, syntax.variadic);
        let has_variadic_results =
            variadic && syntax.fields.clauses().any(|it| matches!(it, Clause::VariadicResults));
        let ending = usize::from(variadic) + usize::from(has_variadic_results);
        let identity = (syntax.fields.identity(), ending);
        if let Some(&shape) = shared.get(&identity) {
            program.instructions.items[id].shape = shape;
            continue;
        }
        key.clear();
        key.extend(
            syntax
                .fields
                .iter()
                .map(|field| (field.ty.name, field.name.map(|name| name.name), field.direction)),
        );
        if let Some(&shape) = known[ending].get(&key) {
            shared.insert(identity, shape);
            program.instructions.items[id].shape = shape;
            continue;
        }
        let fields = if leaves > limits::ALL_OPERANDS { Vec::new() } else { syntax.fields.iter().collect() };
        let mut shape = Shape { variadic, has_variadic_results, ..flatten(program, &fields, unusable, out) };
        if shape.leaves.len() > limits::OPERANDS {
            out.push(Diagnostic::limit(
                name.span,
                "this instruction has too many operands",
                limits::OPERANDS,
            ));
            shape = Shape { faulty: true, ..Shape::default() };
        }
        // A long path costs memory too.
        leaves += shape.leaves.iter().map(|leaf| 1 + program.names[leaf.path].len() / 32).sum::<usize>();
        if leaves > limits::ALL_OPERANDS && !fields.is_empty() {
            out.push(Diagnostic::limit(
                name.span,
                "the instructions have too many operands in all",
                limits::ALL_OPERANDS,
            ));
        }
        let reusable = !shape.faulty;
        program.instructions.items[id].shape = Arc::make_mut(&mut program.shapes).push(shape);
        if reusable {
            known[ending].insert(key.clone(), program.instructions[id].shape);
        }
    }
    add_derived(program);
    let mut outlines = Map::default();
    for id in program.shapes.ids() {
        let shape = &program.shapes[id];
        let implicit =
            |leaf: &Leaf| if let Type::Register(register) = leaf.field_type { Some(register) } else { None };
        let leaves: Vec<_> = shape
            .leaves
            .iter()
            .map(|leaf| (leaf.path, leaf.direction, leaf.is_register(), implicit(leaf)))
            .collect();
        let outline = *outlines.entry((leaves, shape.variadic, shape.faulty)).or_insert(id.0);
        Arc::make_mut(&mut program.shapes)[id].outline = outline;
    }
}

fn flatten(
    program: &mut Program,
    fields: &[Field],
    unusable: &IdVec<OperandTypeId, bool>,
    out: &mut Diagnostics,
) -> Shape {
    let (mut shape, mut names) = (Shape::default(), Scope::default());
    for (index, field) in (0..).zip(fields) {
        let mut ty = field_type(program, field, out);
        match (field.name, ty) {
            (Some(name), _) => names.declare(program, name, "operand", out),
            (None, Type::Register(_) | Type::Any) => {}
            (None, _) => {
                let error = Diagnostic::new(Code::Field, field.ty.span, "this operand needs a name");
                out.push(
                    error.note("only an implicit operand, whose type is a register, can go without one"),
                );
                ty = Type::Any;
            }
        }
        if matches!(ty, Type::Operand(id) if unusable[id]) {
            ty = Type::Any;
        }
        shape.faulty |= ty == Type::Any;
        let path = field.label().name;
        let register = matches!(ty, Type::Register(_)).then_some(field.ty.name);
        add_leaves(
            program,
            Leaf {
                path,
                parent: None,
                register,
                direction: field.direction,
                ty,
                field: index,
                field_type: ty,
            },
            &mut shape.leaves,
        );
    }
    shape
}

fn add_leaves(program: &mut Program, outer: Leaf, leaves: &mut Vec<Leaf>) {
    let fields = match outer.ty {
        Type::Operand(id) if leaves.len() <= limits::OPERANDS => program.operand_types[id].fields.clone(),
        _ => Vec::new(),
    };
    if fields.is_empty() {
        leaves.push(outer);
    }
    for (position, field) in fields.iter().enumerate() {
        let path = match field.name {
            Some(name) => format!("{}.{}", &program.names[outer.path], program.text(name)),
            None => format!("{}.{position}", &program.names[outer.path]),
        };
        let ty = program.type_named(field.ty.name).unwrap_or(Type::Any);
        let inner = Leaf {
            path: Arc::make_mut(&mut program.names).intern(&path),
            parent: Some(outer.path),
            ty,
            ..outer
        };
        add_leaves(program, inner, leaves);
    }
}

fn bare_instruction(name: ast::Ident, shape: ShapeId, subunits: Vec<ast::Ident>) -> Instruction {
    let syntax =
        ast::Instruction { name, fields: Default::default(), variadic: false, subunits, derived: Vec::new() };
    Instruction { syntax, shape, traits: TraitsId(0), parents: Vec::new(), defined: false, listed: None }
}

fn add_derived(program: &mut Program) {
    for parent in program.instructions.ids() {
        for name in program.instructions[parent].syntax.derived.clone() {
            let shape = program.instructions[parent].shape;
            let known = program.instructions.find(name.name);
            let id = known.unwrap_or_else(|| {
                program.instructions.add(name.name, bare_instruction(name, shape, Vec::new()))
            });
            program.instructions.items[id].parents.push(parent);
        }
    }
}

/// Gives each subunit an instruction of its name, with every operand that its rules name.
pub(super) fn add_stand_ins(program: &mut Program) {
    for id in program.subunits.ids() {
        if !matches!(program.purposes[id], super::Purpose::Named) {
            continue;
        }
        let mut paths = OrderedSet::default();
        let latencies =
            program.subunits[id].latencies.iter().filter_map(|call| program.latencies.find(call.name.name));
        for latency in latencies.flat_map(|latency| program.latency_bases.closure(latency)) {
            ast::walk(&program.latencies[latency].body, &mut |statement| {
                if let StatementKind::Rule(rule) = &statement.kind {
                    let mut add = |reference: &OperandRef| {
                        if let OperandTarget::Path(path, _) = reference.target {
                            paths.insert(path.name);
                        }
                    };
                    rule.operand.iter().for_each(&mut add);
                    rule.phase.operands(&mut add);
                }
            });
        }
        let leaf = |(field, path)| Leaf {
            path,
            parent: None,
            register: None,
            direction: Direction::Unmarked,
            ty: Type::Any,
            field,
            field_type: Type::Any,
        };
        let outline = program.shapes.len() as u32;
        let shape = Arc::make_mut(&mut program.shapes).push(Shape {
            has_variadic_results: false,
            leaves: (0..).zip(paths).map(leaf).collect(),
            variadic: true,
            faulty: true,
            outline,
        });
        let name = program.subunits[id].header.name;
        program.instructions.add(name.name, bare_instruction(name, shape, vec![name]));
    }
}
