//! The allocator behind a kernel's `malloc` and `free`.
//!
//! It deals in offsets and keeps its records outside the range, where no kernel can damage them.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// Best fit with coalescing, in logarithmic time.
pub struct Heap(Mutex<Blocks>);

/// The offset is not that of a live allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadFree;

#[derive(Default)]
struct Blocks {
    /// Sizes by offset.
    live: FxHashMap<u64, u64>,
    free: BTreeMap<u64, u64>,
    /// The free blocks again, as size and offset.
    by_size: BTreeSet<(u64, u64)>,
}

impl Heap {
    const ALIGN: u64 = 16;

    pub fn new(bytes: u64) -> Self {
        let mut blocks = Blocks::default();
        blocks.add_free(0, bytes);
        Self(Mutex::new(blocks))
    }

    /// A 16-aligned offset, or `None` if no gap is large enough.
    pub fn allocate(&self, bytes: u64) -> Option<u64> {
        let size = bytes.max(1).checked_next_multiple_of(Self::ALIGN)?;
        let mut blocks = self.0.lock();
        let &(_, offset) = blocks.by_size.range((size, 0)..).next()?;
        let room = blocks.take_free(offset);
        blocks.add_free(offset + size, room - size);
        blocks.live.insert(offset, size);
        Some(offset)
    }

    pub fn free(&self, offset: u64) -> Result<(), BadFree> {
        let mut blocks = self.0.lock();
        let mut end = offset + blocks.live.remove(&offset).ok_or(BadFree)?;
        end += blocks.take_free(end);
        let start = match blocks.free.range(..offset).next_back() {
            Some((&before, &size)) if before + size == offset => offset - blocks.take_free(before),
            _ => offset,
        };
        blocks.add_free(start, end - start);
        Ok(())
    }
}

impl Blocks {
    fn add_free(&mut self, offset: u64, size: u64) {
        if size > 0 {
            self.free.insert(offset, size);
            self.by_size.insert((size, offset));
        }
    }

    /// Gives the block's size, or zero if no free block starts here.
    fn take_free(&mut self, offset: u64) -> u64 {
        let size = self.free.remove(&offset).unwrap_or(0);
        self.by_size.remove(&(size, offset));
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_never_overlap_and_merge_again() {
        const BYTES: u64 = 1 << 14;
        let (heap, mut random) = (Heap::new(BYTES), fastrand::Rng::with_seed(1));
        let mut live: Vec<std::ops::Range<u64>> = Vec::new();
        for _ in 0..5000 {
            let size = random.u64(1..700);
            if let Some(start) = heap.allocate(size) {
                assert!(start % 16 == 0 && start + size <= BYTES);
                assert!(live.iter().all(|other| other.end <= start || start + size <= other.start));
                live.push(start..start + size);
            } else {
                heap.free(live.swap_remove(random.usize(..live.len())).start).unwrap();
            }
        }
        live.iter().for_each(|block| heap.free(block.start).unwrap());
        assert_eq!(heap.allocate(BYTES), Some(0));
    }

    #[test]
    fn refuses_what_does_not_fit_or_is_not_live() {
        let heap = Heap::new(64);
        assert_eq!(heap.allocate(65), None);
        assert_eq!(heap.allocate(u64::MAX), None);
        let offset = heap.allocate(32).unwrap();
        assert_eq!(heap.free(offset + 16), Err(BadFree));
        assert_eq!(heap.free(offset), Ok(()));
        assert_eq!(heap.free(offset), Err(BadFree));
    }
}
