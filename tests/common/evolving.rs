//! Changes an instruction file at random, and holds `check` and `upgrade` to the timing that the queries give.
//!
//! Each instruction and operand has an identity that no edit touches, so the test knows what became what.

use super::{Random, Sandbox};
use mdlc::{Compiler, Level, Model};
use regex::{Captures, Regex};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
struct Field {
    ty: String,
    name: String,
    mark: String,
    identity: usize,
}

#[derive(Clone, Debug)]
struct Instruction {
    name: String,
    fields: Vec<Field>,
    body: String,
}

/// An instruction's identity is its index.
#[derive(Clone)]
pub struct List {
    /// All of the file but its instructions.
    pub rest: String,
    instructions: Vec<Instruction>,
    touched: BTreeSet<usize>,
    log: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    RenameOperand,
    RenameOperandEverywhere,
    SwapNames,
    Reorder,
    Insert,
    InsertTied,
    Remove,
    Retype,
    RenamePart,
    RenameRegister,
    RenameRegisterClass,
    RenameClass,
    SplitClass,
    MergeClasses,
    AddClass,
    Move,
    RenameOpcode,
    AddOpcode,
}

pub const EDITS: [Edit; 18] = {
    use Edit::*;
    [
        RenameOperand,
        RenameOperandEverywhere,
        SwapNames,
        Reorder,
        Insert,
        InsertTied,
        Remove,
        Retype,
        RenamePart,
        RenameRegister,
        RenameRegisterClass,
        RenameClass,
        SplitClass,
        MergeClasses,
        AddClass,
        Move,
        RenameOpcode,
        AddOpcode,
    ]
};

fn replace_word(text: &str, old: &str, new: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let words = text.split_inclusive(|letter| !is_word(letter));
    words
        .map(|word| {
            if word.trim_end_matches(|it| !is_word(it)) == old {
                word.replacen(old, new, 1)
            } else {
                word.into()
            }
        })
        .collect()
}

impl Instruction {
    fn rename(&mut self, old: &str, new: &str) {
        self.fields.iter_mut().filter(|it| it.name == old).for_each(|it| it.name = new.into());
        self.body = replace_word(&self.body, old, new);
    }

    fn sources(&self) -> Vec<usize> {
        (0..self.fields.len())
            .filter(|&at| self.fields[at].mark == "(I)" && !self.fields[at].name.is_empty())
            .collect()
    }

    fn class(&self) -> Option<String> {
        Some(self.body.split_once("def(")?.1.split(',').next()?.into())
    }
}

impl List {
    pub fn read(text: &str) -> List {
        let definition = Regex::new(r"(?ms)^instruction (\w+)\((.*?)\)\s*\{(.*?)\}\n").unwrap();
        let field = Regex::new(r"([\w.]+)\s*(\w*)(\([IO]\))?").unwrap();
        let mut instructions = Vec::new();
        let rest = definition.replace_all(text, |found: &Captures| {
            let fields = field.captures_iter(&found[2]).enumerate().map(|(identity, it)| Field {
                ty: it[1].into(),
                name: it[2].into(),
                mark: it.get(3).map_or("", |mark| mark.as_str()).into(),
                identity,
            });
            instructions.push(Instruction {
                name: found[1].into(),
                fields: fields.collect(),
                body: found[3].into(),
            });
            ""
        });
        List { rest: rest.into(), instructions, touched: BTreeSet::new(), log: Vec::new() }
    }

    fn text(&self) -> String {
        let mut text = self.rest.clone();
        for Instruction { name, fields, body } in &self.instructions {
            let fields: Vec<_> =
                fields.iter().map(|it| format!("{} {}{}", it.ty, it.name, it.mark)).collect();
            text += &format!("instruction {name}({}) {{{body}}}\n", fields.join(", "));
        }
        text
    }

