//! Turns a per-operand model into timings: writes become `def`, advances `use`, and resources `fus`.

use super::Losses;
use super::layout::{Namespace, identifier};
use super::predicates::Predicates;
use super::records::{Record, Value};
use super::schedule::{self, Class, Index, Resolved, Resolver};
use super::sets::Sets;
use super::timing::{Cpu, OperandTiming, Rules, Slot, Timing, Tree, phase_name};
use crate::id::{Map, OrderedMap, OrderedSet, Set};

/// A model's classes, before they are worded.
pub struct Model<'a> {
    record: Record<'a>,
    /// Each distinct list of writes and reads, and what it comes to.
    lists: OrderedMap<Vec<Record<'a>>, Resolved<'a>>,
    list_of: Vec<usize>,
    pub resources: OrderedSet<Record<'a>>,
}

pub fn resolve<'a>(
    index: &Index<'a>,
    record: Record<'a>,
    instructions: &[Record<'a>],
    sets: &mut Sets<'a>,
    losses: &mut Losses,
) -> Model<'a> {
    let (records, own) = (record.records, Some(record));
    let (mut resolver, overrides) =
        (Resolver::new(index, own), schedule::overrides(index, record, sets, losses));
    let mut by_itinerary = Map::default();
    for mapping in index.of(own, "ItinRW") {
        let list: Vec<_> = mapping.records("OperandReadWrites").collect();
        let has_variant = resolver.has_variant(&list);
        mapping
            .records("MatchedItinClasses")
            .for_each(|class| _ = by_itinerary.entry(class).or_insert((list.clone(), has_variant)));
    }
    let mut model =
        Model { record, lists: OrderedMap::default(), list_of: Vec::new(), resources: OrderedSet::default() };
    let mut list = Vec::new();
    for instruction in instructions {
        let written: &[Value] =
            overrides.get(instruction.name()).copied().unwrap_or(instruction.list("SchedRW"));
        list.clear();
        list.extend(written.iter().filter_map(|item| item.record(records)));
        match instruction.record("Itinerary").and_then(|class| by_itinerary.get(&class)) {
            Some((mapped, true)) => list.clone_from(mapped),
            Some((mapped, false)) if !list.iter().any(|item| item.is("SchedWrite")) => list.extend(mapped),
            _ => {}
        }
        let known = model.lists.get_index_of(&list);
        model
            .list_of
            .push(known.unwrap_or_else(|| model.lists.insert_full(list.clone(), resolver.resolve(&list)).0));
    }
    resolver.faults.into_iter().for_each(|(what, name)| losses.add(what, name));

    let units = |kind: Record<'a>| {
        index
            .of(own, "ProcResourceUnits")
            .find(|units| units.record("Kind") == Some(kind) && !kind.is("ProcResourceUnits"))
            .unwrap_or(kind)
    };
    for resolved in model.lists.values_mut() {
        let with_units = |class: &Class<'a>| Class {
            resources: class.resources.iter().map(|&(kind, from, to)| (units(kind), from, to)).collect(),
            ..class.clone()
        };
        *resolved = resolved.map(&mut |predicate| *predicate, &mut |class| class.as_ref().map(with_units));
    }
    let mut resources: OrderedSet<_> =
        index.of(own, "ProcResourceUnits").chain(index.of(own, "ProcResGroup")).collect();
    resources.extend(model.classes().flat_map(|class| &class.resources).map(|claim| claim.0));
    let mut next = 0;
    while let Some(&resource) = resources.get_index(next) {
        resources
            .extend(resource.record("Super").into_iter().chain(resource.records("Resources")).map(units));
        next += 1;
    }
    Model { resources, ..model }
}

