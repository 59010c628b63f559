//! Loads that update their address too late, and memory forms that cost no more than their register forms.

use super::View;
use super::siblings::Pair;
use crate::diagnostic::{Code, wording};
use crate::id::Map;
use crate::lint::advice::{Figure, Finding, Findings, Summary, stem};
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

/// Where no tie marks an address: siblings that give two results the same two latencies, in opposite orders.
fn swapped_results(view: View, family: &[InstructionId], findings: &mut Findings) {
    let shape = view.model.shape_of(family[0]);
    let results: Vec<u32> = Summary::results(shape).filter(|it| !it.1.is_implicit()).map(|it| it.0).collect();
    let [first, second] = results[..] else { return };
    let timed = |&id: &InstructionId| {
        let summary = view.summary(id)?;
        Some((id, [summary.result(first)?, summary.result(second)?]))
    };
    let timed: Vec<_> = family.iter().take(64).filter_map(timed).collect();
    // How many instructions of the mnemonic have this result as their slowest.
    let votes = |id: InstructionId, slow: u32| {
        let mnemonic = stem(view.name(id));
        let relatives = view.model.instructions.ids().filter(|&it| stem(view.name(it)) == mnemonic);
        let agrees = |&other: &InstructionId| {
            let own = view.model.shape_of(other).named(shape.leaves[slow as usize].path).next();
            let latencies = view.summary(other).and_then(|it| Some([it.result(own?.0)?, it.latency()?]));
            latencies.is_some_and(|[own, slowest]| own.cycles == slowest.cycles)
        };
        relatives.filter(agrees).count()
    };
    for &(id, own) in timed.iter().filter(|(_, own)| own[0].cycles != own[1].cycles) {
        let is_mirror = |other: &&(_, [_; 2])| {
            let other: &[crate::lint::advice::Timed; 2] = &other.1;
            other[0].cycles == own[1].cycles && other[1].cycles == own[0].cycles
        };
        let Some(&(sibling, theirs)) = timed.iter().find(is_mirror) else { continue };
        let slow = usize::from(own[1].cycles > own[0].cycles);
        // On a tie, the first result is taken for the address, as LLVM orders them.
        if (votes(id, results[slow]), slow) > (votes(sibling, results[1 - slow]), 1 - slow) {
            continue;
        }
        let [late, early] = [slow, 1 - slow].map(|at| view.operand(id, results[at]));
        let name = view.name(sibling);
        let complaint =
            format!("gives `{late}` later than `{early}`, and its sibling `{name}` has the two swapped");
        let words =
            |times: [i64; 2]| format!("`{late}` takes {} and `{early}` {}", cycles(times[0]), times[1]);
        let odd = Figure::new(own[slow].span, words([own[slow].cycles, own[1 - slow].cycles]));
        let other = format!("in `{name}`, {}", words([theirs[slow].cycles, theirs[1 - slow].cycles]));
        let finding = Finding::new(Code::SlowAddressUpdate, complaint, odd)
            .beside(Figure::new(theirs[slow].span, other));
        findings.add(0, finding, [id]);
    }
}

struct Forms<'a> {
    pair: Pair,
    register: Summary<'a>,
    memory: Summary<'a>,
    /// Of the register form and of the memory form.
    latencies: [i64; 2],
}

pub fn memory_forms(view: View, findings: &mut Findings) {
    let forms = |&pair: &Pair| {
        let (register, memory) = (view.summary(pair.plain)?, view.summary(pair.marked)?);
        let latencies = [register.latency()?.cycles, memory.latency()?.cycles];
        latencies.iter().all(|&it| it < UNMEASURED).then_some(Forms { pair, register, memory, latencies })
    };
    let all: Vec<Forms> = view.siblings.memory_forms.iter().filter_map(forms).collect();
    let is_usual = |count: usize| count >= 2 && 3 * count >= 2 * all.len();
    let slower = all.iter().filter(|it| it.latencies[1] > it.latencies[0]).count();
    // Fewer than three pairs show no habit, so one slower form, or a load that saves time, is enough.
    let loads_cost_time =
        is_usual(slower) || all.len() < 3 && all.iter().any(|it| it.latencies[1] != it.latencies[0]);
    let mut added: Map<KindId, usize> = Map::default();
    for forms in &all {
        for kind in
            forms.memory.units().filter_map(|item| item.kind).filter(|&it| !claims(&forms.register, it))
        {
            *added.entry(kind).or_default() += 1;
        }
    }
    let load_unit = added.into_iter().filter(|it| is_usual(it.1)).max_by_key(|&(kind, count)| (count, kind));

    for Forms { pair, register, memory, latencies: [plain, folded] } in &all {
        let sibling = view.name(pair.plain);
        let unit_name = |kind: KindId| view.model.text(view.cpu.machine.kinds[kind].name);
        let held = register
            .units()
            .filter(|item| item.cycles > 2)
            .find(|item| item.kind.is_some_and(|it| !claims(memory, it)));
        let lacks_load = load_unit.map(|it| it.0).filter(|&kind| !claims(memory, kind));
        // A form with one source may be a plain load, which does none of the register form's work.
        let is_operation = *plain > 8 || view.model.shape_of(pair.plain).ordinals(false).count() > 1;
        let (cause, complaint, figures) = if loads_cost_time && folded <= plain && is_operation {
            let also = lacks_load
                .map_or(String::new(), |kind| format!(", and does not claim `{}`", unit_name(kind)));
            let complaint =
                format!("loads an operand but is no slower than its register form `{sibling}`{also}");
            (0, complaint, [cycles(*folded), cycles(*plain)].map(|it| format!("takes {it}")))
        } else if let Some(kind) = lacks_load {
            let unit = unit_name(kind);
            let complaint = format!("loads an operand but does not claim `{unit}`, as most memory forms do");
            (1, complaint, [format!("claims no `{unit}`"), "is its register form".to_owned()])
        } else if let Some(item) = held.filter(|_| is_operation) {
            let unit = &view.model.names[item.name];
            let complaint = format!("does not claim `{unit}`, which its register form `{sibling}` holds");
            (
                2,
                complaint,
                [format!("claims no `{unit}`"), format!("holds it for {}", cycles(item.cycles.into()))],
            )
        } else {
            continue;
        };
        let odd = Figure::new(memory.span(), format!("`{}` {}", view.name(pair.marked), figures[0]));
        let finding = Finding::new(Code::FreeLoad, complaint, odd)
            .beside(Figure::new(register.span(), format!("`{sibling}` {}", figures[1])));
        findings.add(cause, Finding { weight: (plain - folded).max(0), ..finding }, [pair.marked]);
    }
}

/// Whether it claims a unit that is, or can be, one of `kind`.
fn claims(summary: &Summary, kind: KindId) -> bool {
    let kinds = &summary.machine.kinds;
    let related = |own: KindId| std::iter::successors(Some(own), |&it| kinds[it].parent);
    let shares = |own: KindId| kinds[own].instances.iter().any(|unit| kinds[kind].instances.contains(unit));
    summary.units().filter_map(|item| item.kind).flat_map(related).any(shares)
}
