//! Tells a predicate's operators, names and arguments apart.

use super::formula::{Formula, Predicate};
use super::{Program, graph};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, wording};
use crate::limits;
use crate::model::{Check, Comparand, InstructionId, Opaque, PredicateId, RegisterId};
use crate::source::Span;
use crate::syntax::Name;
use crate::syntax::ast::{self, Ident, OperandRef, OperandTarget, Term, TermKind};

/// Each operator with its least and greatest number of arguments.
const OPERATORS: &[(&str, usize, usize)] = &[
    ("CheckAll", 0, usize::MAX),
    ("CheckAny", 0, usize::MAX),
    ("CheckNot", 1, 1),
    ("CheckOpcode", 0, usize::MAX),
    ("CheckIsRegOperand", 1, 1),
    ("CheckRegOperand", 2, 3),
    ("CheckInvalidRegOperand", 1, 1),
    ("CheckSameRegOperand", 2, 2),
    ("CheckIsImmOperand", 1, 1),
    ("CheckZeroOperand", 1, 1),
    ("CheckImmOperand", 1, 3),
    ("CheckImmOperandLT", 2, 3),
    ("CheckImmOperandLE", 2, 3),
    ("CheckImmOperandGT", 2, 3),
    ("CheckImmOperandGE", 2, 3),
    ("CheckImmOperandRange", 3, 3),
    ("CheckImmOperandSimple", 1, 2),
    ("CheckRegOperandSimple", 1, 2),
    ("CheckValidRegOperand", 1, 1),
    ("CheckIsVRegOperand", 1, 1),
    ("CheckIsNotVRegOperand", 1, 1),
    ("CheckPseudo", 0, usize::MAX),
    ("CheckNonPortable", 1, 1),
    ("CheckNumOperands", 1, 1),
    ("CheckFunctionPredicate", 2, 2),
    ("CheckFunctionPredicateWithTII", 2, 3),
    ("OpcodeSwitchStatement", 0, usize::MAX),
    ("OpcodeSwitchCase", 2, 2),
    ("ReturnStatement", 1, 1),
    ("TIIPredicate", 1, 2),
    ("MCSchedPredicate", 1, 1),
    ("FeatureSchedPredicate", 1, 1),
    ("AllOfSchedPreds", 0, usize::MAX),
    ("AnyOfSchedPreds", 0, usize::MAX),
    ("NoneOfSchedPreds", 0, usize::MAX),
    ("NotSchedPred", 1, 1),
];

pub(super) fn resolve(program: &mut Program, mut written: Vec<ast::Predicate>, out: &mut Diagnostics) {
    let blank = |name, value| Predicate {
        name,
        formula: Formula::Constant(value),
        uses: Vec::new(),
        opcodes: Vec::new(),
        faults: Vec::new(),
        size: 1,
    };
    for (text, value) in [("TruePred", true), ("FalsePred", false)] {
        let name = std::sync::Arc::make_mut(&mut program.names).intern(text);
        program.predicates.add(name, blank(Ident { name, span: Span::START }, value));
        written.retain(|predicate| predicate.name.name != name);
    }
    let ids: Vec<_> = written
        .iter()
        .map(|syntax| program.predicates.add(syntax.name.name, blank(syntax.name, true)))
        .collect();
    for (id, syntax) in ids.into_iter().zip(&written) {
        let mut lowering = Lowering { program, predicate: blank(syntax.name, true), out };
        // With no body, the name itself is the question for the caller.
        let unwritten =
            Formula::Check(Check::Opaque(syntax.name.name, Opaque::Code(syntax.name.name)), syntax.name.span);
        lowering.predicate.formula = syntax.test.as_ref().map_or(unwritten, |test| lowering.test(test));
        program.predicates.items[id] = lowering.predicate;
    }
    let edges = program.predicates.map(|predicate| predicate.uses.clone());
    let checked =
        graph::check(program, edges, |id| program.predicates[id].name, ("predicate", "depends on"), out);
    // Folding writes named predicates out in place, so their size and depth add up.
    let mut extent = program.predicates.map(|_| (0, 0));
    for id in checked.order {
        let predicate = &mut program.predicates.items[id];
        extent[id] = if checked.faulty[id] { (1, 1) } else { measure(&predicate.formula, &|id| extent[id]) };
        predicate.size = extent[id].0;
        let excess = [
            (extent[id].0, limits::PREDICATE_TESTS, "has too many tests"),
            (extent[id].1, 2 * limits::NESTING, "is nested too deeply"),
        ];
        let excess = excess.into_iter().find(|(amount, most, _)| amount > most);
        out.extend(excess.map(|(_, most, how)| {
            Diagnostic::limit(predicate.name.span, &format!("this predicate {how}"), most)
        }));
        if checked.faulty[id] || excess.is_some() {
            (*predicate, extent[id]) = (blank(predicate.name, true), (1, 1));
        }
    }
    for id in program.predicates.ids() {
        let mut faults = Vec::new();
        program.predicates[id].formula.walk(&mut |formula| {
            let Formula::Switch(entries) = formula else { return };
            let stray = entries.iter().filter(|(entry, _)| {
                !matches!(entry.unnamed(&program.predicates), Formula::Case(..) | Formula::Return(_))
            });
            let message = "an entry of a switch must be an `OpcodeSwitchCase` or a `ReturnStatement`";
            faults.extend(stray.map(|(_, span)| Diagnostic::new(Code::Predicate, *span, message)));
        });
        program.predicates.items[id].faults.extend(faults);
    }
}

