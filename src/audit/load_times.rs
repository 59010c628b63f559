//! Memory forms that allow too little for their load, or that need their register source before the load is done.
//!
//! What a memory form adds to the latency of its register form is the time of its load. Forms that load the same type
//! into the same bank of registers should agree on it, and none needs its other source until that time is over.

use super::banks::Bank;
use super::memory_forms::Forms;
use super::{View, claims, cycles};
use crate::diagnostic::Code;
use crate::id::OrderedMap;
use crate::lint::advice::{Figure, Finding, Findings};
use crate::model::{Target, Type};

struct Load<'a, 'model> {
    forms: &'a Forms<'model>,
    added: i64,
    /// How late it reads a source in the bank of its result. `None` if it has no such source.
    wait: Option<i64>,
}

/// The type of the address, if it has parts, and the bank of the result.
type Width = (Option<Type>, Bank);

impl<'a, 'model> Load<'a, 'model> {
    fn of(view: View, forms: &'a Forms<'model>) -> Option<(Width, Self)> {
        let [register, memory] = [forms.pair.plain, forms.pair.marked].map(|id| view.model.shape_of(id));
        let bank = view.siblings.result_bank(memory)?;
        // To merge a narrow result into its register is work that can overlap the load.
        if memory.leaves.iter().any(|leaf| leaf.parent.is_none() && view.siblings.banks.merges(leaf.ty)) {
            return None;
        }
        // A register form that moves a value between banks does work that the memory form is spared.
        let banks =
            register.ordinals(false).filter_map(|at| view.siblings.banks.of(register.leaves[at as usize].ty));
        if banks.last() != Some(bank) {
            return None;
        }
        let address = memory.leaves.iter().find(|leaf| leaf.parent.is_some()).map(|leaf| leaf.field_type);
        let is_source = |&at: &u32| {
            let leaf = &memory.leaves[at as usize];
            leaf.parent.is_none() && view.siblings.banks.of(leaf.ty) == Some(bank)
        };
        let has_source = memory.ordinals(false).filter(is_source).count() > usize::from(address.is_none());
        let first = view.cpu.machine.first_execute;
        let reads =
            forms.memory.accesses().filter(|it| it.verb.reads() && matches!(it.target, Target::Operand(_)));
        let waits = reads.filter_map(|it| {
            Some(i64::from(it.phase.fixed()? - first) + it.bypass.as_ref().map_or(0, |it| it.cycles.into()))
        });
        let wait = has_source.then(|| waits.max().unwrap_or(0));
        Some(((address, bank), Load { forms, added: forms.memory_latency - forms.register_latency, wait }))
    }

    fn figure(&self, view: View, text: String) -> Figure {
        Figure::new(self.forms.memory.span(), format!("`{}` {text}", view.name(self.forms.pair.marked)))
    }

    fn adds(&self, view: View) -> Figure {
        self.figure(view, format!("adds {} to `{}`", cycles(self.added), view.name(self.forms.pair.plain)))
    }

    fn waits(&self, view: View) -> Figure {
        let wait = self.wait.unwrap_or(0);
        self.figure(
            view,
            format!("adds {} for its load, and reads its source {wait} late", cycles(self.added)),
        )
    }
}

pub fn check(view: View, all: &[Forms], findings: &mut Findings) {
    let mut by_width: OrderedMap<Width, Vec<Load>> = OrderedMap::default();
    for (width, load) in all.iter().filter_map(|forms| Load::of(view, forms)) {
        by_width.entry(width).or_default().push(load);
    }
    for loads in by_width.values_mut() {
        loads.sort_by_key(|load| load.added);
        let Some(usual) = loads.chunk_by(|one, next| one.added == next.added).max_by_key(|it| it.len())
        else {
            continue;
        };
        // Where most forms add far more than a plain load takes, it is they that are odd.
        let moves =
            loads.iter().filter(|it| it.wait.is_none() && it.forms.register_latency <= 1 && it.added > 0);
        let is_credible =
            moves.map(|it| it.forms.memory_latency).min().is_none_or(|it| 2 * usual[0].added <= 3 * it);
        if usual.len() >= 2 && 2 * usual.len() > loads.len() && is_credible {
            short_loads(view, loads, &usual[0], findings);
            early_reads(view, usual, findings);
        }
    }
}

fn short_loads(view: View, loads: &[Load], usual: &Load, findings: &mut Findings) {
    // One that adds nothing is a free load.
    for odd in loads.iter().filter(|load| (1..usual.added).contains(&load.added)) {
        // It may be a plain load, which does none of the register form's work.
        let Forms { register, memory, register_latency, memory_latency, .. } = odd.forms;
        let is_move = *register_latency <= 1 && *memory_latency == usual.added;
        if is_move || odd.wait.is_none() && *memory_latency <= usual.added + 1 {
            continue;
        }
        // The load may spare it a step, such as a shuffle, and so a cycle.
        let is_spared = register.units().filter_map(|item| item.kind).any(|kind| !claims(memory, kind));
        if is_spared && odd.added + 1 == usual.added {
            continue;
        }
        let complaint =
            format!("allows {} for its load, where most such loads take {}", cycles(odd.added), usual.added);
        let finding = Finding::new(Code::ShortLoad, complaint, odd.adds(view)).beside(usual.adds(view));
        findings.add(0, Finding { weight: usual.added - odd.added, ..finding }, [odd.forms.pair.marked]);
    }
}

/// All of `loads` add the same.
fn early_reads(view: View, loads: &[Load], findings: &mut Findings) {
    let with_source = loads.iter().filter(|load| load.wait.is_some());
    let (patient, early): (Vec<&Load>, Vec<&Load>) =
        with_source.partition(|load| load.wait >= Some(load.added));
    if patient.len() <= early.len() {
        return;
    }
    for odd in early {
        let lost = odd.added - odd.wait.unwrap_or(0);
        let complaint = format!("needs its register source {} before its load is done", cycles(lost));
        let finding =
            Finding::new(Code::EarlyRead, complaint, odd.waits(view)).beside(patient[0].waits(view));
        findings.add(0, Finding { weight: lost, ..finding }, [odd.forms.pair.marked]);
    }
}
