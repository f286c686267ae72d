//! The numbers by which callers name objects.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::Error;

/// Never zero and never given out twice, even by different tables.
pub type Handle = u64;

fn fresh_handle() -> Handle {
    static ISSUED: AtomicU64 = AtomicU64::new(1);
    // An odd factor permutes the integers, so that a slip such as `handle + 1` names nothing.
    ISSUED.fetch_add(1, Ordering::Relaxed).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A table that any thread may use. Nothing is dropped while it is locked.
pub struct Handles<T> {
    noun: &'static str,
    entries: RwLock<FxHashMap<Handle, T>>,
}

impl<T> Handles<T> {
    /// `noun` says in errors what the table holds.
    pub fn new(noun: &'static str) -> Self {
        Self { noun, entries: RwLock::default() }
    }

    pub fn insert(&self, entry: T) -> Handle {
        let handle = fresh_handle();
        self.entries.write().insert(handle, entry);
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<T, Error>
    where
        T: Clone,
    {
        self.entries.read().get(&handle).cloned().ok_or_else(|| self.unknown(handle))
    }

    pub fn remove(&self, handle: Handle) -> Result<T, Error> {
        self.entries.write().remove(&handle).ok_or_else(|| self.unknown(handle))
    }

    #[cold]
    pub(super) fn unknown(&self, handle: Handle) -> Error {
        Error::State(format!("the {} is closed or unknown (handle {handle:#x})", self.noun))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_names_one_entry_of_one_table_once() {
        let (table, other) = (Handles::new("thing"), Handles::new("other"));
        let (first, second) = (table.insert('a'), table.insert('b'));
        other.insert('c');
        assert_eq!(table.remove(first).unwrap(), 'a');
        table.insert('d');
        for wrong in [first, 0, 1, second + 1] {
            assert!(table.get(wrong).is_err());
        }
        assert!(other.get(second).is_err());
        assert_eq!(table.get(second).unwrap(), 'b');
    }
}
