//! Stores back only the elements that a kernel changed, since other threads may own the rest.
//!
//! A mask has a bit for each byte, set where it differs from what was sent. The GPU makes the mask
//! of a large array, which spares the host from keeping and reading a second copy.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::gpu::Gpu;
use super::module::{Function, Module};
use super::stream::Stream;
use crate::device::{DeviceError, Grid, on_compiler_thread};

/// The bytes that one word of a mask describes.
pub const LINE: usize = 64;
const THREADS: u32 = 256;

#[derive(Default)]
pub struct MaskKernel(OnceCell<Function>);

impl MaskKernel {
    pub fn load(&self, gpu: &'static Gpu) -> Result<&Function, DeviceError> {
        self.0.get_or_try_init(|| {
            on_compiler_thread(|| {
                let module = Module::load(gpu, include_str!("changes.ptx"))?;
                Arc::new(module.map_err(DeviceError::Driver)?).function("changes")
            })?
        })
    }
}

/// # Safety
///
/// The first two addresses are the GPU's memory for `bytes` bytes, and `mask` for an eighth of
/// that, until the stream has passed.
pub unsafe fn queue_mask(
    stream: &Stream,
    [after, before, mask]: [u64; 3],
    bytes: u64,
) -> Result<(), DeviceError> {
    let words = bytes / 8;
    let blocks = [words.div_ceil(THREADS.into()) as u32, 1, 1];
    let grid = Grid { blocks, block: [THREADS, 1, 1], shared_bytes: 0 };
    let (arguments, kernel) =
        ([after, before, mask, words], stream.gpu.mask_kernel.load(stream.gpu)?);
    // SAFETY: these are the four parameters of `changes.ptx`, and the caller answers for them.
    unsafe { kernel.queue(stream, grid, bytemuck::cast_slice(&arguments), &[0, 8, 16, 24]) }
}

/// What `changes.ptx` does, for when a second launch would cost more than the work.
pub fn make_mask(after: &[u8], before: &[u8], mask: &mut [u8]) {
    let words = after.as_chunks::<8>().0.iter().zip(before.as_chunks::<8>().0);
    for (bits, (after, before)) in mask.iter_mut().zip(words) {
        let difference = u64::from_le_bytes(*after) ^ u64::from_le_bytes(*before);
        *bits = (lowest_of_groups(difference, 8).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    }
}

/// Sets the lowest of each group of `size` bits if any in the group is set, and clears the rest.
fn lowest_of_groups(bits: u64, size: usize) -> u64 {
    let folded = (0..size.ilog2()).fold(bits, |bits, step| bits | bits >> (1 << step));
    folded & (u64::MAX / ((1 << size) - 1))
}

/// Copies the changed elements of `data[start..end]`, where `start` is a multiple of `element`.
///
/// # Safety
///
/// `target` may be written for `end - start` bytes.
pub unsafe fn store_changes(
    data: &[u8],
    mask: &[u8],
    (start, end): (usize, usize),
    element: usize,
    target: *mut u8,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match element {
            8 => store_elements::<8>(data, mask, start, end, target),
            4 => store_elements::<4>(data, mask, start, end, target),
            2 => store_elements::<2>(data, mask, start, end, target),
            _ => store_elements::<1>(data, mask, start, end, target),
        }
    }
}

/// # Safety
///
/// As for [`store_changes`].
unsafe fn store_elements<const SIZE: usize>(
    data: &[u8],
    mask: &[u8],
    start: usize,
    end: usize,
    target: *mut u8,
) {
    let store = |at: usize, bytes: usize| {
        let source = &data[..end][at..][..bytes];
        // SAFETY: the bytes lie between `start` and `end`, and `data` is no host span.
        unsafe { target.add(at - start).copy_from_nonoverlapping(source.as_ptr(), bytes) }
    };
    let (words, all) = (mask.as_chunks::<8>().0, lowest_of_groups(u64::MAX, SIZE));
    for line in (start / LINE * LINE..end).step_by(LINE) {
        let inside =
            u64::MAX << start.saturating_sub(line) & u64::MAX >> (line + LINE).saturating_sub(end);
        let mut changed = lowest_of_groups(u64::from_le_bytes(words[line / LINE]) & inside, SIZE);
        if changed == all && inside == u64::MAX {
            store(line, LINE);
            continue;
        }
        while changed != 0 {
            store(line + changed.trailing_zeros() as usize, SIZE);
            changed &= changed - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_changed_elements_are_stored() {
        let mut random = fastrand::Rng::with_seed(1);
        for (element, one_in) in [1, 2, 4, 8].into_iter().flat_map(|e| [(e, 1), (e, 2), (e, 9)]) {
            let before: Vec<u8> = (0..8 * LINE).map(|_| random.u8(..)).collect();
            let flip = |&byte: &u8| byte ^ u8::from(random.u8(..one_in) == 0) << random.u8(..8);
            let after: Vec<u8> = before.iter().map(flip).collect();
            let mut mask = [0; LINE];
            make_mask(&after, &before, &mut mask);

            let (start, end) = (3 * element, 7 * LINE - element);
            let mut target = vec![0x55; end - start];
            // SAFETY: `target` has the range's length.
            unsafe { store_changes(&after, &mask, (start, end), element, target.as_mut_ptr()) };
            let expected = (after[start..end].chunks(element).zip(before[start..].chunks(element)))
                .flat_map(|(new, old)| if new == old { &[0x55; 8][..element] } else { new });
            assert_eq!(target, expected.copied().collect::<Vec<_>>());
        }
    }
}
