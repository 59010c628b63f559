//! Writes an edited file back as it was saved.
//!
//! Each malformed sequence reads as U+FFFD, so what is not edited is copied from the bytes, and not
//! from the text.

use super::encoding::Encoding;
use super::{Edit, SourceFile};
use encoding_rs::{UTF_8, UTF_16BE};
use std::char::REPLACEMENT_CHARACTER;
use std::ops::Range;

impl SourceFile {
    /// The file's bytes after `edits`, which are in order and disjoint, in the encoding that it had.
    pub fn rewrite(&self, edits: &[Edit]) -> Vec<u8> {
        self.encoding.encode(&self.text, edits)
    }
}

impl Encoding {
    /// The file's bytes after `edits` to its `text`, which are in order and disjoint.
    fn encode(&self, text: &str, edits: &[Edit]) -> Vec<u8> {
        let mut rest = self.body.as_deref().unwrap_or(text.as_bytes());
        let mut bytes = Vec::with_capacity(self.mark.len() + rest.len());
        bytes.extend_from_slice(&self.mark);
        let mut done = 0;
        for edit in edits {
            let range = edit.span.range();
            let kept = self.saved_length(text, done..range.start, rest);
            bytes.extend_from_slice(&rest[..kept]);
            rest = &rest[kept..];
            self.push(&mut bytes, &edit.text);
            done = range.end;
            rest = &rest[self.saved_length(text, range, rest)..];
        }
        bytes.extend_from_slice(rest);
        bytes
    }

    /// How many bytes at the start of `saved` were decoded to `text[range]`.
    fn saved_length(&self, text: &str, range: Range<usize>, saved: &[u8]) -> usize {
        if range.end == text.len() {
            // The last character of a cut file may stand for an odd number of bytes.
            return saved.len();
        }
        if self.form != UTF_8 {
            // A lone surrogate is one unit, as its replacement is.
            return 2 * text[range].encode_utf16().count();
        }
        let mut length = 0;
        for character in text[range].chars() {
            if character == REPLACEMENT_CHARACTER {
                length += replaced_length(&saved[length..]);
            } else {
                length += character.len_utf8();
            }
        }
        length
    }

    fn push(&self, bytes: &mut Vec<u8>, text: &str) {
        if self.form == UTF_8 {
            return bytes.extend_from_slice(text.as_bytes());
        }
        for unit in text.encode_utf16() {
            // Half a unit at the end of a cut file must not shift what is added after it.
            if bytes.len() % 2 == 1 {
                bytes.push(0);
            }
            bytes.extend(if self.form == UTF_16BE { unit.to_be_bytes() } else { unit.to_le_bytes() });
        }
    }
}

/// How many bytes at the start of `saved` read as one U+FFFD: a malformed sequence, or that very character.
fn replaced_length(saved: &[u8]) -> usize {
    const LONGEST: usize = REPLACEMENT_CHARACTER.len_utf8();
    match saved[..saved.len().min(LONGEST)].utf8_chunks().next() {
        Some(chunk) if chunk.valid().is_empty() => chunk.invalid().len(),
        _ => LONGEST,
    }
}
