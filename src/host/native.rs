//! `--cpu native`.

use super::{lines, programs};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Model;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const NATIVE: &str = "native";
/// `llvm-mc` and `llvm-tblgen` do not print the host's processor.
const PROGRAMS: [&str; 2] = ["llc", "llvm-mca"];

pub struct Native {
    /// A processor that the description has.
    pub name: String,
    /// Says that it only stands in for this machine's.
    pub note: Option<String>,
}

/// What a program's `--version` says.
struct Answer {
    program: PathBuf,
    version: Option<i64>,
    /// `None` if the processor is too new for it.
    processor: Option<String>,
}

/// This machine's processor, or else the nearest earlier one of its line that the description has.
pub fn native_cpu(model: &Model) -> Result<Native, Box<Diagnostic>> {
    native_among(&model.names_for_cpus(), model.target.version)
}

/// The same, for names that come from LLVM `version`.
pub fn native_among(known: &[&str], version: Option<i64>) -> Result<Native, Box<Diagnostic>> {
    let (host, program) = host_processor(version)?;
    let find =
        |name: &str| known.iter().find(|own| own.eq_ignore_ascii_case(name)).map(|&own| own.to_owned());
    if let Some(name) = find(&host) {
        return Ok(Native { name, note: None });
    }
    if let Some(name) = lines::before(&host).iter().find_map(|name| find(name)) {
        let note = format!(
            "this machine's processor is `{host}`, which has no model here; using the earlier `{name}`"
        );
        return Ok(Native { name, note: Some(note) });
    }
    let message = format!(
        "`--cpu native` is `{host}`, and there is no model of it or of an earlier processor of its line"
    );
    let error = Diagnostic::unplaced(Code::Usage, message)
        .note(format!("the name is from `{} --version`", program.display()));
    Err(Box::new(error.offer("", known.iter().copied())))
}

/// With the program that named it. LLVM `version` is believed first, since names change; then the newest.
fn host_processor(version: Option<i64>) -> Result<(String, PathBuf), Box<Diagnostic>> {
    let mut answers = Vec::new();
    for program in PROGRAMS.into_iter().flat_map(programs::installations) {
        let Some(answer) = ask(&program) else { continue };
        if let Some(processor) = &answer.processor
            && version.is_some()
            && answer.version == version
        {
            return Ok((processor.clone(), program));
        }
        answers.push(answer);
    }
    answers.sort_by_key(|answer| std::cmp::Reverse(answer.version));
    for answer in &answers {
        if let Some(processor) = &answer.processor {
            return Ok((processor.clone(), answer.program.clone()));
        }
    }
    let (cause, remedy) = match answers.first() {
        Some(newest) => {
            (format!("`{}` does not know it", newest.program.display()), "a later LLVM".to_owned())
        }
        None => (
            "no `llc` or `llvm-mca` was found that names it".to_owned(),
            version.map_or("LLVM".to_owned(), |version| format!("LLVM {version}")),
        ),
    };
    let message = format!("cannot tell this machine's processor for `--cpu native`: {cause}");
    let error = Diagnostic::unplaced(Code::Usage, message);
    Err(Box::new(error.note(format!("install {remedy}, or name the processor with `--cpu NAME`"))))
}

fn ask(program: &Path) -> Option<Answer> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let word_after = |label: &str| text.split_once(label)?.1.lines().next()?.split_whitespace().next();
    let processor = word_after("Host CPU:")?;
    let is_known = processor != "(unknown)" && !processor.starts_with("generic");
    Some(Answer {
        program: program.to_owned(),
        version: word_after("LLVM version").and_then(|word| word.split('.').next()?.parse().ok()),
        processor: is_known.then(|| processor.to_owned()),
    })
}