/// The number of nodes and the depth.
fn measure(formula: &Formula, named: &impl Fn(PredicateId) -> (usize, usize)) -> (usize, usize) {
    let add = |whole: (usize, usize), part: (usize, usize)| (whole.0 + part.0, whole.1.max(part.1 + 1));
    match formula {
        Formula::Named(id) => add((1, 1), named(*id)),
        Formula::All(parts) | Formula::Any(parts) => {
            parts.iter().map(|part| measure(part, named)).fold((1, 1), add)
        }
        Formula::Switch(entries) => entries.iter().map(|(entry, _)| measure(entry, named)).fold((1, 1), add),
        Formula::Not(inner) | Formula::Case(_, inner) | Formula::Return(inner) | Formula::Method(inner) => {
            add((1, 1), measure(inner, named))
        }
        Formula::Constant(_) | Formula::Opcode(_) | Formula::Check(..) => (1, 1),
    }
}

struct Lowering<'a> {
    program: &'a Program,
    predicate: Predicate,
    out: &'a mut Diagnostics,
}

impl Lowering<'_> {
    fn wrong<T>(&mut self, term: &Term, wanted: &str) -> Option<T> {
        self.out.push(Diagnostic::new(Code::Predicate, term.span, format!("expected {wanted} here")));
        None
    }

    fn defer<T>(&mut self, fault: Option<Diagnostic>) -> Option<T> {
        self.predicate.faults.extend(fault);
        None
    }

    fn test(&mut self, term: &Term) -> Formula {
        let program = self.program;
        let formula = match &term.kind {
            TermKind::Code(code) => {
                Some(Formula::Check(Check::Opaque(self.predicate.name.name, Opaque::Code(*code)), term.span))
            }
            TermKind::Name(name) => match program.predicates.find(name.name) {
                Some(id) => {
                    self.predicate.uses.push(id);
                    Some(Formula::Named(id))
                }
                None if OPERATORS.iter().any(|entry| entry.0 == program.text(*name)) => {
                    self.apply(*name, &[], term.span)
                }
                None => self.defer(program.unknown(*name, "predicate", program.predicates.names(), self.out)),
            },
            TermKind::Apply(operator, arguments) => self.apply(*operator, arguments, term.span),
            TermKind::List(_) => Some(Formula::Opcode(self.opcodes(std::slice::from_ref(term)))),
            _ => self.wrong(term, "a predicate"),
        };
        formula.unwrap_or(Formula::Constant(false))
    }

    fn apply(&mut self, operator: Ident, arguments: &[Term], span: Span) -> Option<Formula> {
        let name = self.program.text(operator);
        let Some(&(_, least, most)) = OPERATORS.iter().find(|entry| entry.0 == name) else {
            let error = Diagnostic::new(
                Code::Unknown,
                operator.span,
                format!("there is no predicate operator `{name}`"),
            );
            self.out.push(error.suggest(name, OPERATORS.iter().map(|entry| entry.0)));
            return None;
        };
        if !(least..=most).contains(&arguments.len()) {
            let range = if least == most { String::new() } else { format!("{least} to ") };
            let message = format!(
                "`{name}` takes {range}{}, but gets {}",
                wording::count(most, "argument"),
                arguments.len()
            );
            self.out.push(Diagnostic::new(Code::Arguments, span, message));
            return None;
        }
        let not = |formula| Formula::Not(Box::new(formula));
        let mut tests = || arguments.iter().map(|term| self.test(term)).collect();
        Some(match name {
            "CheckAll" | "AllOfSchedPreds" => Formula::All(tests()),
            "CheckAny" | "AnyOfSchedPreds" => Formula::Any(tests()),
            "NoneOfSchedPreds" => not(Formula::Any(tests())),
            "CheckNot" | "NotSchedPred" => not(self.test(&arguments[0])),
            "CheckOpcode" | "CheckPseudo" => Formula::Opcode(self.opcodes(arguments)),
            "CheckValidRegOperand" => not(self.leaf("CheckInvalidRegOperand", arguments, span)?),
            "CheckIsNotVRegOperand" => not(self.leaf("CheckIsVRegOperand", arguments, span)?),
            "CheckImmOperandLE" => not(self.leaf("CheckImmOperandGT", arguments, span)?),
            "CheckImmOperandGE" => not(self.leaf("CheckImmOperandLT", arguments, span)?),
            "CheckImmOperandRange" => {
                let least = self.leaf("CheckImmOperandLT", &arguments[..2], span);
                let most =
                    self.leaf("CheckImmOperandGT", &[arguments[0].clone(), arguments[2].clone()], span);
                Formula::All(vec![not(least?), not(most?)])
            }
            "CheckRegOperandSimple" if arguments.len() == 1 => {
                not(self.leaf("CheckInvalidRegOperand", arguments, span)?)
            }
            "OpcodeSwitchStatement" => {
                Formula::Switch(arguments.iter().map(|term| (self.test(term), term.span)).collect())
            }
            "OpcodeSwitchCase" => {
                Formula::Case(self.opcodes(&arguments[..1]), Box::new(self.test(&arguments[1])))
            }
            "ReturnStatement" => Formula::Return(Box::new(self.test(&arguments[0]))),
            "TIIPredicate" => Formula::Method(Box::new(self.test(arguments.last()?))),
            "MCSchedPredicate" => Formula::All(vec![self.test(&arguments[0])]),
            _ => self.leaf(name, arguments, span)?,
        })
    }

    fn leaf(&mut self, operator: &str, arguments: &[Term], span: Span) -> Option<Formula> {
        Some(Formula::Check(self.check(operator, arguments)?, span))
    }

    /// Every argument is looked at before any failure is passed on, so that each fault is reported.
    fn check(&mut self, operator: &str, arguments: &[Term]) -> Option<Check<OperandRef>> {
        let function = arguments
            .get(if operator.ends_with("Simple") { 1 } else { 2 })
            .and_then(|term| self.text(term))
            .filter(|&name| !self.program.names[name].is_empty());
        if operator == "CheckNumOperands" {
            return self.index(&arguments[0], "a number of operands").map(Check::OperandCount);
        }
        let opaque = |opaque| Some(Check::Opaque(self.predicate.name.name, opaque));
        match (operator, &arguments[0].kind) {
            ("CheckNonPortable", TermKind::Code(code) | TermKind::Text(code)) => {
                return opaque(Opaque::Code(*code));
            }
            ("CheckNonPortable", _) => return self.wrong(&arguments[0], "C++"),
            ("FeatureSchedPredicate", TermKind::Name(feature)) => {
                super::features::check(self.program, &[*feature], self.out);
                return opaque(Opaque::Feature(feature.name));
            }
            ("FeatureSchedPredicate", _) => {
                return self.wrong(&arguments[0], "the name of a feature's record");
            }
            _ => {}
        }
        if operator.starts_with("CheckFunction") {
            let (mc, mi) = (self.text(&arguments[0]), self.text(&arguments[1]));
            let opaque = if operator.ends_with("TII") {
                Opaque::FunctionWithTii(mc?, mi?, function)
            } else {
                Opaque::Function(mc?, mi?)
            };
            return Some(Check::Opaque(self.predicate.name.name, opaque));
        }
        let operand = self.operand(&arguments[0]);
        Some(match operator {
            "CheckIsRegOperand" => Check::IsRegister(operand?),
            "CheckIsImmOperand" => Check::IsImmediate(operand?),
            "CheckIsVRegOperand" => Check::IsVirtual(operand?),
            "CheckRegOperandSimple" => match function {
                Some(function) => Check::MappedRegister(operand?, function),
                None => return self.wrong(&arguments[1], "the name of a C++ function, in quotes,"),
            },
            "CheckImmOperandSimple" => {
                Check::Immediate { operand: operand?, value: Comparand::NonZero, function }
            }
            "CheckImmOperandLT" | "CheckImmOperandGT" => {
                let Comparand::Number(bound) = self.comparand(arguments.get(1))? else {
                    return self.wrong(&arguments[1], "a number");
                };
                let value =
                    if operator.ends_with("LT") { Comparand::Below(bound) } else { Comparand::Above(bound) };
                Check::Immediate { operand: operand?, value, function }
            }
            "CheckInvalidRegOperand" => Check::NoRegister(operand?),
            "CheckZeroOperand" => {
                Check::Immediate { operand: operand?, value: Comparand::Number(0), function }
            }
            "CheckImmOperand" => {
                Check::Immediate { value: self.comparand(arguments.get(1))?, operand: operand?, function }
            }
            "CheckRegOperand" => {
                Check::Register { register: self.register(&arguments[1])?, operand: operand?, function }
            }
            _ => {
                let other = self.operand(&arguments[1]);
                Check::SameRegister(operand?, other?)
            }
        })
    }

    fn text(&mut self, term: &Term) -> Option<Name> {
        match term.kind {
            TermKind::Text(text) => Some(text),
            _ => self.wrong(term, "the name of a C++ function, in quotes,"),
        }
    }

    fn index(&mut self, term: &Term, wanted: &str) -> Option<u32> {
        match term.kind {
            TermKind::Number(..0) => self.defer(Some(Diagnostic::new(
                Code::Predicate,
                term.span,
                format!("{wanted} cannot be negative"),
            ))),
            TermKind::Number(number) if number <= limits::OPERANDS as i128 => Some(number as u32),
            TermKind::Number(_) => self.defer(Some(Diagnostic::limit(
                term.span,
                "this operand number is too large",
                limits::OPERANDS,
            ))),
            _ => self.wrong(term, wanted),
        }
    }

    fn operand(&mut self, term: &Term) -> Option<OperandRef> {
        match &term.kind {
            TermKind::Operand(reference) => Some(OperandRef { ty: None, ..reference.clone() }),
            _ => self.index(term, "an operand's number or `$name`").map(|index| OperandRef {
                ty: None,
                target: OperandTarget::Index(index),
                span: term.span,
            }),
        }
    }

    fn comparand(&mut self, term: Option<&Term>) -> Option<Comparand> {
        let Some(term) = term else { return Some(Comparand::NonZero) };
        match term.kind {
            TermKind::Number(number) if number >= i64::MIN.into() => Some(Comparand::Number(number as i64)),
            TermKind::Text(text) if self.program.names[text].is_empty() => Some(Comparand::NonZero),
            TermKind::Text(text) | TermKind::Code(text) => Some(Comparand::Symbol(text)),
            _ => self.wrong(term, "a 64-bit number, or C++ in quotes,"),
        }
    }

    fn register(&mut self, term: &Term) -> Option<RegisterId> {
        let TermKind::Name(name) = term.kind else { return self.wrong(term, "the name of a register") };
        let registers = &self.program.registers;
        registers
            .find(name.name)
            .or_else(|| self.defer(self.program.unknown(name, "register", registers.names(), self.out)))
    }

    fn opcodes(&mut self, terms: &[Term]) -> Vec<InstructionId> {
        let (instructions, mut opcodes) = (&self.program.instructions, Vec::new());
        for term in terms {
            let names = match &term.kind {
                TermKind::Name(name) => std::slice::from_ref(name),
                TermKind::List(names) => names,
                _ => self.wrong(term, "the names of instructions").unwrap_or_default(),
            };
            self.predicate.opcodes.extend(names);
            for &name in names {
                let found = instructions.find(name.name);
                opcodes.extend(found.or_else(|| {
                    self.defer(self.program.unknown(name, "instruction", instructions.names(), self.out))
                }));
            }
        }
        opcodes.sort_unstable();
        opcodes
    }
}
