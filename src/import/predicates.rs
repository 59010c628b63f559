//! Translates scheduling predicates. Those with a name in TableGen keep it.

use super::layout::{Namespace, fill, identifier, quoted};
use super::records::{Record, Value};
use crate::id::Map;
use crate::limits;

pub struct Definition {
    pub text: String,
    /// The numbers of the CPUs that need it.
    pub users: Vec<usize>,
    /// The definitions that it names.
    inner: Vec<usize>,
}

#[derive(Default)]
pub struct Predicates<'a> {
    /// The CPU that is being written.
    pub user: usize,
    names: Map<Record<'a>, String>,
    /// Where each stands in `definitions`, once it is complete.
    places: Map<Record<'a>, usize>,
    /// The name and the place of each that no record stands for.
    made: Map<String, (String, usize)>,
    /// What the one being defined has named so far.
    inner: Vec<usize>,
    namespace: Namespace,
    pub definitions: Vec<Definition>,
    /// The predicates with a test that MDL has no operator for.
    pub opaque: Vec<String>,
    /// The one being defined.
    current: String,
    depth: usize,
}

impl<'a> Predicates<'a> {
    /// Defines the predicate if it is new. An anonymous one is named after its `user`.
    pub fn name(&mut self, record: Record<'a>, user: &str) -> String {
        let inner = record
            .record("Pred")
            .filter(|inner| record.is("MCSchedPredicate") && record.is_anonymous() && !inner.is_anonymous());
        let record = inner.unwrap_or(record);
        if record.is("MCTrue") || record.is("MCFalse") {
            return if record.is("MCTrue") { "TruePred" } else { "FalsePred" }.to_owned();
        }
        if let Some(name) = self.names.get(&record).cloned() {
            if let Some(&place) = self.places.get(&record) {
                self.note_use(place);
            }
            return name;
        }
        let name = self.namespace.take([if record.is_anonymous() {
            format!("{user}_Test")
        } else {
            record.name().to_owned()
        }]);
        self.names.insert(record, name.clone());
        let outer = std::mem::replace(&mut self.current, name.clone());
        let siblings = std::mem::take(&mut self.inner);
        let test = self.test(record);
        let inner = std::mem::replace(&mut self.inner, siblings);
        self.current = outer;
        // C++ keeps its own line breaks.
        let words: Vec<&str> =
            if test.contains("[{") || test.contains('"') { vec![&test] } else { test.split(", ").collect() };
        let text = fill(&format!("predicate {name} : "), words, ", ", ";");
        self.places.insert(record, self.definitions.len());
        self.definitions.push(Definition { text, users: Vec::new(), inner });
        self.note_use(self.definitions.len() - 1);
        name
    }

