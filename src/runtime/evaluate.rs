//! Evaluates phase expressions and tests on what the caller knows. `None` is "unknown".

use super::instruction::{Question, Value};
use super::resolution::Resolved;
use super::rows::{NodeRow, optional, signed};

impl Resolved<'_, '_> {
    /// Also `None` if the arithmetic leaves 32 bits.
    #[inline]
    pub(crate) fn phase(&self, field: usize) -> Option<i32> {
        if field & 1 == 0 {
            Some(signed(field >> 1))
        } else {
            self.computed_phase(self.cpu.tables.nodes.row(field >> 1))
        }
    }

    fn computed_phase(&self, node: NodeRow) -> Option<i32> {
        match node.op {
            NodeRow::OPERAND => match self.instruction.operands.value(node.a) {
                Value::Immediate(value) => i32::try_from(value).ok(),
                _ => None,
            },
            NodeRow::CONSTANT => i32::try_from(self.cpu.tables.constant(node.a)).ok(),
            op => {
                let (left, right) = (self.phase(node.a)?, self.phase(node.b)?);
                match op {
                    NodeRow::ADD => left.checked_add(right),
                    NodeRow::SUBTRACT => left.checked_sub(right),
                    NodeRow::MULTIPLY => left.checked_mul(right),
                    NodeRow::DIVIDE => left.checked_div(if right == 0 { 1 } else { right }),
                    _ => Some(left.max(right)),
                }
            }
        }
    }

    pub(crate) fn test(&self, node: usize) -> Option<bool> {
        // The compiler has folded away whatever the opcode alone can settle.
        if self.instruction.is_bare {
            return None;
        }
        let (tables, operands) = (self.cpu.tables, self.instruction.operands);
        let node = tables.nodes.row(node);
        match node.op {
            NodeRow::ALL | NodeRow::ANY => {
                let decisive = node.op == NodeRow::ANY;
                let mut result = Some(!decisive);
                for part in tables.nodes.indices(node.a) {
                    match self.test(part) {
                        Some(value) if value == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            NodeRow::NOT => self.test(node.a).map(|value| !value),
            NodeRow::OPERAND_COUNT => operands.count().map(|count| count == node.a),
            NodeRow::OPAQUE => {
                let [predicate, code, mc_code] = [node.a, node.b, node.c].map(|name| tables.name(name));
                operands.answer(Question { predicate, code, mc_code })
            }
            _ if operands.count().is_some_and(|count| node.a >= count) => Some(false),
            _ => self.test_operand(node),
        }
    }

    fn test_operand(&self, node: NodeRow) -> Option<bool> {
        let (tables, operands) = (self.cpu.tables, self.instruction.operands);
        let value = operands.value(node.a);
        let value = optional(node.c).map_or(value, |function| operands.apply(tables.name(function), value));
        let is_register = |value| matches!(value, Value::Register(_) | Value::Virtual(_) | Value::NoRegister);
        Some(match (node.op, value) {
            (_, Value::Unknown) => return None,
            (NodeRow::IS_REGISTER, _) => is_register(value),
            (NodeRow::IS_IMMEDIATE, _) => matches!(value, Value::Immediate(_)),
            (NodeRow::NO_REGISTER, _) => value == Value::NoRegister,
            (NodeRow::SAME_REGISTER, _) => match operands.value(node.b) {
                Value::Unknown => return None,
                other => is_register(value) && value == other,
            },
            (NodeRow::REGISTER, Value::Register(register)) => register.index() == node.b,
            (NodeRow::EQUALS, Value::Immediate(value)) => value == tables.constant(node.b),
            (NodeRow::EQUALS_SYMBOL, Value::Immediate(value)) => {
                value == operands.symbol(tables.name(node.b))?
            }
            (NodeRow::BELOW, Value::Immediate(value)) => value < tables.constant(node.b),
            (NodeRow::ABOVE, Value::Immediate(value)) => value > tables.constant(node.b),
            (NodeRow::IS_VIRTUAL, _) => matches!(value, Value::Virtual(_)),
            (NodeRow::NON_ZERO, Value::Immediate(value)) => value != 0,
            _ => false,
        })
    }
}
