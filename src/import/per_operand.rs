//! Resolves a per-operand model: the list of writes and reads that it gives each instruction, and what each
//! list and each of its members comes to.

use super::Losses;
use super::classes::{gains, stands_for};
use super::layout::Namespace;
use super::records::Record;
use super::schedule::{self, Class, Index, Resolved, Resolver};
use super::sets::Sets;
use super::timing::Tree;
use crate::id::{Map, OrderedMap, OrderedSet, Set};

/// Where an instruction's list comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin<'a> {
    Own,
    /// An `ItinRW`.
    Itinerary(Record<'a>),
    /// An `InstRW`.
    Listed(Record<'a>),
}

/// A model's classes, before they are worded.
pub struct Model<'a> {
    pub record: Record<'a>,
    /// Each distinct list of writes and reads, and what it comes to.
    lists: OrderedMap<Vec<Record<'a>>, Resolved<'a>>,
    /// By instruction, with the number of its list.
    pub choices: Vec<(Origin<'a>, usize)>,
    /// What each write and read comes to on its own.
    pub alone: OrderedMap<Record<'a>, Resolved<'a>>,
    /// Those that instructions list, and what they are made of.
    pub target_classes: OrderedSet<Record<'a>>,
    /// The record by which the model times each class that is not its own.
    pub definers: Map<Record<'a>, Record<'a>>,
    /// The model's own read advances.
    advances: Vec<Record<'a>>,
    pub resources: OrderedSet<Record<'a>>,
}

pub fn resolve<'a>(
    index: &Index<'a>,
    record: Record<'a>,
    instructions: &[Record<'a>],
    target_classes: &OrderedSet<Record<'a>>,
    sets: &mut Sets<'a>,
    losses: &mut Losses,
) -> Model<'a> {
    let own = Some(record);
    let mut resolver = Resolver::new(index, own);
    let overrides = schedule::overrides(index, record, sets, losses);
    let mut by_itinerary = Map::default();
    for mapping in index.of(own, "ItinRW") {
        let list: Vec<_> = mapping.records("OperandReadWrites").collect();
        let has_variant = resolver.has_variant(&list);
        for class in mapping.records("MatchedItinClasses") {
            by_itinerary.entry(class).or_insert((mapping, has_variant));
        }
    }
    let mut definers = Map::default();
    for (class, key) in [("SchedAlias", "MatchRW"), ("WriteRes", "WriteType"), ("ReadAdvance", "ReadType")] {
        for definer in index.of(own, class) {
            definer.record(key).into_iter().for_each(|timed| _ = definers.entry(timed).or_insert(definer));
        }
    }
    let mut model = Model {
        record,
        lists: OrderedMap::default(),
        choices: Vec::new(),
        alone: OrderedMap::default(),
        target_classes: target_classes.clone(),
        definers,
        advances: index.of(own, "ReadAdvance").chain(index.of(own, "SchedReadAdvance")).collect(),
        resources: OrderedSet::default(),
    };
    let mut list = Vec::new();
    for instruction in instructions {
        let listed = overrides.get(instruction.name()).copied();
        let mut origin = listed.map_or(Origin::Own, Origin::Listed);
        list.clear();
        list.extend(
            listed.map_or(instruction.records("SchedRW"), |listed| listed.records("OperandReadWrites")),
        );
        if let Some(&(mapping, has_variant)) =
            instruction.record("Itinerary").and_then(|class| by_itinerary.get(&class))
            && (has_variant || !list.iter().any(|item| item.is("SchedWrite")))
        {
            list.retain(|_| !has_variant);
            list.extend(mapping.records("OperandReadWrites"));
            origin = Origin::Itinerary(mapping);
        }
        let known = model.lists.get_index_of(&list);
        let number =
            known.unwrap_or_else(|| model.lists.insert_full(list.clone(), resolver.resolve(&list)).0);
        model.choices.push((origin, number));
    }
    let mut pending: Vec<Record> =
        model.lists.keys().flatten().chain(target_classes).rev().copied().collect();
    while let Some(class) = pending.pop() {
        if !model.alone.contains_key(&class) {
            let resolved = resolver.resolve_alone(class);
            pending
                .extend(resolved.leaves().into_iter().flatten().filter_map(|leaf| stands_for(class, leaf)));
            model.alone.insert(class, resolved);
        }
    }
    resolver.faults.into_iter().for_each(|(what, name)| losses.add(what, name));

    let units = |kind: Record<'a>| {
        index
            .of(own, "ProcResourceUnits")
            .find(|units| units.record("Kind") == Some(kind) && !kind.is("ProcResourceUnits"))
            .unwrap_or(kind)
    };
    for resolved in model.lists.values_mut().chain(model.alone.values_mut()) {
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
        self.lists.values().chain(self.alone.values()).flat_map(Tree::leaves).flatten()
    }

    pub fn list(&self, number: usize) -> (&Vec<Record<'a>>, &Resolved<'a>) {
        self.lists.get_index(number).expect("`choices` holds the numbers of lists")
    }

    pub fn is_supported(&self, list: usize) -> bool {
        self.lists[list].leaves().into_iter().any(Option::is_some)
    }

    /// A tag for each write that some read favours. Writes that every read treats alike share one.
    pub fn tags(&self) -> Map<Record<'a>, String> {
        let in_variants = self
            .lists
            .values()
            .filter(|resolved| matches!(resolved, Tree::Choice(_)))
            .flat_map(Tree::leaves)
            .flatten();
        let declared = self
            .advances
            .iter()
            .copied()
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
}
