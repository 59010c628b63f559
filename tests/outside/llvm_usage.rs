//! Compares micro-ops and resource use in mdlc's JSON with the rows that `tests/llvm/judge.cpp` prints.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The JSON of a model. Most instructions share their behaviors, so each list of them is parsed once.
pub struct Compiled {
    pub cpus: Vec<Value>,
    /// For each CPU and instruction, its place in `behaviors`.
    lists: Vec<HashMap<String, usize>>,
    behaviors: Vec<Vec<Value>>,
}

impl Compiled {
    pub fn read(json: &str) -> Self {
        let (mut known, mut behaviors, mut lists) = (HashMap::new(), Vec::new(), Vec::<HashMap<_, _>>::new());
        let mut outline = String::from("{");
        for line in json[json.find("\"cpus\": ").unwrap()..].lines() {
            let Some((head, list)) = line.split_once("\"behaviors\": ") else {
                lists.extend(line.starts_with("{\"name\": ").then(HashMap::new));
                outline += line;
                continue;
            };
            let (number, length) = *known.entry(list).or_insert_with(|| {
                let mut values = serde_json::Deserializer::from_str(list).into_iter::<Vec<Value>>();
                behaviors.push(values.next().unwrap().unwrap());
                (behaviors.len() - 1, values.byte_offset())
            });
            lists.last_mut().unwrap().insert(head.split('"').nth(3).unwrap().to_owned(), number);
            // What follows the instruction's own `}` may close the CPU.
            outline += Some(&list[length + 1..]).filter(|rest| *rest != ",").unwrap_or("");
        }
        let cpus = items(&serde_json::from_str::<Value>(&outline).unwrap()["cpus"]).to_vec();
        Compiled { cpus, lists, behaviors }
    }

    pub fn per_operand_cpu(&self, processor: &str) -> &Value {
        &self.cpus[self.cpus_of(processor).1]
    }

    /// Looks up an opcode's behaviors on that CPU.
    pub fn per_operand_behaviors<'a>(&'a self, processor: &str) -> impl Fn(&str) -> &'a [Value] {
        let lists = &self.lists[self.cpus_of(processor).1];
        move |opcode| &self.behaviors[lists[opcode]]
    }

    /// The CPU that a processor selects, and the one that has its per-operand model.
    fn cpus_of(&self, processor: &str) -> (usize, usize) {
        let own = self.cpus.iter().position(|cpu| texts(&cpu["processors"]).any(|name| name == processor));
        let own = own.unwrap_or_else(|| panic!("no CPU has the processor {processor}"));
        let second = format!("{}_PerOperand", text(&self.cpus[own]["name"]));
        (own, self.cpus.iter().position(|cpu| cpu["name"] == second).unwrap_or(own))
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().map(text)
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// Whether two maps have the same values, whatever their keys are called.
pub fn same_but_for_names<A, B, T: Ord>(left: BTreeMap<A, T>, right: BTreeMap<B, T>) -> bool {
    let (mut left, mut right): (Vec<T>, Vec<T>) =
        (left.into_values().collect(), right.into_values().collect());
    left.sort();
    right.sort();
    left == right
}

/// Checks one model's rows, and returns how many were compared.
pub fn compare(compiled: &Compiled, processor: &str, rows: &[Vec<&str>]) -> usize {
    let (own, per_operand) = compiled.cpus_of(processor);
    let (mut count, mut agreed) = (0, BTreeSet::new());
    // LLVM's tables give an itinerary's units no names, so each is known by the stages that offer it.
    let (mut their_units, mut our_units) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for row in rows.iter().filter(|row| row[2] != "variant") {
        count += 1;
        let cpu = if row[0] == "class" { per_operand } else { own };
        let list = compiled.lists[cpu][row[1]];
        if !agreed.insert((cpu, list, &row[2..])) {
            continue;
        }
        let (behaviors, place) = (&compiled.behaviors[list], format!("{} on {processor}", row[1]));
        assert_eq!(behaviors.is_empty(), row[2] == "invalid", "whether {place} is unsupported");
        for behavior in behaviors {
            if row[0] == "class" {
                let theirs = (row[3].parse().unwrap(), words(row[4]), words(row[5]));
                assert_eq!(class(&compiled.cpus[cpu], behavior), theirs, "{place}");
                continue;
            }
            // An itinerary has one micro-op unless it says otherwise.
            let micro_ops = items(&behavior["fus"]).iter().map(|fus| number(&fus["micro_ops"]));
            assert_eq!(micro_ops.reduce(|a, b| a + b).unwrap_or(1).to_string(), row[2], "{place}");
            let ours = items(&behavior["claims"]).iter().map(|claim| {
                format!("{} {} {}", claim["phase"], claim["cycles"], u8::from(claim["kind"] == "weak"))
            });
            let theirs = stages(row).map(|stage| format!("{} {} {}", stage[0], stage[1], stage[3]));
            assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "the stages of {place}");
        }
        for (at, stage) in stages(row).enumerate().filter(|_| row[0] == "itinerary") {
            for bit in (0..64).filter(|bit| stage[2] >> bit & 1 == 1) {
                their_units.entry(bit).or_default().push((row[1], at));
            }
            let offered = behaviors.iter().flat_map(|behavior| choices(&behavior["claims"][at]));
            for choice in offered.collect::<BTreeSet<_>>() {
                our_units.entry(choice).or_default().push((row[1], at));
            }
        }
    }
    assert!(same_but_for_names(our_units, their_units), "the units of {processor}'s stages differ");
    count
}

