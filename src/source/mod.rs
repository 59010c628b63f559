//! Files and spans.

mod encoding;
mod names;
#[cfg(feature = "cli")]
mod rewrite;

pub use names::{Ident, Name, Names};

use crate::id::{Id, IdVec};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u16);

impl Id for FileId {
    fn new(index: usize) -> Self {
        FileId(index as u16)
    }

    fn index(self) -> usize {
        self.0.into()
    }
}

/// A byte range of one file's decoded text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
    /// In a loop, which of the file's passes made this of the text; otherwise 0.
    pub pass: u16,
}

impl Span {
    /// Where faults of the description as a whole are placed.
    pub const START: Span = Span::new(FileId(0), 0, 0);

    pub const fn new(file: FileId, start: u32, end: u32) -> Span {
        Span { file, start, end, pass: 0 }
    }

    /// The same text, whichever pass of a loop it was in.
    pub fn as_written(self) -> Span {
        Span { pass: 0, ..self }
    }

    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn before(self) -> Span {
        Span { end: self.start, ..self }
    }

    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}

/// Text to put in the place of a span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

#[derive(Debug)]
pub struct SourceFile {
    /// As the user would write it: relative if the command line's path was.
    pub path: PathBuf,
    pub name: String,
    pub text: String,
    encoding: encoding::Encoding,
    line_starts: OnceLock<Vec<u32>>,
    /// The values of the variables in each pass of a loop, from pass 1 on.
    pub passes: Vec<String>,
}

impl SourceFile {
    pub fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        let (text, encoding) = encoding::decode(bytes);
        let name = path.display().to_string();
        Self { name, path, text, encoding, line_starts: OnceLock::new(), passes: Vec::new() }
    }

    /// Its byte order mark, or nothing.
    #[cfg(feature = "cli")]
    pub fn mark(&self) -> &[u8] {
        &self.encoding.mark
    }

    pub fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
            let ends = memchr::memchr2_iter(b'\r', b'\n', bytes).filter(ends_line);
            std::iter::once(0).chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }

    /// Counts from 0.
    pub fn line_index(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    /// The line and the column in characters, both from 1.
    pub fn position(&self, offset: u32) -> (usize, usize) {
        let line = self.line_index(offset);
        (line + 1, self.text[self.line_starts()[line] as usize..offset as usize].chars().count() + 1)
    }
}

/// Every file of one compilation; the first is the one that the user named.
pub type Sources = IdVec<FileId, SourceFile>;

impl Sources {
    pub fn text(&self, span: Span) -> &str {
        &self[span.file].text[span.range()]
    }

    /// `lmul = 2, sew = 8`, for what a loop has made.
    pub fn values(&self, span: Span) -> Option<&str> {
        Some(&self[span.file].passes[usize::from(span.pass).checked_sub(1)?])
    }

    /// `file:line`, and in a loop the values.
    pub fn place(&self, span: Span) -> String {
        let file = &self[span.file];
        let values = self.values(span).map_or(String::new(), |values| format!(" ({values})"));
        format!("{}:{}{values}", file.name, file.line_index(span.start) + 1)
    }
}
