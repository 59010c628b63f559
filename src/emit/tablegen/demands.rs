//! What one case takes of the machine, in terms that LLVM's resources can express.

use super::Export;
use crate::id::{IdVec, Map, OrderedSet};
use crate::model::{
    Case, Claim, ClaimKind, Cpu, Fus, KindId, Machine, Part, Path, ResourceId, Sharing, SlotId, Take, UnitId,
};
use crate::source::Span;

/// The smallest thing that can be busy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A unit as `fus` counts it.
    Instance(UnitId),
    /// A unit as the behaviors on it take it, when they issue.
    Unit(UnitId),
    Slot(SlotId),
    /// In a pool, a run of elements, by its first.
    Resource(ResourceId),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Wanted {
    Kind(KindId),
    /// Sorted.
    OneOf(Vec<Atom>),
}

impl Wanted {
    pub fn atoms(&self, machine: &Machine) -> Vec<Atom> {
        match self {
            Wanted::Kind(kind) => {
                machine.kinds[*kind].instances.iter().copied().map(Atom::Instance).collect()
            }
            Wanted::OneOf(atoms) => atoms.clone(),
        }
    }
}

/// Busy in the phases `start..end`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Demand {
    pub wanted: Wanted,
    pub start: i64,
    pub end: i64,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub demands: Vec<Demand>,
    pub micro_ops: i64,
    /// As LLVM's fields are named.
    pub flags: Vec<&'static str>,
    /// The number that stands for an unknown latency, if it is not -1.
    pub unknown_latency: Option<i64>,
}

impl Usage {
    /// That of some of a case's `fus` rules.
    pub fn of_fus(export: &mut Export, case: &Case, rules: &[&Fus]) -> Self {
        let mut usage = Usage::default();
        rules.iter().for_each(|fus| usage.add(export, case, fus));
        usage.flags.sort_unstable();
        usage.flags.dedup();
        usage
    }

    fn add(&mut self, export: &mut Export, case: &Case, fus: &Fus) {
        if fus.micro_ops < 0 {
            export.approximate(fus.span, "LLVM cannot ask the target for a number of micro-ops", "1");
        }
        self.micro_ops += if fus.micro_ops < 0 { 1 } else { i64::from(fus.micro_ops) };
        self.flags.extend(fus.flags.names());
        for item in &fus.items {
            let Some(kind) = item.kind else { continue };
            let [start, last] = [false, true].map(|last| case.bound(export, &item.start, last, fus.span));
            self.demands.push(Demand {
                wanted: Wanted::Kind(kind),
                start,
                end: last + i64::from(item.cycles),
            });
        }
    }
}

pub struct Demands<'a> {
    cpu: &'a Cpu,
    /// Each resource's run, and its length: a multiple of every size asked of the pool.
    runs: IdVec<ResourceId, (ResourceId, u32)>,
    /// Whether a unit's slots can turn away an instruction that the units and the width allow.
    slots_matter: IdVec<UnitId, bool>,
}

fn sizes(claim: &Claim) -> impl Iterator<Item = u32> {
    let sizes = if let Take::Run { sizes, .. } = &claim.take { &sizes[..] } else { &[] };
    sizes.iter().filter_map(|size| u32::try_from(*size.values.first()?).ok())
}

fn common_multiple(a: u32, b: u32) -> u32 {
    let (mut divisor, mut rest) = (a, b);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    (a / divisor).saturating_mul(b)
}

impl<'a> Demands<'a> {
    pub fn new(cpu: &'a Cpu) -> Self {
        let machine = &cpu.machine;
        let pool = |id: ResourceId| machine.resources[id].pool.unwrap_or(id);
        let (mut lengths, mut firsts) = (Map::default(), Map::default());
        for behavior in cpu.behaviors.iter() {
            behavior.body.walk(&mut |body| {
                for claim in &body.claims {
                    let Some(&first) = claim.members.first() else { continue };
                    let length = lengths.entry(pool(first)).or_insert(1);
                    *length = sizes(claim).filter(|&size| size > 0).fold(*length, common_multiple);
                }
            });
        }
        let run = |id| {
            let Some(index) = machine.resources[id].index else { return (id, 1) };
            let length = lengths.get(&pool(id)).copied().unwrap_or(1);
            (*firsts.entry((pool(id), index / length)).or_insert(id), length)
        };
        let width_suffices = machine
            .units
            .iter()
            .all(|unit| !unit.needs_all_slots && unit.slots.len() == machine.issue_width as usize);
        let slots_matter = machine.units.map(|unit| {
            let rivals =
                || machine.units.iter().filter(|it| it.slots.iter().any(|slot| unit.slots.contains(slot)));
            !width_suffices
                && (rivals().any(|rival| rival.needs_all_slots || !rival.reserved)
                    || rivals().count() > unit.slots.len()
                    || rivals().any(|rival| rival.slots != unit.slots))
        });
        Demands { cpu, runs: machine.resources.ids().map(run).collect(), slots_matter }
    }

