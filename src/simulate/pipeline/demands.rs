//! What each instruction of a region asks of the units and the buffers.
//!
//! What the runtime resolves is first gathered as `Request`s, which name the CPU's units. The units that
//! the region touches are then numbered, so that a set of them is one word.

use super::Core;
use super::kinds::{Kinds, Unit};
use super::op::Op;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::OrderedSet;
use crate::model::{KindId, ResourceId, UnitId};
use crate::runtime::requests;
use crate::runtime::rows::{BodyRow, optional};
use crate::simulate::legality::unknown_phase;

/// The bits of a set: both the units of a region and the instances of a unit must fit.
pub const MOST_UNITS: usize = 64;

/// One member of some units, for some cycles.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    /// Sorted.
    pub members: Vec<Unit>,
    /// `None` unless a `fus` rule made it.
    pub kind: Option<KindId>,
    /// Counts from the issue.
    pub start: u32,
    pub cycles: u32,
    /// No rule names it: it is the `Super` of one that is named.
    is_implied: bool,
}

/// A request, in the region's numbers.
pub struct Entry {
    pub members: u64,
    /// The group that picks the member, by its place in `Demands::groups`.
    pub group: Option<usize>,
    pub start: u32,
    pub cycles: u32,
    /// How many members must be free: one, and one for each earlier entry that lies within it.
    pub need: u32,
    /// If the group has too few members for that, it is locked instead. The place in `Demands::locks`.
    pub lock: Option<usize>,
    /// The place of its kind in the order of names.
    pub rank: usize,
}

/// One of an instruction's alternatives.
pub struct Needs {
    /// Units first, then groups by size.
    pub entries: Vec<Entry>,
    /// Two of its groups overlap, so counting free members is not enough.
    pub needs_trial: bool,
    /// The locks that keep it out.
    pub locks: Vec<usize>,
}

pub struct Demand {
    pub ways: Vec<Needs>,
    /// Places in `Demands::buffers`.
    pub buffers: Vec<usize>,
    /// Its units have no queue to wait in, so it issues at dispatch if it can.
    pub is_unbuffered: bool,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Group {
    pub members: u64,
    pub kind: Option<KindId>,
}

#[derive(Default)]
pub struct Demands {
    /// Sorted. A unit's place is its bit.
    pub units: Vec<Unit>,
    pub groups: OrderedSet<Group>,
    pub locks: OrderedSet<KindId>,
    pub buffers: OrderedSet<KindId>,
    /// Each once.
    pub all: Vec<Demand>,
    /// Each instruction's place in `all`.
    pub of_op: Vec<usize>,
    /// Whether a claim starts after its instruction's issue.
    pub has_late_claims: bool,
}

impl Core<'_> {
    pub(super) fn demands(&self, ops: &[Op]) -> Result<Demands, Box<Diagnostic>> {
        let mut demands = Demands::default();
        let mut distinct: OrderedSet<Vec<Vec<Request>>> = OrderedSet::default();
        let mut units = OrderedSet::default();
        for op in ops {
            let mut ways =
                op.cases.iter().map(|&case| self.requests(op, case)).collect::<Result<Vec<_>, _>>()?;
            if op.is_base_update || op.leads_pair && !op.line.has(crate::runtime::Effects::LOAD) {
                ways = vec![Vec::new()];
            }
            let (place, is_new) = distinct.insert_full(ways);
            demands.of_op.push(place);
            if !is_new {
                continue;
            }
            for &unit in distinct[place].iter().flatten().flat_map(|request| &request.members) {
                units.insert(unit);
                if units.len() > MOST_UNITS || self.kinds.instances(unit) > MOST_UNITS {
                    let what = "this region uses too many kinds of unit, or too many units of one kind";
                    return Err(Box::new(Diagnostic::limit(op.line.span, what, MOST_UNITS)));
                }
            }
        }
        demands.units = units.into_iter().collect();
        demands.units.sort_unstable();
        for ways in &distinct {
            let demand = demands.demand(self, ways);
            demands.all.push(demand);
        }
        // Only now are all the locks known.
        for (demand, ways) in demands.all.iter_mut().zip(&distinct) {
            for (way, requests) in demand.ways.iter_mut().zip(ways) {
                let listed = listed_kinds(&self.kinds, requests);
                way.locks = listed.iter().filter_map(|kind| demands.locks.get_index_of(kind)).collect();
            }
        }
        Ok(demands)
    }

