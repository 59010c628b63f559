//! Loads that update their address too late.

use super::{View, cycles};
use crate::diagnostic::Code;
use crate::id::Map;
use crate::lint::advice::{Figure, Finding, Findings, Summary, Timed, stem};
use crate::model::{Direction, InstructionId, Shape, Type};
use crate::source::Name;

pub fn check(view: View, findings: &mut Findings) {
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
    stack_pointers(view, findings);
    let votes = std::cell::LazyCell::new(|| votes(view));
    let support = |id: InstructionId, result: u32| {
        let path = view.model.shape_of(id).leaves[result as usize].path;
        votes.get(&(stem(view.name(id)), path)).copied().unwrap_or(0)
    };
    for family in &view.siblings.alike {
        if family.iter().all(|&id| view.model.traits_of(id).ties.is_empty()) {
            swapped_results(view, family, &support, findings);
        }
    }
}

/// The implicit registers that an instruction both reads and writes, each with its place among the results.
fn stepped(shape: &Shape) -> impl Iterator<Item = (u32, Type)> {
    let is_read = |ty: Type| shape.leaves.iter().any(|it| it.ty == ty && it.direction == Direction::In);
    let results = Summary::results(shape).filter(move |(_, leaf)| leaf.is_implicit() && is_read(leaf.ty));
    results.map(|(at, leaf)| (at, leaf.ty))
}

/// A register that a store steps is an address. A load that steps it need not wait for its data either.
fn stack_pointers(view: View, findings: &mut Findings) {
    let mut pushes: Map<Type, (InstructionId, Timed)> = Map::default();
    for &id in &view.siblings.stores {
        for (at, register) in stepped(view.model.shape_of(id)) {
            if let Some(update) = view.summary(id).and_then(|summary| summary.result(at)) {
                pushes.entry(register).or_insert((id, update));
            }
        }
    }
    for &id in &view.siblings.loads {
        let shape = view.model.shape_of(id);
        for (at, register) in stepped(shape) {
            let (Some(summary), Some(&(push, usual))) = (view.summary(id), pushes.get(&register)) else {
                continue;
            };
            let explicit = Summary::results(shape).filter(|(_, leaf)| !leaf.is_implicit());
            let data = explicit.filter_map(|(at, _)| summary.result(at)).map(|timed| timed.cycles).min();
            let (Some(update), Some(data)) = (summary.result(at), data) else { continue };
            if update.cycles < data || update.cycles <= usual.cycles.max(1) {
                continue;
            }
            let address = view.operand(id, at);
            let complaint = format!("does not update `{address}` until its load is done");
            let odd = Figure::new(update.span, format!("`{address}` takes {}", cycles(update.cycles)));
            let beside = format!("in `{}`, it takes {}", view.name(push), cycles(usual.cycles));
            let finding =
                Finding::new(Code::SlowAddressUpdate, complaint, odd).beside(Figure::new(usual.span, beside));
            findings.add(1, Finding { weight: update.cycles - usual.cycles, ..finding }, [id]);
        }
    }
}

/// By mnemonic and name of a result: how many instructions have that result as their slowest.
type Votes<'a> = Map<(&'a str, Name), usize>;

fn votes(view: View) -> Votes {
    let mut votes = Votes::default();
    for id in view.model.instructions.ids() {
        let Some(summary) = view.summary(id) else { continue };
        let slowest = summary.latency().map(|timed| timed.cycles);
        for (at, leaf) in Summary::results(view.model.shape_of(id)) {
            if summary.result(at).is_some_and(|timed| Some(timed.cycles) == slowest) {
                *votes.entry((stem(view.name(id)), leaf.path)).or_default() += 1;
            }
        }
    }
    votes
}

/// Where no tie marks an address: siblings that give two results the same two latencies, in opposite orders.
fn swapped_results(
    view: View,
    family: &[InstructionId],
    support: &dyn Fn(InstructionId, u32) -> usize,
    findings: &mut Findings,
) {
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
        if (support(id, results[slow]), slow) > (support(sibling, results[quick]), quick) {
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
