//! Results by the text that they were worked out from, shared between threads.

use crate::id::Map;
use std::sync::{Mutex, PoisonError};

/// Later results are not kept, which bounds the memory.
const MOST_KEPT: usize = 16_384;

pub struct Memo<T>(Mutex<Map<Box<str>, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// Two threads may both work out a new result, since neither holds the lock meanwhile.
    pub fn get_or(&self, text: &str, work_out: impl FnOnce() -> T) -> T {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(result) = known().get(text) {
            return result.clone();
        }
        let result = work_out();
        let mut known = known();
        if known.len() < MOST_KEPT {
            known.insert(text.into(), result.clone());
        }
        result
    }
}
