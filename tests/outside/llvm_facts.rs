//! Compares what an imported model says of registers, instructions and cores with the rows that
//! `tests/llvm/facts.cpp` prints, and its write and read entries with those of `tests/llvm/judge.cpp`.

use crate::llvm_usage::{Compiled, items, text};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

type Words = BTreeSet<String>;

/// Effects that the import states and LLVM's tables do not.
const ADDED_EFFECTS: [(&str, &str, &str); 8] = [
    ("X86", "LFENCE", "load_fence"),
    ("X86", "SFENCE", "store_fence"),
    ("X86", "MFENCE", "load_fence"),
    ("X86", "MFENCE", "store_fence"),
    ("RISCV", "JAL", "branch"),
    ("RISCV", "JALR", "branch"),
    ("RISCV", "C_JR", "branch"),
    ("RISCV", "C_JR", "jump"),
];

fn words(list: &str) -> Words {
    list.split_whitespace().map(str::to_owned).collect()
}

fn texts(list: &Value) -> Words {
    items(list).iter().map(|item| text(item).to_owned()).collect()
}

fn by_name(list: &Value) -> HashMap<&str, &Value> {
    items(list).iter().map(|item| (text(&item["name"]), item)).collect()
}

/// Null stands for no limit, as 0 does in LLVM.
fn limit(value: &Value) -> String {
    value.as_u64().unwrap_or(0).to_string()
}

#[derive(Default)]
struct Differences {
    compared: usize,
    found: Vec<String>,
}

impl Differences {
    fn expect<T: PartialEq + std::fmt::Debug>(&mut self, what: &str, name: &str, ours: T, theirs: T) {
        self.compared += 1;
        if ours != theirs {
            self.found.push(format!("{what} of {name}: {ours:?}, but LLVM has {theirs:?}"));
        }
    }

    /// Returns how many facts were compared.
    fn require_none(self) -> usize {
        let some = self.found[..self.found.len().min(30)].join("\n");
        assert!(
            self.found.is_empty(),
            "{} of {} facts differ, such as\n{some}",
            self.found.len(),
            self.compared
        );
        assert!(self.compared > 0);
        self.compared
    }
}

/// Returns how many facts were compared.
pub fn compare(json: &str, compiled: &Compiled, printed: &str) -> usize {
    let head = json[..json.find("\"cpus\": ").unwrap()].to_owned() + "\"cpus\": []}";
    let model: Value = serde_json::from_str(&head).unwrap();
    let rows: Vec<Vec<&str>> = printed.lines().map(|line| line.split('\t').collect()).collect();
    let mut differences = Differences::default();
    registers(&model, &rows, &mut differences);
    instructions(&model, &rows, &mut differences);
    cores(compiled, &rows, &mut differences);
    differences.require_none()
}

fn of_kind<'a, 'b>(rows: &'a [Vec<&'b str>], kind: &'a str) -> impl Iterator<Item = &'a Vec<&'b str>> {
    rows.iter().filter(move |row| row[0] == kind)
}

fn registers(model: &Value, rows: &[Vec<&str>], differences: &mut Differences) {
    let ours = by_name(&model["registers"]);
    let numbered = items(&model["llvm"]["RegisterNumbers"]);
    let count = of_kind(rows, "register").count();
    let made_up = texts(&model["llvm"]["SharedBits"]);
    assert_eq!((ours.len() - made_up.len(), numbered.len()), (count, count));
    for (row, numbered) in of_kind(rows, "register").zip(numbered) {
        let name = row[1];
        differences.expect("the number", name, text(numbered), name);
        differences.expect("constancy", name, ours[name]["constant"] == true, row[2] == "constant");
        differences.expect("the parts", name, &texts(&ours[name]["parts"]) - &made_up, words(row[3]));
    }
    // TableGen adds classes that have no record.
    let classes = by_name(&model["register_classes"]);
    for row in of_kind(rows, "class") {
        if let Some(class) = classes.get(row[1]) {
            differences.expect("the members", row[1], texts(&class["registers"]), words(row[2]));
        }
    }
}

fn instructions(model: &Value, rows: &[Vec<&str>], differences: &mut Differences) {
    let all = by_name(&model["instructions"]);
    let registers = by_name(&model["registers"]);
    let undeclared = texts(&model["llvm"]["UndeclaredResults"]);
    let optional_types = texts(&model["llvm"]["OptionalResults"]);
    assert_eq!(all.len(), of_kind(rows, "opcode").count());
    for row in of_kind(rows, "opcode") {
        let name = row[1];
        let ours = all[name];
        let mut our_flags = texts(&ours["effects"]);
        if ours["variadic_results"] == true && !undeclared.contains(name) {
            our_flags.insert("variadic_results".into());
        }
        let mut their_flags = words(row[2]);
        for (family, opcode, effect) in ADDED_EFFECTS {
            if model["family"] == family && opcode == name {
                their_flags.insert(effect.into());
            }
        }
        differences.expect("the effects", name, our_flags, their_flags);

        let ties = items(&ours["ties"]).iter().map(|tie| format!("{}:{}", tie["result"], tie["source"]));
        differences.expect("the ties", name, ties.collect(), words(row[3]));

        let operands = items(&ours["operands"]).iter().enumerate();
        let optional =
            operands.filter(|(_, it)| it["type"].as_str().is_some_and(|ty| optional_types.contains(ty)));
        differences.expect(
            "the optional results",
            name,
            optional.map(|it| it.0.to_string()).collect(),
            words(row[4]),
        );

        for result in row[5].split_whitespace() {
            let [operand, register, clears] = result.split(':').collect::<Vec<_>>()[..] else {
                panic!("{result}")
            };
            let is_listed = items(&ours["clears"]).contains(&operand.parse::<u32>().unwrap().into());
            differences.expect(
                "clearing",
                name,
                is_listed || registers[register]["clearing"] == true,
                clears == "1",
            );
        }
    }
}