    fn requests(&self, op: &Op, case: BodyRow) -> Result<Vec<Request>, Box<Diagnostic>> {
        let mut requests = Vec::new();
        let mut add = |mut request: Request| {
            if self.quirks.claims_from_issue {
                request.cycles += std::mem::take(&mut request.start);
            }
            if request.cycles == 0 || request.members.is_empty() {
                return;
            }
            let is_same = |other: &&mut Request| {
                other.kind.is_some() && other.kind == request.kind && other.start == request.start
            };
            match requests.iter_mut().find(is_same) {
                Some(same) => {
                    same.cycles = same.cycles.saturating_add(request.cycles);
                    same.is_implied &= request.is_implied;
                }
                None => requests.push(request),
            }
        };
        let plain =
            |members, start, cycles| Request { members, kind: None, start, cycles, is_implied: false };
        let from_issue = |phase: i64| (phase - i64::from(self.machine.first_execute)).max(0) as u32;
        let own = optional(case.unit).map(|unit| UnitId(unit as u32));
        if let Some(unit) = own.filter(|&unit| self.machine.units[unit].reserved) {
            add(plain(vec![Unit::Own(unit)], 0, 1));
        }
        if let Some(unit) = own.filter(|_| self.is_out_of_order() && self.kinds.has_pinned_slots) {
            let unit = &self.machine.units[unit];
            let mut slots: Vec<_> = unit.slots.iter().map(|&slot| Unit::Slot(slot)).collect();
            slots.sort_unstable();
            if unit.needs_all_slots {
                slots.into_iter().for_each(|slot| add(plain(vec![slot], 0, 1)));
            } else {
                add(plain(slots, 0, 1));
            }
        }
        let mut is_known = true;
        op.resolved.each_busy(case, &mut |kind, busy, _| {
            let start = op.resolved.phase(busy.start);
            is_known &= start.is_some();
            let own = &self.kinds.all[KindId(kind as u32)];
            let request =
                plain(own.members.clone(), from_issue(start.unwrap_or(0).into()), busy.cycles as u32);
            add(Request { kind: Some(own.twin), is_implied: kind != busy.kind, ..request });
        });
        // A run of a pool counts as so many single members.
        let blank = requests::Request { count: 1, ..Default::default() };
        let outcome = op.resolved.declared_requests(case, blank, &mut |claim: requests::Request| {
            let mut members: Vec<_> =
                claim.members(self.cpu.tables).iter().map(|&it| Unit::Resource(ResourceId(it))).collect();
            members.sort_unstable();
            for _ in 0..members.len().min(claim.count as usize) {
                add(plain(members.clone(), from_issue(claim.start.into()), claim.cycles));
            }
            Ok(())
        });
        if !is_known || outcome.is_err() {
            return Err(unknown_phase(op.line, Code::Analysis));
        }
        requests.sort_by_key(|request| {
            let kind = request.kind.map(|kind| &self.kinds.all[kind]);
            (request.members.len(), kind.map(|kind| (kind.is_group, kind.rank)))
        });
        Ok(requests)
    }
}

/// The kinds in an instruction's row of LLVM's table: those that it claims, and the groups around them.
fn listed_kinds(kinds: &Kinds, requests: &[Request]) -> OrderedSet<KindId> {
    let mut listed = OrderedSet::default();
    for request in requests {
        listed.extend(request.kind);
        if let Some(kind) = request.kind.filter(|_| !request.is_implied) {
            listed.extend(&kinds.all[kind].covers);
        }
    }
    listed
}

impl Demands {
    /// Units that the region does not touch have no bit.
    pub fn bits(&self, members: &[Unit]) -> u64 {
        let places = members.iter().filter_map(|member| self.units.binary_search(member).ok());
        places.fold(0, |bits, place| bits | 1 << place)
    }

    fn demand(&mut self, core: &Core, ways: &[Vec<Request>]) -> Demand {
        let kinds = &core.kinds;
        let machine = kinds.machine;
        // The way is chosen only at issue, so the first one's buffers stand for all.
        let requests = &ways[0];
        let mut queues = listed_kinds(kinds, requests);
        // A group that names no buffer has none of its own, and leaves it to its members.
        let counts = |&&kind: &&KindId| {
            core.quirks.flags_empty_buffers
                || !kinds.all[kind].is_group
                || machine.kinds[kind].buffer.is_some()
        };
        let sizes = || queues.iter().filter(counts).map(|&kind| machine.kinds[kind].buffer);
        let is_unbuffered =
            sizes().all(|size| matches!(size, Some(0 | 1))) && sizes().any(|it| it == Some(0));
        for request in requests {
            if let Some(parent) = request.kind.and_then(|kind| machine.kinds[kind].parent) {
                queues.extend(&kinds.all[parent].covers);
            }
            if let [Unit::Own(unit)] = request.members[..] {
                let templates = machine.units[unit].templates.iter();
                queues.extend(templates.filter_map(|template| machine.kind_by_name.get(&template.name.name)));
            }
        }
        queues.retain(|&kind| machine.kinds[kind].buffer.is_some());
        let buffers = queues.into_iter().map(|kind| self.buffers.insert_full(kind).0).collect();
        let ways = ways.iter().map(|requests| self.way(core, requests)).collect();
        Demand { ways, buffers, is_unbuffered }
    }

    fn way(&mut self, core: &Core, requests: &[Request]) -> Needs {
        let mut way = Needs { entries: Vec::new(), needs_trial: false, locks: Vec::new() };
        let mut in_groups = 0;
        for &Request { members: ref units, kind, start, cycles, .. } in requests {
            let members = self.bits(units);
            let rank = kind.map_or(0, |kind| core.kinds.all[kind].rank);
            let mut entry = Entry { members, group: None, start, cycles, need: 1, lock: None, rank };
            self.has_late_claims |= start > 0;
            if units.len() > 1 || kind.is_some_and(|kind| core.kinds.all[kind].is_group) {
                entry.group = Some(self.groups.insert_full(Group { members, kind }).0);
                let within = |other: &&Entry| other.members & !members == 0 && other.start == start;
                entry.need += way.entries.iter().filter(within).count() as u32;
                let instances = units.iter().map(|&unit| core.kinds.instances(unit)).sum();
                let capacity = if core.quirks.counts_kinds { units.len() } else { instances };
                if entry.need as usize > capacity {
                    entry.need = capacity as u32;
                    entry.lock = kind.map(|kind| self.locks.insert_full(kind).0);
                }
                way.needs_trial |= in_groups & members != 0;
                in_groups |= members;
            }
            way.entries.push(entry);
        }
        way
    }
}

/// The places of a set's bits, lowest first.
pub fn places(set: u64) -> impl Iterator<Item = usize> {
    crate::runtime::plain::bits(set).map(|place| place as usize)
}
