//! Reads the scheduling tables back from the C++ that `llvm-tblgen` writes.

use regex::Regex;
use std::collections::BTreeMap;

const INVALID: i64 = 8191;
const VARIANT: i64 = 8190;

/// The outputs of `-gen-subtarget` and `-gen-instr-info`.
pub struct Tables {
    pub subtarget: String,
    pub instr_info: String,
}

/// A scheduling class that is no variant.
#[derive(Clone, Debug)]
pub struct Class {
    pub micro_ops: i64,
    /// By name: acquire and release cycles.
    pub resources: BTreeMap<String, (i64, i64)>,
    /// Latency and write id.
    pub writes: Vec<Vec<i64>>,
    /// Slot, write id and cycles.
    pub reads: Vec<Vec<i64>>,
}

impl Class {
    /// What LLVM computes for an instruction that is no load.
    pub fn latency(&self, write: usize, reader: Option<&Class>, read: usize) -> i64 {
        let Some(write) = self.writes.get(write) else { return 1 };
        let applies = |row: &&Vec<i64>| row[0] == read as i64 && (row[1] == 0 || row[1] == write[1]);
        let advance = reader.and_then(|reader| reader.reads.iter().find(applies)).map_or(0, |row| row[2]);
        (if write[0] < 0 { 1000 } else { write[0] } - advance).max(0)
    }
}

fn numbers(text: &str) -> Vec<i64> {
    let code = text.split("//").next().unwrap();
    code.split([',', '{', '}']).filter_map(|field| field.trim().parse().ok()).collect()
}

fn after<'a>(text: &'a str, start: &str) -> &'a str {
    text.split_once(start).unwrap_or_else(|| panic!("no `{start}` in LLVM's output")).1
}

impl Tables {
    fn rows(&self, name: &str) -> impl Iterator<Item = &str> {
        let lines = after(&self.subtarget, &format!("{name} = {{\n")).lines();
        lines.take_while(|line| !line.starts_with('}'))
    }

    pub fn processor_row(&self, name: &str) -> &str {
        self.rows("SubTypeKV[]").find(|row| row.contains(&format!("\"{name}\""))).unwrap()
    }

    pub fn units(&self, resource: &str) -> i64 {
        numbers(after(&self.subtarget, &format!("{{\"{resource}\",")).lines().next().unwrap())[0]
    }

    fn model(&self, processor: &str) -> &str {
        after(self.processor_row(processor), "&").split(' ').next().unwrap()
    }

    /// `micro-ops | cycles units next, ... | operand cycles`, with `*` for a bypass.
    pub fn itinerary(&self, processor: &str, opcode: &str) -> String {
        let fields: Vec<_> = self.rows(&format!(" {}", self.model(processor))).collect();
        let table = fields[fields.len() - 2].trim().trim_end_matches(',');
        let descriptor = self.instr_info.lines().find(|line| line.ends_with(&format!(" = {opcode}")));
        let class = numbers(descriptor.unwrap())[4] as usize;
        let row = numbers(self.rows(&format!(" {table}[]")).nth(class).unwrap());
        let cells = |name: &str| -> Vec<&str> {
            let cells = self.rows(name).flat_map(|row| row.split("//").next().unwrap().split(','));
            cells.map(|cell| cell.trim_matches([' ', '{', '}'])).filter(|cell| !cell.is_empty()).collect()
        };
        let [stages, cycles, bypasses] = ["Stages[]", "OperandCycles[]", "ForwardingPaths[]"].map(cells);
        let stage = |at: i64| {
            let &[cycles, units, next, kind] = &stages[at as usize * 4..][..4] else { unreachable!() };
            let units: Vec<_> =
                units.split(" | ").map(|unit| unit.rsplit([':', '_']).next().unwrap()).collect();
            let units = units.join("|");
            let weak = if kind.ends_with('1') { " weak" } else { "" };
            format!("{cycles} {units} {}{weak}", if next == "-1" { cycles } else { next })
        };
        let operand = |at: i64| {
            let bypass = bypasses[at as usize];
            let is_bypass = bypass != "0" && !bypass.ends_with("NoBypass");
            format!("{}{}", cycles[at as usize], if is_bypass { "*" } else { "" })
        };
        let stages: Vec<_> = (row[1]..row[2]).map(stage).collect();
        let operands: Vec<_> = (row[3]..row[4]).map(operand).collect();
        format!("{} | {} | {}", row[0], stages.join(", "), operands.join(" "))
    }

    /// For each opcode that has any, the classes to which it can resolve.
    pub fn processor(&self, name: &str) -> BTreeMap<String, Vec<Class>> {
        let table = format!(" {}", self.model(name));
        let mut fields = self.rows(&table);
        let id = numbers(fields.find(|row| row.contains("Processor ID")).unwrap())[0];
        self.resolved_by(name, &|class| self.variants(class, id))
    }

    /// The same, where `resolve` lists the classes that a variant stands for.
    pub fn resolved_by(
        &self,
        name: &str,
        resolve: &dyn Fn(usize) -> Vec<usize>,
    ) -> BTreeMap<String, Vec<Class>> {
        let model = self.model(name);
        let mut classes = BTreeMap::new();
        if !self.subtarget.contains(&format!(" {model}SchedClasses[]")) {
            return classes;
        }
        let table = |name| self.rows(name).map(numbers).collect::<Vec<_>>();
        let [uses, writes, reads] =
            ["WriteProcResTable[]", "WriteLatencyTable[]", "ReadAdvanceTable[]"].map(table);
        let resources: Vec<_> = self
            .rows(&format!(" {model}ProcResources[]"))
            .map(|row| row.split('"').nth(1).unwrap())
            .collect();
        let rows: Vec<_> =
            self.rows(&format!(" {model}SchedClasses[]")).map(|row| numbers(after(row, ") "))).collect();
        let class = |index: usize| {
            let row = &rows[index];
            let part =
                |table: &[Vec<i64>], at: usize| table[row[at] as usize..][..row[at + 1] as usize].to_vec();
            let named = |row: Vec<i64>| (resources[row[0] as usize].to_owned(), (row[2], row[1]));
            let resources = part(&uses, 1).into_iter().map(named).collect();
            Class { micro_ops: row[0], resources, writes: part(&writes, 3), reads: part(&reads, 5) }
        };
        let descriptor = Regex::new(r"(?m)^ *\{ ([0-9]+,\t.*)\},  // (?:Inst #[0-9]+ = )?(.+)$").unwrap();
        for found in descriptor.captures_iter(&self.instr_info) {
            let index = numbers(&found[1])[4] as usize;
            let resolved = match rows[index][0] {
                INVALID => continue,
                VARIANT => resolve(index),
                _ => vec![index],
            };
            classes.insert(found[2].to_owned(), resolved.into_iter().map(class).collect());
        }
        classes
    }

    /// In the order in which `resolveSchedClass` tries them.
    fn variants(&self, class: usize, processor: i64) -> Vec<usize> {
        let case = after(after(&self.subtarget, "::resolveSchedClass("), &format!("case {class}:"));
        let lines = after(case, &format!("getProcessorID() == {processor})")).lines();
        let returned = |line: &str| line.trim().strip_prefix("return ")?.split(';').next()?.parse().ok();
        lines.take_while(|line| *line != "    }").filter_map(returned).collect()
    }
}