    /// `span` is where the behaviors' subunit is named.
    pub fn usage(&self, export: &mut Export, case: &Case, span: Span) -> Usage {
        let mut all: OrderedSet<Usage> =
            case.paths.iter().map(|path| self.of_path(export, case, path)).collect();
        let mut usage = all[0].clone();
        if all.iter().any(|other| (other.micro_ops, &other.flags) != (usage.micro_ops, &usage.flags)) {
            let cause = "the behaviors of one instruction differ in their micro-ops or issue flags";
            export.approximate(span, cause, "the most micro-ops, and the strictest flags");
            usage.micro_ops = all.iter().map(|other| other.micro_ops).max().unwrap_or(1);
            let flags: OrderedSet<_> = all.iter().flat_map(|other| other.flags.iter().copied()).collect();
            let kept =
                |flag: &&str| *flag != "RetireOOO" || all.iter().all(|other| other.flags.contains(flag));
            usage.flags = flags.into_iter().filter(kept).collect();
        }
        let lists: OrderedSet<_> = all.drain(..).map(|usage| usage.demands).collect();
        if lists.len() > 1 {
            usage.demands = self.as_group(&lists).unwrap_or_else(|| {
                let cause = "the behaviors of one instruction differ in more than one claim";
                export.approximate(span, cause, "the claims of them all");
                let mut union = usage.demands.clone();
                for list in &lists {
                    let new: Vec<_> = list.iter().filter(|demand| !union.contains(demand)).cloned().collect();
                    union.extend(new);
                }
                union
            });
        }
        usage.demands = separate(export, usage.demands, span);
        if usage.micro_ops > super::MOST_MICRO_OPS {
            export.overflow(span, "this subunit's number of micro-ops", super::MOST_MICRO_OPS);
        }
        usage
    }

    /// One list for alternatives that differ only in what one demand takes.
    fn as_group(&self, lists: &OrderedSet<Vec<Demand>>) -> Option<Vec<Demand>> {
        let mut merged = lists[0].clone();
        lists.iter().all(|list| list.len() == merged.len()).then_some(())?;
        let mut differing = (0..merged.len()).filter(|&at| lists.iter().any(|list| list[at] != merged[at]));
        let (Some(at), None) = (differing.next(), differing.next()) else { return None };
        let times = |demand: &Demand| (demand.start, demand.end);
        lists.iter().all(|list| times(&list[at]) == times(&merged[at])).then_some(())?;
        let atoms = sorted(lists.iter().flat_map(|list| list[at].wanted.atoms(&self.cpu.machine)));
        let is_instance = |atom: &Atom| matches!(atom, Atom::Instance(_));
        atoms.iter().all(|atom| is_instance(atom) == is_instance(&atoms[0])).then_some(())?;
        merged[at].wanted = Wanted::OneOf(atoms);
        Some(merged)
    }

    fn of_path(&self, export: &mut Export, case: &Case, path: &Path) -> Usage {
        let (mut usage, mut counted) = (Usage::default(), false);
        if let Some(unit) = path.behavior.unit {
            self.issue(unit, &mut usage.demands);
        }
        for &Part { body, is_certain: certain } in &path.parts {
            for fus in &body.fus {
                counted |= certain;
                usage.add(export, case, fus);
            }
            body.claims.iter().for_each(|claim| self.claim(export, case, claim, &mut usage.demands));
        }
        usage.micro_ops = usage.micro_ops.max((!counted).into());
        usage.flags.sort_unstable();
        usage.flags.dedup();
        usage
    }

    /// Whether some claim takes it together with its neighbours in a pool.
    pub fn is_in_run(&self, resource: ResourceId) -> bool {
        self.runs[resource].1 > 1
    }

