//! Hands out a grid's blocks to the threads that run them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// Each thread starts on a share of its own, so repeated launches find their data in the same
/// core's cache, and goes on to the others' when that is used up.
pub struct Shares {
    /// The launcher's is inline, so that a small launch allocates nothing.
    first: Share,
    others: Vec<Padded>,
    chunk: u64,
}

struct Share {
    next: AtomicU64,
    end: u64,
}

/// Keeps neighbours out of each other's cache lines.
#[repr(align(128))]
struct Padded(Share);

impl Shares {
    pub fn new(blocks: u64, count: usize, chunk: u64) -> Self {
        let each = blocks.div_ceil(count as u64);
        let share =
            |index: u64| Share { next: (index * each).into(), end: blocks.min((index + 1) * each) };
        Self {
            first: share(0),
            others: (1..count as u64).map(|index| Padded(share(index))).collect(),
            chunk,
        }
    }

    fn starting_at(&self, seat: usize) -> impl Iterator<Item = &Share> {
        let all = std::iter::once(&self.first).chain(self.others.iter().map(|padded| &padded.0));
        all.clone()
            .skip(seat)
            .chain(all.take(seat))
            .filter(|share| share.next.load(Ordering::Relaxed) < share.end)
    }

    pub fn claim(&self, seat: usize) -> Option<Range<u64>> {
        self.starting_at(seat).find_map(|share| {
            let first = share.next.fetch_add(self.chunk, Ordering::Relaxed);
            (first < share.end).then(|| first..share.end.min(first + self.chunk))
        })
    }

    pub fn has_blocks(&self) -> bool {
        self.starting_at(0).next().is_some()
    }
}
