//! A lock as text. `docs/upgrade.md` has the format.

use super::change::{Change, Kind};
use super::moves::Move;
use super::words;
use crate::diagnostic::{Code, Diagnostic, wording};
use crate::id::{OrderedMap, OrderedSet};
use crate::limits;
use crate::load::Files;
use crate::source::SourceFile;
use std::fmt::Write;
use std::io;
use std::path::Path;
use xxhash_rust::xxh3::Xxh3;

const FORMAT: u32 = 1;
const COMMENT: &str =
    "# The instructions that this description's rules were written for. Commit it; only mdlc edits it.";

/// A lock that is whole.
#[derive(Debug)]
pub struct Lock {
    text: String,
    /// That of its interface.
    pub digest: u64,
    /// What an upgrade left for a person to decide.
    pub questions: Vec<Change>,
    pub moves: Vec<Move>,
}

/// The lock of a description's instructions as they are.
pub fn write(program: &crate::resolve::Program, moves: &[Move]) -> String {
    let interface = super::Interface::of(program);
    write_with(&interface.text(), interface.digest(), &[], moves)
}

fn move_line(&Move { from, to, path, text }: &Move) -> String {
    format!("upgraded {from:016x} {to:016x} {path:016x} {text:016x}:\n")
}

fn with_checksum(mut text: String) -> String {
    _ = writeln!(text, "checksum {:016x}", checksum(lines(&text).map(|(_, line)| line)));
    text
}

pub fn write_with(interface: &str, digest: u64, questions: &[Change], moves: &[Move]) -> String {
    let mut text = format!("{COMMENT}\nmdlc-lock {FORMAT}\n\n");
    for question in questions {
        let [from, to] = [&question.from, &question.to].map(|name| if name.is_empty() { "-" } else { name });
        let head = format!("question {} {from} {to}", question.kind.name());
        words::write(&mut text, &head, question.instructions.iter().map(String::as_str).collect());
        question.notes.iter().for_each(|note| _ = writeln!(text, "  > {note}"));
    }
    // Back at an interface, the moves away from it are history.
    text.extend(moves.iter().filter(|it| it.from != digest).map(move_line));
    with_checksum(text + interface)
}

/// With their numbers. Line ends, indentation, blank lines and comments do not count.
fn lines(text: &str) -> impl DoubleEndedIterator<Item = (usize, &str)> {
    let ending = if memchr::memchr(b'\n', text.as_bytes()).is_some() { '\n' } else { '\r' };
    let all: Vec<_> = (1..).zip(text.split(ending).map(str::trim)).collect();
    all.into_iter().filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn checksum<'a>(lines: impl Iterator<Item = &'a str>) -> u64 {
    let mut hash = Xxh3::new();
    for line in lines {
        hash.update(line.as_bytes());
        hash.update(b"\n");
    }
    hash.digest()
}

/// The lists of a lock, each with its head. A note is a head with no list.
fn lists<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(&'a str, Vec<String>)> {
    let mut lists: Vec<(&str, Vec<String>)> = Vec::new();
    for line in lines {
        match (line.rsplit_once(':'), lists.last_mut()) {
            _ if line.starts_with('>') => lists.push((line, Vec::new())),
            (Some((head, names)), _) => lists.push((head, words::read(names))),
            (None, Some((_, names))) => names.extend(words::read(line)),
            (None, None) => {}
        }
    }
    lists
}

impl Lock {
    /// That of a description, if it has one.
    pub fn beside(description: &Path, files: &dyn Files) -> Result<Option<Lock>, Box<Diagnostic>> {
        let path = super::path_for(description);
        // Opening a pipe would wait for ever.
        let is_no_file = path.metadata().is_ok_and(|entry| !entry.is_file());
        match if is_no_file { Err(io::Error::other("it is not a file")) } else { files.read(&path) } {
            Ok(bytes) => Lock::read(SourceFile::new(path, bytes)).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => {
                let message = format!("cannot read `{}`: {}", path.display(), wording::cause(&error));
                Err(Box::new(Diagnostic::unplaced(Code::Lock, message)))
            }
        }
    }