    pub fn issue(&self, id: UnitId, demands: &mut Vec<Demand>) {
        let machine = &self.cpu.machine;
        let unit = &machine.units[id];
        let mut take =
            |atoms, start: i64| demands.push(Demand { wanted: Wanted::OneOf(atoms), start, end: start + 1 });
        let fixed_slots = self.slots_matter[id] && (unit.needs_all_slots || unit.slots.len() == 1);
        // A slot that the unit always takes already keeps a second instruction off it.
        if unit.reserved && !fixed_slots {
            take(vec![Atom::Unit(id)], 0);
        }
        if fixed_slots {
            unit.slots
                .iter()
                .for_each(|&slot| take(vec![Atom::Slot(slot)], machine.slots[slot].phase.into()));
        } else if self.slots_matter[id] {
            take(
                sorted(unit.slots.iter().copied().map(Atom::Slot)),
                machine.slots[unit.slots[0]].phase.into(),
            );
        }
    }

    pub fn claim(&self, export: &mut Export, case: &Case, claim: &Claim, demands: &mut Vec<Demand>) {
        let is_run = matches!(claim.take, Take::Run { .. });
        if claim.members.is_empty() || claim.cycles == 0 || is_run && sizes(claim).all(|size| size == 0) {
            return;
        }
        let [mut start, last] = [false, true].map(|last| case.bound(export, &claim.phase, last, claim.span));
        let mut warn = |cause, instead| export.approximate(claim.span, cause, instead);
        match claim.kind {
            ClaimKind::Use => {}
            ClaimKind::Weak => warn("LLVM's per-operand models have no weak claims", "an ordinary claim"),
            ClaimKind::Hold => warn("LLVM has no `hold`", "a claim in that phase"),
            ClaimKind::Res => {
                warn("LLVM has no `res`", "a claim from issue to that phase");
                start = start.min(0);
            }
        }
        if claim.sharing != Sharing::Never {
            warn("LLVM cannot share a resource between equal values", "a claim that never shares");
        }
        let length = claim.members.iter().map(|&member| self.runs[member].1).max().unwrap_or(1);
        if sizes(claim).any(|size| size != length) || !is_run && length > 1 {
            warn("LLVM cannot take different amounts of one pool", "a size that covers every request");
        }
        let mut filled: Map<Atom, u32> = Map::default();
        claim
            .members
            .iter()
            .for_each(|&member| *filled.entry(Atom::Resource(self.runs[member].0)).or_default() += 1);
        let touched = sorted(filled.keys().copied());
        let whole: Vec<_> = touched.iter().copied().filter(|run| !is_run || filled[run] == length).collect();
        let demand =
            |atoms| Demand { wanted: Wanted::OneOf(atoms), start, end: last + i64::from(claim.cycles) };
        if claim.take == Take::All || whole.is_empty() {
            demands.extend(touched.into_iter().map(|atom| demand(vec![atom])));
        } else {
            demands.push(demand(whole));
        }
    }
}

fn sorted(atoms: impl Iterator<Item = Atom>) -> Vec<Atom> {
    let mut atoms: Vec<_> = atoms.collect();
    atoms.sort_unstable();
    atoms.dedup();
    atoms
}

/// Leaves one interval on each blocking resource, and no group beside one of its members.
fn separate(export: &mut Export, demands: Vec<Demand>, span: Span) -> Vec<Demand> {
    fn blocking(demand: &Demand) -> &[Atom] {
        match &demand.wanted {
            Wanted::OneOf(atoms) if !matches!(atoms[0], Atom::Instance(_)) => atoms,
            _ => &[],
        }
    }
    let (mut kept, mut claims) = (Vec::new(), Vec::new());
    for (at, demand) in demands.iter().enumerate() {
        let atoms = blocking(demand);
        let clashes = |(index, other): (usize, &Demand)| {
            let apart =
                other.wanted == demand.wanted && (other.end <= demand.start || demand.end <= other.start);
            index != at && !apart && blocking(other).iter().any(|atom| atoms.binary_search(atom).is_ok())
        };
        if atoms.is_empty() {
            kept.push(demand.clone());
        } else if atoms.len() > 1 && demands.iter().enumerate().any(clashes) {
            export.approximate(
                span,
                "LLVM cannot take two members of one group at once",
                "a claim on every member",
            );
            claims.extend(atoms.iter().map(|&atom| Demand { wanted: Wanted::OneOf(vec![atom]), ..*demand }));
        } else {
            claims.push(demand.clone());
        }
    }
    claims.sort_by_key(|claim| claim.start);
    let mut positions = Map::default();
    for claim in claims {
        let at = *positions.entry(claim.wanted.clone()).or_insert(kept.len());
        let Some(earlier) = kept.get_mut(at) else {
            kept.push(claim);
            continue;
        };
        if earlier.end < claim.start {
            export.approximate(
                span,
                "LLVM cannot claim a resource twice with a gap between",
                "one claim that covers both",
            );
        }
        earlier.end = earlier.end.max(claim.end);
    }
    kept
}
