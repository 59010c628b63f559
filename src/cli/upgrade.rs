//! `mdlc lock` and `mdlc upgrade`.

use super::console::{self, Console, Outcome, Stop};
use super::description::{self, Reading};
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::driver::{self, Compilation, Options};
use crate::load::{self, Disk};
use crate::lock::{self, Change, Lock, Move};
use crate::output;
use crate::source::{FileId, SourceFile, Sources};
use crate::upgrade::{self, Upgrade};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct LockArguments {
    /// The description
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// The instruction file that the rules were written for, in place of the lock
    #[arg(long, value_name = "OLD")]
    from: Option<PathBuf>,
    /// Print the changes as JSON, with all of their instructions
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn bind(path: &Path, options: &Options) -> Outcome<&'static Compilation> {
    if console::is_dash(path) {
        return Err(Stop::usage("a lock stands beside its description, so that cannot be standard input"));
    }
    if load::is_same_file(path, &lock::path_for(path)) {
        return Err(Stop::usage(format!("`{}` is a lock; name its description", path.display())));
    }
    // The process is about to end, and freeing it would only take time.
    Ok(Box::leak(Box::new(driver::bind(path, console::read(path)?, &Disk, options))))
}

/// The lock of the instructions as they are, whatever the rules make of them.
pub fn lock_text(compilation: &Compilation, console: &Console) -> Outcome<String> {
    let lists_instructions = |file| compilation.program.only_lists_instructions(file);
    let is_in_interface = |it: &&Diagnostic| {
        it.span().is_some_and(|span| lists_instructions(span.file)) && it.code != Code::Unknown
    };
    let mut errors = compilation.diagnostics.iter().filter(|it| it.is_error);
    if compilation.is_incomplete()
        || compilation.program.shapes.iter().any(|it| it.faulty)
        || errors.any(|it| is_in_interface(&it))
    {
        description::show_faults(compilation, &compilation.diagnostics, console)?;
    }
    Ok(lock::write(&compilation.program, &lock::moves_of(&compilation.sources[FileId(0)].path)))
}

pub fn lock(arguments: &LockArguments, console: &Console) -> Outcome {
    let mut options = arguments.reading.options()?;
    options.resolve.allow_instructions_alone = true;
    let compilation = bind(&arguments.file, &options)?;
    let path = lock::path_for(&arguments.file);
    console::write_lock(&path, &lock_text(compilation, console)?, &compilation.sources)?;
    console.say(&format!("wrote {}", path.display()));
    Ok(())
}

fn old_interface(arguments: &Arguments, options: &Options, console: &Console) -> Outcome<Lock> {
    let path = lock::path_for(&arguments.file);
    let read = match &arguments.from {
        Some(old) if old.extension().is_some_and(|it| it == "lock") => {
            Lock::read(console::read_text(old)?).map(Some)
        }
        Some(old) => {
            let mut options = options.clone();
            options.resolve.allow_instructions_alone = true;
            let compilation = bind(old, &options)?;
            if compilation.program.instructions.is_empty() && !compilation.is_incomplete() {
                return Err(Stop::usage(format!("`{}` has no instructions", old.display())));
            }
            Lock::read(SourceFile::new(old.clone(), lock_text(compilation, console)?.into_bytes())).map(Some)
        }
        None => Lock::beside(&arguments.file, &Disk),
    };
    match read {
        Ok(Some(lock)) => Ok(lock),
        Ok(None) => {
            Err(Diagnostic::unplaced(Code::Lock, format!("there is no `{}` to upgrade from", path.display()))
                .note("help: name the instruction file that the rules were written for, with `--from`")
                .note("help: if they fit today's, `mdlc lock` starts the history")
                .into())
        }
        Err(error) => console.judge(&[*error], &Sources::default()).and(Err(Stop::Failed)),
    }
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let options = arguments.reading.options()?;
    let today = bind(&arguments.file, &options)?;
    let mut lock = old_interface(arguments, &options, console)?;
    if let Ok(Some(own)) = Lock::beside(&arguments.file, &Disk)
        && own.digest != lock.digest
        && own.moves.iter().any(|it| {
            today.sources.iter().any(|file| it.is_of(file, &arguments.file) && it.has_left(file, lock.digest))
        })
    {
        console.say("the rules were upgraded from those instructions before, so the lock is used");
        lock = own;
    }
    let changes = apply(&arguments.file, today, &lock, &options, console)?;
    console::print(&if arguments.json { json(&changes) } else { text(&changes, &today.sources) })?;
    let questions = changes.iter().filter(|change| change.is_question).count();
    if questions == 0 {
        console.say("every instruction keeps its timing");
        return Ok(());
    }
    let file = arguments.file.display();
    console
        .say(&format!("{} left: decide, then run `mdlc lock {file}`", wording::count(questions, "question")));
    Err(Stop::Failed)
}