    /// Drops the facts of running code that name operands. Whoever edits the instructions writes those anew.
    fn forget_facts(&mut self) {
        let keys = "Address|Gives|BaseUpdate|AlsoReads|AlsoWrites|FreeResult|Groups|Condition|SetsMode";
        let fact = Regex::new(&format!(r#"(?m)^ *("[^"]*"|\w+)\.({keys}) =[^;]*;\n"#)).unwrap();
        self.rest = fact.replace_all(&self.rest, "").into();
    }

    fn rename_everywhere(&mut self, old: &str, new: &str) {
        self.rest = replace_word(&self.rest, old, new);
        for (at, instruction) in self.instructions.iter_mut().enumerate() {
            let before = format!("{instruction:?}");
            instruction.body = replace_word(&instruction.body, old, new);
            instruction.fields.iter_mut().filter(|it| it.ty == old).for_each(|it| it.ty = new.into());
            self.touched.extend((before != format!("{instruction:?}")).then_some(at));
        }
    }

    /// `None`, with nothing changed, if the instruction does not lend itself to the edit.
    fn edit(&mut self, edit: Edit, at: usize, other: usize, random: &mut Random) -> Option<()> {
        let fresh = format!("q{}", self.log.len());
        let donor = self.instructions[other].class();
        let is_class = |ty: &str| self.rest.contains(&format!("register_class {ty} "));
        let mut own = self.instructions[at].clone();
        let sources = own.sources();
        let [first, second] = [0, 1].map(|_| sources.get(random.below(sources.len().max(1))).copied());
        let is_free = |at: usize| replace_word(&own.body, &own.fields[at].name, "") == own.body;
        match edit {
            Edit::RenameOperand | Edit::RenameOperandEverywhere => {
                let old = own
                    .fields
                    .get(random.below(own.fields.len().max(1)))
                    .filter(|it| !it.name.is_empty())?
                    .name
                    .clone();
                own.rename(&old, &fresh);
                for (at, other) in self.instructions.iter_mut().enumerate() {
                    if edit == Edit::RenameOperandEverywhere && other.fields.iter().any(|it| it.name == old) {
                        other.rename(&old, &fresh);
                        self.touched.insert(at);
                    }
                }
            }
            Edit::SwapNames => {
                let [one, two] =
                    [first?, second.filter(|&it| Some(it) != first)?].map(|at| own.fields[at].name.clone());
                for (old, new) in [(&one, &fresh), (&two, &one), (&fresh, &two)] {
                    own.rename(old, new);
                }
            }
            Edit::Reorder => own.fields.swap(first?, second.filter(|&it| Some(it) != first)?),
            Edit::Insert | Edit::InsertTied => {
                let model = own.fields.first().filter(|it| it.mark == "(O)" && is_class(&it.ty))?.clone();
                if edit == Edit::InsertTied {
                    own.body.contains("tied").then_some(()).xor(Some(()))?;
                    own.body += &format!(" tied({}, {fresh});", model.name);
                }
                own.fields.insert(
                    first?,
                    Field { name: fresh, mark: "(I)".into(), identity: 100 + self.log.len(), ..model },
                );
            }
            Edit::Remove => _ = own.fields.remove(first.filter(|&at| is_free(at))?),
            Edit::Retype => {
                let ty = self.instructions[other].fields.first()?.ty.clone();
                let at = first.filter(|&at| is_class(&own.fields[at].ty) && is_class(&ty))?;
                own.fields[at].ty = ty;
            }
            Edit::RenamePart => {
                let part =
                    Regex::new(&format!(r"(?m)^(operand {}\(\w+ )(\w+)", own.fields[first?].ty)).unwrap();
                let old = format!(".{}", &part.captures(&self.rest)?[2]);
                self.instructions.iter().all(|it| !it.body.contains(&old)).then_some(())?;
                self.rest = part.replace(&self.rest, format!("${{1}}{fresh}")).into();
            }
            Edit::RenameRegister | Edit::RenameRegisterClass => {
                let is_wanted = |it: &&Field| match edit {
                    Edit::RenameRegister => {
                        it.name.is_empty()
                            && replace_word(&self.rest, &it.ty, "") != self.rest
                            && !it.ty.ends_with(|it: char| !it.is_alphabetic())
                    }
                    _ => is_class(&it.ty),
                };
                let old = own.fields.iter().find(is_wanted)?.ty.clone();
                self.rename_everywhere(&old, &format!("{old}{fresh}"));
                own = self.instructions[at].clone();
            }
            Edit::RenameClass | Edit::MergeClasses => {
                let old = own.class()?;
                let new = if edit == Edit::RenameClass {
                    format!("Q{fresh}")
                } else {
                    donor.filter(|it| *it != old)?
                };
                self.rename_everywhere(&old, &new);
                own = self.instructions[at].clone();
            }
            Edit::SplitClass => own.body = replace_word(&own.body, &own.class()?, &format!("Q{fresh}")),
            Edit::Move => own.body = replace_word(&own.body, &own.class()?, &donor?),
            Edit::AddClass => own.body += &own.class().map(|_| format!(" def(Q{fresh}, @9);"))?,
            Edit::RenameOpcode => {
                let name = random.pick(&[format!("{}_{fresh}", own.name), format!("V{}", own.name)]);
                self.instructions.iter().all(|it| it.name != name).then_some(())?;
                self.rest = replace_word(&self.rest, &own.name, &name);
                own.name = name;
            }
            Edit::AddOpcode => {
                self.instructions.push(Instruction { name: format!("{}{fresh}", own.name), ..own.clone() })
            }
        }
        self.log.push(format!("{edit:?} on {}", own.name));
        self.touched.insert(at);
        self.instructions[at] = own;
        Some(())
    }

    /// What the queries say of some instructions, against `probes`, by the identities of the operands.
    fn timing(&self, model: &Model, subjects: &BTreeSet<usize>, probes: &[usize]) -> Timing {
        let family = model.family();
        let leaves = |at: usize| {
            let (instruction, opcode) =
                (&self.instructions[at], family.opcode(&self.instructions[at].name).unwrap());
            let paths: Vec<&str> = family.operand_names(opcode).collect();
            let (mut all, mut index) = (Vec::new(), 0);
            for field in instruction.fields.iter().filter(|it| it.ty != "...") {
                let parts = paths[index..]
                    .iter()
                    .take_while(|it| it.starts_with(&format!("{}.", field.name)))
                    .count();
                for part in 0..parts.max(1) {
                    all.push((opcode, index, field.mark == "(O)", format!("{}.{part}", field.identity)));
                    index += 1;
                }
            }
            (opcode, all)
        };
        let others: Vec<_> = probes.iter().flat_map(|&at| leaves(at).1).collect();
        let mut timing = Timing::new();
        for &at in subjects {
            let (opcode, operands) = leaves(at);
            for cpu in family.cpus() {
                let whole = (cpu.supports(opcode), cpu.latency(opcode), cpu.micro_ops(opcode));
                timing.insert((at, format!("{} whole", cpu.name())), format!("{whole:?}"));
                for (_, index, writes, identity) in &operands {
                    let when_zero = cpu.latency(opcode.with(&OneZero(*index)));
                    let distance = |&(probe, place, ..): &(mdlc::Opcode, usize, bool, String)| match writes {
                        true => cpu.operand_latency(opcode, *index, probe, place),
                        false => cpu.operand_latency(probe, place, opcode, *index),
                    };
                    let distances: Vec<_> =
                        others.iter().filter(|it| it.2 != *writes).map(distance).collect();
                    timing.insert(
                        (at, format!("{} {identity}", cpu.name())),
                        format!("{when_zero:?} {distances:?}"),
                    );
                }
            }
        }
        timing
    }
}

/// One operand is 0, and the others are not known.
struct OneZero(usize);

impl mdlc::Operands for OneZero {
    fn value(&self, index: usize) -> mdlc::Value {
        if index == self.0 { mdlc::Value::Immediate(0) } else { mdlc::Value::Unknown }
    }
}

type Timing = BTreeMap<(usize, String), String>;

/// The instructions with a figure that both have, and that differs.
fn retimed(old: &Timing, new: &Timing) -> BTreeSet<usize> {
    old.iter()
        .filter(|(key, value)| new.get(key).is_some_and(|it| it != *value))
        .map(|(key, _)| key.0)
        .collect()
}

/// A description, and the instruction file that it imports as `list_name`.
pub struct Evolving {
    pub rules: String,
    pub list_name: String,
    pub list: List,
}

/// What became of one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Harmless,
    Kept,
    Asked,
}

struct Case {
    sandbox: Sandbox,
    list: List,
    before: Timing,
    subjects: BTreeSet<usize>,
    probes: Vec<usize>,
}

impl Case {
    fn timing(&self) -> Option<Timing> {
        let compiler = Compiler::new().lint("renamed-operand", Level::Allow);
        // Under another name it has no lock.
        let model =
            compiler.compile_str(self.sandbox.path("bare.mdl"), &self.sandbox.read("core.mdl")).ok()?;
        Some(self.list.timing(&model, &self.subjects, &self.probes))
    }
}

impl Evolving {
    fn draw(&self, edits: &[Edit], random: &mut Random) -> Case {
        let sandbox = Sandbox::new();
        sandbox.write(&self.list_name, self.list.text());
        let model = Compiler::new().compile_file(sandbox.write("core.mdl", &self.rules)).unwrap();
        assert_eq!(sandbox.mdlc("lock core.mdl").status, 0);
        let is_timed = |&at: &usize| {
            let opcode = model.opcode(&self.list.instructions[at].name).unwrap();
            model.family().cpus().any(|cpu| cpu.supports(opcode))
        };
        let timed: Vec<usize> = (0..self.list.instructions.len()).filter(is_timed).collect();
        let mut list = self.list.clone();
        // Each instruction gets one edit of its own, since two can undo each other, or be another edit altogether.
        let mut chosen = BTreeSet::new();
        for &edit in edits {
            (0..200).find_map(|_| {
                let at = Some(random.pick(&timed)).filter(|at| !chosen.contains(at))?;
                list.edit(edit, at, random.pick(&timed), random).inspect(|()| _ = chosen.insert(at))
            });
        }
        list.forget_facts();
        sandbox.write(&self.list_name, list.text());
        let probes = random.some(timed.iter().copied().filter(|at| !list.touched.contains(at)), 25, 25);
        let mut subjects = list.touched.clone();
        subjects.extend(random.some(timed, 50, 50));
        Case { before: self.list.timing(&model, &subjects, &probes), sandbox, list, subjects, probes }
    }

