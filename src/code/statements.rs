//! Turns a file of assembly into the statements that `llvm-mc` gets, each tied to a line of the user's.
//!
//! What only a debugger or a loader reads is left out, since assemblers differ most in that.

use super::architecture::FarJump;
use super::program::{Marker, line_span};
use crate::id::{Map, Set};
use crate::source::SourceFile;
use std::borrow::Cow;
use std::sync::Arc;

pub struct Statement<'a> {
    pub text: Cow<'a, str>,
    /// The index of the user's line.
    pub origin: usize,
    /// `file:line` of the program's own source, from here on.
    pub source: Option<Arc<str>>,
}

impl<'a> Statement<'a> {
    pub fn new(text: Cow<'a, str>, origin: usize) -> Self {
        Statement { text, origin, source: None }
    }

    /// The numbers of its labels such as `1:`, in order.
    pub fn numbered_labels(&self) -> Vec<&str> {
        let labels =
            self.text.split(';').filter_map(|part| part.rsplit_once(':')).flat_map(|it| it.0.split(':'));
        labels.map(str::trim).filter(|label| label.parse::<u64>().is_ok()).collect()
    }
}

/// It stands for the marker of its line, and survives the preprocessor and macros as a comment would not.
pub const MARKER: &str = ".mdlc_marker";

/// Directives that change no instruction, and that one assembler or another lacks.
const IDLE: [&str; 14] = [
    ".file",
    ".ident",
    ".addrsig",
    ".addrsig_sym",
    ".func",
    ".endfunc",
    ".stabs",
    ".stabn",
    ".stabd",
    ".loc_mark_labels",
    ".size",
    ".eabi_attribute",
    ".gnu_attribute",
    ".amdgcn_target",
];

pub fn of_file<'a>(file: &'a SourceFile, markers: &Map<usize, Marker>) -> Vec<Statement<'a>> {
    let mut statements = Vec::new();
    for index in 0..file.line_starts().len() {
        let text = &file.text[line_span(file, index).range()];
        let text = if text.contains('\0') { text.replace('\0', " ").into() } else { text.into() };
        statements.push(Statement::new(text, index));
        if markers.contains_key(&index) {
            statements.push(Statement::new(MARKER.into(), index));
        }
    }
    statements
}

/// Drops line tables, debug sections and descriptors, and keeps of them each statement's source line.
pub fn without_notes(all: Vec<Statement>) -> Vec<Statement> {
    // A block from `.x` to `.end_x` holds no assembly.
    let blocks: Set<String> =
        all.iter().filter_map(|it| Some(format!(".{}", it.text.strip_prefix(".end_")?.trim()))).collect();
    let mut files: Map<String, String> = Map::default();
    let mut source = None;
    let (mut is_in_block, mut is_in_debug_section) = (false, false);
    let mut kept = Vec::new();
    for mut statement in all {
        let mut words = statement.text.split_whitespace();
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        match first {
            ".section" | ".text" | ".data" | ".bss" => {
                is_in_debug_section = first == ".section"
                    && [".debug_", "\".debug_", "__DWARF"].iter().any(|it| second.starts_with(it));
            }
            ".file" => {
                // The name is the last string, or the one before a checksum.
                let name = statement.text.split('"').skip(1).step_by(2).take(2).last().unwrap_or_default();
                files.insert(second.to_owned(), name.to_owned());
            }
            ".loc" => {
                let line = words.next().filter(|&line| line != "0");
                source = files
                    .get(second)
                    .zip(line)
                    .map(|(file, line)| format!("{file}:{line}").into())
                    .or(source);
            }
            _ => {}
        }
        // The preprocessor's `# 7 "a.S"` would renumber the lines of messages.
        let is_line_mark = first == "#" && second.parse::<u32>().is_ok();
        let is_idle = first == ".loc" || IDLE.contains(&first) || first.starts_with(".cfi_") || is_line_mark;
        is_in_block |= blocks.contains(first);
        let is_dropped = is_in_block
            || is_in_debug_section
            || is_idle && !statement.text.contains(';')
            || first.is_empty();
        is_in_block &= !first.starts_with(".end_");
        if !is_dropped {
            if !first.starts_with('.') {
                statement.source = source.take().or(statement.source);
            }
            kept.push(statement);
        }
    }
    kept
}

/// Puts in the place of each far jump the instructions that it stands for, which are never compressed.
pub fn expand(statement: &mut Statement, jumps: &[&FarJump]) {
    let text = &*statement.text;
    let (code, comment) = text.split_at(text.find(['#', '/']).unwrap_or(text.len()));
    if !jumps.iter().any(|jump| code.contains(jump.mnemonic)) || code.contains(['"', '*']) {
        return;
    }
    let expanded = |part: &str| {
        let (labels, rest) = part.split_at(part.rfind(':').map_or(0, |at| at + 1));
        let (mnemonic, operands) = rest.trim().split_once([' ', '\t'])?;
        let operands: Vec<&str> = operands.split(',').map(str::trim).collect();
        let jump = jumps.iter().find(|jump| jump.mnemonic == mnemonic && jump.operands == operands.len())?;
        let mut instructions = jump.instructions.to_owned();
        for (number, operand) in operands.iter().enumerate() {
            instructions = instructions.replace(&format!("${number}"), operand);
        }
        let is_assignment = operands[0].starts_with('=');
        (!is_assignment).then(|| format!("{labels}.option push; .option norvc; {instructions}; .option pop "))
    };
    let parts: Vec<String> = code.split(';').map(|part| expanded(part).unwrap_or(part.to_owned())).collect();
    statement.text = (parts.join(";") + comment).into();
}

/// Spells GCC's Intel syntax as LLVM does.
pub fn respell_intel(statement: &mut Statement) {
    if statement.text.contains("FLAT:") {
        statement.text = statement.text.replace("FLAT:", "").into();
    }
    if let Some(("movsx", operands)) = statement.text.split_once(['\t', ' '])
        && let Some(source) = operands.split_once(',').and_then(|it| it.1.split_whitespace().next())
        && (source == "DWORD"
            || source.starts_with('e') && source.len() == 3
            || source.starts_with('r') && source.ends_with('d'))
    {
        statement.text = format!("movsxd {operands}").into();
    }
    if let Some((mnemonic, operand)) = statement.text.split_once(['\t', ' '])
        && let Some(inner) = operand.trim().strip_prefix('[').and_then(|it| it.strip_suffix(']'))
        && inner.contains("WORD PTR ")
    {
        statement.text = format!("{mnemonic} {inner}").into();
    }
}
