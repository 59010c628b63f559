//! Turns a resolved per-operand model into the classes and overrides of its CPU.
//!
//! An instruction that the model times by its own list needs no statement. Each `ItinRW` and `InstRW` becomes
//! an override that names the classes of its list. Where the classes do not simply add up, as with a variadic
//! variant, the override has the resolved rules instead.

use super::classes::{self, Alone};
use super::layout::identifier;
use super::listed;
use super::per_operand::{Model, Origin};
use super::predicates::Predicates;
use super::records::{Record, natural_key};
use super::sets::Sets;
use super::sets::Term;
use super::timing::Statement;
use super::timing::{ClassDefinition, Cpu, Override, Rules, Tree};
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::pattern::PatternWriter;

/// An override joins an earlier one with the same list if at most this many stand between them.
const NEARBY: usize = 12;
/// A longer list of classes, as for a vector unit's lengths and widths, may be written as patterns.
const MOST_LISTED: usize = 16;

struct Writer<'a, 'b> {
    model: &'b Model<'a>,
    tags: Map<Record<'a>, String>,
    predicates: &'b mut Predicates<'a>,
}

/// The instructions that some neighboring records give one list.
struct Group<'a> {
    list: usize,
    origins: Vec<Origin<'a>>,
    members: Vec<u32>,
}

pub fn word<'a>(
    model: &Model<'a>,
    cpu: &mut Cpu<'a>,
    instructions: &[Record<'a>],
    sets: &mut Sets<'a>,
    predicates: &mut Predicates<'a>,
) {
    let mut writer = Writer { model, tags: model.tags(), predicates };
    let groups = writer.groups(instructions);
    // Each class, with the overrides that need it. The target's own stand for themselves.
    let mut users: OrderedMap<Record, OrderedSet<Option<usize>>> = OrderedMap::default();
    for &class in model.target_classes.iter().filter(|&&class| writer.is_regular(class)) {
        writer.add_user(class, None, &mut users);
    }
    for (at, group) in groups.iter().enumerate() {
        let (list, resolved) = model.list(group.list);
        let rules = if !model.is_supported(group.list) {
            Tree::Leaf(Rules::default())
        } else if writer.adds_up(list) {
            for &class in list.iter().filter(|&&class| writer.is_regular(class)) {
                writer.add_user(class, Some(at), &mut users);
            }
            Tree::Leaf(listed::calls(list, |class| writer.is_regular(class)))
        } else {
            let Writer { tags, predicates, .. } = &mut writer;
            resolved.map(&mut |&predicate| predicates.name(predicate, list[0].name()), &mut |class| {
                class.as_ref().map_or_else(Rules::default, |class| classes::rules(class, tags))
            })
        };
        let terms = group.origins.iter().flat_map(|&origin| terms(origin, sets)).collect();
        cpu.overrides.push(Override { terms, members: group.members.clone(), rules, ..Override::default() });
    }
    writer.place_classes(users, cpu);
    cpu.oddities = oddities(model, instructions);
}

fn terms<'a>(origin: Origin<'a>, sets: &mut Sets<'a>) -> Vec<Term> {
    match origin {
        Origin::Own => Vec::new(),
        Origin::Itinerary(mapping) => {
            mapping.records("MatchedItinClasses").filter_map(|class| sets.itinerary_class(class)).collect()
        }
        Origin::Listed(record) => sets.terms(record),
    }
}