    pub fn upgrade(&self, edits: &[Edit], seed: u64) -> Fate {
        let case = self.draw(edits, &mut Random(seed));
        let Case { sandbox, list, before, .. } = &case;
        let check = sandbox.mdlc("check core.mdl -A advice --message-format short");
        let context = format!("seed {seed}: {:?}\n{}", list.log, check.stderr);
        let is_retimed = case.timing().is_none_or(|after| !retimed(before, &after).is_empty());
        assert!(!is_retimed || check.stderr.contains("error[instruction-change]"), "silent: {context}");

        let run = sandbox.mdlc("upgrade core.mdl --json");
        let context = format!("{context}{}{}", run.stdout, run.stderr);
        let changes = serde_json::from_str::<Value>(&run.stdout).expect(&context)["changes"].take();
        let questions: Vec<&Value> =
            changes.as_array().unwrap().iter().filter(|it| it["done"] == false).collect();
        assert_eq!(run.status, i32::from(!questions.is_empty()), "{context}");
        let edited = sandbox.read("core.mdl");
        let context = if edited.len() < 3000 { format!("{context}{edited}") } else { context };
        let after = case.timing().expect(&context);
        for at in retimed(before, &after) {
            let name = Value::from(&*list.instructions[at].name);
            let is_asked = questions.iter().any(|it| it["instructions"].as_array().unwrap().contains(&name));
            assert!(is_asked, "{name} is retimed: {context}");
        }
        // Only the target's own decisions, and what no snapshot can tell, are left to a person.
        let may_ask = [
            Edit::SwapNames,
            Edit::Reorder,
            Edit::MergeClasses,
            Edit::AddClass,
            Edit::Move,
            Edit::AddOpcode,
            Edit::Retype,
            Edit::Remove,
        ];
        assert!(questions.is_empty() || edits.len() > 1 || may_ask.contains(&edits[0]), "asked: {context}");
        sandbox.mdlc("upgrade core.mdl");
        assert_eq!(sandbox.read("core.mdl"), edited, "a second upgrade: {context}");
        assert_eq!(
            (sandbox.mdlc("lock core.mdl").status, sandbox.mdlc("check core.mdl").status),
            (0, 0),
            "{context}"
        );

        if !is_retimed && check.status != 0 {
            // These cost a rule its operand, or leave open which one it has. Others change units, which is not asked here.
            let is_costly = |line: &str| {
                ["is now called", "is gone", "swapped", "changed places", "the class", "tied"]
                    .iter()
                    .any(|it| line.contains(it))
            };
            assert!(
                check.stderr.lines().filter(|it| it.contains("error[")).all(is_costly),
                "harmless: {context}"
            );
            assert!(
                edited != self.rules || !questions.is_empty() || edits.contains(&Edit::Remove),
                "harmless: {context}"
            );
        }
        match (check.status, questions.is_empty()) {
            (0, _) => Fate::Harmless,
            (_, true) => Fate::Kept,
            (_, false) => Fate::Asked,
        }
    }

