//! Loads that update their address too late, and memory forms that cost no more than their register forms.

use super::View;
use super::siblings::Pair;
use crate::diagnostic::{Code, wording};
use crate::id::Map;
use crate::lint::advice::{Figure, Finding, Findings, Summary, Timed, stem};
use crate::model::{InstructionId, KindId};

/// LLVM's models give this latency, or more, to microcode that nobody has measured.
const UNMEASURED: i64 = 100;

fn cycles(count: i64) -> String {
    wording::count(count.max(0) as usize, "cycle")
}

pub fn address_updates(view: View, findings: &mut Findings) {
    for &(id, address) in &view.siblings.updates {
        let Some(summary) = view.summary(id) else { continue };
        let Some(update) = summary.result(address) else { continue };
        let data = Summary::results(view.model.shape_of(id))
            .filter(|(at, leaf)| *at != address && !leaf.is_implicit());
        let timed = data.filter_map(|(at, _)| Some((at, summary.result(at)?)));
        let Some((result, data)) = timed.min_by_key(|(_, timed)| timed.cycles) else { continue };
        if update.cycles <= data.cycles.max(1) {
            continue;
        }
        let [address, result] = [address, result].map(|operand| view.operand(id, operand));
        let complaint = format!("updates its address `{address}` later than it gives the loaded `{result}`");
        let odd = Figure::new(update.span, format!("`{address}` takes {}", cycles(update.cycles)));
        let finding = Finding::new(Code::SlowAddressUpdate, complaint, odd)
            .beside(Figure::new(data.span, format!("`{result}` takes {}", cycles(data.cycles))))
            .help("the two results may be swapped");
        findings.add(0, Finding { weight: update.cycles - data.cycles, ..finding }, [id]);
    }
    for family in &view.siblings.alike {
        if family.iter().all(|&id| view.model.traits_of(id).ties.is_empty()) {
            swapped_results(view, family, findings);
        }
    }
}

/// How many instructions of the same mnemonic have this result as their slowest.
fn votes(view: View, id: InstructionId, result: u32) -> usize {
    let (mnemonic, path) = (stem(view.name(id)), view.model.shape_of(id).leaves[result as usize].path);
    let agrees = |other: InstructionId| {
        let (own, _) = view.model.shape_of(other).named(path).next()?;
        let summary = view.summary(other)?;
        Some(summary.result(own)?.cycles == summary.latency()?.cycles)
    };
    let relatives = view.model.instructions.ids().filter(|&it| stem(view.name(it)) == mnemonic);
    relatives.filter(|&it| agrees(it) == Some(true)).count()
}

/// Where no tie marks an address: siblings that give two results the same two latencies, in opposite orders.
fn swapped_results(view: View, family: &[InstructionId], findings: &mut Findings) {
    let shape = view.model.shape_of(family[0]);
    let results: Vec<u32> = Summary::results(shape).filter(|it| !it.1.is_implicit()).map(|it| it.0).collect();
    let [first, second] = results[..] else { return };
    let timed = |&id: &InstructionId| {
        let summary = view.summary(id)?;
        Some((id, [summary.result(first)?, summary.result(second)?]))
    };
    let timed: Vec<(InstructionId, [Timed; 2])> = family.iter().take(64).filter_map(timed).collect();
    for &(id, own) in timed.iter().filter(|(_, own)| own[0].cycles != own[1].cycles) {
        let is_mirror =
            |other: &[Timed; 2]| other[0].cycles == own[1].cycles && other[1].cycles == own[0].cycles;
        let Some(&(sibling, theirs)) = timed.iter().find(|(_, other)| is_mirror(other)) else { continue };
        let (slow, quick) = if own[1].cycles > own[0].cycles { (1, 0) } else { (0, 1) };
        // On a tie, the first result is taken for the address, as LLVM orders them.
        if (votes(view, id, results[slow]), slow) > (votes(view, sibling, results[quick]), quick) {
            continue;
        }
        let [late, early] = [slow, quick].map(|at| view.operand(id, results[at]));
        let name = view.name(sibling);
        let words = |it: [Timed; 2]| {
            format!("`{late}` takes {} and `{early}` {}", cycles(it[slow].cycles), it[quick].cycles)
        };
        let complaint =
            format!("gives `{late}` later than `{early}`, and its sibling `{name}` has the two swapped");
        let finding =
            Finding::new(Code::SlowAddressUpdate, complaint, Figure::new(own[slow].span, words(own)))
                .beside(Figure::new(theirs[slow].span, format!("in `{name}`, {}", words(theirs))));
        findings.add(0, finding, [id]);
    }
}

/// An operation with a register source, and the same with that source in memory.
struct Forms<'a> {
    pair: Pair,
    register: Summary<'a>,
    memory: Summary<'a>,
    register_latency: i64,
    memory_latency: i64,
}

