//! Edits a description so that every instruction keeps the timing that it had under the old interface.
//!
//! 1. The comparison says what each name, selection, reference and class needs, and `names`, `references` and
//!    `classes` make those edits.
//! 2. The edited text is compiled, and its timing is compared with the old. That is the proof.
//! 3. An instruction that still differs gets an override with its old classes, where that can keep it. What the
//!    edits left without a use goes. After any such edit, step 2 is repeated.
//! 4. What differs even then becomes a question.

mod classes;
mod editor;
mod expectations;
mod lists;
mod names;
mod references;
mod tokens;

use crate::diagnostic::{Code, Diagnostic, render};
use crate::driver::{self, Compilation, Options};
use crate::id::{OrderedMap, Set};
use crate::load::Texts;
use crate::lock::{self, Change, Comparison, Interface, Kind, Lock, Move, Moved};
use crate::model::InstructionId;
use crate::source::{FileId, Sources};
use editor::Editor;

/// Each round but the first only mends what the last one has shown.
const MOST_ROUNDS: usize = 6;

pub struct Upgrade {
    pub changes: Vec<Change>,
    /// The files that were edited, each with its new bytes and the number of edits.
    pub files: OrderedMap<FileId, (Vec<u8>, usize)>,
    /// The new lock, which holds the questions.
    pub lock: String,
    /// The old interface and the new, if it has moved numbers in those files.
    pub moved: Option<[u64; 2]>,
}

/// `today` comes from `driver::bind`. The error lists faults that no change of the instructions explains.
pub fn upgrade(today: &Compilation, lock: &Lock, options: &Options) -> Result<Upgrade, Vec<Diagnostic>> {
    let errors = || today.diagnostics.iter().filter(|it| it.is_error).cloned();
    if today.is_incomplete() {
        return Err(errors().collect());
    }
    let interface = Interface::of(&today.program);
    let mut changes = today.open_questions(lock);
    let mut files = OrderedMap::default();
    let digest = interface.digest();
    let is_changed = digest != lock.digest;
    let (edited, listing) =
        rayon::join(|| is_changed.then(|| edit(today, digest, lock, options)), || interface.text());
    match edited.transpose()? {
        Some(edited) => {
            changes.extend(edited.changes);
            files = edited.files;
        }
        None if today.failed() => return Err(errors().collect()),
        None => {}
    }
    changes.sort_by_key(|change| (change.is_question, change.kind));
    let questions: Vec<Change> = changes.iter().filter(|it| it.is_question).cloned().collect();
    let has_moved = changes.iter().any(|it| it.moves_numbers || it.kind == Kind::OperandsSwapped);
    let moved = has_moved.then_some([lock.digest, digest]);
    let root = &today.sources[FileId(0)].path;
    let mut moves = lock::moves_of(root);
    moves.extend(files.keys().filter_map(|&file| Some(Move::of(&today.sources[file], moved?, root))));
    Ok(Upgrade { lock: lock::write_with(&listing, digest, &questions, &moves), changes, files, moved })
}

struct Edited {
    changes: Vec<Change>,
    files: OrderedMap<FileId, (Vec<u8>, usize)>,
}

fn edit(today: &Compilation, digest: u64, lock: &Lock, options: &Options) -> Result<Edited, Vec<Diagnostic>> {
    let earlier = today.on_instructions_of(lock, options);
    let mut unexplained = today.diagnostics.clone();
    unexplained.retain(|it| it.is_error && earlier.has_fault(it));
    if !unexplained.is_empty() {
        return Err(unexplained);
    }
    let moved = Moved::find(lock, today.version(), digest);
    if let Some(file) = moved.between {
        let name = &today.sources[file].name;
        let message =
            format!("the upgrade of another description has renumbered `{name}` for other instructions");
        let help = "help: upgrade that description first, or name those instructions with `--from`";
        return Err(vec![Diagnostic::unplaced(Code::Lock, message).note(help)]);
    }
    let comparison = lock::compare([earlier.version(), today.version()], moved);
    let mut changes = comparison.changes();
    let mut rounds = Rounds { comparison: &comparison, options, files: OrderedMap::default(), latest: None };
    let questions = rounds.run(today, &earlier, &mut changes)?;
    changes.extend(questions);
    let edited = rounds.latest.as_ref().unwrap_or(today);
    let faults = edited.diagnostics.iter().filter(|it| it.code.lint_level().is_none());
    let notes: Vec<String> =
        faults.map(|it| render::short(it, &edited.sources).trim_end().to_owned()).collect();
    if !notes.is_empty() {
        changes.push(Change { notes, is_question: true, ..Change::new(Kind::Unmended, "", "") });
    }
    Ok(Edited { changes, files: rounds.files })
}

struct Rounds<'a> {
    comparison: &'a Comparison<'a>,
    options: &'a Options,
    files: OrderedMap<FileId, (Vec<u8>, usize)>,
    /// `None` until something is edited.
    latest: Option<Compilation>,
}

