//! Definitions that can be found by name.

use crate::id::{Id, IdVec, Map};
use crate::source::Name;

/// The definitions of one namespace, in source order.
#[derive(Clone, Debug)]
pub struct Table<I, T> {
    pub items: IdVec<I, T>,
    by_name: Map<Name, I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self { items: IdVec::default(), by_name: Map::default() }
    }
}

impl<I: Id, T> Table<I, T> {
    /// A repeated name keeps its first meaning; the item is still filed, so that it is checked.
    pub fn add(&mut self, name: Name, item: T) -> I {
        let id = self.items.push(item);
        self.by_name.entry(name).or_insert(id);
        id
    }

    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
        self.by_name.reserve(more);
    }

    pub fn find(&self, name: Name) -> Option<I> {
        self.by_name.get(&name).copied()
    }

    pub fn get(&self, name: Name) -> Option<&T> {
        self.find(name).map(|id| &self.items[id])
    }

    pub fn convert<U>(&self, convert: impl FnMut(&T) -> U) -> Table<I, U> {
        Table { items: self.items.map(convert), by_name: self.by_name.clone() }
    }

    /// In no particular order.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.by_name.keys().copied()
    }
}

impl<I, T> std::ops::Deref for Table<I, T> {
    type Target = IdVec<I, T>;
    fn deref(&self) -> &IdVec<I, T> {
        &self.items
    }
}
