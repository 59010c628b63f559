//! Compares what today's rules make of the old instructions with what they make of the new.

use super::alignment::Alignment;
use super::operand_uses::Reference;
use super::timing::Timings;
use super::{Change, Kind, Version};
use crate::diagnostic::{Diagnostic, wording};
use crate::id::{Id, OrderedMap, OrderedSet, Set};
use crate::model::{CpuId, InstructionId};
use crate::source::{FileId, Ident, Name, Span};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// For each old instruction whose timing is no longer the same, the CPUs on which it is not.
pub type Differences = OrderedMap<InstructionId, Vec<CpuId>>;

/// Instructions go by their old ids.
pub struct Comparison<'a> {
    pub versions: [Version<'a>; 2],
    pub alignment: Alignment,
    pub differences: Differences,
    /// An earlier upgrade has made these fit the new instructions.
    pub(super) moved_files: Set<FileId>,
    /// Those that a rule for the new instructions has retimed.
    pub meant: Set<InstructionId>,
    /// Those that the target moved to another timed class.
    pub followers: Set<(CpuId, InstructionId)>,
    /// The classes that those have left.
    pub abandoned: Set<Name>,
    /// What it would take to keep the timing of the others.
    pub reselections: Vec<Reselection>,
    pub broken: OrderedMap<Span, Reference<'a>>,
    pub heirs: OrderedSet<Heir>,
    /// Where the rules name something that is gone, each with its new name if it has one.
    pub stale_names: Vec<(Span, Option<Name>)>,
    pub stale_opcodes: Vec<(Ident, Option<Name>)>,
    pub stale_paths: Vec<StalePath>,
    explained: Set<InstructionId>,
    changes: BTreeMap<Cause, Change>,
}

/// A new class that is to have the timing of an old one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Heir {
    pub old: Name,
    pub new: Name,
    pub form: Form,
    /// No instruction lists the old one now.
    pub replaces: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Class,
    Subunit,
    Itinerary,
}

/// What a selection must gain to hold the instructions that it held.
pub struct Reselection {
    /// Its first member.
    pub place: Span,
    /// New ids, each with the member that no longer holds it, or newly does.
    pub included: Vec<(InstructionId, Span)>,
    pub excluded: Vec<(InstructionId, Span)>,
}

/// An operand's name in an idiom, a fusion or an expectation.
pub struct StalePath {
    pub place: Span,
    /// The old instructions that no longer call the operand so, each with its name there if it has one.
    pub changed: Vec<(InstructionId, Option<Name>)>,
    /// The statement covers no others.
    pub is_everywhere: bool,
}

