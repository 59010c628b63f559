//! Works out a per-operand model as TableGen's back end would: precedence, aliases, sequences and variants.

use super::Losses;
use super::records::{Record, Records};
use super::sets::Sets;
use super::timing::Tree;
use crate::id::{Map, OrderedSet};
use crate::limits;

/// What LLVM keeps of a scheduling class.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Class<'a> {
    /// Each write's latency, and the last write of its sequence, by which reads know it.
    pub writes: Vec<(i64, Record<'a>)>,
    /// How many writes the sequences have in all, and how many reads there are.
    pub steps: usize,
    pub reads: usize,
    /// The read's number, and its `ProcReadAdvance`.
    pub advances: Vec<(u32, Record<'a>)>,
    /// Each resource with its acquire and release cycle, unexpanded and in order.
    pub resources: Vec<(Record<'a>, i64, i64)>,
    pub micro_ops: i64,
    pub begin_group: bool,
    pub end_group: bool,
    pub retire_out_of_order: bool,
}

/// A leaf is `None` where the class is invalid.
pub type Resolved<'a> = Tree<Record<'a>, Option<Class<'a>>>;

/// One sequence of writes for each result, and then one for each read.
#[derive(Clone)]
struct Operands<'a>([Vec<Vec<Record<'a>>>; 2]);

/// The records that belong to a model, found in one pass over all of them.
#[derive(Default)]
pub struct Index<'a>(Map<(Option<Record<'a>>, &'static str), Vec<Record<'a>>>);

impl<'a> Index<'a> {
    pub fn new(records: &'a Records) -> Self {
        let mut index = Self::default();
        for class in [
            "WriteRes",
            "SchedWriteRes",
            "ReadAdvance",
            "SchedReadAdvance",
            "SchedAlias",
            "InstRW",
            "ItinRW",
            "ProcResourceUnits",
            "ProcResGroup",
        ] {
            records.of_class(class).for_each(|record| {
                index.0.entry((record.record("SchedModel"), class)).or_default().push(record)
            });
        }
        index
    }

    pub fn of(
        &self,
        model: Option<Record<'a>>,
        class: &'static str,
    ) -> impl Iterator<Item = Record<'a>> + Clone {
        self.0.get(&(model, class)).into_iter().flatten().copied()
    }
}

pub struct Resolver<'a> {
    model: Option<Record<'a>>,
    aliases: Map<Record<'a>, Record<'a>>,
    /// The `WriteRes` or `ReadAdvance` of each write or read.
    definitions: Map<Record<'a>, Record<'a>>,
    budget: usize,
    /// A list is invalid without a write; a read on its own is not.
    needs_write: bool,
    pub faults: Vec<(&'static str, &'a str)>,
}

/// The writes and reads that every new model must define, since some instruction's `SchedRW` names them.
pub fn needing_definitions(records: &Records) -> Vec<Record<'_>> {
    let resolver = Resolver::new(&Index::new(records), None);
    let mut seen: OrderedSet<Record> =
        records.of_class("Instruction").flat_map(|instruction| instruction.records("SchedRW")).collect();
    let (mut needed, mut next) = (Vec::new(), 0);
    while let Some(&record) = seen.get_index(next) {
        next += 1;
        if let Some(&alias) = resolver.aliases.get(&record) {
            seen.insert(alias);
        } else if record.is("WriteSequence") || resolver.is_variant(record) {
            seen.extend(
                record
                    .records("Writes")
                    .chain(record.records("Variants").flat_map(|arm| arm.records("Selected"))),
            );
        } else if !record.is("SchedWriteRes")
            && !record.is("SchedReadAdvance")
            && record.name() != "ReadDefault"
        {
            needed.push(record);
        }
    }
    needed.sort_by_key(|record| record.name());
    needed
}

/// Each instruction's `InstRW` on a model. Of overlapping ones, the first by name counts.
pub fn overrides<'a>(
    index: &Index<'a>,
    model: Record<'a>,
    sets: &mut Sets<'a>,
    losses: &mut Losses,
) -> Map<std::rc::Rc<str>, Record<'a>> {
    let mut lists = Map::default();
    for record in index.of(Some(model), "InstRW") {
        for name in sets
            .members(record)
            .unwrap_or_else(|fault| losses.add(&format!("an `InstRW` where {fault}"), model.name()))
        {
            lists.entry(name).or_insert(record);
        }
    }
    lists
}

