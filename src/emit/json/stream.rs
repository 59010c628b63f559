//! What lets JSON go out piece by piece, and stop at a limit.

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use std::fmt::Display;
use std::io::{self, Write};

/// Fails with `FileTooLarge` rather than pass on more than `left` bytes.
pub struct Capped<W> {
    pub inner: W,
    pub left: usize,
}

impl<W: Write> Write for Capped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.left = self.left.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        self.inner.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// An array of what an iterator gives.
pub struct List<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// A string that is never held whole.
#[derive(Clone, Copy)]
pub struct Shown<T>(pub T);

impl<T: Display> Serialize for Shown<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// An array that is filled from inside a walk, which cannot stop at an error.
pub struct Elements<A, E> {
    pub array: A,
    pub outcome: Result<(), E>,
}

impl<A: SerializeSeq<Error = E>, E: Error> Elements<A, E> {
    pub fn add(&mut self, element: &impl Serialize) {
        if self.outcome.is_ok() {
            self.outcome = self.array.serialize_element(element);
        }
    }

    pub fn end(self) -> Result<A::Ok, E> {
        self.outcome?;
        self.array.end()
    }
}