    pub fn read(file: SourceFile) -> Result<Lock, Box<Diagnostic>> {
        const RESTORE: &str = "help: restore it from version control; or run `mdlc upgrade --from` with the instruction \
            file that the rules were written for; or, if they fit today's, run `mdlc lock`";
        let fail = |cause: String, help: &str| {
            Box::new(Diagnostic::unplaced(Code::Lock, format!("`{}` {cause}", file.name)).note(help))
        };
        if file.text.len() as u64 > limits::FILE_BYTES {
            return Err(fail(format!("is larger than {} MiB", limits::FILE_BYTES >> 20), RESTORE));
        }
        let all: Vec<(usize, &str)> = lines(&file.text).collect();
        let is_marker = |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|it| line.starts_with(it));
        if let Some((number, _)) = all.iter().find(|(_, line)| is_marker(line)) {
            let help = "help: take one side whole, as with `git checkout --ours`, then run `mdlc upgrade`; if one side \
                has more `upgraded` lines, take that";
            return Err(fail(format!("has a merge conflict at line {number}"), help));
        }
        let all: Vec<&str> = all.into_iter().map(|(_, line)| line).collect();
        match all.first().and_then(|line| line.strip_prefix("mdlc-lock ")?.parse::<u32>().ok()) {
            Some(FORMAT) => {}
            Some(format) if format > FORMAT => {
                let cause = format!("has format {format}, and this mdlc reads format {FORMAT}");
                return Err(fail(cause, "help: use a newer mdlc, or run `mdlc lock` to write it anew"));
            }
            _ => return Err(fail("is damaged: it does not start with `mdlc-lock 1`".to_owned(), RESTORE)),
        }
        let number = |from_end: usize, word: &str| {
            u64::from_str_radix(all[all.len().checked_sub(from_end)?].strip_prefix(word)?, 16).ok()
        };
        let (Some(digest), Some(stated)) = (number(2, "interface "), number(1, "checksum ")) else {
            return Err(fail("is damaged: it does not end with its checksum".to_owned(), RESTORE));
        };
        if stated != checksum(all[..all.len() - 1].iter().copied()) {
            return Err(fail("is damaged: its checksum does not match its text".to_owned(), RESTORE));
        }
        let is_question =
            |line: &&str| line.starts_with("question ") || line.starts_with('>') || !line.contains(':');
        let mut questions: Vec<Change> = Vec::new();
        for (head, names) in lists(all[1..all.len() - 2].iter().copied().take_while(is_question)) {
            match (head.strip_prefix("> "), questions.last_mut()) {
                (Some(note), Some(question)) => question.notes.push(note.to_owned()),
                _ => questions.extend(question(head, names)),
            }
        }
        let moves = all.iter().filter_map(|line| {
            let digests = line.strip_prefix("upgraded ")?.strip_suffix(':')?.split(' ');
            let digests: Option<Vec<u64>> = digests.map(|it| u64::from_str_radix(it, 16).ok()).collect();
            let [from, to, path, text] = digests?[..] else { return None };
            Some(Move { from, to, path, text })
        });
        let moves = moves.collect();
        Ok(Lock { text: file.text, digest, questions, moves })
    }

    /// Its text, with one move more.
    #[cfg(feature = "cli")]
    pub fn with_move(&self, added: &Move) -> String {
        let head = self.text.rsplit_once("interface ").map_or("", |it| it.0);
        with_checksum(format!("{head}{}interface {:016x}\n", move_line(added), self.digest))
    }

    /// The interface as an instruction file.
    pub fn to_mdl(&self) -> String {
        let all: Vec<&str> = lines(&self.text).map(|(_, line)| line).collect();
        let mut mdl = Mdl::default();
        for (head, names) in lists(all[1..all.len() - 2].iter().copied()) {
            mdl.add(head, names);
        }
        for (class, members) in mdl.itineraries {
            _ = writeln!(mdl.text, "llvm {{ {class}.Instructions = [{}]; }}", members.join(", "));
        }
        for register in mdl.registers {
            _ = writeln!(mdl.text, "register {register};");
        }
        mdl.text
    }
}

