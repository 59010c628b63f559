//! Follows the `include`s of a `.td` file as `llvm-tblgen` does, and leaves out mdlc's own output.
//!
//! `llvm-tblgen -d` cannot do this job: it quotes no path, and gives up at an output that is stale or
//! absent. To leave an output out, each file on the way to it is copied, with the `include` removed
//! or turned to the next copy. That works however the `include` spells its path.

use super::includes::{Includes, Macros};
use crate::load::{Disk, Files};
use crate::{emit, limits};
use std::path::{Path, PathBuf};

/// Files that include each other without a guard are left for `llvm-tblgen` to refuse.
const MOST_FILES: usize = 10_000;

/// Where an `include` is sought, and what is known of the outputs.
pub struct Search<'a> {
    /// After the current folder.
    pub folders: &'a [&'a Path],
    /// The names that `--generated` gives.
    pub generated: &'a [PathBuf],
    /// Where the imported files go, and so where a description is likely to be.
    pub output_folder: &'a Path,
}

#[derive(Default)]
pub struct Tree {
    /// The target's own files, the top one first.
    pub files: Vec<PathBuf>,
    /// The outputs of mdlc that were left out, of those that exist.
    pub outputs: Vec<PathBuf>,
    /// The absent files that were taken for outputs, only because a description has their name.
    pub presumed: Vec<PathBuf>,
    /// The absent files that were not.
    pub missing: Vec<PathBuf>,
    /// A file comes after those that it includes, so the last stands for the top one.
    pub copies: Vec<EditedFile>,
}

#[derive(Clone)]
pub struct EditedFile {
    /// By which the other copies include it.
    pub name: String,
    pub original: PathBuf,
    pub text: Vec<u8>,
}

impl Tree {
    pub fn new(top: &Path, search: &Search) -> Self {
        let mut tree = Tree::default();
        let text = read(top).unwrap_or_default();
        tree.visit(top, &text, search, &mut Macros::default(), 0);
        tree
    }

    /// Returns the name of the file's copy, if it needs one.
    fn visit(
        &mut self,
        path: &Path,
        text: &[u8],
        search: &Search,
        macros: &mut Macros,
        depth: usize,
    ) -> Option<String> {
        self.files.push(path.to_owned());
        if depth == limits::IMPORT_DEPTH || self.files.len() > MOST_FILES {
            return None;
        }
        let mut edited = Vec::new();
        let mut copied = 0;
        let mut includes = Includes::new(text);
        while let Some(include) = includes.next(macros) {
            let Some(replacement) = self.follow(Path::new(&include.name), search, macros, depth) else {
                continue;
            };
            edited.extend(&text[copied..include.range.start]);
            edited.extend(replacement.as_bytes());
            // Messages keep their line numbers.
            edited.extend(text[include.range.clone()].iter().filter(|&&byte| byte == b'\n'));
            copied = include.range.end;
        }
        if copied == 0 {
            return None;
        }
        edited.extend(&text[copied..]);
        let name = format!("mdlc-copy-{}.td", self.copies.len());
        self.copies.push(EditedFile { name: name.clone(), original: path.to_owned(), text: edited });
        Some(name)
    }

    /// Returns what must take the place of the `include`, if it cannot stay.
    fn follow(&mut self, name: &Path, search: &Search, macros: &mut Macros, depth: usize) -> Option<String> {
        let is_named = search.generated.iter().any(|it| name.ends_with(it) || it.ends_with(name));
        let Some(path) = search.find(name) else {
            if is_named {
                return Some(String::new());
            }
            if search.has_description(name) {
                self.presumed.push(name.to_owned());
                return Some(String::new());
            }
            self.missing.push(name.to_owned());
            return None;
        };
        let text = read(&path)?;
        if is_named || is_overlay(&text) {
            self.outputs.push(path);
            return Some(String::new());
        }
        let copy = self.visit(&path, &text, search, macros, depth + 1)?;
        Some(format!("include \"{copy}\""))
    }
}

impl Search<'_> {
    fn find(&self, name: &Path) -> Option<PathBuf> {
        let folders = [Path::new("")].into_iter().chain(self.folders.iter().copied());
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// Whether `mdlc compile` would give this name to the output of a description nearby.
    fn has_description(&self, name: &Path) -> bool {
        let description = name.with_extension("mdl");
        self.find(&description).is_some() || self.output_folder.join(description).is_file()
    }
}

/// Opening a pipe would wait for ever.
fn read(path: &Path) -> Option<Vec<u8>> {
    if path.is_file() { Disk.read(path).ok() } else { None }
}

/// Standalone output is a target in itself, and includes `Target.td`.
fn is_overlay(text: &[u8]) -> bool {
    emit::is_generated(text) && Includes::new(text).next(&mut Macros::default()).is_none()
}
