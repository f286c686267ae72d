//! Copies of Java arrays, on which a launch runs when it may not pin.

use std::ops::Range;

use super::raw::RawArray;
use crate::device::DeviceError;

/// One array's copy. It is filled once, in as many steps as it takes, and then outlives slices.
#[derive(Default)]
pub struct Staged {
    /// Words, so that every element is aligned.
    words: Vec<u64>,
    /// What was copied in, if the kernel may change it.
    original: Vec<u8>,
    filled: usize,
}

impl Staged {
    /// Copies in about as many bytes as `budget` allows. True once all have been copied.
    pub fn fill(
        &mut self,
        array: &RawArray<'_>,
        writable: bool,
        budget: &mut usize,
    ) -> Result<bool, DeviceError> {
        let bytes = array.bytes();
        if self.filled == 0 {
            (self.words.try_reserve_exact(bytes.div_ceil(8)))
                .and(self.original.try_reserve_exact(if writable { bytes } else { 0 }))
                .map_err(|_| DeviceError::OutOfMemory {
                    bytes: bytes as u64,
                    purpose: "the copy of an array",
                })?;
        }
        while self.filled < bytes && *budget > 0 {
            let end = bytes.min(self.filled + RawArray::CHUNK_BYTES);
            self.words.resize(end.div_ceil(8), 0);
            let chunk = &mut bytemuck::cast_slice_mut(&mut self.words)[self.filled..end];
            array.read(self.filled, chunk);
            if writable {
                self.original.extend_from_slice(chunk);
            }
            *budget = budget.saturating_sub(chunk.len());
            self.filled = end;
        }
        Ok(self.filled == bytes)
    }

    /// The first byte, once all of `array` has been copied in.
    pub fn start(&mut self, array: &RawArray<'_>) -> *mut u8 {
        assert_eq!(self.filled, array.bytes());
        self.words.as_mut_ptr().cast()
    }

    /// Stores only the elements that changed, since other threads may own the rest.
    pub fn write_back(&mut self, array: &RawArray<'_>) {
        let current: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        let chunks = current
            .chunks_mut(RawArray::CHUNK_BYTES)
            .zip(self.original.chunks(RawArray::CHUNK_BYTES));
        for (index, (current, original)) in chunks.enumerate() {
            let current = &mut current[..original.len()];
            if current == original {
                continue;
            }
            let store =
                |offset, run: &mut [u8]| array.write(index * RawArray::CHUNK_BYTES + offset, run);
            match array.element().bytes() {
                1 => for_each_change::<1>(current, original, store),
                2 => for_each_change::<2>(current, original, store),
                4 => for_each_change::<4>(current, original, store),
                _ => for_each_change::<8>(current, original, store),
            }
        }
    }
}

/// Visits each run of `N`-byte elements that differ, with its offset in bytes.
fn for_each_change<const N: usize>(
    current: &mut [u8],
    original: &[u8],
    mut visit: impl FnMut(usize, &mut [u8]),
) {
    let (current, original) = (current.as_chunks_mut::<N>().0, original.as_chunks::<N>().0);
    let mut from = 0;
    while let Some(run) = next_change(current, original, from) {
        from = run.end;
        visit(run.start * N, current[run].as_flattened_mut());
    }
}

fn next_change<T: PartialEq>(current: &[T], original: &[T], from: usize) -> Option<Range<usize>> {
    let pairs = |from: usize| current[from..].iter().zip(&original[from..]);
    let start = from + pairs(from).position(|(now, before)| now != before)?;
    let length = pairs(start).position(|(now, before)| now == before);
    Some(start..length.map_or(current.len(), |length| start + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_whole_elements() {
        let mut runs = Vec::new();
        let mut current = [0, 1, 2, 0, 0, 0, 0, 3];
        for_each_change::<2>(&mut current, &[0; 8], |at, run| runs.push((at, run.to_vec())));
        assert_eq!(runs, [(0, vec![0, 1, 2, 0]), (6, vec![0, 3])]);
    }
}
