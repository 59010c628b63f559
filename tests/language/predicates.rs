//! Tests that fold per instruction, and what is left for the caller's `Operands`.

use super::*;
use mdlc::Value::{Immediate, NoRegister, Register, Unknown, Virtual};
use mdlc::{Operands, Question};

/// The latency is 2 if the test holds, and 5 if not.
fn choosing(test: &str, variadic: bool) -> Compiled {
    let fields = format!("R d(O), R a(I), imm k(I), CC(I){}", if variadic { ", ..." } else { "" });
    compile(&format!(
        "predicate P: {test}; predicate Opaque: [{{ a < b;\n c[0] }}]; predicate TruePred: FalsePred;
         predicate Case: OpcodeSwitchCase<[I], ReturnStatement<TruePred>>; instruction J() {{}} {}",
        single(&fields, "if P { def(E2, $d); } else { def(E5, $d); }")
    ))
}

fn folded(test: &str, variadic: bool) -> Option<bool> {
    match choosing(test, variadic).rules("C", "I").concat().as_str() {
        "def d 2" => Some(true),
        "def d 5" => Some(false),
        "def d 2 if P; def d 5 if !P" => None,
        other => panic!("{test}: {other}"),
    }
}

#[test]
fn tests_fold_where_the_instruction_decides_them() {
    let hold = [
        "TruePred",
        "CheckAll<>",
        "CheckAny<Opaque, TruePred,>",
        "CheckNot<CheckOpcode<J>>",
        "CheckOpcode<[J, I]>",
        "CheckIsRegOperand<$a>",
        "CheckIsRegOperand<3>",
        "CheckRegOperand<3, CC>",
        "CheckNumOperands<4>",
        "CheckNot<CheckZeroOperand<$gone>>",
        "OpcodeSwitchStatement<OpcodeSwitchCase<[J], FalsePred>, Case, ReturnStatement<FalsePred>>",
        "CheckNot<OpcodeSwitchStatement<OpcodeSwitchCase<[J], TruePred>>>",
        "OpcodeSwitchStatement<OpcodeSwitchCase<[J], FalsePred>, ReturnStatement<TruePred>>",
        "MCSchedPredicate<TruePred>",
        r#"TIIPredicate<"isX", ReturnStatement<TruePred>>"#,
    ];
    let fail = [
        "CheckAny<>",
        "CheckAll<Opaque, FalsePred>",
        "CheckIsRegOperand<2>",
        "CheckRegOperand<3, r0>",
        "CheckInvalidRegOperand<3>",
        "CheckSameRegOperand<0, 2>",
        "CheckIsImmOperand<4>",
        "CheckNumOperands<5>",
    ];
    let open = [
        "CheckAll<Opaque, TruePred>",
        "CheckNot<[{ x }]>",
        "CheckRegOperand<1, r0>",
        r#"CheckRegOperand<3, CC, "f">"#,
        "CheckImmOperand<2, -1>",
        r#"CheckFunctionPredicateWithTII<"a", "b", "TII">"#,
    ];
    for (tests, outcome) in [(&hold[..], Some(true)), (&fail, Some(false)), (&open, None)] {
        tests.iter().for_each(|test| assert_eq!(folded(test, false), outcome, "{test}"));
    }
    let variadic = ["CheckNumOperands<3>", "CheckNumOperands<4>", "CheckIsRegOperand<4>"];
    assert_eq!(variadic.map(|test| folded(test, true)), [Some(false), None, None]);
}

/// Knows its operands; C++ functions double their argument, and every symbol is 6.
struct Caller(Vec<mdlc::Value>);

impl Operands for Caller {
    fn value(&self, index: usize) -> mdlc::Value {
        self.0.get(index).copied().unwrap_or(Unknown)
    }

    fn count(&self) -> Option<usize> {
        Some(self.0.len())
    }

    fn answer(&self, question: Question<'_>) -> Option<bool> {
        Some(question.predicate == "Opaque" || question.code == "yes")
    }

    fn apply(&self, _function: &str, value: mdlc::Value) -> mdlc::Value {
        if let Immediate(number) = value { Immediate(2 * number) } else { Unknown }
    }

    fn symbol(&self, _text: &str) -> Option<i64> {
        Some(6)
    }
}

