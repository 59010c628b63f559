//! Writes a case's tests as a scheduling predicate.

use super::Export;
use super::operands::Layout;
use super::text::{joined, quoted};
use crate::model::{Check, Comparand, Condition, Opaque, Test};
use crate::source::Name;

/// The class and arguments of the record that holds if all of `tests` do.
pub fn predicate(export: &mut Export, layout: &Layout, tests: &[&Condition]) -> String {
    let whole = Test::All(tests.iter().map(|condition| condition.test.clone()).collect());
    match innermost(&whole) {
        Test::Check(Check::Opaque(_, Opaque::Code(code))) => {
            format!("SchedPredicate<{}>", quoted(&export.input.model.names[*code]))
        }
        test => format!("MCSchedPredicate<{}>", formula(export, layout, test)),
    }
}

fn innermost(test: &Test) -> &Test {
    match test {
        Test::All(parts) | Test::Any(parts) if parts.len() == 1 => innermost(&parts[0]),
        _ => test,
    }
}

pub fn formula(export: &mut Export, layout: &Layout, test: &Test) -> String {
    let mut list = |parts: &[Test]| joined(parts.iter().map(|part| formula(export, layout, part)));
    match innermost(test) {
        Test::All(parts) => format!("CheckAll<[{}]>", list(parts)),
        Test::Any(parts) => format!("CheckAny<[{}]>", list(parts)),
        Test::Not(inner) => format!("CheckNot<{}>", formula(export, layout, inner)),
        Test::Check(inner) => check(export, layout, inner),
    }
}

fn check(export: &mut Export, layout: &Layout, check: &Check<u32>) -> String {
    let model = export.input.model;
    let text = |name: Name| quoted(&model.names[name]);
    let index = |leaf: &u32| layout.index(*leaf);
    // Only a record of its own can set a check's `FunctionMapper`.
    let mapped = |export: &mut Export, plain: String, function: &Option<Name>| match *function {
        Some(function) => {
            let fields = vec![format!("FunctionMapper = {}", text(function))];
            export.shared(&format!("Check_{}", &model.names[function]), plain, fields)
        }
        None => plain,
    };
    match check {
        Check::IsRegister(operand) => format!("CheckIsRegOperand<{}>", index(operand)),
        Check::IsImmediate(operand) => format!("CheckIsImmOperand<{}>", index(operand)),
        Check::NoRegister(operand) => format!("CheckInvalidRegOperand<{}>", index(operand)),
        Check::SameRegister(a, b) => format!("CheckSameRegOperand<{}, {}>", index(a), index(b)),
        Check::Register { operand, register, function } => {
            let arguments = format!("{}, {}", index(operand), export.records.register(*register));
            mapped(export, format!("CheckRegOperand<{arguments}>"), function)
        }
        Check::Immediate { operand, value, function } => {
            let operand = index(operand);
            let plain = match (value, function) {
                (Comparand::Number(number), _) => format!("CheckImmOperand<{operand}, {number}>"),
                (Comparand::Symbol(symbol), _) => format!("CheckImmOperand_s<{operand}, {}>", text(*symbol)),
                (Comparand::NonZero, Some(_)) => format!("CheckImmOperandSimple<{operand}>"),
                (Comparand::NonZero, None) => format!("CheckNot<CheckZeroOperand<{operand}>>"),
            };
            mapped(export, plain, function)
        }
        Check::OperandCount(count) => format!("CheckNumOperands<{}>", *count as usize + layout.tied()),
        Check::Opaque(_, Opaque::Code(code)) => format!("CheckNonPortable<{}>", text(*code)),
        Check::Opaque(_, Opaque::Function(mc, mi)) => {
            format!("CheckFunctionPredicate<{}, {}>", text(*mc), text(*mi))
        }
        Check::Opaque(_, Opaque::FunctionWithTii(mc, mi, pointer)) => {
            let arguments = [*mc, *mi].into_iter().chain(*pointer).map(text);
            format!("CheckFunctionPredicateWithTII<{}>", joined(arguments))
        }
    }
}
