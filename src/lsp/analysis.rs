//! One compilation of a description, as an editor sees it.

use super::symbols::{self, Occurrence};
use crate::driver::Compilation;
use crate::id::IdVec;
use crate::lock;
use crate::source::FileId;
use crate::source::Sources;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// One compiled description.
pub struct Analysis {
    pub compilation: Compilation,
    pub paths: IdVec<FileId, PathBuf>,
    pub uris: IdVec<FileId, String>,
    pub(super) lock_written_at: Option<SystemTime>,
    pub(super) occurrences: OnceCell<Vec<Occurrence>>,
}

impl Analysis {
    /// A failed description may lack the very file that has just appeared.
    pub fn holds_despite(&self, changed: &[PathBuf]) -> bool {
        let lock = lock::path_for(&self.paths[FileId(0)]);
        !self.compilation.failed() && !self.paths.iter().chain([&lock]).any(|path| changed.contains(path))
    }

    pub fn sources(&self) -> &Sources {
        &self.compilation.sources
    }

    /// In source order.
    pub fn occurrences(&self) -> &[Occurrence] {
        self.occurrences.get_or_init(|| symbols::find(self.sources(), &self.compilation.program))
    }

    pub fn file(&self, path: &Path) -> Option<FileId> {
        self.paths.ids().find(|&file| self.paths[file] == path)
    }
}
