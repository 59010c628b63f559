//! Writes a case's tests as a scheduling predicate.

use super::Export;
use super::operands::Layout;
use super::text::{joined, quoted, reference};
use crate::model::{Check, Comparand, Condition, Opaque, Test};
use crate::source::Name;

/// From this version on, LLVM has predicates on features, and ways to combine them with others.
const HAS_FEATURE_PREDICATES: u32 = 22;

/// The class and arguments of the record that holds if all of `tests` do.
pub fn predicate(export: &mut Export, layout: &Layout, tests: &[&Condition]) -> String {
    let whole = Test::All(tests.iter().map(|condition| condition.test.clone()).collect());
    if export.llvm().is_none_or(|version| version < HAS_FEATURE_PREDICATES) {
        for condition in tests.iter().filter(|condition| tests_feature(&condition.test)) {
            let cause = "before LLVM 22, only C++ can test a feature";
            export.approximate(
                condition.name.span,
                cause,
                "C++, which llvm-mca takes for false; with `--llvm 22` it is exact",
            );
        }
    }
    combined(export, layout, &whole)
}

fn combined(export: &mut Export, layout: &Layout, test: &Test) -> String {
    let test = innermost(test);
    if let Test::Check(Check::Opaque(_, Opaque::Code(code))) = test {
        return format!("SchedPredicate<{}>", quoted(&export.input.model.names[*code]));
    }
    if !tests_feature(test) || export.llvm().is_none_or(|version| version < HAS_FEATURE_PREDICATES) {
        return format!("MCSchedPredicate<{}>", formula(export, layout, test));
    }
    let mut list = |parts: &[Test]| joined(parts.iter().map(|part| combined(export, layout, part)));
    match test {
        Test::All(parts) => format!("AllOfSchedPreds<[{}]>", list(parts)),
        Test::Any(parts) => format!("AnyOfSchedPreds<[{}]>", list(parts)),
        Test::Not(inner) => format!("NotSchedPred<{}>", combined(export, layout, inner)),
        Test::Check(Check::Opaque(_, Opaque::Feature(name))) => {
            format!("FeatureSchedPredicate<{}>", reference("SubtargetFeature", &feature(export, *name)))
        }
        Test::Check(inner) => check(export, layout, inner),
    }
}

fn tests_feature(test: &Test) -> bool {
    match test {
        Test::All(parts) | Test::Any(parts) => parts.iter().any(tests_feature),
        Test::Not(inner) => tests_feature(inner),
        Test::Check(check) => matches!(check, Check::Opaque(_, Opaque::Feature(_))),
    }
}

/// The name of a feature's record. A standalone target defines it.
fn feature(export: &mut Export, name: Name) -> String {
    let name = &export.input.model.names[name];
    if !export.options.standalone {
        return name.to_owned();
    }
    let class = format!(
        "SubtargetFeature<{}, {}, \"true\", \"\">",
        quoted(&name.to_lowercase()),
        quoted(&format!("Has{name}"))
    );
    export.shared(name, class, Vec::new())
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
        // TableGen drops a negation of C++, or of a list of one, but keeps that of a longer list.
        Test::Not(inner) if matches!(innermost(inner), Test::Check(Check::Opaque(..))) => {
            format!("CheckNot<CheckAll<[{}, TruePred]>>", formula(export, layout, inner))
        }
        Test::Not(inner) => format!("CheckNot<{}>", formula(export, layout, inner)),
        Test::Check(inner) => check(export, layout, inner),
    }
}

/// Only a record of its own can set a check's `FunctionMapper`. It is named for `label` and the check's last
/// argument, as in `getShiftType_LSL`.
fn mapped(export: &mut Export, plain: String, label: &str, function: &str) -> String {
    let last_word = |text: &str| {
        let mut words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        words.rfind(|word| !word.is_empty()).unwrap_or_default().to_owned()
    };
    export.shared(
        &format!("{}_{}", last_word(label), last_word(&plain)),
        plain,
        vec![format!("FunctionMapper = {}", quoted(function))],
    )
}

/// A test of a variadic operand is false where it is missing, and LLVM would read past the end.
fn check(export: &mut Export, layout: &Layout, check: &Check<u32>) -> String {
    /// No instruction has more.
    const MOST_OPERANDS: u32 = 256;
    let test = unguarded(export, layout, check);
    let declared = layout.shape.leaves.len() as u32;
    let Some(last) = check.operands().copied().max().filter(|&last| last >= declared) else { return test };
    let too_few = (declared..=last.min(declared + MOST_OPERANDS)).map(|leaf| layout.index(leaf));
    format!(
        "CheckAll<[{}, {test}]>",
        joined(too_few.map(|count| format!("CheckNot<CheckNumOperands<{count}>>")))
    )
}