impl<'a> Model<'a> {
    fn classes(&self) -> impl Iterator<Item = &Class<'a>> {
        self.lists.values().flat_map(Tree::leaves).flatten()
    }

    /// A tag for each write that some read favours. Writes that every read treats alike share one.
    fn tags(&self, index: &Index<'a>) -> Map<Record<'a>, String> {
        let own = Some(self.record);
        let in_variants = self
            .lists
            .values()
            .filter(|resolved| matches!(resolved, Tree::Choice(_)))
            .flat_map(Tree::leaves)
            .flatten();
        let declared = index
            .of(own, "ReadAdvance")
            .chain(index.of(own, "SchedReadAdvance"))
            .chain(in_variants.flat_map(|class| &class.advances).map(|advance| advance.1));
        // LLVM numbers a write only if one of the model's own reads lists it.
        let numbered: Set<Record> = declared.flat_map(|advance| advance.records("ValidWrites")).collect();
        let produced: Set<Record> =
            self.classes().flat_map(|class| &class.writes).map(|write| write.1).collect();
        let advances: OrderedSet<Record> =
            self.classes().flat_map(|class| &class.advances).map(|advance| advance.1).collect();
        let mut readers: OrderedMap<Record, Vec<(usize, i64)>> = OrderedMap::default();
        for (at, advance) in advances.iter().enumerate() {
            for (write, cycles) in gains(*advance) {
                if numbered.contains(&write) && produced.contains(&write) {
                    readers.entry(write).or_default().push((at, cycles));
                }
            }
        }
        let mut alike: OrderedMap<&[(usize, i64)], Vec<Record>> = OrderedMap::default();
        readers.iter().for_each(|(&write, readers)| alike.entry(readers).or_default().push(write));
        let (mut tags, mut names) = (Map::default(), Namespace::default());
        for writes in alike.into_values() {
            let tag =
                names.take([format!("{}{}", writes[0].name(), if writes.len() > 1 { "_etc" } else { "" })]);
            tags.extend(writes.into_iter().map(|write| (write, tag.clone())));
        }
        tags
    }

    /// `shared` holds the resources that other CPUs have too.
    pub fn word(
        &self,
        cpu: &mut Cpu<'a>,
        index: &Index<'a>,
        shared: &Set<Record<'a>>,
        predicates: &mut Predicates<'a>,
    ) {
        let (tags, mut timings) = (self.tags(index), OrderedMap::default());
        let short_name = ["SchedModel", "Model"]
            .iter()
            .find_map(|suffix| self.record.name().strip_suffix(suffix))
            .unwrap_or(self.record.name());
        let mut number = |(list, resolved): (&Vec<Record<'a>>, &Resolved<'a>)| {
            let classes: Vec<&Class> = resolved.leaves().into_iter().flatten().collect();
            let first = list.iter().find(|item| item.is("SchedWrite")).filter(|_| !classes.is_empty())?;
            // A subunit attaches to every CPU that has the units it names.
            let guarded = !classes
                .iter()
                .flat_map(|class| &class.resources)
                .any(|claim| !shared.contains(&claim.0) && is_real(claim.0));
            let anchor = guarded.then_some(&*cpu.name);
            let tree = resolved
                .map(&mut |&predicate| predicates.name(predicate, first.name()), &mut |class| {
                    class.as_ref().map_or_else(Rules::default, |class| rules(class, &tags, anchor))
                });
            let entry = timings.entry(Timing { tree, guarded, stages: None });
            let at = entry.index();
            entry.or_insert_with(|| {
                let mut name =
                    if first.is_anonymous() { classes[0].writes[0].1 } else { *first }.name().to_owned();
                if first.record("SchedModel") != Some(self.record) {
                    name = format!("{short_name}_{name}");
                }
                let details = list
                    .iter()
                    .rev()
                    .filter(|item| *item != first && !item.is_anonymous() && item.name() != "ReadDefault");
                [name.clone()]
                    .into_iter()
                    .chain(details.take(1).map(|item| format!("{name}_{}", item.name())))
                    .collect()
            });
            Some(at)
        };
        let numbers: Vec<Option<usize>> = self.lists.iter().map(&mut number).collect();
        cpu.timing_of = self.list_of.iter().map(|&list| numbers[list]).collect();
        cpu.timings = timings.into_iter().collect();
        cpu.resources = self.resources.iter().copied().filter(|&resource| is_real(resource)).collect();
    }
}

