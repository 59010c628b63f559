//! Works out one CPU's writes and reads, and the lists of them that its classes and instructions get.

use super::authors::Authors;
use super::classes::Aliases;
use super::demands::{Demands, Usage};
use super::reads::{self, Advance, Producers};
use super::resources::Resources;
use super::statements::Side;
use super::timing::{self, Events, Lowering};
use super::{Export, Table, cases, operands::Layout, predicates, unsupported};
use crate::id::{IdVec, Map, OrderedMap, OrderedSet, Set};
use crate::model::{Behavior, ClassTiming, Cpu, InstructionId, ListedClass, Role, SchedClassId};
use crate::source::{Ident, Name, Span};

#[derive(PartialEq, Eq, Hash)]
pub struct Write {
    /// The class that states just this.
    pub class: Option<Name>,
    pub events: Events,
    pub usage: Usage,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub struct Read {
    pub class: Option<Name>,
    pub advance: Advance,
}

/// One case, with indices of writes and reads.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Arm {
    pub predicate: String,
    pub writes: Vec<usize>,
    pub reads: Vec<usize>,
}

impl Arm {
    pub fn side(&self, side: Side) -> &[usize] {
        if side == Side::Write { &self.writes } else { &self.reads }
    }
}

/// What one `InstRW` says. Each subunit has its own, so that an edit to one leaves the lines of the others alone.
#[derive(PartialEq, Eq, Hash)]
pub struct List {
    /// That of its subunit. `None` if the instructions' own classes time them.
    pub place: Option<Span>,
    pub arms: Vec<Arm>,
}

/// The instructions that have a list.
pub struct Chosen<'a> {
    pub subunit: Name,
    pub patterns: &'a [Ident],
    pub members: Vec<InstructionId>,
}

pub struct Schedule<'a> {
    pub cpu: &'a Cpu,
    pub authors: Authors<'a>,
    /// Each with the subunit that first needed it, where messages about it point.
    pub writes: OrderedMap<Write, Ident>,
    /// The first is no advance.
    pub reads: OrderedMap<Read, Ident>,
    /// An instruction that its classes time leaves its own writes unused.
    pub used_writes: Set<usize>,
    pub lists: OrderedMap<List, Chosen<'a>>,
    /// The target's classes that the CPU times, each with one write or one read in each arm.
    pub classes: Vec<(ListedClass, Vec<Arm>)>,
    /// The writes and reads that are the target's classes themselves.
    of_target: Map<(Side, usize), Name>,
    pub unsupported: Vec<InstructionId>,
}

/// The arms of one of the target's classes, or else of a class of instructions.
struct Row<'a> {
    first: &'a Behavior,
    class: SchedClassId,
    alias: Option<ListedClass>,
    arms: Vec<Arm>,
}

/// Makes rows, whose reads are still indices of `reads`.
struct RowMaker<'a, 'b> {
    cpu: &'a Cpu,
    lowering: Lowering<'a>,
    demands: Demands<'a>,
    authors: &'b Authors<'a>,
    aliases: &'b Aliases<'a>,
    writes: OrderedMap<Write, Ident>,
    reads: OrderedMap<(Option<Name>, Events), Ident>,
}

impl<'a> RowMaker<'a, '_> {
    fn arms(
        &mut self,
        export: &mut Export,
        layout: &Layout,
        behaviors: &[&'a Behavior],
        unknown_latency: Option<i64>,
        alias: Option<ListedClass>,
    ) -> Vec<Arm> {
        let model = export.input.model;
        let origin = behaviors[0].subunit.unwrap_or(self.cpu.machine.name);
        let cases = cases::list(export, behaviors);
        // An alias needs a record that belongs to the model, which another of the target's classes does not.
        let aliased = |author: Option<Name>| match alias {
            Some(alias) if author.is_none_or(|it| self.aliases.is_definable(it)) => {
                Some(alias.name).filter(|_| cases.len() == 1)
            }
            _ => author,
        };
        let mut arms = Vec::new();
        for case in &cases {
            let mut usage = self.demands.usage(export, case, origin.span);
            usage.unknown_latency = unknown_latency.filter(|latency| (i16::MIN.into()..0).contains(latency));
            let [mut written, mut read] =
                [Role::PRODUCER, Role::CONSUMER].map(|role| self.lowering.slots(export, layout, case, role));
            if let Some(alias) = alias {
                written.truncate(alias.writes.into());
                read.resize((!alias.writes).into(), Events::new());
            }
            if written.iter().chain(&read).any(|slot| slot.iter().any(|it| it.phase != slot[0].phase)) {
                let cause = "the behaviors of one instruction differ in their timing";
                export.approximate(origin.span, cause, "the latest def and the earliest use");
            }
            let holding: Vec<_> = case.holding().collect();
            let predicate = match holding.last() {
                Some(last) => {
                    let head = predicates::predicate(export, layout, &holding);
                    export.shared(model.text(last.name), head, Vec::new())
                }
                None => "NoSchedPred".to_owned(),
            };
            let mut arm = Arm { predicate, writes: Vec::new(), reads: Vec::new() };
            let classes = self.authors.classes(layout, case, Role::PRODUCER, written.len());
            for (events, share) in written.into_iter().zip(self.authors.shares(export, case, &classes, usage))
            {
                let write = Write { class: aliased(share.class), events, usage: share.usage };
                arm.writes.push(intern(&mut self.writes, write, origin));
            }
            let classes = self.authors.classes(layout, case, Role::CONSUMER, read.len());
            for (events, class) in read.into_iter().zip(classes) {
                arm.reads.push(intern(&mut self.reads, (aliased(class), events), origin));
            }
            arms.push(arm);
        }
        arms
    }

    /// The reads as LLVM has them, and the index among those of each that the rows have.
    fn advances(&self, export: &mut Export) -> (OrderedMap<Read, Ident>, Vec<usize>) {
        let mut producers = Producers::default();
        for (index, write) in self.writes.keys().enumerate().filter(|(_, write)| !write.events.is_empty()) {
            producers.entry(&write.events).or_default().push(index);
        }
        let machine = &self.cpu.machine;
        let mut reads = OrderedMap::from_iter([(Read::default(), machine.name)]);
        let mut known = Map::default();
        let mut indices = Vec::new();
        for ((class, events), &origin) in &self.reads {
            let advance: &Advance = known
                .entry(events)
                .or_insert_with(|| reads::advance(export, machine, &producers, events, origin.span));
            let class = class.filter(|_| *advance != Advance::default());
            indices.push(intern(&mut reads, Read { class, advance: advance.clone() }, origin));
        }
        (reads, indices)
    }
}