fn cores(compiled: &Compiled, rows: &[Vec<&str>], differences: &mut Differences) {
    for row in of_kind(rows, "core") {
        let processor = row[1];
        let cpu = compiled.per_operand_cpu(processor);
        let in_flight = cpu["retire"]["in_flight"].as_u64().or(cpu["reorder_buffer"].as_u64());
        let their_in_flight =
            if row[3] == "0" { cpu["reorder_buffer"].as_u64() } else { row[3].parse().ok() };
        differences.expect("the micro-ops in flight", processor, in_flight, their_in_flight);
        let limits = [&cpu["retire"]["width"], &cpu["load_queue"]["size"], &cpu["store_queue"]["size"]];
        differences.expect(
            "the limits",
            processor,
            limits.map(limit),
            [row[2], row[4], row[5]].map(str::to_owned),
        );
        let files = of_kind(rows, "file").filter(|file| file[1] == processor).map(|file| file[2..].join(" "));
        let our_files = items(&cpu["register_files"]).iter().map(register_file);
        differences.expect("the register files", processor, our_files.collect::<Vec<_>>(), files.collect());
    }
    for row in of_kind(rows, "idiom") {
        let kind = row[2];
        // To LLVM a zero idiom is an independent one too.
        let is_wanted =
            |idiom: &&Value| idiom["kind"] == kind || kind == "independent" && idiom["kind"] == "zero";
        let idioms = items(&compiled.per_operand_cpu(row[1])["idioms"]).iter().filter(is_wanted);
        let opcodes = idioms.map(|idiom| text(&idiom["instruction"]).to_owned());
        differences.expect(&format!("the {kind} idioms"), row[1], opcodes.collect(), words(row[3]));
    }
}

/// As in a `file` row.
fn register_file(file: &Value) -> String {
    let bit = |value: &Value| u8::from(*value == true);
    let mut row = format!(
        "{} {} {} {} ",
        text(&file["name"]),
        limit(&file["size"]),
        limit(&file["moves_per_cycle"]),
        bit(&file["eliminates_only_zero"])
    );
    for class in items(&file["renames"]) {
        row += &format!("{}:{}:{} ", text(&class["name"]), class["cost"], bit(&class["eliminates_moves"]));
    }
    row
}

/// A behavior's latencies and advances, by LLVM's number of the write or read.
#[derive(Default)]
struct Entries {
    writes: BTreeMap<i64, i64>,
    reads: BTreeSet<(i64, i64)>,
}

impl Entries {
    /// `operands` has a letter for each, as in an `opcode` row.
    fn of(behavior: &Value, operands: &str) -> Entries {
        let mut entries = Entries::default();
        for rule in items(&behavior["operands"]) {
            let is_write = rule["kind"] == "def";
            let number = match rule["index"].as_u64() {
                Some(index) => {
                    let declared = operands.len().min(index as usize);
                    let before = operands[..declared].matches(if is_write { 'd' } else { 'u' }).count();
                    (before + index as usize - declared) as i64
                }
                None => text(&rule["operand"])[1..].parse().unwrap(),
            };
            let phase = rule["phase"].as_i64().unwrap();
            if is_write {
                entries.writes.insert(number, phase);
            } else {
                entries.reads.insert((number, rule["bypass"]["cycles"].as_i64().unwrap_or(phase - 1)));
            }
        }
        entries
    }
}

fn numbers(list: &str) -> impl Iterator<Item = Vec<i64>> {
    list.split_whitespace().map(|entry| entry.split(':').map(|field| field.parse().unwrap()).collect())
}

/// llvm-mca uses entries that belong to no operand of llc's, so each must be there under its number.
/// Returns how many lists of them were compared.
pub fn compare_entries(
    compiled: &Compiled,
    opcodes: &[Vec<&str>],
    processor: &str,
    rows: &[Vec<&str>],
) -> usize {
    const UNKNOWN_LATENCY: i64 = 1000;
    let classes: Vec<_> = of_kind(rows, "class").filter(|row| row[2] == "ok").collect();
    if classes.is_empty() {
        return 0;
    }
    let operands: HashMap<&str, &str> = opcodes.iter().map(|row| (row[1], row[2])).collect();
    let behaviors = compiled.per_operand_behaviors(processor);
    let written: HashSet<&str> = classes.iter().map(|row| row[6]).collect();
    let produced: HashSet<i64> =
        written.into_iter().flat_map(numbers).map(|write| write[1]).chain([0]).collect();
    let mut differences = Differences::default();
    let mut seen = HashSet::new();
    for row in classes {
        let behavior = &behaviors(row[1])[0];
        if !seen.insert((std::ptr::from_ref(behavior), operands[row[1]], row[6], row[7])) {
            continue;
        }
        let place = format!("{} on {processor}", row[1]);
        let ours = Entries::of(behavior, operands[row[1]]);
        let latencies = numbers(row[6]).map(|write| if write[0] < 0 { UNKNOWN_LATENCY } else { write[0] });
        differences.expect("the writes", &place, ours.writes, (0..).zip(latencies).collect());
        // An advance may be left out if it never applies.
        let matters = |read: &Vec<i64>| read[2] != 0 && produced.contains(&read[1]);
        let reads = numbers(row[7]).filter(|read| matters(read) || ours.reads.contains(&(read[0], read[2])));
        let reads = reads.map(|read| (read[0], read[2])).collect();
        differences.expect("the reads", &place, &ours.reads, &reads);
    }
    differences.require_none()
}
