//! Hands out a grid's blocks to the threads that run them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

/// Each thread starts on a share of its own, so repeated launches find their data in the same
/// core's cache, and goes on to the others' when that is used up.
pub struct Shares {
    shares: SmallVec<[Share; 2]>,
    chunk: u64,
}

struct Share {
    next: AtomicU64,
    end: u64,
    /// Keeps neighbours out of each other's cache lines.
    _padding: [u64; 14],
}

impl Shares {
    pub fn new(blocks: u64, count: usize, chunk: u64) -> Self {
        let boundary = |index: usize| (u128::from(blocks) * index as u128 / count as u128) as u64;
        let share = |index| Share {
            next: boundary(index).into(),
            end: boundary(index + 1),
            _padding: [0; 14],
        };
        Self { shares: (0..count).map(share).collect(), chunk }
    }

    pub fn claim(&self, seat: usize) -> Option<Range<u64>> {
        let (others, own) = self.shares.split_at(seat.min(self.shares.len() - 1));
        own.iter().chain(others).filter(|share| share.has_blocks()).find_map(|share| {
            let first = share.next.fetch_add(self.chunk, Ordering::Relaxed);
            (first < share.end).then(|| first..share.end.min(first + self.chunk))
        })
    }

    pub fn has_blocks(&self) -> bool {
        self.shares.iter().any(Share::has_blocks)
    }
}

impl Share {
    fn has_blocks(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.end
    }
}