/// What most memory forms of a CPU do.
struct Habit {
    loads_cost_time: bool,
    load_unit: Option<KindId>,
}

/// What is wrong with a memory form, and what to say at its rule and at the register form's.
struct Fault {
    cause: u32,
    complaint: String,
    of_memory: String,
    of_register: String,
}

pub fn memory_forms(view: View, findings: &mut Findings) {
    let all: Vec<Forms> =
        view.siblings.memory_forms.iter().filter_map(|&pair| Forms::of(view, pair)).collect();
    let habit = Habit::of(&all);
    for forms in &all {
        let Some(Fault { cause, complaint, of_memory, of_register }) = forms.fault(view, &habit) else {
            continue;
        };
        let Pair { plain, marked, .. } = forms.pair;
        let odd = Figure::new(forms.memory.span(), format!("`{}` {of_memory}", view.name(marked)));
        let finding = Finding::new(Code::FreeLoad, complaint, odd)
            .beside(Figure::new(forms.register.span(), format!("`{}` {of_register}", view.name(plain))));
        let weight = (forms.register_latency - forms.memory_latency).max(0);
        findings.add(cause, Finding { weight, ..finding }, [marked]);
    }
}

impl Habit {
    fn of(all: &[Forms]) -> Self {
        let is_usual = |count: usize| count >= 2 && 3 * count >= 2 * all.len();
        let slower = all.iter().filter(|it| it.memory_latency > it.register_latency).count();
        // Fewer than three pairs show no habit, so one slower form, or a load that saves time, is enough.
        let few_differ = all.len() < 3 && all.iter().any(|it| it.memory_latency != it.register_latency);
        let mut added: Map<KindId, usize> = Map::default();
        for forms in all {
            for kind in forms.memory.units().filter_map(|item| item.kind) {
                *added.entry(kind).or_default() += usize::from(!claims(&forms.register, kind));
            }
        }
        let most_added =
            added.into_iter().filter(|it| is_usual(it.1)).max_by_key(|&(kind, count)| (count, kind));
        Habit { loads_cost_time: is_usual(slower) || few_differ, load_unit: most_added.map(|it| it.0) }
    }
}

impl<'a> Forms<'a> {
    fn of(view: View<'a>, pair: Pair) -> Option<Self> {
        let (register, memory) = (view.summary(pair.plain)?, view.summary(pair.marked)?);
        let (register_latency, memory_latency) = (register.latency()?.cycles, memory.latency()?.cycles);
        let is_measured = register_latency.max(memory_latency) < UNMEASURED;
        is_measured.then_some(Forms { pair, register, memory, register_latency, memory_latency })
    }

    fn fault(&self, view: View, habit: &Habit) -> Option<Fault> {
        let sibling = view.name(self.pair.plain);
        let lacking = habit.load_unit.filter(|&kind| !claims(&self.memory, kind));
        let lacking = lacking.map(|kind| view.model.text(view.cpu.machine.kinds[kind].name));
        // A form with one source may be a plain load, which does none of the register form's work.
        let sources = view.model.shape_of(self.pair.plain).ordinals(false).count();
        let is_operation = self.register_latency > 8 || sources > 1;
        if habit.loads_cost_time && self.memory_latency <= self.register_latency && is_operation {
            let also = lacking.map_or(String::new(), |unit| format!(", and does not claim `{unit}`"));
            return Some(Fault {
                cause: 0,
                complaint: format!(
                    "loads an operand but is no slower than its register form `{sibling}`{also}"
                ),
                of_memory: format!("takes {}", cycles(self.memory_latency)),
                of_register: format!("takes {}", cycles(self.register_latency)),
            });
        }
        if let Some(unit) = lacking {
            return Some(Fault {
                cause: 1,
                complaint: format!("loads an operand but does not claim `{unit}`, as most memory forms do"),
                of_memory: format!("claims no `{unit}`"),
                of_register: "is its register form".to_owned(),
            });
        }
        let mut held = self.register.units().filter(|item| item.cycles > 2 && is_operation);
        let item = held.find(|item| item.kind.is_some_and(|it| !claims(&self.memory, it)))?;
        let unit = &view.model.names[item.name];
        Some(Fault {
            cause: 2,
            complaint: format!("does not claim `{unit}`, which its register form `{sibling}` holds"),
            of_memory: format!("claims no `{unit}`"),
            of_register: format!("holds it for {}", cycles(item.cycles.into())),
        })
    }
}

/// Whether it claims a unit that is, or can be, one of `kind`.
fn claims(summary: &Summary, kind: KindId) -> bool {
    let kinds = &summary.machine.kinds;
    let related = |own: KindId| std::iter::successors(Some(own), |&it| kinds[it].parent);
    let shares = |own: KindId| kinds[own].instances.iter().any(|unit| kinds[kind].instances.contains(unit));
    summary.units().filter_map(|item| item.kind).flat_map(related).any(shares)
}
