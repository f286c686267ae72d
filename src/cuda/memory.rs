//! Pools of device and page-locked memory. The driver is slow to allocate either, and waits for
//! every running kernel before it frees.

use std::collections::VecDeque;
use std::ptr;

use parking_lot::Mutex;

use super::api::{CU_MEMHOSTALLOC_DEVICEMAP, CUDA_ERROR_OUT_OF_MEMORY};
use super::gpu::{Gpu, Refusal, cuda};
use crate::device::{DeviceError, HostStart};

/// What the driver aligns its allocations to, and so what kernels may assume.
pub const ALIGNMENT: u64 = 256;
/// Bounds the search for a block of the right size.
const MAX_IDLE_BLOCKS: usize = 256;

#[derive(Clone, Copy)]
pub enum Kind {
    Device,
    /// Host memory that is page-locked, and mapped for kernels.
    Pinned,
}

#[derive(Clone, Copy)]
struct Allocation {
    address: u64,
    host: Option<HostStart>,
    capacity: u64,
}

pub struct Pool {
    kind: Kind,
    max_idle_bytes: u64,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// The longest idle first.
    allocations: VecDeque<Allocation>,
    bytes: u64,
}

/// Memory with unknown contents, which no queued work may use once this is dropped.
pub struct Block {
    gpu: &'static Gpu,
    pool: &'static Pool,
    allocation: Allocation,
}

impl Block {
    pub fn address(&self) -> u64 {
        self.allocation.address
    }

    pub fn host(&self) -> Option<HostStart> {
        self.allocation.host
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Self { gpu, pool, allocation } = *self;
        if allocation.capacity > pool.max_idle_bytes {
            return free(gpu, allocation);
        }
        let mut idle = pool.idle.lock();
        idle.allocations.push_back(allocation);
        idle.bytes += allocation.capacity;
        drop(idle);
        pool.trim(gpu, pool.max_idle_bytes);
    }
}

impl Pool {
    pub fn new(kind: Kind, max_idle_bytes: u64) -> Self {
        Self { kind, max_idle_bytes, idle: Mutex::default() }
    }

    pub fn take(
        &'static self,
        gpu: &'static Gpu,
        bytes: u64,
        purpose: &'static str,
    ) -> Result<Block, DeviceError> {
        gpu.context()?;
        let exhausted = DeviceError::OutOfMemory { bytes, purpose };
        let Some(capacity) = self.capacity_for(bytes) else { return Err(exhausted) };
        let mut outcome = self.reuse(capacity).map_or_else(|| self.allocate(gpu, capacity), Ok);
        if outcome.as_ref().is_err_and(|refusal| refusal.status == CUDA_ERROR_OUT_OF_MEMORY) {
            self.trim(gpu, 0);
            gpu.janitor.catch_up();
            outcome = self.allocate(gpu, capacity);
        }
        match outcome {
            Ok(allocation) => Ok(Block { gpu, pool: self, allocation }),
            Err(refusal) if refusal.status == CUDA_ERROR_OUT_OF_MEMORY => Err(exhausted),
            Err(refusal) => Err(refusal.into()),
        }
    }

    /// Sizes that can be pooled come eight to an octave, so that similar requests share blocks.
    fn capacity_for(&self, bytes: u64) -> Option<u64> {
        let step = if bytes > self.max_idle_bytes { 0 } else { bytes.next_power_of_two() / 16 };
        let capacity = bytes.max(1).checked_next_multiple_of(step.max(ALIGNMENT))?;
        // No GPU has this much, and the driver may not call such a size a lack of memory.
        (capacity < 1 << 47).then_some(capacity)
    }

    fn reuse(&self, capacity: u64) -> Option<Allocation> {
        let mut idle = self.idle.lock();
        let index = idle.allocations.iter().rposition(|block| block.capacity == capacity)?;
        idle.bytes -= capacity;
        idle.allocations.remove(index)
    }

    fn allocate(&self, gpu: &'static Gpu, capacity: u64) -> Result<Allocation, Refusal> {
        let (mut allocation, bytes) =
            (Allocation { address: 0, host: None, capacity }, capacity as usize);
        // SAFETY: the pointers are to locals.
        unsafe {
            match self.kind {
                Kind::Device => cuda!(gpu, cuMemAlloc_v2(&mut allocation.address, bytes))?,
                Kind::Pinned => {
                    let mut host = ptr::null_mut();
                    cuda!(gpu, cuMemHostAlloc(&mut host, bytes, CU_MEMHOSTALLOC_DEVICEMAP))?;
                    allocation.host = Some(HostStart(host.cast()));
                    cuda!(gpu, cuMemHostGetDevicePointer_v2(&mut allocation.address, host, 0))
                        .inspect_err(|_| free(gpu, allocation))?;
                }
            }
        }
        Ok(allocation)
    }

    fn trim(&self, gpu: &'static Gpu, to_bytes: u64) {
        let surplus = || {
            let mut idle = self.idle.lock();
            let is_over = idle.bytes > to_bytes || idle.allocations.len() > MAX_IDLE_BLOCKS;
            let oldest = idle.allocations.pop_front_if(|_| is_over)?;
            idle.bytes -= oldest.capacity;
            Some(oldest)
        };
        std::iter::from_fn(surplus).for_each(|allocation| free(gpu, allocation));
    }
}

/// If the GPU is lost, the memory stays until the process ends.
fn free(gpu: &'static Gpu, allocation: Allocation) {
    // SAFETY: the driver allocated it, and neither a block nor queued work refers to it.
    gpu.janitor.defer(move || unsafe {
        _ = match allocation.host {
            Some(host) => cuda!(gpu, cuMemFreeHost(host.0.cast())),
            None => cuda!(gpu, cuMemFree_v2(allocation.address)),
        }
    });
}
