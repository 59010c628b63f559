//! Two encodings of one operation that are timed apart, and wide forms that cost less than their narrow ones.

use super::{Pair, UNMEASURED, View, cycles};
use crate::diagnostic::Code;
use crate::id::IdVec;
use crate::lint::advice::{Figure, Finding, Findings, Summary};
use crate::model::{Behavior, BehaviorId, InstructionId};
use crate::source::Span;

/// So many pairs of two marks must keep to a habit for each that breaks it.
const KEEPING: usize = 5;

#[derive(Clone, Copy)]
enum Measure {
    Latency,
    /// How many cycles apart a long run of the instruction can start, by its busiest kind of unit.
    Pressure,
}

/// One behavior by one measure.
#[derive(Clone, Copy)]
struct Cost {
    cycles: f64,
    span: Span,
    /// It has the timing of the classes that its instructions list.
    is_listed: bool,
}

#[derive(Clone, Copy)]
struct Form {
    id: InstructionId,
    cost: Cost,
}

/// One CPU by one measure.
struct Costs<'a> {
    view: View<'a>,
    measure: Measure,
    of_behaviors: IdVec<BehaviorId, Option<Cost>>,
}

pub fn check(view: View, findings: &mut Findings) {
    for measure in [Measure::Latency, Measure::Pressure] {
        let of_behaviors = view.cpu.behaviors.map(|behavior| cost(view, measure, behavior));
        let costs = Costs { view, measure, of_behaviors };
        view.siblings.marks.encodings.iter().for_each(|pairs| costs.check_encodings(pairs, findings));
        view.siblings.marks.widths.iter().for_each(|pairs| costs.check_widths(pairs, findings));
    }
}

fn cost(view: View, measure: Measure, behavior: &Behavior) -> Option<Cost> {
    let summary = behavior.subunit.map(|_| Summary::usual(&view.cpu.machine, behavior))?;
    let latency = summary.latency().filter(|timed| timed.cycles < UNMEASURED)?;
    let cycles = match measure {
        Measure::Latency => latency.cycles as f64,
        Measure::Pressure => pressure(&summary)?,
    };
    Some(Cost { cycles, span: latency.span, is_listed: behavior.is_listed })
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

impl Costs<'_> {
    fn check_encodings(&self, pairs: &[Pair], findings: &mut Findings) {
        let Some((usual, odd)) = self.exceptions(pairs, |one, other| one != other) else { return };
        let [plain, marked] = usual.map(|it| self.view.name(it.id));
        for mut forms in odd {
            // A form that was overlooked is more often too quick than too slow, so the quicker one is named first.
            forms.sort_by(|one, other| one.cost.cycles.total_cmp(&other.cost.cycles));
            let other = self.view.name(forms[1].id);
            let complaint = format!(
                "differs from its other encoding `{other}`, though pairs such as `{plain}` and `{marked}` agree"
            );
            self.report(Code::OddEncoding, complaint, forms, false, findings);
        }
    }

    fn check_widths(&self, pairs: &[Pair], findings: &mut Findings) {
        let Some((_, odd)) = self.exceptions(pairs, |narrow, wide| wide < narrow) else { return };
        for [narrow, wide] in odd {
            let complaint = format!("costs less than its narrower form `{}`", self.view.name(narrow.id));
            // LLVM's models give a narrow form more on purpose, by two classes or two overrides. A slip is one of each.
            let is_weak = self.view.cpu.machine.is_from_llvm && narrow.cost.is_listed == wide.cost.is_listed;
            self.report(Code::CheapWideForm, complaint, [wide, narrow], is_weak, findings);
        }
    }

    fn form(&self, id: InstructionId) -> Option<Form> {
        let behavior = *self.view.cpu.row(self.view.model.class_of(id)).first()?;
        Some(Form { id, cost: self.of_behaviors[behavior]? })
    }

    /// One usual pair, and all that `is_odd` picks. `None` if those are too many to be slips.
    fn exceptions(
        &self,
        pairs: &[Pair],
        is_odd: fn(f64, f64) -> bool,
    ) -> Option<([Form; 2], Vec<[Form; 2]>)> {
        let timed = pairs.iter().filter_map(|pair| Some([self.form(pair.plain)?, self.form(pair.marked)?]));
        let (odd, usual): (Vec<_>, Vec<_>) =
            timed.partition(|[one, other]| is_odd(one.cost.cycles, other.cost.cycles));
        (usual.len() >= KEEPING * odd.len()).then_some((*usual.first()?, odd))
    }

    fn figure(&self, Form { id, cost }: Form) -> Figure {
        let name = self.view.name(id);
        let text = match self.measure {
            Measure::Latency => format!("`{name}` takes {}", cycles(cost.cycles as i64)),
            Measure::Pressure => format!("`{name}` can start every {:.2} cycles", cost.cycles),
        };
        Figure::new(cost.span, text)
    }

    /// Either of the two may be the wrong one, so the finding covers both.
    fn report(
        &self,
        code: Code,
        complaint: String,
        [low, high]: [Form; 2],
        is_weak: bool,
        findings: &mut Findings,
    ) {
        let finding = Finding::new(code, complaint, self.figure(low)).beside(self.figure(high));
        let weight = (high.cost.cycles - low.cost.cycles) as i64;
        let cause = 2 * self.measure as u32 + u32::from(is_weak);
        findings.add(cause, Finding { weight, is_weak, ..finding }, [low.id, high.id]);
    }
}