impl Rounds<'_> {
    /// Returns the questions that only the proof has raised.
    fn run(
        &mut self,
        today: &Compilation,
        earlier: &Compilation,
        changes: &mut Vec<Change>,
    ) -> Result<Vec<Change>, Vec<Diagnostic>> {
        let comparison = self.comparison;
        let mut editor = Editor::new(&today.sources, &today.program);
        names::mend(comparison, &mut editor);
        classes::mend(comparison, &mut editor);
        references::mend(comparison, &mut editor);
        names::remove_dead_patterns(earlier, today, &mut editor);
        let mut edits = editor.finish();
        let mut differences = comparison.differences.clone();
        let mut misses = Change { is_question: true, ..Change::new(Kind::RuleMisses, "", "") };
        let mut failures = Change { is_question: true, ..Change::new(Kind::ExpectationFails, "", "") };
        let mut pinned = Set::default();
        for round in 1..=MOST_ROUNDS {
            if !edits.is_empty() {
                let sources = &self.latest.as_ref().unwrap_or(today).sources;
                let texts = apply(&edits, sources, &mut self.files);
                let edited = driver::bind_beside(earlier, &texts, self.options);
                if edited.is_incomplete() {
                    return Err(vec![Diagnostic::unplaced(
                        Code::Lock,
                        "the edits would break the description's syntax",
                    )]);
                }
                let versions = [earlier.version(), edited.version()];
                differences = lock::differences(versions, &comparison.alignment.regrouped(versions));
                self.latest = Some(edited);
            } else if round > 1 {
                break;
            }
            differences.retain(|&id, cpus| {
                cpus.retain(|&cpu| !comparison.followers.contains(&(cpu, id)));
                !cpus.is_empty() && !comparison.meant.contains(&id)
            });
            let current = self.latest.as_ref().unwrap_or(today);
            let mut editor = Editor::new(&current.sources, &current.program);
            classes::pin(comparison, current.version(), &differences, &mut pinned, &mut editor);
            if editor.is_untouched() {
                classes::remove_unused(comparison, current.version(), &mut editor);
                references::note_misses(comparison, current, &mut misses, &mut editor);
            }
            if editor.is_untouched() {
                expectations::demote(earlier, current, &mut failures, &mut editor);
            }
            edits = editor.finish();
        }
        let mut left: Vec<InstructionId> = differences.into_keys().collect();
        left.extend(self.retimed_against_intent(today));
        let mut questions = Vec::from_iter(self.unkept(&left, changes));
        questions.extend([misses, failures].into_iter().filter(|it| !it.notes.is_empty()));
        Ok(questions)
    }

    /// The instructions that a rule for the new interface had retimed, and the edits have retimed again.
    fn retimed_against_intent(&self, today: &Compilation) -> Vec<InstructionId> {
        let Comparison { meant, alignment, .. } = self.comparison;
        let Some(latest) = self.latest.as_ref().filter(|_| !meant.is_empty()) else { return Vec::new() };
        let versions = [today.version(), latest.version()];
        let differences = lock::differences(versions, &lock::alignment::Alignment::new(versions));
        let is_retimed =
            |&&id: &&InstructionId| alignment.successors[id].is_some_and(|it| differences.contains_key(&it));
        meant.iter().filter(is_retimed).copied().collect()
    }

    /// Makes a question of each change that was not carried out, and one of all else that no edit has kept.
    fn unkept(&self, left: &[InstructionId], changes: &mut Vec<Change>) -> Option<Change> {
        let Comparison { versions: [_, new], alignment, .. } = self.comparison;
        let mut names: Set<&str> = left
            .iter()
            .filter_map(|&id| Some(new.model.instruction_name(alignment.successors[id]?)))
            .collect();
        // The comparison could only suspect these.
        changes.retain_mut(|change| {
            let is_suspicion = change.kind == Kind::TimingChanged;
            change.instructions.retain(|name| !is_suspicion || names.contains(name.as_str()));
            !is_suspicion || !change.instructions.is_empty()
        });
        for change in changes.iter().filter(|change| change.is_question) {
            change.instructions.iter().for_each(|name| _ = names.remove(name.as_str()));
        }
        let mut listed = Set::default();
        for change in changes.iter_mut().filter(|change| !change.is_question) {
            let unkept: Vec<&str> =
                change.instructions.iter().filter_map(|it| names.get(it.as_str()).copied()).collect();
            if !unkept.is_empty() {
                change.is_question = true;
                let list = crate::diagnostic::wording::list(&unkept, "and");
                change.notes.push(format!("no edit keeps the timing of {list}"));
                listed.extend(unkept);
            }
        }
        let mut instructions: Vec<String> = names.difference(&listed).map(|&name| name.to_owned()).collect();
        instructions.sort_unstable();
        let change = Change { instructions, is_question: true, ..Change::new(Kind::TimingChanged, "", "") };
        (!change.instructions.is_empty()).then_some(change)
    }
}

/// Notes the edited files, and returns all files as they now are.
fn apply<'a>(
    edits: &[crate::source::Edit],
    sources: &'a Sources,
    files: &'a mut OrderedMap<FileId, (Vec<u8>, usize)>,
) -> Texts<'a> {
    for own in edits.chunk_by(|one, next| one.span.file == next.span.file) {
        let file = own[0].span.file;
        let entry = files.entry(file).or_default();
        *entry = (sources[file].rewrite(own), entry.1 + own.len());
    }
    let mut texts = Texts::of(sources);
    for (&file, (bytes, _)) in files.iter() {
        texts.0.insert(&sources[file].path, bytes);
    }
    texts
}