fn question(head: &str, instructions: Vec<String>) -> Option<Change> {
    let ["question", kind, from, to] = head.split(' ').collect::<Vec<_>>()[..] else { return None };
    let [from, to] = [from, to].map(|name| if name == "-" { "" } else { name });
    Some(Change { instructions, is_question: true, ..Change::new(Kind::named(kind)?, from, to) })
}

#[derive(Default)]
struct Mdl {
    text: String,
    /// Those of the last line of operands.
    fields: String,
    ties: String,
    /// The last line of classes, whose `*` a later line fills in.
    classes: String,
    registers: OrderedSet<String>,
    itineraries: OrderedMap<String, Vec<String>>,
}

impl Mdl {
    fn add(&mut self, head: &str, names: Vec<String>) {
        let (word, rest) = head.split_once(' ').unwrap_or((head, ""));
        let listed = || names.join(", ");
        let text = &mut self.text;
        match word {
            _ if head.starts_with('(') => {
                self.set_operands(head);
                self.add_instructions("", names);
            }
            _ if head.starts_with('*') => {
                self.add_instructions(&self.classes.replace('*', &head[1..]), names)
            }
            "question" | ">" | "upgraded" => {}
            "registers" => self.registers.extend(names),
            "class" => {
                _ = writeln!(text, "register_class {rest} {{ {} }}", listed());
                self.registers.extend(names);
            }
            "operand" => names.iter().for_each(|name| _ = writeln!(text, "operand {name}{rest} {{}}")),
            "spare" if rest == "writes" => _ = writeln!(text, "llvm {{ SchedWrites = [{}]; }}", listed()),
            "spare" => _ = writeln!(text, "llvm {{ SchedReads = [{}]; }}", listed()),
            "predicates" => _ = writeln!(text, "llvm {{ Predicates = [{}]; }}", listed()),
            "features" => _ = writeln!(text, "llvm {{ SubtargetFeatures = [{}]; }}", listed()),
            _ => {
                self.classes = head.to_owned();
                self.add_instructions(head, names);
            }
        }
    }

    fn set_operands(&mut self, line: &str) {
        let (fields, ties) = line[1..].rsplit_once(')').unwrap_or_default();
        let mut all = Vec::new();
        for group in fields.split(", ").filter(|group| !group.is_empty()) {
            let (ty, names) = group.split_once(' ').unwrap_or(("", group));
            for name in names.split(' ') {
                let mark = if name.ends_with(')') || name == "..." { "" } else { "(I)" };
                all.push([ty, " ", name.trim_end_matches("(?)"), mark].concat());
            }
        }
        self.fields = all.join(", ");
        self.ties =
            ties.split_whitespace().map(|tie| format!(" tied({});", tie.replace('=', ", "))).collect();
    }

    fn add_instructions(&mut self, classes: &str, names: Vec<String>) {
        let (mut subunits, mut clauses) = (String::new(), self.ties.clone());
        for clause in classes.split(", ").filter(|clause| !clause.is_empty()) {
            let (word, rest) = clause.split_once(' ').unwrap_or_default();
            let written = format!(" {word}({});", rest.replace(' ', ", "));
            match word {
                "in" => self.itineraries.entry(rest.to_owned()).or_default().extend(names.clone()),
                "subunit" | "derived" => subunits += &written,
                _ => clauses += &written,
            }
        }
        for name in &names {
            self.text.extend(["instruction ", name, "(", &self.fields, ") {", &subunits, &clauses, " }\n"]);
        }
    }
}
