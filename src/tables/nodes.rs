//! Packs phase expressions and run-time tests.

use super::{Packer, optional_field, signed_field};
use crate::id::Id;
use crate::limits;
use crate::model::{Answer, Check, Comparand, Model, Opaque, Operator, Phase, Test};
use crate::runtime::rows::NodeRow;
use crate::source::Name;

fn node(op: usize, a: usize, b: usize) -> NodeRow {
    NodeRow { op, a, b, c: 0 }
}

impl Packer {
    pub(super) fn phase(&mut self, phase: &Phase) -> usize {
        let row = match phase {
            &Phase::Fixed(value) if value.unsigned_abs() <= limits::CYCLES => {
                return signed_field(value) << 1;
            }
            &Phase::Fixed(value) => node(NodeRow::CONSTANT, self.constant(value.into()), 0),
            &Phase::Operand(index) => node(NodeRow::OPERAND, index as usize, 0),
            Phase::Binary(operator, sides) => {
                let op = match operator {
                    Operator::Add => NodeRow::ADD,
                    Operator::Subtract => NodeRow::SUBTRACT,
                    Operator::Multiply => NodeRow::MULTIPLY,
                    Operator::Divide => NodeRow::DIVIDE,
                    Operator::Maximum => NodeRow::MAXIMUM,
                };
                node(op, self.phase(&sides.0), self.phase(&sides.1))
            }
        };
        self.nodes.row(row) << 1 | 1
    }

    pub(super) fn test(&mut self, model: &Model, test: &Test) -> usize {
        let row = match test {
            Test::All(parts) | Test::Any(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.test(model, part)).collect();
                node(
                    if matches!(test, Test::All(_)) { NodeRow::ALL } else { NodeRow::ANY },
                    self.nodes.indices(parts),
                    0,
                )
            }
            Test::Not(inner) => node(NodeRow::NOT, self.test(model, inner), 0),
            Test::Check(check) => self.check(model, check),
        };
        self.nodes.row(row)
    }

    /// The test that all of the answers are right.
    pub(super) fn answers(&mut self, model: &Model, answers: &[Answer]) -> usize {
        let mut parts = Vec::new();
        for answer in answers {
            let test = self.test(model, &answer.condition.test);
            parts.push(if answer.holds { test } else { self.nodes.row(node(NodeRow::NOT, test, 0)) });
        }
        match parts[..] {
            [only] => only,
            _ => {
                let parts = self.nodes.indices(parts);
                self.nodes.row(node(NodeRow::ALL, parts, 0))
            }
        }
    }

    fn check(&mut self, model: &Model, check: &Check<u32>) -> NodeRow {
        let mut name = |name: Name| self.name(&model.names[name]);
        match *check {
            Check::IsRegister(operand) => node(NodeRow::IS_REGISTER, operand as usize, 0),
            Check::IsImmediate(operand) => node(NodeRow::IS_IMMEDIATE, operand as usize, 0),
            Check::IsVirtual(operand) => node(NodeRow::IS_VIRTUAL, operand as usize, 0),
            Check::MappedRegister(operand, function) => NodeRow {
                c: optional_field(Some(name(function))),
                ..node(NodeRow::NON_ZERO, operand as usize, 0)
            },
            Check::NoRegister(operand) => node(NodeRow::NO_REGISTER, operand as usize, 0),
            Check::SameRegister(first, second) => {
                node(NodeRow::SAME_REGISTER, first as usize, second as usize)
            }
            Check::OperandCount(count) => node(NodeRow::OPERAND_COUNT, count as usize, 0),
            Check::Opaque(predicate, opaque) => {
                let (mc_code, code) = match opaque {
                    Opaque::Code(code) | Opaque::ReferenceCode(code) | Opaque::Feature(code) => (code, code),
                    Opaque::Function(mc_code, code) | Opaque::FunctionWithTii(mc_code, code, _) => {
                        (mc_code, code)
                    }
                };
                NodeRow { op: NodeRow::OPAQUE, a: name(predicate), b: name(code), c: name(mc_code) }
            }
            Check::Register { operand, register, function } => NodeRow {
                op: NodeRow::REGISTER,
                a: operand as usize,
                b: register.index(),
                c: optional_field(function.map(name)),
            },
            Check::Immediate { operand, value, function } => {
                let c = optional_field(function.map(&mut name));
                let (op, b) = match value {
                    Comparand::Symbol(text) => (NodeRow::EQUALS_SYMBOL, name(text)),
                    Comparand::Number(value) => (NodeRow::EQUALS, self.constant(value)),
                    Comparand::Below(bound) => (NodeRow::BELOW, self.constant(bound)),
                    Comparand::Above(bound) => (NodeRow::ABOVE, self.constant(bound)),
                    Comparand::NonZero => (NodeRow::NON_ZERO, 0),
                };
                NodeRow { op, a: operand as usize, b, c }
            }
        }
    }
}
