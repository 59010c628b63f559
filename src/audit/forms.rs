//! Two encodings of one operation that are timed apart, and wide forms that cost less than their narrow ones.

use super::{Pair, UNMEASURED, View, cycles};
use crate::diagnostic::Code;
use crate::lint::advice::{Figure, Finding, Findings, Summary};
use crate::model::InstructionId;
use crate::source::Span;

/// So many pairs of two marks must keep to a habit for each that breaks it.
const KEEPING: usize = 5;

#[derive(Clone, Copy)]
enum Measure {
    Latency,
    /// The cycles for which a long run of the instruction keeps its busiest kind of unit, for each one.
    Pressure,
}

/// One instruction by one measure.
#[derive(Clone, Copy)]
struct Cost {
    id: InstructionId,
    cycles: f64,
    span: Span,
    /// It has the timing of the classes that it lists.
    is_listed: bool,
}

impl Measure {
    fn of(self, view: View, id: InstructionId) -> Option<Cost> {
        let summary = view.summary(id)?;
        let latency = summary.latency().filter(|timed| timed.cycles < UNMEASURED)?;
        let cycles = match self {
            Measure::Latency => latency.cycles as f64,
            Measure::Pressure => pressure(&summary)?,
        };
        Some(Cost { id, cycles, span: latency.span, is_listed: summary.behavior.is_listed })
    }

    fn figure(self, view: View, cost: Cost) -> Figure {
        let name = view.name(cost.id);
        let text = match self {
            Measure::Latency => format!("`{name}` takes {}", cycles(cost.cycles as i64)),
            Measure::Pressure => format!("`{name}` can start every {:.2} cycles", cost.cycles),
        };
        Figure::new(cost.span, text)
    }

    /// The pairs that `is_odd` picks, after one that it does not. `None` if they are too many to be slips.
    fn exceptions(
        self,
        view: View,
        pairs: &[Pair],
        is_odd: fn(&[Cost; 2]) -> bool,
    ) -> Option<([Cost; 2], Vec<[Cost; 2]>)> {
        let costs = pairs.iter().filter_map(|it| Some([self.of(view, it.plain)?, self.of(view, it.marked)?]));
        let (odd, usual): (Vec<_>, Vec<_>) = costs.partition(is_odd);
        (usual.len() >= KEEPING * odd.len()).then_some((*usual.first()?, odd))
    }

    /// Either of the two may be the wrong one, so the finding covers both.
    fn report(
        self,
        view: View,
        code: Code,
        complaint: String,
        [low, high]: [Cost; 2],
        findings: &mut Findings,
    ) {
        let finding = Finding::new(code, complaint, self.figure(view, low)).beside(self.figure(view, high));
        // LLVM's models give a narrow form more on purpose, by two classes or two overrides. A slip is one of each.
        let is_weak =
            code == Code::CheapWideForm && view.cpu.machine.is_from_llvm && low.is_listed == high.is_listed;
        let weight = (high.cycles - low.cycles) as i64;
        findings.add(
            2 * self as u32 + u32::from(is_weak),
            Finding { weight, is_weak, ..finding },
            [low.id, high.id],
        );
    }
}

/// `None` if it claims no unit.
fn pressure(summary: &Summary) -> Option<f64> {
    let of_kind = |kind| {
        let held: f64 =
            summary.units().filter(|it| it.kind == Some(kind)).map(|it| f64::from(it.cycles)).sum();
        held / summary.machine.kinds[kind].instances.len() as f64
    };
    summary.units().filter_map(|item| item.kind).map(of_kind).max_by(f64::total_cmp)
}

pub fn check(view: View, findings: &mut Findings) {
    for measure in [Measure::Latency, Measure::Pressure] {
        for pairs in &view.siblings.marks.encodings {
            encodings(view, measure, pairs, findings);
        }
        for pairs in &view.siblings.marks.widths {
            widths(view, measure, pairs, findings);
        }
    }
}

fn encodings(view: View, measure: Measure, pairs: &[Pair], findings: &mut Findings) {
    let Some((usual, odd)) = measure.exceptions(view, pairs, |[one, other]| one.cycles != other.cycles)
    else {
        return;
    };
    let [plain, marked] = usual.map(|it| view.name(it.id));
    for mut costs in odd {
        // A form that was overlooked is more often too quick than too slow, so the quicker one is named first.
        costs.sort_by(|one, other| one.cycles.total_cmp(&other.cycles));
        let other = view.name(costs[1].id);
        let complaint = format!(
            "differs from its other encoding `{other}`, though pairs such as `{plain}` and `{marked}` agree"
        );
        measure.report(view, Code::OddEncoding, complaint, costs, findings);
    }
}

fn widths(view: View, measure: Measure, pairs: &[Pair], findings: &mut Findings) {
    let Some((_, odd)) = measure.exceptions(view, pairs, |[narrow, wide]| wide.cycles < narrow.cycles) else {
        return;
    };
    for [narrow, wide] in odd {
        let complaint = format!("costs less than its narrower form `{}`", view.name(narrow.id));
        measure.report(view, Code::CheapWideForm, complaint, [wide, narrow], findings);
    }
}