/// `WriteAdd` for `WriteAdd_M1`. The classes of a series change together.
pub fn stem(class: &str) -> &str {
    class.split('_').next().filter(|stem| !stem.is_empty()).unwrap_or(class)
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cause {
    pub kind: Kind,
    pub from: String,
    pub to: String,
    pub is_question: bool,
}

impl Cause {
    pub fn new(kind: Kind, from: &str, to: &str, is_question: bool) -> Self {
        Cause { kind, from: from.to_owned(), to: to.to_owned(), is_question }
    }
}

pub fn differences(versions: [Version; 2], alignment: &Alignment) -> Differences {
    let on_one = |index: usize| {
        let cpu = CpuId::new(index);
        let [old, new] = versions.map(|version| &version.model.cpus[cpu]);
        let idioms = old.machine.out_of_order.idioms.iter().map(|it| it.instruction);
        let fused =
            old.machine.fusions.iter().flat_map(|it| it.sides.iter().flatten()).map(|it| it.instruction);
        let stated: Set<_> = idioms.chain(fused).collect();
        // Those statements can name sets, which a new name can join.
        let names_sets = [old, new]
            .iter()
            .any(|it| !it.machine.pair_distances.is_empty() || !it.machine.fusions.is_empty());
        // For each old behavior, the last rows and map with which it was compared, and the outcome.
        let mut known = old.behaviors.map(|_| None);
        let mut differing = Vec::new();
        for group in &alignment.groups {
            let timings = Timings { versions, cpu, map: &alignment.maps[group.map], alignment };
            let key = (old.row(group.classes[0]), new.row(group.classes[1]), group.map);
            let is_same = match key.0.first().map(|&first| &mut known[first]) {
                None => key.1.is_empty(),
                Some(Some((last, is_same))) if *last == key => *is_same,
                Some(slot) => slot.insert((key, timings.have_same_behaviors(group.members[0]))).1,
            };
            if is_same && stated.is_empty() && !names_sets {
                continue;
            }
            for &ids in &group.members {
                let has_statements =
                    names_sets && alignment.renamed.contains_key(&ids[0]) || stated.contains(&ids[0]);
                if !is_same || has_statements && !timings.have_same_statements(ids) {
                    differing.push(ids[0]);
                }
            }
        }
        differing
    };
    let by_cpu: Vec<_> = (0..versions[0].model.cpus.len()).into_par_iter().map(on_one).collect();
    let mut all = Differences::default();
    for (cpu, differing) in by_cpu.into_iter().enumerate() {
        for id in differing {
            all.entry(id).or_default().push(CpuId::new(cpu));
        }
    }
    all
}

impl<'a> Comparison<'a> {
    /// With no cause found yet.
    pub(super) fn unexplained(versions: [Version<'a>; 2], moved_files: Set<FileId>) -> Self {
        let alignment = Alignment::new(versions);
        Comparison {
            versions,
            differences: differences(versions, &alignment),
            alignment,
            moved_files,
            meant: Set::default(),
            followers: Set::default(),
            abandoned: Set::default(),
            reselections: Vec::new(),
            broken: OrderedMap::default(),
            heirs: OrderedSet::default(),
            stale_names: Vec::new(),
            stale_opcodes: Vec::new(),
            stale_paths: Vec::new(),
            explained: Set::default(),
            changes: BTreeMap::new(),
        }
    }

    pub fn changes(&self) -> Vec<Change> {
        let mut changes: Vec<Change> = self.changes.values().cloned().collect();
        for change in &mut changes {
            change.instructions.sort_unstable();
            change.instructions.dedup();
            change.places.sort_unstable();
            change.places.dedup();
        }
        changes
    }

    /// Whether a finding points at an operand of an instruction that the old interface did not have.
    pub fn is_about_new_instructions(&self, finding: &Diagnostic) -> bool {
        let fields = self
            .alignment
            .added
            .iter()
            .flat_map(|&id| self.versions[1].program.instructions[id].syntax.fields.iter());
        fields
            .map(|field| field.label().span.as_written())
            .any(|span| finding.labels.iter().any(|it| it.span.as_written() == span))
    }

    pub(super) fn change(&mut self, cause: Cause) -> &mut Change {
        self.changes.entry(cause).or_insert_with_key(|Cause { kind, from, to, is_question }| Change {
            is_question: *is_question,
            ..Change::new(*kind, from, to)
        })
    }

    /// What else seems to have changed in an instruction whose very identity is a guess is part of that guess.
    pub(super) fn blame(&mut self, cause: Cause, id: InstructionId, place: Option<Span>) -> &mut Change {
        /// More are asked about together.
        const MOST_SINGLE_GUESSES: usize = 3;
        let [old, new] = self.versions;
        let heir = self.alignment.successors[id];
        let was = old.model.instruction_name(id);
        let is = heir.map_or(was, |heir| new.model.instruction_name(heir));
        let is_first = self.explained.insert(id);
        let mut note = None;
        let cause = match self.alignment.renamed.get(&id) {
            Some(true) if self.alignment.guesses <= MOST_SINGLE_GUESSES => {
                note = Some("the new name is only the likeliest; if this is another instruction, give it its own timing".into());
                Cause::new(Kind::OpcodeRenamed, was, is, true)
            }
            Some(true) => {
                note = Some(format!("`{was}` was taken to be `{is}`"));
                Cause::new(Kind::OpcodeRenamed, "", "", true)
            }
            _ => cause,
        };
        let change = self.change(cause);
        change.notes.extend(note.filter(|_| is_first));
        if change.instructions.last().is_none_or(|last| last != is) {
            change.instructions.push(is.to_owned());
        }
        change.places.extend(place.map(Span::as_written).filter(|place| change.places.last() != Some(place)));
        change.declaration = change.declaration.or(heir.map(|heir| new.model.instructions[heir].name.span));
        change
    }

    pub(super) fn add_unexplained(&mut self) {
        // A rule that names something by its old name may be the cause. Only an upgrade's proof can tell.
        if self.stale_names.iter().any(|(_, heir)| heir.is_some()) {
            return;
        }
        let mut left: Vec<InstructionId> = self.differences.keys().copied().collect();
        left.retain(|id| !self.explained.contains(id) && !self.meant.contains(id));
        for id in left {
            let [old, new] = self.versions;
            let heir = self.alignment.successors[id].unwrap_or(id);
            let mut leaves = old.model.shape_of(id).leaves.iter().map(|leaf| {
                let namesake = new.model.shape_of(heir).leaves.iter().find(|it| it.path == leaf.path)?;
                let [was, is] = [old.type_name(leaf.ty)?, new.type_name(namesake.ty)?];
                (self.alignment.type_now(was) != is).then_some((old.text(was), new.text(is)))
            });
            let cause = match leaves.find_map(|retyped| retyped) {
                Some((was, is)) => Cause::new(Kind::OperandRetyped, was, is, true),
                None => Cause::new(Kind::TimingChanged, "", "", true),
            };
            self.blame(cause, id, None);
        }
    }

    pub(super) fn add_untimed(&mut self) {
        let new = self.versions[1];
        let mut by_class: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut first = None;
        for &id in &self.alignment.added {
            if new.is_left_out(id) {
                let class = new.class_names(id).first().map_or("", |&class| stem(new.text(class)));
                by_class.entry(class).or_default().push(new.model.instruction_name(id));
                first = first.or(Some(new.model.instructions[id].name.span));
            }
        }
        for (class, mut members) in by_class {
            members.sort_unstable();
            let class = if class.is_empty() { "no class".to_owned() } else { format!("`{class}`") };
            let change = self.change(Cause::new(Kind::Untimed, "", "", true));
            change.notes.push(format!("{class}: {}", wording::list_up_to(4, &members, "and")));
            change.instructions.extend(members.into_iter().map(str::to_owned));
            change.declaration = first;
        }
    }
}
