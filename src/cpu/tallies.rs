//! Private copies of the buffers that a kernel only counts in.
//!
//! Cores that add to the same cache lines spend most of their time passing those back and forth.
//! Each adds to zeroed memory of its own instead, and to the buffer once at the end of its turn.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::frame::FrameMemory;
use super::launch::Slice;
use crate::codegen::vector::abi::Window;
use crate::ir::Type;

/// Larger buffers are seldom contended, and would take too long to add up.
const MAX_BYTES: u64 = 256 << 10;

/// For each of the kernel's counters, its private words. They are zero outside a turn.
#[derive(Default)]
pub struct Tallies(Vec<Vec<u64>>);

impl Tallies {
    /// Points the frame's windows at private memory, where that pays and nothing can tell.
    pub fn begin(&mut self, slice: &Slice, frame: &mut FrameMemory) {
        let (layout, grid) = (&slice.compiled.code.layout, slice.launch.grid);
        frame.header().private_counters = 0;
        if self.0.len() < layout.counters.len() {
            self.0.resize(layout.counters.len(), Vec::new());
        }
        for (index, (counter, words)) in layout.counters.iter().zip(&mut self.0).enumerate() {
            let window = slice.parameter_window(counter.parameter);
            let overlaps = |(parameter, other): (u32, Window)| {
                let end = |window: &Window| window.host.wrapping_add(window.readable as usize);
                parameter != counter.parameter
                    && other.host < end(&window)
                    && window.host < end(&other)
            };
            let threads = grid.block_count().saturating_mul(grid.threads_per_block());
            if (1..=MAX_BYTES.min(threads.saturating_mul(4))).contains(&window.writable)
                && window.host.addr().is_multiple_of(counter.ty.bytes() as usize)
                && !slice.argument_windows().any(overlaps)
            {
                words.resize(window.writable.div_ceil(8) as usize, 0);
                frame.windows(layout.windows, counter.window + 1)[counter.window].host =
                    words.as_mut_ptr().cast();
                frame.header().private_counters |= 1 << index;
            }
        }
    }

    /// Adds the private counts to their buffers, within the slice that `begin` was given.
    pub fn end(&mut self, slice: &Slice, frame: &mut FrameMemory) {
        for index in super::set_bits(std::mem::take(&mut frame.header().private_counters)) {
            let (counter, words) =
                (&slice.compiled.code.layout.counters[index], &mut self.0[index]);
            let host = slice.parameter_window(counter.parameter).host;
            macro_rules! add_as {
                ($word:ty, $atomic:ty) => {{
                    let counts = bytemuck::cast_slice_mut::<u64, $word>(words)
                        .iter_mut()
                        .map(std::mem::take);
                    for (position, count) in counts.enumerate().filter(|&(_, count)| count != 0) {
                        // SAFETY: `begin` checked the alignment, and a count is only other than
                        // zero where an addition has passed the window's bounds check.
                        unsafe { <$atomic>::from_ptr(host.cast::<$word>().add(position)) }
                            .fetch_add(count, Relaxed);
                    }
                }};
            }
            if counter.ty == Type::I32 { add_as!(u32, AtomicU32) } else { add_as!(u64, AtomicU64) }
        }
    }
}