fn unguarded(export: &mut Export, layout: &Layout, check: &Check<u32>) -> String {
    let names = &export.input.model.names;
    let index = |leaf: u32| layout.index(leaf);
    let (plain, function) = match *check {
        Check::IsRegister(operand) => (format!("CheckIsRegOperand<{}>", index(operand)), None),
        Check::IsImmediate(operand) => (format!("CheckIsImmOperand<{}>", index(operand)), None),
        Check::IsVirtual(operand) => (format!("CheckIsVRegOperand<{}>", index(operand)), None),
        Check::NoRegister(operand) => (format!("CheckInvalidRegOperand<{}>", index(operand)), None),
        Check::SameRegister(a, b) => (format!("CheckSameRegOperand<{}, {}>", index(a), index(b)), None),
        Check::MappedRegister(operand, function) => {
            (format!("CheckRegOperandSimple<{}>", index(operand)), Some(function))
        }
        Check::Register { operand, register, function } => {
            (format!("CheckRegOperand<{}, {}>", index(operand), export.records.register(register)), function)
        }
        Check::Immediate { operand, value, function } => {
            return immediate(export, index(operand), value, function);
        }
        Check::OperandCount(count) => (format!("CheckNumOperands<{}>", count as usize + layout.tied()), None),
        Check::Opaque(_, code) => (opaque(export, code), None),
    };
    match function {
        Some(function) => mapped(export, plain, &names[function], &names[function]),
        None => plain,
    }
}

fn immediate(export: &mut Export, operand: usize, value: Comparand, function: Option<Name>) -> String {
    let names = &export.input.model.names;
    let function = function.map(|function| &names[function]);
    // TableGen keeps only 32 bits of a number, so a wider one must be C++.
    let is_narrow = |number: i64| i32::try_from(number).is_ok();
    let literal =
        |number: i64| if number == i64::MIN { "INT64_MIN".to_owned() } else { format!("{number}LL") };
    let plain = match value {
        Comparand::Number(number) if is_narrow(number) => format!("CheckImmOperand<{operand}, {number}>"),
        Comparand::Number(number) => format!("CheckImmOperand_s<{operand}, \"{}\">", literal(number)),
        Comparand::Symbol(symbol) => {
            let text = &names[symbol];
            let is_one_term =
                text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | ':' | '-'));
            let term = if is_one_term { text.to_owned() } else { format!("({text})") };
            format!("CheckImmOperand_s<{operand}, {}>", quoted(&term))
        }
        Comparand::NonZero if function.is_some() => format!("CheckImmOperandSimple<{operand}>"),
        Comparand::NonZero => format!("CheckNot<CheckZeroOperand<{operand}>>"),
        Comparand::Below(bound) if is_narrow(bound) => format!("CheckImmOperandLT<{operand}, {bound}>"),
        Comparand::Above(bound) if is_narrow(bound) => format!("CheckImmOperandGT<{operand}, {bound}>"),
        Comparand::Below(bound) | Comparand::Above(bound) => {
            let relation = if matches!(value, Comparand::Below(_)) { '<' } else { '>' };
            let test = format!(
                "[](int64_t N) {{ return {}(N) {relation} {}; }}",
                function.unwrap_or(""),
                literal(bound)
            );
            return mapped(export, format!("CheckImmOperandSimple<{operand}>"), "Wide", &test);
        }
    };
    match function {
        Some(function) => mapped(export, plain, function, function),
        None => plain,
    }
}

fn opaque(export: &mut Export, opaque: Opaque) -> String {
    let model = export.input.model;
    let text = |name: Name| quoted(&model.names[name]);
    // TableGen pastes the code between its own operators, where `MI` is a pointer.
    let code = match opaque {
        Opaque::Code(code) => format!("({})", &model.names[code]),
        Opaque::ReferenceCode(code) => {
            format!("[&](const MachineInstr &MI) -> bool {{ return {}; }}(*MI)", &model.names[code])
        }
        Opaque::Feature(name) => {
            let namespace = model.family.map_or("MDL", |family| model.text(family));
            format!("hasFeature({namespace}::{})", feature(export, name))
        }
        Opaque::Function(mc, mi) => return format!("CheckFunctionPredicate<{}, {}>", text(mc), text(mi)),
        Opaque::FunctionWithTii(mc, mi, pointer) => {
            let arguments = [mc, mi].into_iter().chain(pointer).map(text);
            return format!("CheckFunctionPredicateWithTII<{}>", joined(arguments));
        }
    };
    format!("CheckNonPortable<{}>", quoted(&code))
}