    /// Defines a predicate that holds if all of `records` and `texts` do, unless it has been defined.
    pub fn of_parts(&mut self, wish: &str, records: &[Record<'a>], texts: &[String]) -> String {
        if let Some((name, place)) = self.made.get(wish).cloned() {
            self.note_use(place);
            return name;
        }
        let name = self.namespace.take([wish.to_owned()]);
        let mut parts: Vec<String> = records.iter().map(|&record| self.part(Some(record))).collect();
        parts.extend_from_slice(texts);
        let test = if parts.len() == 1 { parts.remove(0) } else { format!("CheckAll<{}>", parts.join(", ")) };
        let text = fill(&format!("predicate {name} : "), test.split(", "), ", ", ";");
        self.definitions.push(Definition { text, users: Vec::new(), inner: std::mem::take(&mut self.inner) });
        self.note_use(self.definitions.len() - 1);
        self.made.insert(wish.to_owned(), (name.clone(), self.definitions.len() - 1));
        name
    }

    fn note_use(&mut self, place: usize) {
        if self.depth > 0 {
            self.inner.push(place);
        }
        let mut pending = vec![place];
        while let Some(next) = pending.pop() {
            let definition = &mut self.definitions[next];
            if !definition.users.contains(&self.user) {
                definition.users.push(self.user);
                pending.extend(&definition.inner);
            }
        }
    }

    fn part(&mut self, record: Option<Record<'a>>) -> String {
        self.depth += 1;
        let text = match record.filter(|_| self.depth < limits::NESTING) {
            Some(record) if record.is_anonymous() || !record.is("MCInstPredicate") => self.test(record),
            Some(record) => self.name(record, ""),
            None => "FalsePred".to_owned(),
        };
        self.depth -= 1;
        text
    }

    fn test(&mut self, record: Record<'a>) -> String {
        let is = |class| record.is(class);
        let number = |field| record.number(field).unwrap_or(0);
        let opcodes = |field| {
            record.records(field).map(|opcode| identifier(opcode.name())).collect::<Vec<_>>().join(", ")
        };
        let (operand, mapper) = (number("OpIndex"), record.text("FunctionMapper"));
        let function = if mapper.is_empty() { String::new() } else { format!(", {}", quoted(mapper)) };
        let functions =
            format!("{}, {}", quoted(record.text("MCInstFnName")), quoted(record.text("MachineInstrFnName")));
        // TableGen keeps 32 bits of it.
        let bound = number("ImmVal") as i32;
        if let Some(operator) = ["CheckAll", "CheckAny", "AllOfSchedPreds", "AnyOfSchedPreds", "NotSchedPred"]
            .into_iter()
            .find(|class| is(class))
        {
            format!(
                "{operator}<{}>",
                record.records("Predicates").map(|part| self.part(Some(part))).collect::<Vec<_>>().join(", ")
            )
        } else if let Some(operator) =
            ["CheckIsRegOperand", "CheckIsImmOperand", "CheckIsVRegOperand", "CheckInvalidRegOperand"]
                .into_iter()
                .find(|class| is(class))
        {
            format!("{operator}<{operand}>")
        } else if is("MCTrue") || is("MCFalse") {
            self.name(record, "")
        } else if is("CheckNot") && ignores_negation(record.record("Pred")) {
            self.part(record.record("Pred"))
        } else if is("CheckNot") {
            format!("CheckNot<{}>", self.part(record.record("Pred")))
        } else if is("MCSchedPredicate") || is("MCReturnStatement") {
            self.part(record.record("Pred"))
        } else if is("TIIPredicate") {
            format!(
                "TIIPredicate<{}, {}>",
                quoted(record.text("FunctionName")),
                self.part(record.record("Body"))
            )
        } else if let Some(feature) = record.record("Feature").filter(|_| is("FeatureSchedPredicate")) {
            format!("FeatureSchedPredicate<{}>", identifier(feature.name()))
        } else if let Some(operator) =
            ["CheckImmOperandLT", "CheckImmOperandGT"].into_iter().find(|it| is(it))
        {
            format!("{operator}<{operand}, {bound}{function}>")
        } else if is("CheckRegOperandSimple") {
            format!("CheckRegOperandSimple<{operand}{function}>")
        } else if is("CheckNonPortable") {
            code(record.text("CodeBlock"))
        } else if is("MCOpcodeSwitchStatement") {
            let cases = record.records("Cases").filter(|case| !case.list("Opcodes").is_empty());
            let cases: String = cases.map(|case| self.test(case) + ", ").collect();
            format!(
                "OpcodeSwitchStatement<{cases}ReturnStatement<{}>>",
                self.part(record.record("DefaultCase"))
            )
        } else if is("MCOpcodeSwitchCase") {
            format!("OpcodeSwitchCase<[{}], {}>", opcodes("Opcodes"), self.part(record.record("CaseStmt")))
        } else if is("CheckOpcode") {
            format!("CheckOpcode<{}>", opcodes("ValidOpcodes"))
        } else if is("CheckSameRegOperand") {
            format!("CheckSameRegOperand<{}, {}>", number("FirstIndex"), number("SecondIndex"))
        } else if is("CheckNumOperands") {
            format!("CheckNumOperands<{}>", number("NumOps"))
        } else if let Some(register) = record.record("Reg").filter(|_| is("CheckRegOperand")) {
            format!("CheckRegOperand<{operand}, {}{function}>", identifier(register.name()))
        } else if is("CheckImmOperand") || is("CheckImmOperand_s") || is("CheckImmOperandSimple") {
            let value = match record.value("ImmVal") {
                Value::Number(_) => bound.to_string(),
                _ if record.text("ImmVal").contains(['"', '\n']) => code(record.text("ImmVal")),
                _ => quoted(record.text("ImmVal")),
            };
            format!("CheckImmOperand<{operand}, {value}{function}>")
        } else if is("CheckFunctionPredicate") {
            format!("CheckFunctionPredicate<{functions}>")
        } else if is("CheckFunctionPredicateWithTII") {
            format!("CheckFunctionPredicateWithTII<{functions}, {}>", quoted(record.text("TIIPtrName")))
        } else if is("SchedPredicate") {
            code(record.text("Predicate"))
        } else {
            self.opaque.push(self.current.clone());
            code(record.name())
        }
    }
}

/// TableGen writes these as they are, even under a `CheckNot`, and takes a list of one for its member.
fn ignores_negation(record: Option<Record>) -> bool {
    fn only_part<'a>(record: &Record<'a>) -> Option<Record<'a>> {
        record.records("Predicates").next().filter(|_| record.list("Predicates").len() == 1)
    }
    let innermost = std::iter::successors(record, only_part).take(limits::NESTING).last();
    let classes = ["CheckFunctionPredicate", "CheckFunctionPredicateWithTII", "CheckNonPortable"];
    innermost.is_some_and(|record| classes.iter().any(|class| record.is(class)))
}

fn code(text: &str) -> String {
    format!("[{{{}}}]", text.replace("}]", "} ]"))
}
