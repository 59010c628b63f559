//! Finds the descriptions that a file is part of.

use crate::id::OrderedSet;
use crate::load::{self, Files, identity};
use crate::source::{FileId, SourceFile};
use crate::syntax::token::Kind;
use crate::syntax::{Names, lexer};
use std::path::{Path, PathBuf};

/// Every path here is a `load::identity`.
pub struct Importers<'a> {
    pub files: &'a dyn Files,
    pub open: Vec<PathBuf>,
    pub import_dirs: &'a [PathBuf],
}

impl Importers<'_> {
    /// The files that import `path`, directly or not, and that no other imports; or else `path` itself.
    pub fn roots(&self, path: &Path) -> Vec<PathBuf> {
        let mut reached = OrderedSet::from_iter([path.to_owned()]);
        let mut roots = Vec::new();
        let mut visited = 0;
        while let Some(file) = reached.get_index(visited).cloned() {
            let importers = self.direct(&file);
            if importers.is_empty() {
                roots.push(file);
            }
            reached.extend(importers);
            visited += 1;
        }
        // In a cycle of imports, any file reaches the others.
        if roots.is_empty() { reached.pop().into_iter().collect() } else { roots }
    }

    /// Among the open files, those beside `imported`, and those a folder up.
    fn direct(&self, imported: &Path) -> Vec<PathBuf> {
        let entries = imported.ancestors().skip(1).take(2).filter_map(|folder| folder.read_dir().ok());
        let mut nearby: Vec<_> = entries.flatten().flatten().map(|entry| entry.path()).collect();
        nearby.retain(|path| path.extension().is_some_and(|extension| extension == "mdl") && path.is_file());
        nearby.sort();
        let candidates: OrderedSet<_> =
            self.open.iter().cloned().chain(nearby.iter().map(|path| identity(path))).collect();
        candidates.into_iter().filter(|file| file != imported && self.imports(file, imported)).collect()
    }

    fn imports(&self, importer: &Path, imported: &Path) -> bool {
        let text = SourceFile::new(importer.into(), self.files.read(importer).unwrap_or_default()).text;
        if !imported.file_name().is_some_and(|name| text.contains(&*name.to_string_lossy())) {
            return false;
        }
        let mut names = Names::default();
        let tokens = lexer::lex(FileId(0), &text, &mut names).tokens;
        let lines =
            tokens.windows(2).filter(|pair| (pair[0].kind, pair[1].kind) == (Kind::Import, Kind::Text));
        lines.map(|pair| &names[pair[1].text]).any(|written| {
            let folders = load::search_folders(importer, written, self.import_dirs);
            let mut paths = folders.iter().map(|folder| identity(&folder.join(written)));
            paths.find(|path| path == imported || path.is_file()).is_some_and(|path| path == imported)
        })
    }
}
