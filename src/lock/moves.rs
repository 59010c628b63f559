//! Remembers the files whose operand numbers an upgrade has moved, so that none moves them again.
//!
//! A name can be mended any number of times, but a number or a swap cannot show which instructions it is for.
//! Several descriptions can import one file, so the locks around it are asked too.

use super::{Lock, Version};
use crate::id::{OrderedSet, Set};
use crate::load::{Disk, Files};
use crate::source::{FileId, SourceFile};
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

/// All four are digests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    /// The interfaces.
    pub from: u64,
    pub to: u64,
    /// The file's name, and its text before the move.
    pub name: u64,
    pub text: u64,
}

fn name_digest(file: &SourceFile) -> u64 {
    xxh3_64(file.path.file_name().unwrap_or_default().as_encoded_bytes())
}

/// Line ends do not count.
fn text_digest(file: &SourceFile) -> u64 {
    xxh3_64(file.text.replace('\r', "").as_bytes())
}

impl Move {
    #[cfg(feature = "cli")]
    pub fn of(file: &SourceFile, from: u64, to: u64) -> Self {
        Move { from, to, name: name_digest(file), text: text_digest(file) }
    }

    /// Whether it moved this file on from `interface`, and has not been undone.
    pub fn has_left(&self, file: &SourceFile, interface: u64) -> bool {
        self.from == interface && self.name == name_digest(file) && self.text != text_digest(file)
    }
}

/// The files that are no longer written for a lock's interface.
#[derive(Default)]
pub struct Moved {
    /// They are for today's.
    pub done: Set<FileId>,
    /// One that is for neither.
    pub between: Option<FileId>,
}

impl Moved {
    /// `digest` is that of today's interface.
    pub fn find(lock: &Lock, today: Version, digest: u64) -> Self {
        let folders: OrderedSet<&Path> = today.sources.iter().filter_map(|file| file.path.parent()).collect();
        let mut moves = OrderedSet::from_iter(lock.moves.iter().copied());
        moves.extend(folders.into_iter().flat_map(moves_in));
        let mut moved = Moved::default();
        for (id, file) in today.sources.entries() {
            let first = moves.iter().filter(|it| it.has_left(file, lock.digest));
            let mut reached: OrderedSet<u64> = first.map(|it| it.to).collect();
            let mut visited = 0;
            while let Some(&interface) = reached.get_index(visited) {
                let next = moves.iter().filter(|it| it.from == interface && it.name == name_digest(file));
                reached.extend(next.map(|it| it.to));
                visited += 1;
            }
            if reached.contains(&digest) {
                moved.done.insert(id);
            } else if !reached.is_empty() {
                moved.between = Some(id);
            }
        }
        moved
    }
}

/// Those of all the locks in a folder.
fn moves_in(folder: &Path) -> Vec<Move> {
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    let locks = paths.filter(|path| path.extension().is_some_and(|it| it == "lock") && path.is_file());
    let read = |path: std::path::PathBuf| {
        let bytes = Disk.read(&path).ok()?;
        memchr::memmem::find(&bytes, b"upgraded ")?;
        Lock::read(SourceFile::new(path, bytes)).ok()
    };
    locks.filter_map(read).flat_map(|lock| lock.moves).collect()
}
