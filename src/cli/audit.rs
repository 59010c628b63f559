//! `mdlc audit`.

use super::console::{self, Console, Outcome, Stop};
use super::description::{self, Reading};
use super::import;
use crate::audit::render::Report;
use crate::audit::{self, Group, Pattern};
use crate::diagnostic::{Code, Level};
use crate::driver::{self, Compilation, Options};
use crate::import::{InstRw, InstructionFile};
use crate::lint::advice::Finding;
use crate::model::{CpuId, InstructionId, Model};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// A description, or an LLVM target's top .td file, for whose includes -I then serves
    file: PathBuf,
    /// Only this CPU; may be repeated
    #[arg(long = "cpu", value_name = "NAME")]
    cpus: Vec<String>,
    /// Also list the kinds of finding that are mostly deliberate
    #[arg(long)]
    all: bool,
    /// Leave out the findings that FILE accepts, each on a line `CODE CPU INSTRUCTION: reason`
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: super::diff::Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The llvm-tblgen to run on a .td file [default: the one on the PATH for the tree's version]
    #[arg(long, value_name = "PATH")]
    tblgen: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

/// What LLVM's own files say.
struct Target {
    inst_rws: Vec<InstRw>,
    /// Those of `--cpu`, as the target spells them.
    cpus: Vec<String>,
    /// The `.td` files, each with its text.
    files: Vec<(PathBuf, String)>,
}

pub fn run(arguments: &Arguments, console: &Console) -> Outcome {
    let mut options = arguments.reading.options()?;
    let chosen = options.levels.chosen.clone();
    // These are findings here, so they must not stop the compilation.
    options.levels.chosen.retain(|code, _| !code.is_advice());
    options.levels.chosen.insert(Code::DeadPattern, Level::Allow);
    let (mut compilation, target) =
        match arguments.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("td")) {
            true => import_target(arguments, &options, console)?,
            false => (description::compile(&arguments.file, &options)?, None),
        };
    compilation.diagnostics.retain(|it| !it.code.is_advice() && it.code != Code::DeadPattern);
    let compilation = description::accept(compilation, console)?;
    let Compilation { model, levels, .. } = compilation;
    let names = target.as_ref().map_or(&arguments.cpus, |target| &target.cpus);
    let mut cpus = compilation.find_cpus(names, console)?;
    if cpus.is_empty() {
        cpus = model.cpus.ids().collect();
    }
    // With `--cpu`, a target's other CPUs are not imported.
    let has_all_cpus = target.is_none() || arguments.cpus.is_empty();
    let accepted = arguments
        .accept
        .as_deref()
        .map_or(Ok(Vec::new()), |path| read_accepted(path, compilation, has_all_cpus))?;

    let mut findings = audit::find(compilation, &cpus, target.as_ref().map(|it| it.patterns(model)));
    findings.retain(|finding| chosen.get(&finding.code) != Some(&Level::Allow));
    let found = findings.len();
    findings.retain(|it| !it.is_weak || arguments.all || chosen.get(&it.code) == Some(&Level::Warn));
    let shown = findings.len();
    let remaining = |finding: Finding| {
        let finding = finding.without(model, &|code, spans| levels.is_accepted(code, spans))?;
        accepted.iter().try_fold(finding, |finding, entry| entry.apply(finding))
    };
    let findings: Vec<Finding> = findings.into_iter().filter_map(remaining).collect();
    let is_denied = |finding: &Finding| {
        chosen.get(&finding.code) == Some(&Level::Deny)
            || finding.code == Code::DeadPattern && chosen.get(&Code::DeadLetter) == Some(&Level::Deny)
            || levels.at(finding.code, [finding.odd.span].into_iter()) == Level::Deny
            || finding.instruction_at(Level::Deny, model, levels).is_some()
    };
    let fails = findings.iter().any(is_denied);
    let accepted = shown - findings.len();
    let groups = audit::rank(findings);
    let mut report = Report::new(compilation, &groups, target.is_none());
    report.accepted = accepted;
    report.hidden = found - shown;
    if let Some(target) = &target {
        for (entry, group) in report.findings.iter_mut().zip(&groups) {
            entry.records = target.records(model, group);
        }
    }
    let text = match if arguments.json { super::diff::Format::Json } else { arguments.format } {
        super::diff::Format::Text => report.text(),
        super::diff::Format::Markdown => report.markdown(),
        super::diff::Format::Json => report.json(),
    };
    match console::print(&text) {
        Ok(()) | Err(Stop::PipeClosed) if fails => Err(Stop::Failed),
        outcome => outcome,
    }
}

