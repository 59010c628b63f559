//! Finds the names and patterns that miss a renamed instruction, or newly take one.

use super::comparison::{Cause, Comparison, Reselection};
use super::{Kind, Version};
use crate::id::{Map, OrderedMap, OrderedSet};
use crate::model::InstructionId;
use crate::source::{Ident, Span};
use crate::syntax::ast::{Members, Selection};

/// By their first member. A derived CPU repeats those of its base.
fn selections(version: Version<'_>) -> OrderedMap<Span, &Selection> {
    let sets = version.program.sets.iter().filter(|set| !set.implicit).map(|set| &set.syntax.selection);
    let mut all = OrderedMap::default();
    for selection in sets.chain(version.program.subunits.iter().map(|subunit| &subunit.selection)) {
        all.extend(
            selection.names().chain(selection.patterns()).map(|it| it.span).min().map(|it| (it, selection)),
        );
    }
    all
}

/// Whether a pattern finds more of its alternatives among the new names than among the old.
fn is_for_new_names([old, new]: [Version; 2], pattern: Ident) -> bool {
    let [was, is] = [old, new].map(|version| version.expansion.ties.members.matches.get(&pattern.name));
    match (was, is) {
        (Some(was), Some(is)) => {
            was.dead.iter().any(|dead| is.dead.iter().all(|it| !it.contains(&dead.start)))
        }
        (was, _) => was.is_none(),
    }
}

/// The renamed instructions that a list holds, by their old ids, each with the member that holds it.
#[derive(Default)]
struct Held {
    before: OrderedMap<InstructionId, Span>,
    /// Once the old names in it are replaced, and its sets are mended.
    after: OrderedMap<InstructionId, Span>,
    meant: Vec<InstructionId>,
}

fn held(comparison: &Comparison, forebears: &Map<u32, InstructionId>, list: &Members) -> Held {
    let [old, new] = comparison.versions;
    let is_renamed = |id: &InstructionId| comparison.alignment.renamed.contains_key(id);
    let mut held = Held::default();
    for &name in &list.names {
        let members = old.expansion.ties.members.of_name(old.program, name);
        for id in members.into_iter().map(InstructionId).filter(is_renamed) {
            held.before.insert(id, name.span);
            held.after.insert(id, name.span);
        }
        if let Some(&id) = new.model.instructions.find(name.name).and_then(|id| forebears.get(&id.0)) {
            held.after.insert(id, name.span);
            held.meant.push(id);
        }
    }
    for &pattern in &list.patterns {
        let members = old.expansion.ties.members.of_pattern(pattern).iter();
        held.before
            .extend(members.map(|&id| InstructionId(id)).filter(is_renamed).map(|id| (id, pattern.span)));
        let is_meant = is_for_new_names(comparison.versions, pattern);
        for &id in new.expansion.ties.members.of_pattern(pattern).iter().filter_map(|id| forebears.get(id)) {
            held.after.insert(id, pattern.span);
            held.meant.extend(is_meant.then_some(id));
        }
    }
    held
}

pub(super) fn compare(comparison: &mut Comparison) {
    let [old, new] = comparison.versions;
    if comparison.alignment.renamed.is_empty() && comparison.alignment.successors.iter().all(Option::is_some)
    {
        return;
    }
    let heir = |comparison: &Comparison, id| comparison.alignment.successors[id].unwrap_or(id);
    let forebears = comparison.alignment.renamed.keys().map(|&id| (heir(comparison, id).0, id)).collect();
    for (place, selection) in selections(old) {
        let included = held(comparison, &forebears, &selection.included);
        let excluded = held(comparison, &forebears, &selection.excluded);
        let mut reselection = Reselection { place, included: Vec::new(), excluded: Vec::new() };
        let concerned: OrderedSet<InstructionId> =
            included.before.keys().chain(included.after.keys()).copied().collect();
        for id in concerned {
            let was_selected = included.before.contains_key(&id) && !excluded.before.contains_key(&id);
            let is_selected = included.after.contains_key(&id) && !excluded.after.contains_key(&id);
            if was_selected == is_selected {
                continue;
            }
            let meant = if is_selected { &included.meant } else { &excluded.meant };
            if meant.contains(&id) {
                comparison.meant.insert(id);
                continue;
            }
            let list = if is_selected { &mut reselection.excluded } else { &mut reselection.included };
            // Unless the timing differs, another rule has the last word on it.
            if comparison.differences.contains_key(&id) {
                let member = included.before.get(&id).or(included.after.get(&id)).copied().unwrap_or(place);
                list.push((heir(comparison, id), member));
                blame(comparison, id, member);
            }
        }
        if !reselection.included.is_empty() || !reselection.excluded.is_empty() {
            comparison.reselections.push(reselection);
        }
    }
    let selecting = old.program.subunits.iter().flat_map(|subunit| subunit.selection.patterns());
    for pattern in selecting.chain(old.program.loose_patterns()) {
        if new.expansion.ties.members.of_pattern(pattern).is_empty() {
            for &id in old.expansion.ties.members.of_pattern(pattern) {
                blame(comparison, InstructionId(id), pattern.span);
            }
        }
    }
}

/// Reports that an instruction has lost the name by which `place` knows it.
pub(super) fn blame(comparison: &mut Comparison, id: InstructionId, place: Span) {
    let [old, new] = comparison.versions;
    let was = old.model.instruction_name(id);
    let cause = match comparison.alignment.successors[id] {
        Some(heir) => Cause::new(Kind::OpcodeRenamed, was, new.model.instruction_name(heir), false),
        // It may be among the new instructions after all.
        None => Cause::new(Kind::OpcodeRemoved, "", "", !comparison.alignment.added.is_empty()),
    };
    let change = comparison.blame(cause, id, Some(place));
    if change.kind == Kind::OpcodeRemoved {
        change.from =
            if change.instructions.iter().all(|it| it == was) { was.to_owned() } else { String::new() };
        if change.is_question && change.notes.is_empty() {
            change
                .notes
                .push("if a new instruction takes the place of one, give it the old timing".to_owned());
        }
    }
}
