//! Operand types: their fields, their bases, and references that name them.

use super::report::check_distinct;
use super::{Program, graph};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::id::{IdVec, Set};
use crate::limits;
use crate::model::{OperandTypeId, Type};
use crate::syntax::Name;
use crate::syntax::ast::{Field, OperandRef, OperandTarget};

/// Returns the types that cannot be flattened.
pub fn resolve(program: &mut Program, out: &mut Diagnostics) -> IdVec<OperandTypeId, bool> {
    let types = &program.operand_types;
    let name = |id| types[id].name;
    let bases = types.map(|operand| {
        let find = |base: &crate::syntax::ast::Ident| {
            let found = types.find(base.name);
            if found.is_none() {
                program.report_unknown(*base, "operand type", types.names(), out);
            }
            found
        };
        operand.bases.iter().filter_map(find).collect()
    });
    let bases = graph::check(program, bases, name, ("operand type", "is derived from"), out).links;
    for (id, _) in types.entries().filter(|(id, _)| bases.0[*id].len() > 1) {
        let mut roots = Set::default();
        let mut reached = bases.0[id].iter().flat_map(|&base| bases.closure(base));
        if let Some(root) = reached.find(|&base| types[base].bases.is_empty() && !roots.insert(base)) {
            let message = format!(
                "`{}` is derived from `{}` in two ways",
                program.text(name(id)),
                program.text(name(root))
            );
            out.push(
                Diagnostic::new(Code::Base, name(id).span, message).note("its attributes would be ambiguous"),
            );
        }
    }

    let contained = types.map(|operand| {
        check_distinct(program, operand.fields.iter().filter_map(|field| field.name), "sub-operand", out);
        let inner = |field| match field_type(program, field, out) {
            Type::Operand(inner) => Some(inner),
            _ => None,
        };
        operand.fields.iter().filter_map(inner).collect()
    });
    let mut checked = graph::check(program, contained, name, ("operand type", "contains"), out);
    let mut leaves = types.map(|_| 0);
    for &id in &checked.order {
        let inner = &checked.links.0[id];
        checked.faulty[id] |= inner.iter().any(|&inner| checked.faulty[inner]);
        leaves[id] = (types[id].fields.len() - inner.len()
            + inner.iter().map(|&inner| leaves[inner]).sum::<usize>())
        .max(1);
        if leaves[id] > limits::OPERANDS && !checked.faulty[id] {
            out.push(Diagnostic::limit(
                name(id).span,
                "this operand type has too many sub-operands",
                limits::OPERANDS,
            ));
            checked.faulty[id] = true;
        }
        leaves[id] = leaves[id].min(limits::OPERANDS);
    }
    program.operand_bases = bases;
    checked.faulty
}

impl Program {
    pub fn type_named(&self, name: Name) -> Option<Type> {
        let class = || self.classes.find(name).map(Type::Class);
        let register = || self.registers.find(name).map(Type::Register);
        self.operand_types.find(name).map(Type::Operand).or_else(class).or_else(register)
    }

    /// `from` and the bases that lead from it to `to`; `None` if it is not derived from `to`.
    pub fn derivation(&self, from: OperandTypeId, to: OperandTypeId) -> Option<Vec<OperandTypeId>> {
        let mut path = vec![from];
        while let Some(&last) = path.last().filter(|&&last| last != to) {
            let mut bases = self.operand_bases.0[last].iter().copied();
            path.push(bases.find(|&base| self.operand_bases.closure(base).contains(&to))?);
        }
        Some(path)
    }
}

/// `Type::Any` follows an error.
pub(super) fn field_type(program: &Program, field: &Field, out: &mut Diagnostics) -> Type {
    match program.type_named(field.ty.name) {
        Some(Type::Operand(id)) if !program.operand_types[id].bases.is_empty() => {
            let message =
                format!("the derived operand `{}` cannot be the type of a field", program.text(field.ty));
            let error = Diagnostic::new(Code::Field, field.ty.span, message)
                .label(program.operand_types[id].name.span, "defined here");
            out.push(error.note("declare the field with the base type, and name the derived one in a rule: `use(E1, small:$k)`"));
            Type::Any
        }
        Some(ty) => ty,
        None => {
            let known =
                program.operand_types.names().chain(program.classes.names()).chain(program.registers.names());
            program.report_unknown(field.ty, "operand type, register class or register", known, out);
            Type::Any
        }
    }
}

/// Checks the type and the path of `T:$x.y`. An untyped path is only matched against instructions.
pub(super) fn check_reference(program: &Program, reference: &OperandRef, out: &mut Diagnostics) {
    let Some(named) = reference.ty else { return };
    let Some(ty @ (Type::Operand(_) | Type::Class(_))) = program.type_named(named.name) else {
        let known = program.operand_types.names().chain(program.classes.names());
        return program.report_unknown(named, "operand type or register class", known, out);
    };
    let OperandTarget::Path(path, steps) = &reference.target else { return };
    let concrete: Vec<Type> = match ty {
        Type::Operand(id) => {
            let bases = program.operand_bases.closure(id).into_iter();
            bases.filter(|&base| program.operand_types[base].bases.is_empty()).map(Type::Operand).collect()
        }
        _ => vec![ty],
    };
    let mut faults = Vec::new();
    'types: for mut ty in concrete {
        let fields = |ty| match ty {
            Type::Operand(id) => &program.operand_types[id].fields[..],
            _ => &[],
        };
        let step_names = |ty| -> Vec<String> {
            let step = |(at, field): (usize, &Field)| {
                field.name.map_or(at.to_string(), |name| program.text(name).to_owned())
            };
            fields(ty).iter().enumerate().map(step).collect()
        };
        let parts =
            |ty| format!("its sub-operands are {}", crate::diagnostic::wording::list(step_names(ty), "and"));
        for step in steps {
            let (written, known) = (program.text(*step), step_names(ty));
            let Some(at) = known.iter().position(|name| name == written) else {
                let message = format!("`{}` has no sub-operand `{written}`", program.type_name(ty));
                let error = Diagnostic::new(Code::OperandPath, step.span, message)
                    .suggest(written, known.iter().map(String::as_str));
                faults.push(if known.is_empty() { error } else { error.note(parts(ty)) });
                continue 'types;
            };
            let Some(inner) = program.type_named(fields(ty)[at].ty.name) else { return };
            ty = inner;
        }
        if fields(ty).is_empty() {
            return;
        }
        let message = format!("`${}` stops short of a single operand", program.text(*path));
        faults.push(Diagnostic::new(Code::OperandPath, reference.span, message).note(parts(ty)));
    }
    out.extend(faults.into_iter().next());
}