fn import_target(
    arguments: &Arguments,
    options: &Options,
    console: &Console,
) -> Outcome<(Compilation, Option<Target>)> {
    let Arguments { file, tblgen, cpus, reading, .. } = arguments;
    let importing = import::Arguments::in_memory(file, &reading.import_dirs, tblgen.as_deref(), cpus);
    let (input, imported) = import::translate(&importing, console)?;
    console.report(&imported.losses, &Default::default());
    let name = &importing.file_names()[1];
    let text = imported.model.unwrap_or_default().into_bytes();
    let compilation = driver::compile(
        Path::new(name),
        text,
        &InstructionFile(&imported.instructions),
        &driver::Options { ignores_lock: true, ..options.clone() },
    );
    let read = |path: PathBuf| console::read_text(&path).ok().map(|file| (path, file.text.to_string()));
    let files =
        input.files.into_iter().filter_map(read).filter(|(_, text)| text.contains("instregex")).collect();
    Ok((
        compilation,
        Some(Target { inst_rws: crate::import::inst_rws(input.records), cpus: input.cpus, files }),
    ))
}

impl Target {
    fn patterns(&self, model: &Model) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        for list in &self.inst_rws {
            let second_form = model.cpu_named(&format!("{}_PerOperand", list.model));
            let Some(cpu) = second_form.or(model.cpu_named(&list.model)) else { continue };
            for text in list.patterns.iter().filter(|text| text.contains(['|', '['])) {
                let origin = format!(" in `InstRW<[{}]>`", list.writes_and_reads.join(", "));
                patterns.push(Pattern {
                    cpu,
                    text: text.clone(),
                    span: model.cpus[cpu].machine.name.span,
                    origin,
                });
            }
        }
        patterns
    }

    /// The records that time a finding's first instruction, or the lines that hold its pattern.
    fn records(&self, model: &Model, group: &Group) -> Vec<String> {
        let finding = &group.0[0];
        let cpu = model.cpu_name(finding.cpu).trim_end_matches("_PerOperand");
        let mut lists = self.inst_rws.iter().filter(|list| list.model == cpu);
        if !finding.follows_name {
            let is_quoted = |text: &&String| finding.complaint.contains(&format!("\"{text}\""));
            return lists
                .flat_map(|list| &list.patterns)
                .find(is_quoted)
                .and_then(|it| self.place(cpu, it))
                .into_iter()
                .collect();
        }
        let id = finding.instructions[0];
        let name = model.instruction_name(id);
        let Some(list) = lists.find(|list| list.instructions.iter().any(|it| **it == *name)) else {
            let listed =
                model.classes[model.class_of(id)].listed.iter().map(|class| &model.names[class.name]);
            return vec![format!(
                "`{name}` has no `InstRW`, and lists `[{}]`",
                listed.collect::<Vec<_>>().join(", ")
            )];
        };
        let place = list.patterns.iter().find_map(|pattern| self.place(cpu, pattern));
        let record = format!("`{}` is `InstRW<[{}]>`", list.record, list.writes_and_reads.join(", "));
        [record].into_iter().chain(place).collect()
    }

    /// Records do not say where they are written, so this seeks the pattern in the files that name the model.
    fn place(&self, model: &str, pattern: &str) -> Option<String> {
        let quoted = format!("\"{pattern}\"");
        self.files.iter().filter(|(_, text)| text.contains(model)).find_map(|(path, text)| {
            let line = text[..text.find(&quoted)?].matches('\n').count() + 1;
            Some(format!("{}:{line}", path.display()))
        })
    }
}

/// A line of the `--accept` file. `None` stands for `*`.
struct Accepted {
    codes: Vec<Code>,
    cpu: Option<CpuId>,
    instruction: Option<InstructionId>,
}

impl Accepted {
    fn apply(&self, mut finding: Finding) -> Option<Finding> {
        if !self.codes.contains(&finding.code) || self.cpu.is_some_and(|cpu| cpu != finding.cpu) {
            return Some(finding);
        }
        // The words are about the first instruction, which so stands for the finding.
        if self.instruction.is_none() || finding.instructions.first() == self.instruction.as_ref() {
            return None;
        }
        finding.instructions.retain(|&id| Some(id) != self.instruction);
        Some(finding)
    }
}

fn read_accepted(path: &Path, compilation: &Compilation, has_all_cpus: bool) -> Outcome<Vec<Accepted>> {
    let file = console::read_text(path)?;
    let mut entries = Vec::new();
    for (number, line) in (1..).zip(file.text.lines()) {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        let fault = |cause: String| Stop::usage(format!("{}:{number}: {cause}", path.display()));
        let (key, reason) = line.split_once(':').unwrap_or((line, ""));
        let words: Vec<&str> = key.split_whitespace().collect();
        let (&[code, cpu, instruction], false) = (&words[..], reason.trim().is_empty()) else {
            return Err(fault("expected `CODE CPU INSTRUCTION: reason`".into()));
        };
        let codes = Code::lints_named(code);
        if codes.is_empty() {
            return Err(fault(format!("there is no lint `{code}`")));
        }
        let model = &compilation.model;
        let unknown = || fault(format!("there is no instruction `{instruction}`"));
        let instruction =
            (instruction != "*").then(|| model.instruction_named(instruction).ok_or_else(unknown));
        let instruction = instruction.transpose()?;
        if cpu == "*" || model.cpu_named(cpu).is_some() {
            entries.push(Accepted { codes, cpu: model.cpu_named(cpu), instruction });
        } else if has_all_cpus {
            return Err(fault(format!("there is no CPU `{cpu}`")));
        }
    }
    Ok(entries)
}