/// A resource with no units has no counterpart in MDL.
pub fn is_real(resource: Record) -> bool {
    let has_units = |resource: Record| resource.number("NumUnits").is_some_and(|units| units > 0);
    has_units(resource) || resource.records("Resources").any(has_units)
}

/// What a read advance gains from each of its writes. From LLVM 22 on, each can have an offset.
fn gains(advance: Record<'_>) -> OrderedMap<Record<'_>, i64> {
    let cycles = advance.number("Cycles").unwrap_or(0);
    let mut offsets = advance.numbers("CycleTunables");
    let mut gains = OrderedMap::default();
    for write in advance.records("ValidWrites") {
        gains.entry(write).or_insert(cycles.saturating_add(offsets.next().unwrap_or(0)));
    }
    gains
}

/// `anchor` names the CPU if no resource ties the rules to it.
fn rules<'a>(class: &Class<'a>, tags: &Map<Record<'a>, String>, anchor: Option<&str>) -> Rules {
    let mut operands = Vec::new();
    for (number, &(latency, write)) in (0..).zip(&class.writes) {
        let after_write = tags.get(&write).map_or(String::new(), |tag| format!(" as {tag}"));
        operands.push(OperandTiming {
            slot: Slot::Write(number),
            phase: (latency >= 0).then_some(latency),
            after_write,
            after_read: String::new(),
        });
    }
    for &(number, advance) in &class.advances {
        let mut read = |phase, after_read| {
            let slot = Slot::Read(number);
            operands.push(OperandTiming { slot, phase: Some(phase), after_write: String::new(), after_read });
        };
        if advance.list("ValidWrites").is_empty() {
            read(advance.number("Cycles").unwrap_or(0).saturating_add(1), String::new());
        }
        let mut by_gain: OrderedMap<i64, OrderedSet<&str>> = OrderedMap::default();
        for (write, cycles) in gains(advance) {
            if let Some(tag) = tags.get(&write).filter(|_| cycles != 0) {
                by_gain.entry(cycles).or_default().insert(tag);
            }
        }
        for (cycles, from) in by_gain {
            read(1, format!(" from {} ({cycles})", Vec::from_iter(from).join(", ")));
        }
    }
    // Like TableGen, add the release cycles of a resource that is named again.
    let mut claims: OrderedMap<Record, (i64, i64)> = OrderedMap::default();
    for &(resource, acquire, release) in class.resources.iter().filter(|claim| is_real(claim.0)) {
        claims
            .entry(resource)
            .and_modify(|claim| claim.1 = claim.1.saturating_add(release))
            .or_insert((acquire, release));
    }
    let item = |(resource, (acquire, release)): (Record, (i64, i64))| match (
        identifier(resource.name()),
        acquire,
        release.saturating_sub(acquire),
    ) {
        (name, 0, 1) => name.into_owned(),
        (name, 0, cycles) => format!("{name}<{cycles}>"),
        (name, _, cycles) => format!("{name}<{}:{cycles}>", phase_name(Some(acquire.saturating_add(1)))),
    };
    let units =
        Some(claims.into_iter().map(item).collect::<Vec<_>>().join(" & ")).filter(|units| !units.is_empty());
    let group = match (class.begin_group, class.end_group) {
        (true, true) => ", SingleIssue",
        (true, false) => ", BeginGroup",
        (false, true) => ", EndGroup",
        (false, false) => "",
    };
    let units = units.as_deref().or(anchor).map_or(String::new(), |units| format!("{units}, "));
    Rules {
        operands,
        unknown_latency: class.writes.first().map(|write| write.0).filter(|&latency| latency < -1),
        starts_late: class.resources.iter().any(|claim| claim.1 > 0),
        others: vec![format!(
            "fus({units}{}{group}{});",
            class.micro_ops,
            if class.retire_out_of_order { ", RetireOOO" } else { "" }
        )],
    }
}
