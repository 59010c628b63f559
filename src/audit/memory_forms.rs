//! Memory forms that cost no more than their register forms.

use super::{Pair, UNMEASURED, View, claims, cycles};
use crate::diagnostic::Code;
use crate::id::Map;
use crate::lint::advice::{Figure, Finding, Findings, Summary};
use crate::model::KindId;

/// An operation with a register source, and the same with that source in memory.
pub struct Forms<'a> {
    pub pair: Pair,
    pub register: Summary<'a>,
    pub memory: Summary<'a>,
    pub register_latency: i64,
    pub memory_latency: i64,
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

pub fn timed(view: View) -> Vec<Forms> {
    view.siblings.memory_forms.iter().filter_map(|&pair| Forms::of(view, pair)).collect()
}

pub fn check(view: View, all: &[Forms], findings: &mut Findings) {
    let habit = Habit::of(all);
    for forms in all {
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
