//! Finds the classes, and the subunits, that instructions list in the place of others.

use super::alignment::Group;
use super::comparison::{Cause, Comparison, Form, Heir, stem};
use super::version::OperandClass;
use super::{Kind, Version};
use crate::id::{Map, OrderedMap, OrderedSet, Set};
use crate::model::{CpuId, InstructionId, Target};
use crate::resolve::Purpose;
use crate::source::{Name, Span};

/// One class in an instruction's list has given way to another. Either may be missing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    old: Option<Name>,
    new: Option<Name>,
    form: Form,
}

struct Lists<'a> {
    versions: [Version<'a>; 2],
    itineraries: [Map<Name, Name>; 2],
    /// All that the instructions of each version can list.
    known: [Set<Name>; 2],
    /// The classes that rules call. One that no old instruction listed is a CPU's own.
    called: Set<Name>,
}

impl<'a> Lists<'a> {
    fn new(versions: [Version<'a>; 2]) -> Self {
        let itineraries = versions.map(|version| version.program.itinerary_classes());
        let known = [0, 1].map(|at| {
            let program = versions[at].program;
            let subunits = program.instructions.iter().flat_map(|it| &it.syntax.subunits).map(|it| it.name);
            subunits.chain(program.target_classes.keys().chain(itineraries[at].values()).copied()).collect()
        });
        let called = versions[0].program.class_calls().iter().map(|it| it.name).collect();
        Lists { versions, itineraries, known, called }
    }

    fn steps(&self, comparison: &Comparison, group: &Group, ids: [InstructionId; 2]) -> OrderedSet<Step> {
        let map = &comparison.alignment.maps[group.map];
        let [mut before, mut after] = [0, 1].map(|at| self.versions[at].operand_classes(ids[at]));
        for class in &mut before {
            if let Target::Operand(operand) = class.operand {
                class.operand = map.successor(operand).map_or(Target::Surplus(u32::MAX), Target::Operand);
            }
        }
        let kept: Vec<OperandClass> = before.iter().filter(|it| after.contains(it)).copied().collect();
        before.retain(|it| !kept.contains(it));
        after.retain(|it| !kept.contains(it));
        let mut steps = OrderedSet::default();
        for old in before {
            let in_its_place =
                after.iter().position(|new| (new.verb, new.operand) == (old.verb, old.operand));
            let at = in_its_place.or_else(|| after.iter().position(|new| new.class == old.class));
            steps.insert(Step {
                old: Some(old.class),
                new: at.map(|at| after.remove(at).class),
                form: Form::Class,
            });
        }
        steps.extend(after.into_iter().map(|new| Step {
            old: None,
            new: Some(new.class),
            form: Form::Class,
        }));

        let [was, is] = [0, 1].map(|at| -> Vec<Name> {
            self.versions[at].program.instructions[ids[at]].syntax.subunits.iter().map(|it| it.name).collect()
        });
        let mut gained = is.iter().filter(|it| !was.contains(it)).copied();
        for &old in was.iter().filter(|it| !is.contains(it)) {
            steps.insert(Step { old: Some(old), new: gained.next(), form: Form::Subunit });
        }
        steps.extend(gained.map(|new| Step { old: None, new: Some(new), form: Form::Subunit }));

        let [old, new] = [0, 1].map(|at| {
            self.itineraries[at].get(&self.versions[at].model.instructions[ids[at]].name.name).copied()
        });
        steps.extend((old != new).then_some(Step { old, new, form: Form::Itinerary }));
        steps
    }

    /// Where a CPU's rules name the class.
    fn timed_at(&self, side: usize, cpu: CpuId, class: Option<Name>, form: Form) -> Option<Span> {
        let (program, class) = (self.versions[side].program, class?);
        match form {
            Form::Class => program.timed[cpu].get(&class).map(|timed| timed.name.span),
            Form::Subunit => program.subunits.get(class).map(|subunit| subunit.header.name.span),
            Form::Itinerary => program.selecting_names().iter().find(|it| it.name == class).map(|it| it.span),
        }
    }

    /// Whether the new class is new to the rules too. One that they already had a use for is not.
    fn is_fresh(&self, step: Step) -> bool {
        let Some(new) = step.new else { return false };
        let old = self.versions[0].program;
        let times_both = |timed: &OrderedMap<Name, _>| {
            timed.contains_key(&new) && step.old.is_some_and(|old| timed.contains_key(&old))
        };
        let is_taken = self.called.contains(&new) && old.timed.iter().any(times_both);
        !self.known[0].contains(&new) && !is_taken
    }

    /// Whether the rules knew of the new class: they name it, or by a pattern that took no old class.
    fn is_foreseen(&self, cpu: CpuId, step: Step, old_patterns: &Set<Span>) -> bool {
        self.is_fresh(step)
            && self.timed_at(1, cpu, step.new, step.form).is_some_and(|place| {
                self.timed_at(0, cpu, step.new, step.form).is_some() || !old_patterns.contains(&place)
            })
    }
}

pub(super) fn compare(comparison: &mut Comparison) {
    let [old, _] = comparison.versions;
    let lists = Lists::new(comparison.versions);
    let old_patterns: Set<Span> =
        old.program.timed.iter().flat_map(|it| it.values()).map(|it| it.name.span).collect();
    // The instructions that each step retimes, on each CPU.
    let mut steps: OrderedMap<Step, Vec<(CpuId, InstructionId)>> = OrderedMap::default();
    let mut meant = Vec::new();
    for group in &comparison.alignment.groups {
        for &ids in &group.members {
            let Some(cpus) = comparison.differences.get(&ids[0]) else { continue };
            let own = lists.steps(comparison, group, ids);
            for &cpu in cpus {
                let is_override = |instance| {
                    let subunit = old.expansion.cpus[cpu].instances[instance].site.subunit;
                    subunit.is_some_and(|it| {
                        matches!(old.program.purposes[it], Purpose::Override { replaced: None, .. })
                    })
                };
                let is_overridden =
                    old.model.cpus[cpu].behaviors_of(group.classes[0]).any(|it| is_override(it.instance));
                let mut is_settled = false;
                for &step in own.iter().filter(|step| !is_overridden || step.form == Form::Itinerary) {
                    let [was_timed, is_timed] = [(0, step.old), (1, step.new)]
                        .map(|(side, class)| lists.timed_at(side, cpu, class, step.form).is_some());
                    let is_write = |class| {
                        comparison.versions[1].program.target_classes.get(&class).is_some_and(|it| it.writes)
                    };
                    let takes_support =
                        step.old.is_none() && step.new.is_some_and(is_write) || step.form == Form::Subunit;
                    let is_fresh = lists.is_fresh(step);
                    if lists.is_foreseen(cpu, step, &old_patterns) {
                        meant.push(ids[0]);
                    } else if (was_timed || is_timed || takes_support) && (is_fresh || !is_settled) {
                        // One move explains an instruction, however many of its classes go along.
                        is_settled |= is_timed && !is_fresh;
                        steps.entry(step).or_default().push((cpu, ids[0]));
                    }
                }
            }
        }
    }
    comparison.meant.extend(meant);
    // Of the classes that were merged, the largest gives its timing to the new one.
    steps.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let mut sources: Map<Name, usize> = Map::default();
    let mut series: Map<[&str; 2], usize> = Map::default();
    let names = |step: &Step| [step.old, step.new].map(|class| class.map_or("", |class| old.text(class)));
    for step in steps.keys() {
        step.old.and(step.new).into_iter().for_each(|new| *sources.entry(new).or_default() += 1);
        *series.entry(names(step).map(stem)).or_default() += 1;
    }
    for (step, retimed) in steps {
        let is_fresh = lists.is_fresh(step);
        let is_gone = step.old.is_some_and(|old| !lists.known[1].contains(&old));
        let kind = match (step.old, step.new) {
            (None, _) => Kind::ClassAdded,
            (_, None) => Kind::ClassRemoved,
            (_, Some(new)) if is_gone && (!is_fresh || sources[&new] > 1) => Kind::ClassesMerged,
            _ if is_fresh && is_gone => Kind::ClassRenamed,
            _ if is_fresh => Kind::ClassSplit,
            _ => Kind::ClassMoved,
        };
        let is_series = series[&names(&step).map(stem)] > 1;
        let [from, to] = names(&step).map(|name| match stem(name) {
            stem if is_series && stem != name => format!("{stem}_*"),
            _ => name.to_owned(),
        });
        if let (Some(old), Some(new), true) = (step.old, step.new, is_fresh) {
            comparison.heirs.insert(Heir { old, new, form: step.form, replaces: is_gone });
        }
        for (cpu, id) in retimed {
            let places = [(0, step.old), (1, step.new)]
                .map(|(side, class)| lists.timed_at(side, cpu, class, step.form));
            let follows = places[1].is_some() && (!is_fresh || places[0].is_none());
            if follows {
                comparison.followers.insert((cpu, id));
                comparison.abandoned.extend(step.old);
            }
            let is_question = follows || kind == Kind::ClassAdded;
            let mut cause = Cause::new(kind, &from, &to, is_question);
            if is_series && kind == Kind::ClassMoved && from == to {
                cause.kind = Kind::ClassShifted;
            }
            let change = comparison.blame(cause, id, places[0].or(places[1]));
            change.is_about_subunits = step.form == Form::Subunit;
            if follows && change.notes.is_empty() {
                change.notes.push("they now have the timing of their new class".to_owned());
            }
        }
    }
}
