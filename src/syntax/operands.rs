//! Builds and checks instructions, operand types and their fields.

use super::ast::*;
use super::builder::Builder;
use super::facts::Clause;
use super::parts::*;
use crate::diagnostic::{Code, Diagnostic};

impl Builder<'_> {
    pub fn direction(&mut self, word: Option<Ident>) -> Direction {
        let known = [("I", Direction::In), ("O", Direction::Out)];
        word.and_then(|word| self.one_of(word, "a direction", &known)).unwrap_or(Direction::Unmarked)
    }

    pub fn value_kind(&mut self, word: Ident) -> ValueKind {
        let known =
            [("lit", ValueKind::Literal), ("address", ValueKind::Address), ("label", ValueKind::Label)];
        self.one_of(word, "a kind of value", &known).unwrap_or(ValueKind::Literal)
    }

    pub fn add_field(&mut self, mut fields: Fields, field: FieldOrEllipsis) -> Fields {
        if let Some(early) = fields.ellipsis.take() {
            self.error(early, "`...` must come after every operand");
        }
        match field {
            FieldOrEllipsis::Field(field) => fields.list.push(field),
            FieldOrEllipsis::Ellipsis(span, direction) => {
                fields.ellipsis = Some(span);
                fields.has_variadic_results = direction == Direction::Out;
            }
        }
        fields
    }

    pub fn instruction(
        &mut self,
        name: Ident,
        fields: Fields,
        subunits: Vec<Ident>,
        derived: Vec<Ident>,
        mut clauses: Vec<Clause>,
    ) -> Instruction {
        if fields.has_variadic_results {
            clauses.push(Clause::VariadicResults);
        }
        Instruction {
            name,
            fields: SharedFields::new(fields.list, clauses),
            variadic: fields.ellipsis.is_some(),
            subunits,
            derived,
        }
    }

    pub fn operand_type(
        &mut self,
        name: Ident,
        fields: Fields,
        bases: Vec<Ident>,
        parts: Vec<OperandPart>,
    ) -> Box<OperandType> {
        if let Some(ellipsis) = fields.ellipsis {
            self.error(ellipsis, "only an instruction can end with `...`");
        }
        let mut operand =
            OperandType { name, fields: fields.list, bases, value_type: None, attributes: Vec::new() };
        for part in parts {
            match (part, operand.value_type) {
                (OperandPart::Attributes(attributes), _) => operand.attributes.extend(attributes),
                (OperandPart::Type(ty), None) => operand.value_type = Some(ty),
                (OperandPart::Type(second), Some(first)) => self.errors.push(
                    Diagnostic::new(Code::Syntax, second.span, "an operand has only one `type`")
                        .label(first.span, "the first"),
                ),
            }
        }
        Box::new(operand)
    }
}