/// Writes the edited files and the lock, or none of them.
pub fn apply(
    path: &Path,
    today: &Compilation,
    lock: &Lock,
    options: &Options,
    console: &Console,
) -> Outcome<Vec<Change>> {
    let Upgrade { changes, files, lock, moved } = match upgrade::upgrade(today, lock, options) {
        Ok(upgrade) => upgrade,
        Err(errors) => return description::show_faults(today, &errors, console).and(Err(Stop::Failed)),
    };
    let lock_path = lock::path_for(path);
    let mut all: Vec<(&Path, &[u8])> =
        files.iter().map(|(&file, (bytes, _))| (&*today.sources[file].path, &bytes[..])).collect();
    all.push((&lock_path, lock.as_bytes()));
    // An imported file can be a description too, whose next upgrade may not find this lock.
    let mut other_locks = Vec::new();
    for &file in files.keys() {
        let imported = &today.sources[file].path;
        if let Some(interfaces) = moved
            && let Ok(Some(other)) = Lock::beside(imported, &Disk)
            && !load::is_same_file(&lock::path_for(imported), &lock_path)
        {
            let own = Move::of(&today.sources[file], interfaces, imported);
            other_locks.push((lock::path_for(imported), other.with_move(&own)));
        }
    }
    all.extend(other_locks.iter().map(|(path, text)| (&**path, text.as_bytes())));
    output::write_together(&all).map_err(|(path, error)| Stop::io("write", path, &error))?;
    for (&file, (_, count)) in &files {
        console.say(&format!("edited {}: {}", today.sources[file].name, wording::count(*count, "edit")));
    }
    Ok(changes)
}

fn json(changes: &[Change]) -> String {
    let entry = |change: &Change| {
        serde_json::json!({
            "kind": change.kind.name(),
            "from": change.from,
            "to": change.to,
            "instructions": change.instructions,
            "done": !change.is_question,
            "message": change.summary(),
            "notes": change.notes,
        })
    };
    format!(
        "{}\n",
        serde_json::json!({"format": 1, "changes": changes.iter().map(entry).collect::<Vec<_>>()})
    )
}

pub fn text(changes: &[Change], sources: &Sources) -> String {
    /// What is done needs no more than a glance.
    const MOST_OF_A_KIND: usize = 5;
    let mut text = String::new();
    for alike in changes.chunk_by(|one, next| (one.kind, one.is_question) == (next.kind, next.is_question)) {
        let shown = if alike[0].is_question { alike.len() } else { MOST_OF_A_KIND };
        for change in alike.iter().take(shown) {
            let place =
                change.places.first().map_or(String::new(), |&span| format!(" ({})", sources.place(span)));
            text += &format!(
                "{}: {}{place}\n",
                if change.is_question { "question" } else { "done" },
                change.summary()
            );
            change.first_notes().iter().for_each(|note| text += &format!("  {note}\n"));
        }
        if alike.len() > shown {
            text += &format!("done: {} more of that kind, which `--json` lists\n", alike.len() - shown);
        }
    }
    text
}