#[test]
fn the_caller_decides_the_rest_and_unknown_means_the_worst() {
    let cases = [
        ("CheckRegOperand<$a, r1>", "CheckRegOperand<$a, r2>"),
        ("CheckSameRegOperand<1, 4>", "CheckSameRegOperand<0, 1>"),
        ("CheckInvalidRegOperand<5>", "CheckInvalidRegOperand<1>"),
        ("CheckIsImmOperand<$k>", "CheckIsImmOperand<4>"),
        ("CheckIsRegOperand<4>", "CheckIsRegOperand<6>"),
        ("CheckImmOperand<2, 3>", "CheckZeroOperand<2>"),
        ("CheckImmOperand<2>", "CheckImmOperand<2, -3>"),
        (r#"CheckImmOperand<2, "Six", "twice">"#, r#"CheckImmOperand<2, "Six">"#),
        ("CheckImmOperandLT<2, 4>", "CheckImmOperandLT<2, 3>"),
        ("CheckImmOperandLE<2, 3>", "CheckImmOperandLE<2, 2>"),
        (r#"CheckImmOperandGT<2, 5, "twice">"#, "CheckImmOperandGT<2, 3>"),
        ("CheckImmOperandGE<2, 3>", "CheckImmOperandGE<2, 0x100000000>"),
        ("CheckImmOperandRange<2, 3, 3>", "CheckImmOperandRange<2, 4, 9>"),
        ("CheckIsVRegOperand<0>", "CheckIsVRegOperand<1>"),
        ("CheckIsNotVRegOperand<1>", "CheckIsNotVRegOperand<0>"),
        ("CheckValidRegOperand<1>", "CheckValidRegOperand<5>"),
        ("CheckRegOperandSimple<1>", "CheckRegOperandSimple<5>"),
        (
            "FeatureSchedPredicate<yes>",
            "NoneOfSchedPreds<FeatureSchedPredicate<no>, FeatureSchedPredicate<yes>>",
        ),
        ("CheckNumOperands<6>", "CheckNumOperands<5>"),
        ("Opaque", "CheckNot<Opaque>"),
        (r#"CheckFunctionPredicate<"mc", "yes">"#, r#"CheckFunctionPredicate<"mc", "no">"#),
    ];
    for (test, latency) in cases.into_iter().flat_map(|(holds, fails)| [(holds, 2), (fails, 5)]) {
        let m = choosing(test, true);
        let r1 = Register(m.model.family().register("r1").unwrap());
        let caller = Caller(vec![Virtual(1), r1, Immediate(3), Unknown, r1, NoRegister]);
        assert_eq!(m.cpu("C").latency(m.opcode("I").with(&caller)), Some(latency), "{test}");
        assert_eq!((m.latency("C", "I"), m.raw("I.d", "I.a")), (Some(5), (2, 5)), "{test}");
    }
}

#[test]
fn the_first_arm_that_holds_wins() {
    let rules = "if Zero { def(E1, $d); } else if FalsePred { def(E9, $d); } else if Number { def(E3, $d); }
        else if TruePred { def(E4, $d); } else { def(E8, $d); }";
    let m = compile(&format!(
        "predicate Zero: CheckZeroOperand<1>; predicate Number: CheckIsImmOperand<1>; {}",
        single("R d(O), imm k(I)", rules)
    ));
    let latency = |k| m.cpu("C").latency(m.opcode("I").with(&[Unknown, k]));
    assert_eq!(
        [Immediate(0), Immediate(1), mdlc::Value::Label, Unknown].map(latency),
        [1, 3, 4, 4].map(Some)
    );
}

#[test]
fn phases_follow_an_immediate() {
    let latency = |phase: &str, k| {
        let m = compile(&single("R d(O), imm k(I)", &format!("def({phase}, $d);")));
        assert_eq!(m.latency("C", "I"), None);
        m.cpu("C").latency(m.opcode("I").with(&[Unknown, Immediate(k)]))
    };
    assert_eq!(latency("E1 + $k * 2", 1000), Some(2001));
    assert_eq!(latency("E9 + $1 / 2", -7), Some(6));
    assert_eq!(latency("E8 / $k", 0), Some(8));
    assert_eq!([2, 7].map(|k| latency("E2 + {$k - 4}", k)), [Some(2), Some(5)]);
    assert_eq!(latency("E2 + $k", i64::MAX), None);
}

#[test]
fn an_arm_that_no_immediate_can_reach_does_not_count() {
    let latency = |inner: &str| {
        let rules = "if Small { if Inner { def(E9, $d); } else { def(E2, $d); } } else { def(E1, $d); }";
        let predicates = format!("predicate Small: CheckImmOperandLT<1, 4>; predicate Inner: {inner};");
        compile(&(predicates + &single("R d(O), imm k(I)", rules))).latency("C", "I")
    };
    let inner = [
        "CheckImmOperandGT<1, 2>",
        "CheckImmOperandGT<1, 3>",
        "CheckImmOperand<1, 3>",
        "CheckImmOperand<1, 4>",
    ];
    assert_eq!(inner.map(latency), [9, 2, 9, 2].map(Some));
}