fn words(list: &str) -> BTreeSet<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

fn stages<'a>(row: &[&'a str]) -> impl Iterator<Item = Vec<u64>> + use<'a> {
    let list = if row[0] == "itinerary" { row[3] } else { "" };
    list.split_whitespace().map(|stage| stage.split(':').map(|field| field.parse().unwrap()).collect())
}

/// What a claim can take. Resources that are taken together are one combined unit to LLVM.
fn choices(claim: &Value) -> Vec<BTreeSet<&str>> {
    let resources = texts(&claim["resources"]);
    if claim["take"] == "all" {
        Some(resources.collect::<BTreeSet<_>>()).filter(|all| !all.is_empty()).into_iter().collect()
    } else {
        resources.map(|resource| [resource].into()).collect()
    }
}

/// Micro-ops, flags and resources, with each use charged to its `Super`s and groups as TableGen does.
fn class(cpu: &Value, behavior: &Value) -> (i64, BTreeSet<String>, BTreeSet<String>) {
    let kinds = items(&cpu["unit_kinds"]);
    let find = |name: &Value| kinds.iter().find(|kind| kind["name"] == *name);
    let (mut micro_ops, mut flags, mut cycles) = (0, BTreeSet::new(), BTreeMap::<&str, (i64, i64)>::new());
    for fus in items(&behavior["fus"]) {
        micro_ops += number(&fus["micro_ops"]);
        flags.extend(
            texts(&fus["flags"]).flat_map(|flag| words(&flag.replace("SingleIssue", "BeginGroup EndGroup"))),
        );
        let Some(kind) = find(&fus["unit"]) else { continue };
        let members = Some(items(&kind["members"])).filter(|members| !members.is_empty());
        let members = members.unwrap_or(std::slice::from_ref(&kind["name"]));
        let groups = kinds.iter().filter(|group| {
            group["name"] != kind["name"]
                && members.iter().all(|member| items(&group["members"]).contains(member))
        });
        let acquire = number(&fus["start"]) - number(&cpu["first_execute"]);
        for charged in std::iter::successors(Some(kind), |kind| find(&kind["super"])).chain(groups) {
            cycles.entry(text(&charged["name"])).or_insert((acquire, 0)).1 +=
                acquire + number(&fus["cycles"]);
        }
    }
    (micro_ops, flags, cycles.iter().map(|(name, (from, to))| format!("{name}:{from}:{to}")).collect())
}
