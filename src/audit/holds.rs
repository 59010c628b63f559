//! Slow operations, such as divides and roots, that free at once a unit that their siblings hold, or that hold it for
//! longer than their siblings and are done no later.

use super::{UNMEASURED, View, claims, cycles};
use crate::diagnostic::Code;
use crate::id::{Map, OrderedMap, Set};
use crate::lint::advice::{Figure, Finding, Findings, Summary, stem};
use crate::model::{FusItem, InstructionId, KindId};
use crate::runtime::Effects;

/// An operation that is quicker than this may well be pipelined, and split in parts only where it is wide.
const SLOW: i64 = 7;

struct Slow<'a> {
    id: InstructionId,
    summary: Summary<'a>,
    latency: i64,
    hold: &'a FusItem,
}

impl<'a> Slow<'a> {
    fn of(view: View<'a>, id: InstructionId) -> Option<Self> {
        let effects = view.model.traits_of(id).effects.unwrap_or_default();
        let summary = view.summary(id)?;
        let (latency, hold) = (summary.latency()?.cycles, summary.longest_hold()?);
        let uses_memory = effects.contains(Effects::LOAD) || effects.contains(Effects::STORE);
        ((SLOW..UNMEASURED).contains(&latency) && !uses_memory).then_some(Slow { id, summary, latency, hold })
    }

    fn is_unpipelined(&self) -> bool {
        2 * i64::from(self.hold.cycles) >= self.latency
    }

    fn figure(&self, view: View) -> Figure {
        let (name, unit) = (view.name(self.id), &view.model.names[self.hold.name]);
        let text =
            format!("`{name}` takes {}, and holds `{unit}` for {}", cycles(self.latency), self.hold.cycles);
        Figure::new(self.summary.span(), text)
    }
}

pub fn check(view: View, findings: &mut Findings) {
    let slow: Vec<Slow> = view.model.instructions.ids().filter_map(|id| Slow::of(view, id)).collect();
    // The last letter of a mnemonic may be a width, so each is in the family without it too.
    let mut families: OrderedMap<&str, Vec<&Slow>> = OrderedMap::default();
    for member in &slow {
        let mnemonic = stem(view.name(member.id));
        families.entry(mnemonic).or_default().push(member);
        if let Some(shorter) = mnemonic.get(..mnemonic.len() - 1).filter(|it| it.len() >= 3) {
            families.entry(shorter).or_default().push(member);
        }
    }
    for family in families.values_mut() {
        // A pipelined unit that takes a wide operand in parts keeps one latency, and is held for any share of it.
        let is_split = |it: &&&Slow| it.hold.cycles > 1 && 2 * i64::from(it.hold.cycles) <= it.latency;
        let pipelined: Set<i64> = family.iter().filter(is_split).map(|it| it.latency).collect();
        unheld_units(view, family, &pipelined, findings);
        family.retain(|it| !pipelined.contains(&it.latency));
        early_results(view, family, findings);
    }
}

fn unheld_units(view: View, family: &[&Slow], pipelined: &Set<i64>, findings: &mut Findings) {
    let mut holders = family.iter().filter(|it| it.is_unpipelined());
    let Some(quickest) = holders.clone().min_by_key(|it| it.latency) else { return };
    // A unit that iterates is held longer as the latency grows.
    if holders.all(|it| it.latency == quickest.latency) {
        return;
    }
    for odd in family.iter().filter(|it| it.hold.cycles == 1 && !pipelined.contains(&it.latency)) {
        let shares_unit = quickest.hold.kind.is_some_and(|kind| claims(&odd.summary, kind));
        if shares_unit && odd.latency >= quickest.latency {
            let complaint =
                format!("frees at once the unit that its sibling `{}` holds", view.name(quickest.id));
            let finding =
                Finding::new(Code::UnheldUnit, complaint, odd.figure(view)).beside(quickest.figure(view));
            findings.add(0, Finding { weight: odd.latency, ..finding }, [odd.id]);
        }
    }
}

fn early_results(view: View, family: &[&Slow], findings: &mut Findings) {
    let mut in_step: Map<(i64, Option<KindId>), &Slow> = Map::default();
    for member in family.iter().filter(|it| it.is_unpipelined() && i64::from(it.hold.cycles) <= it.latency) {
        in_step.entry((member.latency, member.hold.kind)).or_insert(member);
    }
    for odd in family {
        let Some(sibling) = in_step.get(&(odd.latency, odd.hold.kind)) else { continue };
        // A hold on a kind of several units may stand for work on all of them at once.
        let units = odd.hold.kind.map_or(1, |kind| view.cpu.machine.kinds[kind].instances.len());
        let busy = i64::from(odd.hold.cycles) / units as i64;
        if 2 * busy >= 3 * odd.latency {
            let complaint = format!(
                "is done as soon as its sibling `{}`, though its unit works far longer",
                view.name(sibling.id)
            );
            let finding =
                Finding::new(Code::EarlyResult, complaint, odd.figure(view)).beside(sibling.figure(view));
            findings.add(0, Finding { weight: busy - odd.latency, ..finding }, [odd.id]);
        }
    }
}
