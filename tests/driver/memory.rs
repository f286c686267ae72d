//! Allocations and copies. Queued work holds what it uses, so an early free is seen.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{ptr, slice};

use parking_lot::Mutex;
use sunda::device::{Buffer, Device};

use crate::streams::{self, forbid_while_capturing};
use crate::{CPU, Gpu, INVALID_VALUE, MEMORY_BYTES, Status, current, require};

const OUT_OF_MEMORY: u32 = 2;

pub struct Allocation {
    gpu: &'static Gpu,
    memory: Arc<dyn Buffer>,
}

/// By the address of the first byte.
pub struct Addresses(Mutex<BTreeMap<u64, Arc<Allocation>>>);

pub static ON_DEVICE: Addresses = Addresses(Mutex::new(BTreeMap::new()));
/// Page-locked memory is in both.
static ON_HOST: Addresses = Addresses(Mutex::new(BTreeMap::new()));

/// A range within an allocation.
pub struct Range {
    allocation: Arc<Allocation>,
    offset: u64,
    bytes: u64,
}

impl Range {
    fn memory(&self) -> Arc<dyn Buffer> {
        self.allocation.memory.slice(self.offset, self.bytes).expect("a range that was checked")
    }
}

impl Addresses {
    pub fn insert(&self, address: u64, memory: Arc<dyn Buffer>) -> Status {
        self.0.lock().insert(address, Arc::new(Allocation { gpu: current()?, memory }));
        Ok(())
    }

    pub fn find(&self, address: u64, bytes: usize) -> Option<Range> {
        let all = self.0.lock();
        let (start, allocation) = all.range(..=address).next_back()?;
        let offset = address - start;
        allocation.memory.check_range(offset, bytes).ok()?;
        Some(Range { allocation: allocation.clone(), offset, bytes: bytes as u64 })
    }

    pub fn free(&self, address: u64) -> Arc<dyn Buffer> {
        let allocation = self.0.lock().remove(&address).expect("the start of an allocation");
        Arc::into_inner(allocation).expect("memory that no queued work uses").memory
    }
}

fn on_device(address: u64, bytes: usize) -> Status<Range> {
    let current = current()?;
    let range = ON_DEVICE.find(address, bytes).expect("a range within one allocation");
    assert!(ptr::eq(range.allocation.gpu, current), "the memory belongs to another context");
    Ok(range)
}

/// The memory is not zeroed.
fn allocate(bytes: usize) -> Status<Arc<dyn Buffer>> {
    forbid_while_capturing();
    require(bytes > 0, INVALID_VALUE)?;
    let used: u64 = ON_DEVICE.0.lock().values().map(|it| it.memory.bytes()).sum();
    require(bytes.saturating_add(used as usize) <= MEMORY_BYTES, OUT_OF_MEMORY)?;
    let memory = CPU.allocate(bytes as u64).or(Err(OUT_OF_MEMORY))?;
    fill(&*memory, 0xcd);
    ON_DEVICE.insert(memory.address(), memory.clone()).map(|()| memory)
}

fn host_start(memory: &dyn Buffer) -> *mut u8 {
    memory.host_start().expect("the CPU's memory").0
}

fn fill(memory: &dyn Buffer, value: u8) {
    unsafe { host_start(memory).write_bytes(value, memory.bytes() as usize) }
}

fn queue_copy(stream: usize, source: Range, target: Range) -> Status {
    streams::queue(stream, move || target.memory().copy_from(&*source.memory()))
}

export! {
    fn cuMemAlloc_v2(address: *mut u64, bytes: usize) {
        allocate(bytes).map(|memory| *address = memory.address())
    }

    fn cuMemFree_v2(address: u64) {
        on_device(address, 0)?;
        ON_DEVICE.free(address);
        streams::synchronize_all()
    }

    fn cuMemHostAlloc(host: *mut *mut u8, bytes: usize, flags: u32) {
        require(flags < 8, INVALID_VALUE)?;
        let memory = allocate(bytes)?;
        *host = host_start(&*memory);
        ON_HOST.insert(*host as u64, memory)
    }

    fn cuMemHostGetDevicePointer_v2(address: *mut u64, host: u64, flags: u32) {
        current()?;
        let range = ON_HOST.find(host, 1).filter(|_| flags == 0).ok_or(INVALID_VALUE)?;
        *address = range.allocation.memory.address() + range.offset;
        Ok(())
    }

    fn cuMemFreeHost(host: u64) {
        current()?;
        ON_DEVICE.free(ON_HOST.free(host).address());
        streams::synchronize_all()
    }

    fn cuMemcpyHtoDAsync_v2(address: u64, host: *const u8, bytes: usize, stream: usize) {
        let target = on_device(address, bytes)?;
        if let Some(source) = ON_HOST.find(host as u64, bytes) {
            return queue_copy(stream, source, target);
        }
        let staged = slice::from_raw_parts(host, bytes).to_vec();
        streams::queue(stream, move || target.memory().write(0, &staged))
    }

    fn cuMemcpyDtoHAsync_v2(host: *mut u8, address: u64, bytes: usize, stream: usize) {
        let source = on_device(address, bytes)?;
        if let Some(target) = ON_HOST.find(host as u64, bytes) {
            return queue_copy(stream, source, target);
        }
        streams::synchronize(stream)?;
        source.memory().read(0, slice::from_raw_parts_mut(host, bytes)).or(Err(INVALID_VALUE))
    }

    fn cuMemcpyDtoDAsync_v2(target: u64, source: u64, bytes: usize, stream: usize) {
        assert!(target.abs_diff(source) >= bytes as u64, "the ranges overlap");
        queue_copy(stream, on_device(source, bytes)?, on_device(target, bytes)?)
    }

    fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: usize) {
        let target = on_device(address, bytes)?;
        streams::queue(stream, move || {
            fill(&*target.memory(), value);
            Ok(())
        })
    }
}
