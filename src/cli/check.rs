//! `mdlc check`.

use super::console::{self, Console, Outcome, Stop};
use super::description::{self, Reading};
use crate::diagnostic::{Fix, wording};
use crate::driver::{self, Compilation, LockState, Options};
use crate::id::{Map, OrderedMap};
use crate::load::{Disk, Files};
use crate::lock::Lock;
use crate::model::coverage::Coverage;
use crate::output;
use crate::source::{Edit, FileId, Sources};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The description
    file: PathBuf,
    /// Apply the fixes that are certain, in place; a file that only lists instructions is never edited
    #[arg(long)]
    fix: bool,
    /// Print how many instructions each CPU models, leaves to defaults, and does not support
    #[arg(long)]
    coverage: bool,
    /// With --coverage, also list the instructions that are not fully modeled
    #[arg(long, requires = "coverage")]
    names: bool,
    /// Accepted so that `check` takes the same flags as `compile`; nothing is written there
    #[arg(long, alias = "output_dir", hide = true)]
    output_dir: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let mut options = arguments.reading.options()?;
    options.resolve.allow_instructions_alone = true;
    options.advises = true;
    if arguments.fix && console::is_dash(&arguments.file) {
        return Err(Stop::usage("`--fix` edits files in place, so it cannot read standard input"));
    }
    let mut compilation = description::compile(&arguments.file, &options)?;
    if arguments.fix
        && compilation.lock == LockState::Changed
        && let Ok(Some(lock)) = Lock::beside(&arguments.file, &Disk)
    {
        let today = driver::bind(&arguments.file, console::read(&arguments.file)?, &Disk, &options);
        super::upgrade::apply(&arguments.file, &today, &lock, &options, console)?;
        compilation = description::compile(&arguments.file, &options)?;
    }
    if arguments.fix {
        compilation = fix(&arguments.file, compilation, &options, console)?;
    }
    let Compilation { program, model, .. } = description::accept(compilation, console)?;
    if !arguments.coverage {
        return Ok(());
    }
    let mut rows =
        vec![["cpu"].into_iter().chain(Coverage::ALL.map(Coverage::name)).map(str::to_owned).collect()];
    for cpu in model.cpus.ids() {
        rows.push(
            [program.cpu_name(cpu).to_owned()]
                .into_iter()
                .chain(Coverage::counts(model, cpu).map(|count| count.to_string()))
                .collect(),
        );
    }
    let mut text = console::columns(&rows);
    for cpu in model.cpus.ids().filter(|_| arguments.names) {
        let by_class: Vec<_> = model.classes.ids().map(|class| Coverage::of(model, cpu, class)).collect();
        for kind in [Coverage::Defaulted, Coverage::Unsupported] {
            for id in model.instructions.ids().filter(|&id| by_class[model.class_of(id).0 as usize] == kind) {
                text += &format!("{} {} {}\n", model.cpu_name(cpu), kind.name(), model.instruction_name(id));
            }
        }
    }
    console::print(&text)
}

/// The edited files, held back until no more fixes apply.
#[derive(Clone, Default)]
struct Edited(OrderedMap<PathBuf, (Vec<u8>, usize)>);

impl Files for Edited {
    fn read(&self, path: &Path) -> std::io::Result<Vec<u8>> {
        self.0.get(path).map_or_else(|| Disk.read(path), |edited| Ok(edited.0.clone()))
    }
}

impl Edited {
    fn with(&self, fixes: &[&Fix], sources: &Sources) -> Edited {
        let mut edits: Vec<Edit> = fixes.iter().flat_map(|fix| fix.edits.iter().cloned()).collect();
        edits.sort_by_key(|edit| (edit.span.file, edit.span.start, edit.span.end));
        let mut next = self.clone();
        for edits in edits.chunk_by(|one, other| one.span.file == other.span.file) {
            let source = &sources[edits[0].span.file];
            let entry = next.0.entry(source.path.clone()).or_default();
            *entry = (source.rewrite(edits), entry.1 + edits.len());
        }
        next
    }
}

/// One fix can bring the next fault to light, so fixing goes in rounds. None may leave more errors than there were.
fn fix(
    path: &Path,
    mut compilation: Compilation,
    options: &Options,
    console: &Console,
) -> Outcome<Compilation> {
    const MOST_ROUNDS: usize = 20;
    /// When a round's fixes together do harm, this many are tried one by one.
    const MOST_TRIED_ALONE: usize = 20;
    let errors = |compilation: &Compilation| compilation.diagnostics.iter().filter(|it| it.is_error).count();
    let found = errors(&compilation);
    let mut edited = Edited::default();
    for _ in 0..MOST_ROUNDS {
        let fixes = certain_fixes(&compilation);
        let mut better = None;
        let alone = fixes.chunks(1).take(if fixes.len() > 1 { MOST_TRIED_ALONE } else { 0 });
        for chosen in [&fixes[..]].into_iter().chain(alone).filter(|chosen| !chosen.is_empty()) {
            let trial = edited.with(chosen, &compilation.sources);
            let bytes = trial.read(path).map_err(|error| Stop::io("read", path, &error))?;
            let outcome = driver::compile(path, bytes, &trial, options);
            if errors(&outcome) <= found {
                better = Some((trial, outcome));
                break;
            }
        }
        let Some(better) = better else { break };
        (edited, compilation) = better;
    }
    let files: Vec<(&Path, &[u8])> =
        edited.0.iter().map(|(path, (bytes, _))| (&**path, &bytes[..])).collect();
    output::write_together(&files).map_err(|(path, error)| Stop::io("write", path, &error))?;
    for (path, (_, count)) in &edited.0 {
        console.say(&format!("fixed {}: {}", path.display(), wording::count(*count, "edit")));
    }
    Ok(compilation)
}

/// Those that do not overlap an earlier one.
fn certain_fixes(Compilation { program, diagnostics, .. }: &Compilation) -> Vec<&Fix> {
    let mut fixes = Vec::new();
    let mut taken: Map<FileId, Vec<Edit>> = Map::default();
    for fix in diagnostics.iter().filter_map(|diagnostic| diagnostic.fix.as_ref()).filter(|fix| fix.certain) {
        let overlaps = |edit: &Edit| {
            taken
                .get(&edit.span.file)
                .into_iter()
                .flatten()
                .any(|other| edit.span.start < other.span.end && other.span.start < edit.span.end)
        };
        if !fix.edits.iter().any(|edit| program.only_lists_instructions(edit.span.file) || overlaps(edit)) {
            fix.edits.iter().for_each(|edit| taken.entry(edit.span.file).or_default().push(edit.clone()));
            fixes.push(fix);
        }
    }
    fixes
}