impl<'a> Resolver<'a> {
    pub fn new(index: &Index<'a>, model: Option<Record<'a>>) -> Self {
        let pairs = |class, key: &'static str| {
            index.of(model, class).filter_map(move |record| Some((record.record(key)?, record)))
        };
        let aliases = index.of(None, "SchedAlias").chain(index.of(model, "SchedAlias"));
        let aliases =
            aliases.filter_map(|alias| Some((alias.record("MatchRW")?, alias.record("AliasRW")?))).collect();
        // Of two definitions, TableGen finds the first.
        let mut definitions = Map::default();
        pairs("WriteRes", "WriteType")
            .chain(pairs("ReadAdvance", "ReadType"))
            .for_each(|(key, record)| _ = definitions.entry(key).or_insert(record));
        Self { model, aliases, definitions, budget: 0, needs_write: true, faults: Vec::new() }
    }

    fn is_variant(&self, record: Record<'a>) -> bool {
        record.is("SchedVariant") && record.record("SchedModel").is_none_or(|owner| Some(owner) == self.model)
    }

    /// Appends what a write or read stands for, down to plain ones and variants.
    fn expand(&mut self, record: Record<'a>, depth: usize, sequence: &mut Vec<Record<'a>>) {
        self.budget = self.budget.saturating_sub(1);
        match self.aliases.get(&record) {
            _ if depth > limits::NESTING || self.budget == 0 => self.budget = 0,
            // A read's alias is followed only one step, and only to an advance or a variant.
            Some(&alias) if record.is("SchedWrite") || self.is_variant(alias) => {
                self.expand(alias, depth + 1, sequence)
            }
            _ if record.is("WriteSequence") => {
                for _ in 0..record.number("Repeat").unwrap_or(1).min(limits::REPEATS.into()) {
                    record.records("Writes").for_each(|inner| self.expand(inner, depth + 1, sequence));
                }
            }
            _ => sequence.push(record),
        }
    }

    fn sequence(&mut self, records: impl Iterator<Item = Record<'a>>) -> Vec<Record<'a>> {
        let mut sequence = Vec::new();
        records.for_each(|record| self.expand(record, 0, &mut sequence));
        sequence
    }

    pub fn has_variant(&mut self, list: &[Record<'a>]) -> bool {
        self.budget = limits::EXPANSION / 64;
        self.sequence(list.iter().copied()).into_iter().any(|record| self.is_variant(record))
    }

    pub fn resolve(&mut self, list: &[Record<'a>]) -> Resolved<'a> {
        self.budget = limits::EXPANSION / 64;
        let mut operands = Operands(Default::default());
        for &record in list {
            operands.0[usize::from(record.is("SchedRead"))].push(self.sequence([record].into_iter()));
        }
        let resolved = self.choose(&operands, &mut Vec::new());
        if self.budget > 0 {
            return resolved;
        }
        self.faults.push(("writes whose sequences or variants expand without end", list[0].name()));
        Tree::Leaf(None)
    }

    /// One write or read on its own. Its faults count only in a list.
    pub fn resolve_alone(&mut self, record: Record<'a>) -> Resolved<'a> {
        let known = self.faults.len();
        self.needs_write = false;
        let resolved = self.resolve(&[record]);
        self.needs_write = true;
        self.faults.truncate(known);
        resolved
    }

    /// Branches on the first variant left. `known` holds the predicates decided on the way here.
    fn choose(&mut self, operands: &Operands<'a>, known: &mut Vec<(Record<'a>, bool)>) -> Resolved<'a> {
        let mut places = (0..2).flat_map(|side| {
            operands.0[side]
                .iter()
                .enumerate()
                .flat_map(move |(at, list)| (0..list.len()).map(move |step| (side, at, step)))
        });
        let Some((side, at, step)) =
            places.find(|&(side, at, step)| self.is_variant(operands.0[side][at][step]))
        else {
            return Tree::Leaf(self.class(operands));
        };
        self.budget = if known.len() > 4 * limits::NESTING { 0 } else { self.budget.saturating_sub(32) };
        let (sequence, depth, mut arms) = (&operands.0[side][at], known.len(), Vec::new());
        for arm in sequence[step].records("Variants").take(if self.budget == 0 { 0 } else { usize::MAX }) {
            let Some(predicate) = arm.record("Predicate") else { continue };
            let always = predicate.record("Pred").is_some_and(|test| test.is("MCTrue"))
                || predicate.text("Predicate").trim() == "true";
            let decided = known
                .iter()
                .find(|entry| entry.0 == predicate)
                .map(|entry| entry.1)
                .or(always.then_some(true));
            if decided == Some(false) {
                continue;
            }
            let mut next = operands.clone();
            let with =
                |selected: Vec<Record<'a>>| [&sequence[..step], &selected, &sequence[step + 1..]].concat();
            if sequence[step].flag("Variadic") {
                next.0[side].splice(
                    at..=at,
                    arm.records("Selected")
                        .map(|one| with(self.sequence([one].into_iter())))
                        .collect::<Vec<_>>(),
                );
            } else {
                next.0[side][at] = with(self.sequence(arm.records("Selected")));
            }
            known.push((predicate, true));
            arms.push((decided.is_none().then_some(predicate), self.choose(&next, known)));
            known.last_mut().into_iter().for_each(|entry| entry.1 = false);
            if decided.is_some() {
                break;
            }
        }
        known.truncate(depth);
        // `else { if ... }` reads better as `else if`.
        if let Some((_, Tree::Choice(inner))) = arms.pop_if(|arm| matches!(arm, (None, Tree::Choice(_)))) {
            arms.extend(inner);
        }
        match &arms[..] {
            [] => Tree::Leaf(None),
            [(None, _)] => arms.remove(0).1,
            _ => Tree::Choice(arms),
        }
    }

    fn definition(&mut self, record: Record<'a>, own_class: &str) -> Option<Record<'a>> {
        let alias = self.aliases.get(&record).copied().filter(|_| !record.is(own_class));
        let found = [alias, Some(record)].into_iter().flatten().find_map(|record| {
            Some(record).filter(|record| record.is(own_class)).or(self.definitions.get(&record).copied())
        });
        if found.is_none() && record.name() != "ReadDefault" {
            self.faults.push(("writes and reads that a model does not define", record.name()));
        }
        found
    }

    fn class(&mut self, Operands([writes, reads]): &Operands<'a>) -> Option<Class<'a>> {
        // LLVM marks an invalid class in its 13-bit micro-op count, which later writes add to.
        const INVALID: i64 = (1 << 13) - 1;
        let mut class =
            Class { steps: writes.iter().map(Vec::len).sum(), reads: reads.len(), ..Class::default() };
        for sequence in writes {
            let mut latency = 0i64;
            for &write in sequence {
                let Some(found) =
                    self.definition(write, "SchedWriteRes").filter(|found| !found.flag("Unsupported"))
                else {
                    class.micro_ops = INVALID;
                    break;
                };
                latency = latency.saturating_add(found.number("Latency").unwrap_or(1));
                class.micro_ops =
                    class.micro_ops.wrapping_add(found.number("NumMicroOps").unwrap_or(1)) & INVALID;
                class.begin_group |= found.flag("BeginGroup") || found.flag("SingleIssue");
                class.end_group |= found.flag("EndGroup") || found.flag("SingleIssue");
                class.retire_out_of_order |= found.flag("RetireOOO");
                let mut acquire = found.numbers("AcquireAtCycles").chain(found.numbers("StartAtCycles"));
                let mut release = found.numbers("ReleaseAtCycles").chain(found.numbers("ResourceCycles"));
                class.resources.extend(
                    found
                        .records("ProcResources")
                        .map(|resource| (resource, acquire.next().unwrap_or(0), release.next().unwrap_or(1))),
                );
            }
            class.writes.extend(sequence.last().map(|&last| (latency, last)));
        }
        for (number, sequence) in (0..).zip(reads) {
            let Some(found) = sequence.last().and_then(|&read| self.definition(read, "SchedReadAdvance"))
            else {
                continue;
            };
            if found.flag("Unsupported") {
                return None;
            }
            if found.flag("Cycles") || found.numbers("CycleTunables").any(|cycles| cycles != 0) {
                class.advances.push((number, found));
            }
        }
        (class.micro_ops != INVALID && !(self.needs_write && class.writes.is_empty())).then_some(class)
    }
}

/// A resource with no units has no counterpart in MDL.
pub fn is_real(resource: Record) -> bool {
    let has_units = |resource: Record| resource.number("NumUnits").is_some_and(|units| units > 0);
    has_units(resource) || resource.records("Resources").any(has_units)
}