    /// Without a lock. Says whether `check --fix` edited the rules.
    pub fn fix(&self, edits: &[Edit], seed: u64) -> bool {
        let case = self.draw(edits, &mut Random(seed));
        std::fs::remove_file(case.sandbox.path("core.lock")).unwrap();
        let Some(unfixed) = case.timing() else { return false };
        let run = case.sandbox.mdlc("check --fix core.mdl -A advice");
        let edited = case.sandbox.read("core.mdl");
        let fixed = case.timing().unwrap();
        // A test that has lost its operand keeps its arms mixed up until a person mends the rest.
        let mut finished = edited.clone();
        let fields = |list: &List| -> Vec<Field> {
            list.instructions.iter().flat_map(|it| it.fields.clone()).collect()
        };
        let new = fields(&case.list);
        for (was, is) in fields(&self.list).iter().zip(&new) {
            if run.status != 0 && new.iter().all(|it| it.name != was.name) {
                let word = Regex::new(&format!(r"([$.]){}\b", was.name)).unwrap();
                finished = word.replace_all(&finished, format!("${{1}}{}", is.name)).into_owned();
            }
        }
        case.sandbox.write("core.mdl", finished);
        let finished = case.timing().unwrap_or_default();
        // Each figure is put right or left alone.
        for (key, value) in fixed {
            let before = case.before.get(&key);
            let is_right =
                before == Some(&value) || unfixed.get(&key) == Some(&value) || finished.get(&key) == before;
            let name = &case.list.instructions[key.0].name;
            assert!(
                is_right || run.status != 0 && key.1.ends_with("whole"),
                "seed {seed}: {:?}: {name} {key:?}\n{}",
                case.list.log,
                edited.lines().filter(|line| !self.rules.contains(line)).collect::<Vec<_>>().join("\n")
            );
        }
        edited != self.rules
    }

    /// One to three edits of each kind, then as many mixed cases.
    pub fn sweep(&self, rounds: u64) -> BTreeMap<Fate, usize> {
        let first: u64 = std::env::var("UPGRADE_SEED").map_or(0, |seed| seed.parse().unwrap());
        let mut fates = BTreeMap::new();
        for round in first..first + rounds {
            for (kind, &edit) in EDITS.iter().enumerate() {
                let seed = round * 100 + kind as u64;
                let mut random = Random(seed);
                let alike = vec![edit; 1 + (round as usize + kind) % 3];
                let mixed = vec![edit, random.pick(&EDITS), random.pick(&EDITS)];
                *fates
                    .entry(self.upgrade(if round % 4 == 3 { &mixed } else { &alike }, seed))
                    .or_default() += 1;
            }
        }
        fates
    }
}
