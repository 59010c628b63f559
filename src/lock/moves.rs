//! Remembers the files whose operand numbers an upgrade has moved, so that none moves them again.
//!
//! A name can be mended any number of times, but a number or a swap cannot show which instructions it is for.
//! Several descriptions can import one file, so the locks around it are asked too.

use super::{Lock, Version};
use crate::id::{OrderedSet, Set};
use crate::load::{self, Disk};
use crate::source::{FileId, SourceFile};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// All four are digests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    /// The interfaces.
    pub from: u64,
    pub to: u64,
    /// The file's path from the lock's folder, and its text before the move.
    pub path: u64,
    pub text: u64,
}

/// `holder` is the lock, or its description.
fn path_digest(file: &SourceFile, holder: &Path) -> u64 {
    let holder = load::identity(holder);
    let path = load::relative(&load::identity(&file.path), holder.parent().unwrap_or(&holder));
    xxh3_64(path.to_string_lossy().replace('\\', "/").as_bytes())
}

/// Line ends do not count.
fn text_digest(file: &SourceFile) -> u64 {
    xxh3_64(file.text.replace('\r', "").as_bytes())
}

impl Move {
    #[cfg(feature = "cli")]
    pub fn of(file: &SourceFile, [from, to]: [u64; 2], holder: &Path) -> Self {
        Move { from, to, path: path_digest(file, holder), text: text_digest(file) }
    }

    pub fn is_of(&self, file: &SourceFile, holder: &Path) -> bool {
        self.path == path_digest(file, holder)
    }

    /// Whether it moved its file on from `interface`, and has not been undone.
    pub fn has_left(&self, file: &SourceFile, interface: u64) -> bool {
        self.from == interface && self.text != text_digest(file)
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
        let nearby: Vec<_> = folders.into_iter().flat_map(moves_in).collect();
        let mut moved = Moved::default();
        for (id, file) in today.sources.entries() {
            let moves: Vec<_> =
                nearby.iter().filter(|(holder, it)| it.is_of(file, holder)).map(|it| it.1).collect();
            let first = moves.iter().filter(|it| it.has_left(file, lock.digest));
            let mut reached: OrderedSet<u64> = first.map(|it| it.to).collect();
            let mut visited = 0;
            while let Some(&interface) = reached.get_index(visited) {
                let next = moves.iter().filter(|it| it.from == interface);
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

/// Those of all the locks in a folder, each with its lock.
fn moves_in(folder: &Path) -> Vec<(PathBuf, Move)> {
    let mut moves = Vec::new();
    for entry in Path::new(".").join(folder).read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|it| it == "lock") {
            moves.extend(moves_of(&path).into_iter().map(|it| (path.clone(), it)));
        }
    }
    moves
}

/// Those that a description's lock holds, which the next one must keep.
pub fn moves_of(description: &Path) -> Vec<Move> {
    Lock::beside(description, &Disk).ok().flatten().map_or(Vec::new(), |lock| lock.moves)
}