impl<'a> Schedule<'a> {
    pub fn new(export: &mut Export<'a>, cpu: &'a Cpu, layouts: &IdVec<SchedClassId, Layout>) -> Self {
        let model = export.input.model;
        let (authors, aliases) = (Authors::new(cpu), Aliases::new(export, cpu));
        let mut maker = RowMaker {
            cpu,
            lowering: Lowering::new(cpu),
            demands: Demands::new(cpu),
            authors: &authors,
            aliases: &aliases,
            writes: OrderedMap::default(),
            reads: OrderedMap::default(),
        };
        let mut rows = Vec::new();
        for ClassTiming { class: alias, behavior, .. } in &aliases.timings {
            let (class, alias) = (behavior.class, Some(*alias));
            let arms = maker.arms(export, &layouts[class], &[behavior], None, alias);
            rows.push(Row { first: behavior, class, alias, arms });
        }
        // Most classes differ from many others only in the types of their operands, or on other CPUs.
        let mut known = Map::default();
        let settings = model.cpu_settings(cpu.machine.cpu);
        for (class, layout) in layouts.entries() {
            let Some(first) = cpu.behaviors_of(class).next() else { continue };
            let member = model.instructions[model.classes[class].members[0]].name.name;
            let unknown_latency = settings.number(Some(member), "UnknownLatency");
            let arms =
                known.entry((cpu.row(class), layout.numbering, unknown_latency)).or_insert_with(|| {
                    let behaviors: Vec<_> = cpu.behaviors_of(class).collect();
                    maker.arms(export, layout, &behaviors, unknown_latency, None)
                });
            rows.push(Row { first, class, alias: None, arms: arms.clone() });
        }
        let (reads, read_of) = maker.advances(export);
        let writes = maker.writes;
        let mut schedule = Schedule {
            cpu,
            authors,
            writes,
            reads,
            used_writes: Set::default(),
            lists: OrderedMap::default(),
            classes: Vec::new(),
            of_target: Map::default(),
            unsupported: unsupported::instructions(export, cpu, &aliases),
        };
        for mut row in rows {
            row.arms.iter_mut().flat_map(|arm| &mut arm.reads).for_each(|read| *read = read_of[*read]);
            let layout = &layouts[row.class];
            match row.alias {
                Some(alias) => schedule.add_class(alias, row.arms),
                None if aliases.give_timing(model, cpu, row.class) && schedule.is_as_listed(&row, layout) => {
                }
                None => schedule.add_list(export, row, layout),
            }
        }
        schedule.lists.values_mut().for_each(|chosen| chosen.members.sort_unstable());
        schedule.used_writes = schedule.arms().flat_map(|arm| &arm.writes).copied().collect();
        schedule
    }

    /// LLVM adds up the late claims of several writes otherwise, and llvm-mca may need reads of its own.
    fn is_as_listed(&self, row: &Row, layout: &Layout) -> bool {
        let machine = &self.cpu.machine;
        row.arms.iter().all(|arm| {
            let usages = arm.writes.iter().filter_map(|&at| self.writes.get_index(at)).map(|it| &it.0.usage);
            let first = i64::from(machine.first_execute);
            usages.clone().all(|usage| usage.unknown_latency.is_none())
                && (arm.writes.len() == 1 || usages.flat_map(|it| &it.demands).all(|it| it.start == first))
                && (machine.has_verbatim_reads
                    || arm.reads.iter().all(|&read| read == 0)
                    || layout.mca_slots().into_iter().eq(0..layout.slots(false).len()))
        })
    }

