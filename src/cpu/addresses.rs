//! The addresses that kernels see. None is a host address.
//!
//! A 64-bit pointer is a region number above a 40-bit offset. Each buffer starts in the middle of a
//! region of its own, and region numbers are scattered, so a stray pointer finds nothing.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::device::DeviceError;
use crate::ir::Space;
use crate::passes::vectorize::generic_start;

const OFFSET_BITS: u32 = 40;
const NUMBER_BITS: u32 = 22;
/// No buffer is larger.
pub const MAX_BUFFER_BYTES: u64 = 1 << (OFFSET_BITS - 1);
pub const MAX_ALLOCATIONS: usize = 1 << (NUMBER_BITS - 1);

pub fn region_of(address: u64) -> u32 {
    (address >> OFFSET_BITS) as u32
}

/// The start of a region for a buffer that outlives launches. It may be in use.
pub fn next_lasting() -> u64 {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    region_start(COUNTER.fetch_add(1, Ordering::Relaxed), 0)
}

/// The starts of regions for one launch's host memory. They come round again only after millions
/// of others, so a pointer kept from an earlier launch faults.
pub fn next_transient(count: u32) -> impl Fn(u32) -> u64 {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    let first = if count == 0 { 0 } else { COUNTER.fetch_add(count, Ordering::Relaxed) };
    move |index| region_start(first.wrapping_add(index), 1 << NUMBER_BITS)
}

fn region_start(serial: u32, class: u32) -> u64 {
    let scattered = serial.wrapping_mul(0x9E37_79B1) % (1 << NUMBER_BITS);
    u64::from(class | scattered) << OFFSET_BITS | MAX_BUFFER_BYTES
}

/// Lays buffers out one after another, for programs with 32-bit pointers.
#[derive(Clone, Copy, Default)]
pub struct SmallAddresses {
    end: u64,
}

impl SmallAddresses {
    /// Left free before each buffer, and after null.
    const GAP: u64 = 1 << 16;

    pub fn take(&mut self, bytes: u64) -> Result<u64, DeviceError> {
        let start = (self.end + Self::GAP).next_multiple_of(Self::GAP);
        self.end = start + bytes;
        if self.end > generic_start(Space::Shared) {
            let problem =
                "the buffers do not fit the address space of a program with 32-bit pointers";
            return Err(DeviceError::InvalidArgument(problem.into()));
        }
        Ok(start)
    }
}