impl<'a> Writer<'a, '_> {
    fn is_regular(&self, class: Record<'a>) -> bool {
        matches!(classes::judge(class, &self.model.alone[&class]), Alone::Regular)
    }

    /// Whether a list is the sum of its classes.
    fn adds_up(&self, list: &[Record<'a>]) -> bool {
        list.iter()
            .all(|&class| !matches!(classes::judge(class, &self.model.alone[&class]), Alone::Irregular))
    }

    /// The overrides, in LLVM's order.
    fn groups(&self, instructions: &[Record<'a>]) -> Vec<Group<'a>> {
        let model = self.model;
        let mut verdicts: Map<Vec<Record>, (bool, bool)> = Map::default();
        let mut by_origin: OrderedMap<(Origin, usize), Vec<u32>> = OrderedMap::default();
        for (number, (&instruction, &(origin, list))) in (0..).zip(instructions.iter().zip(&model.choices)) {
            // What the instruction file's list gives on this CPU.
            let (runs, is_exact) = listed::of(instruction).map_or((false, false), |own| {
                *verdicts.entry(own).or_insert_with_key(|own| {
                    (
                        own.iter().all(|&class| class.is("SchedRead") || self.is_regular(class)),
                        self.adds_up(own),
                    )
                })
            });
            let is_needed = if model.is_supported(list) { origin != Origin::Own || !is_exact } else { runs };
            if is_needed {
                by_origin.entry((origin, list)).or_default().push(number);
            }
        }
        by_origin.sort_by_cached_key(|&(origin, _), _| match origin {
            Origin::Own => (0, natural_key("")),
            Origin::Itinerary(record) => (1, natural_key(record.name())),
            Origin::Listed(record) => (2, natural_key(record.name())),
        });
        let mut groups: Vec<Group> = Vec::new();
        let mut last_of: Map<Option<usize>, (usize, usize)> = Map::default();
        for (place, ((origin, list), members)) in by_origin.into_iter().enumerate() {
            let key = model.is_supported(list).then_some(list);
            let at = match last_of.get(&key) {
                Some(&(at, seen)) if place - seen <= NEARBY + 1 => at,
                _ => {
                    groups.push(Group { list, origins: Vec::new(), members: Vec::new() });
                    groups.len() - 1
                }
            };
            last_of.insert(key, (at, place));
            groups[at].origins.push(origin);
            groups[at].members.extend(members);
        }
        groups.iter_mut().for_each(|group| group.members.sort_unstable());
        groups
    }

    /// Adds the class after those that it names.
    fn add_user(
        &self,
        class: Record<'a>,
        user: Option<usize>,
        users: &mut OrderedMap<Record<'a>, OrderedSet<Option<usize>>>,
    ) {
        for leaf in self.model.alone[&class].leaves().into_iter().flatten() {
            if let Some(inner) = classes::stands_for(class, leaf) {
                users.entry(inner).or_default().insert(user);
            }
        }
        users.entry(class).or_default().insert(user);
    }

    /// The target's classes come first, those timed alike together. Then come the model's own, except that one
    /// which a single override needs stands just before it.
    fn place_classes(&mut self, users: OrderedMap<Record<'a>, OrderedSet<Option<usize>>>, cpu: &mut Cpu<'a>) {
        let model = self.model;
        let mut of_target = Vec::new();
        let mut shared = Vec::new();
        for (class, users) in users {
            let body = classes::body(class, &model.alone[&class], &self.tags, self.predicates);
            let definition = ClassDefinition { names: vec![class.name().to_owned()], body };
            match (model.definers.get(&class), users.as_slice().first()) {
                (Some(definer), _) => of_target.push((natural_key(definer.name()), definition)),
                _ if model.target_classes.contains(&class) => of_target.push((natural_key("~"), definition)),
                (None, Some(&Some(only))) if users.len() == 1 => cpu.overrides[only].classes.push(definition),
                _ => shared.push(definition),
            }
        }
        of_target.sort_by(|one, other| one.0.cmp(&other.0));
        shared.sort_by(|one, other| natural_key(&one.names[0]).cmp(&natural_key(&other.names[0])));
        for definitions in [of_target.into_iter().map(|(_, definition)| definition).collect(), shared] {
            let mut alike: OrderedMap<Vec<Statement>, Vec<String>> = OrderedMap::default();
            for ClassDefinition { names, body } in definitions {
                alike.entry(body).or_default().extend(names);
            }
            cpu.classes.extend(alike.into_iter().map(|(body, names)| ClassDefinition { names, body }));
        }
        let listed: Vec<&str> = model.target_classes.iter().map(|class| class.name()).collect();
        let numbers: Map<&str, u32> = listed.iter().copied().zip(0..).collect();
        let writer = PatternWriter::new(listed);
        for class in cpu.classes.iter_mut().filter(|class| class.names.len() > MOST_LISTED) {
            let patterns =
                writer.write(class.names.iter().filter_map(|name| numbers.get(name.as_str()).copied()));
            let others = class.names.iter().filter(|name| !numbers.contains_key(name.as_str())).cloned();
            let short: Vec<String> = patterns.into_iter().chain(others).collect();
            if 2 * short.concat().len() < class.names.concat().len() {
                class.names = short;
            }
        }
    }
}

/// The settings that keep what TableGen output would otherwise put right.
fn oddities(model: &Model, instructions: &[Record]) -> Vec<String> {
    let mut settings = Vec::new();
    let classes = |list: usize| model.list(list).1.leaves().into_iter().flatten();
    let lists: OrderedSet<usize> = model.choices.iter().map(|&(_, list)| list).collect();
    let starts_late =
        lists.iter().flat_map(|&list| classes(list)).any(|it| it.resources.iter().any(|claim| claim.1 > 0));
    if starts_late && !model.record.flag("EnableIntervals") {
        settings.push("EnableIntervals = false;".to_owned());
    }
    // LLVM reads any negative latency as unknown.
    let unknown =
        |list| classes(list).find_map(|class| class.writes.first().map(|it| it.0).filter(|&it| it < -1));
    let unknown: Map<usize, i64> = lists.iter().filter_map(|&list| Some((list, unknown(list)?))).collect();
    for (instruction, (_, list)) in instructions.iter().zip(&model.choices) {
        if let Some(latency) = unknown.get(list) {
            settings.push(format!("{}.UnknownLatency = {latency};", identifier(instruction.name())));
        }
    }
    settings
}