    fn add_class(&mut self, class: ListedClass, arms: Vec<Arm>) {
        if let [arm] = &arms[..] {
            let (side, at) =
                if class.writes { (Side::Write, arm.writes[0]) } else { (Side::Read, arm.reads[0]) };
            let author = match side {
                Side::Write => self.writes.get_index(at).and_then(|it| it.0.class),
                Side::Read => self.reads.get_index(at).and_then(|it| it.0.class),
            };
            if author == Some(class.name) {
                self.of_target.insert((side, at), class.name);
            }
        }
        self.classes.push((class, arms));
    }

    fn add_list(&mut self, export: &mut Export, row: Row, layout: &Layout) {
        let Row { first, class, mut arms, .. } = row;
        let origin = first.subunit.unwrap_or(self.cpu.machine.name);
        for arm in &mut arms {
            if !self.cpu.machine.has_verbatim_reads && !self.fill_for_mca(&mut arm.reads, layout) {
                let cause = "llc and llvm-mca number these reads differently, since an immediate comes first";
                export.approximate(origin.span, cause, "llc's numbering");
            }
            arm.reads.truncate(arm.reads.iter().rposition(|&read| read != 0).map_or(0, |last| last + 1));
        }
        if arms.iter().all(|arm| (&arm.writes, &arm.reads) == (&arms[0].writes, &arms[0].reads)) {
            arms.drain(..arms.len() - 1);
        }
        let patterns = self.cpu.outline.patterns.get(&first.instance).map_or(&[][..], Vec::as_slice);
        let list = List { place: Some(origin.span).filter(|_| !first.is_listed), arms };
        let chosen = Chosen { subunit: origin.name, patterns, members: Vec::new() };
        self.lists.entry(list).or_insert(chosen).members.extend(&export.input.model.classes[class].members);
    }

    fn fill_for_mca(&self, reads: &mut Vec<usize>, layout: &Layout) -> bool {
        let advance = |read| self.reads.get_index(read).map(|it| &it.0.advance);
        reads::fill_for_mca(reads, &layout.mca_slots(), |a, b| advance(a) == advance(b))
    }

    /// The class of the target that a write or a read is.
    pub fn target_class(&self, side: Side, index: usize) -> Option<Name> {
        self.of_target.get(&(side, index)).copied()
    }

    pub fn times_classes(&self) -> bool {
        !self.classes.is_empty()
    }

    pub fn arms(&self) -> impl Iterator<Item = &Arm> {
        self.lists.keys().flat_map(|list| &list.arms).chain(self.classes.iter().flat_map(|it| &it.1))
    }

    /// Counts its rows in LLVM's tables, where equal lists are stored once.
    pub fn count_rows(&self, export: &mut Export, resources: &Resources) {
        let span = export.input.model.cpus[self.cpu.machine.cpu].machine.name.span;
        let advance = |&read: &usize| self.reads.get_index(read).map(|it| &it.0.advance);
        let reads: OrderedSet<Vec<_>> =
            self.arms().map(|arm| arm.reads.iter().filter_map(advance).collect()).collect();
        export.add_rows(span, Table::ReadAdvances, reads.iter().flatten().map(|it| it.entries()).sum());

        // A write keeps its number only if a read names it.
        let named: Set<usize> = self.reads.keys().flat_map(|it| &it.advance.writes).map(|it| it.0).collect();
        let latencies: Vec<_> =
            self.writes.keys().map(|write| timing::latency(&self.cpu.machine, &write.events)).collect();
        let row = |write: &usize| (latencies[*write], named.get(write));
        let lists: OrderedSet<Vec<_>> = self.arms().map(|arm| arm.writes.iter().map(row).collect()).collect();
        export.add_rows(span, Table::Latencies, lists.iter().map(Vec::len).sum());

        let uses: OrderedSet<_> = self.writes.keys().map(|write| &write.usage.demands).collect();
        export.add_rows(span, Table::ResourceUses, uses.into_iter().map(|it| resources.rows(it)).sum());
        let own = self.used_writes.iter().filter(|&&write| self.target_class(Side::Write, write).is_none());
        export.add_rows(span, Table::Writes, own.count());
        // TableGen makes a class of each list, and one more of each arm of a variant.
        let variants = self.lists.keys().map(|list| list.arms.len()).filter(|&arms| arms > 1).sum();
        export.add_rows(span, Table::VariantClasses, variants);
    }
}

fn intern<K: std::hash::Hash + Eq>(table: &mut OrderedMap<K, Ident>, key: K, origin: Ident) -> usize {
    let entry = table.entry(key);
    let index = entry.index();
    entry.or_insert(origin);
    index
}
