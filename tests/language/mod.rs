//! The language, construct by construct, through the library. Expected values were worked out on paper.

mod classes;
mod cores;
mod facts;
mod latency;
mod machines;
mod operands;
mod ordering;
mod predicates;
mod resources;
mod series;
mod soft_keywords;
mod syntax;
mod templates;

use mdlc::{Compiler, Cpu, Level, Model, Opcode};
use serde_json::Value;

/// Phase `En` has the value n, so X is 1.
const PRELUDE: &str = "phases p { F, E[1..9] } register r[0..7], CC; operand imm() {}
    register_class R { r[0..7] } register_class Lo { r0, r1 } register_class Hi { r6, r7 }";

/// The one CPU, `C`, runs subunit `s` on unit `u`.
const ONE_UNIT: &str = "cpu C { func_unit U u(); } func_unit U() { subunit s(); }";

const THREE_REGISTERS: &str = "R d(O), R a(I), R b(I)";

struct Compiled {
    model: Model,
    json: Value,
}

fn compiler() -> Compiler {
    // Many tests are about rules that match no operand.
    Compiler::new().lint("renamed-operand", Level::Allow)
}

#[track_caller]
fn bare(text: &str) -> Compiled {
    let model = compiler().compile_str("test.mdl", text).unwrap();
    Compiled { json: serde_json::from_str(&model.to_json()).unwrap(), model }
}

#[track_caller]
fn compile(text: &str) -> Compiled {
    bare(&format!("{PRELUDE} {text}"))
}

/// Instruction `I` with these fields and rules, on `ONE_UNIT`.
fn single(fields: &str, rules: &str) -> String {
    format!("{ONE_UNIT} subunit s() {{{{ {rules} }}}} instruction I({fields}) {{ subunit(s); }}")
}

/// The codes of the errors, each once.
#[track_caller]
fn errors(text: &str) -> String {
    let error = compiler().compile_str("test.mdl", &format!("{PRELUDE} {text}")).expect_err(text);
    let mut codes: Vec<_> = error.diagnostics().iter().filter(|d| d.is_error()).map(|d| d.code()).collect();
    codes.dedup();
    codes.join(" ")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    items(list).find(|item| item["name"] == name).expect(name)
}

/// A JSON value without its quotes; null is `?`.
fn plain(value: &Value) -> String {
    match value {
        Value::Null => "?".into(),
        Value::String(text) => text.clone(),
        Value::Array(_) => items(value).map(plain).collect::<Vec<_>>().join(" "),
        _ => value.to_string(),
    }
}

/// Fills in each `<key>` of `form` from each item of `list`, and adds the item's condition.
fn show(list: &Value, form: &str) -> Vec<String> {
    let one = |item: &Value| {
        let fields = item.as_object().unwrap().iter();
        let text =
            fields.fold(form.to_owned(), |text, (key, own)| text.replace(&format!("<{key}>"), &plain(own)));
        item["when"].as_str().map_or(text.clone(), |when| format!("{text} if {when}"))
    };
    items(list).map(one).collect()
}

impl Compiled {
    fn cpu(&self, name: &str) -> Cpu<'_> {
        self.model.cpu(name).expect(name)
    }

    fn opcode(&self, name: &str) -> Opcode {
        self.model.opcode(name).expect(name)
    }

    fn machine(&self, cpu: &str) -> &Value {
        named(&self.json["cpus"], cpu)
    }

    fn behavior_list(&self, cpu: &str, instruction: &str) -> &Value {
        &named(&self.machine(cpu)["instructions"], instruction)["behaviors"]
    }

    /// Where an instruction can run, as `unit/subunit`.
    fn places(&self, cpu: &str, instruction: &str) -> String {
        show(self.behavior_list(cpu, instruction), "<unit>/<subunit>").join(" ")
    }

    /// For each behavior: its operand references, claims, `fus` items and register constraints.
    fn rules(&self, cpu: &str, instruction: &str) -> Vec<String> {
        let forms = [
            ("operands", "<kind> <operand> <phase>"),
            ("claims", "<kind> <take>(<resources>) <phase>:<cycles>"),
            ("fus", "fus <unit> <start>:<cycles> x<micro_ops>"),
            ("constraints", "<operand> in <class>"),
        ];
        let one = |behavior: &Value| forms.map(|(key, form)| show(&behavior[key], form)).concat().join("; ");
        items(self.behavior_list(cpu, instruction)).map(one).collect()
    }

    fn latency(&self, cpu: &str, instruction: &str) -> Option<u32> {
        self.cpu(cpu).latency(self.opcode(instruction))
    }

    /// Finds `INSTRUCTION.operand`.
    fn operand(&self, text: &str) -> (Opcode, usize) {
        let (name, path) = text.split_once('.').unwrap();
        (self.opcode(name), self.model.family().operand(self.opcode(name), path).expect(text))
    }

    /// The best and the worst case on `C`.
    #[track_caller]
    fn raw(&self, writer: &str, reader: &str) -> (u32, u32) {
        let ((a, i), (b, j)) = (self.operand(writer), self.operand(reader));
        let distance = self.cpu("C").read_after_write(a, i, b, j).unwrap();
        assert_eq!(self.cpu("C").operand_latency(a, i, b, j), Some(distance.max));
        (distance.min, distance.max)
    }
}

/// What becomes of `rules` for an instruction with these fields.
#[track_caller]
fn applied(fields: &str, rules: &str) -> String {
    compile(&single(fields, rules)).rules("C", "I").join(" | ")
}
