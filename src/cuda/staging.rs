//! Copies between host and GPU, through a ring of page-locked chunks, so that the host works on
//! one chunk while the bus carries another.

use std::ops::Range;

use smallvec::SmallVec;

use super::flight::Waiter;
use super::gpu::{Gpu, cuda};
use super::memory::Block;
use super::stream::{Event, Stream};
use crate::device::{Chunks, DeviceError};

/// Several cores copy this much in well under a slice, and it dwarfs the cost of a driver call.
pub const CHUNK_BYTES: usize = 8 << 20;
const SLOTS: usize = 3;

/// Host memory that a stream copies to or from.
pub struct Staging {
    gpu: &'static Gpu,
    memory: Memory,
    bytes: usize,
}

enum Memory {
    Pinned(Block),
    /// For when the system will lock no more pages. The driver then copies more slowly.
    Pageable(Vec<u8>),
}

impl Staging {
    pub fn new(gpu: &'static Gpu, bytes: usize) -> Result<Self, DeviceError> {
        let memory = match gpu.pinned_memory.take(gpu, bytes as u64, "staging") {
            Ok(block) => Memory::Pinned(block),
            Err(lost @ DeviceError::Lost(_)) => return Err(lost),
            Err(_) => Memory::Pageable(vec![0; bytes]),
        };
        Ok(Self { gpu, memory, bytes })
    }

    fn start(&mut self) -> *mut u8 {
        match &mut self.memory {
            Memory::Pinned(block) => block.host().expect("pinned memory is the host's").0,
            Memory::Pageable(bytes) => bytes.as_mut_ptr(),
        }
    }

    pub fn contents(&mut self) -> &mut [u8] {
        // SAFETY: the memory is this long, and whoever queued a copy promised that it has ended.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.bytes) }
    }

    /// # Safety
    ///
    /// `address` is the GPU's memory for all of `range`. Until the stream has passed the copy,
    /// both sides stay allocated and nobody calls [`Staging::contents`].
    pub unsafe fn send(
        &mut self,
        stream: &Stream,
        range: Range<usize>,
        address: u64,
    ) -> Result<(), DeviceError> {
        assert!(range.end <= self.bytes);
        let source = self.start().wrapping_add(range.start).cast();
        // SAFETY: the caller's promise.
        Ok(unsafe {
            cuda!(self.gpu, cuMemcpyHtoDAsync_v2(address, source, range.len(), stream.handle))
        }?)
    }

    /// # Safety
    ///
    /// As for [`Staging::send`].
    pub unsafe fn fetch(
        &mut self,
        stream: &Stream,
        range: Range<usize>,
        address: u64,
    ) -> Result<(), DeviceError> {
        assert!(range.end <= self.bytes);
        let target = self.start().wrapping_add(range.start).cast();
        // SAFETY: the caller's promise.
        Ok(unsafe {
            cuda!(self.gpu, cuMemcpyDtoHAsync_v2(target, address, range.len(), stream.handle))
        }?)
    }
}

/// A copy of a range of the GPU's memory, in either direction, that can be paused.
#[derive(Clone, Copy)]
pub struct Transfer {
    address: u64,
    bytes: usize,
    /// Where the GPU has a bit for each byte. A chunk's bits are fetched with it, and follow it.
    pub mask: Option<u64>,
    queued_chunks: usize,
    consumed_chunks: usize,
}

impl Transfer {
    pub fn new(address: u64, bytes: usize) -> Self {
        Self { address, bytes, mask: None, queued_chunks: 0, consumed_chunks: 0 }
    }

    fn chunks(&self) -> usize {
        self.bytes.div_ceil(CHUNK_BYTES)
    }

    /// The offset and length.
    fn chunk(&self, index: usize) -> (usize, usize) {
        let at = index * CHUNK_BYTES;
        (at, CHUNK_BYTES.min(self.bytes - at))
    }

    fn mask_bytes(&self, length: usize) -> usize {
        self.mask.map_or(0, |_| length / 8)
    }
}

pub struct Ring {
    gpu: &'static Gpu,
    /// Each event follows the last copy of its staging.
    slots: SmallVec<[(Staging, Event); SLOTS]>,
}

impl Ring {
    /// For transfers of up to `bytes`.
    pub fn new(gpu: &'static Gpu, bytes: usize) -> Result<Self, DeviceError> {
        let chunk = bytes.min(CHUNK_BYTES);
        let slots = (0..bytes.div_ceil(CHUNK_BYTES).min(SLOTS))
            .map(|_| Ok((Staging::new(gpu, chunk + chunk / 8)?, gpu.flights.take_event(gpu)?)))
            .collect::<Result<_, DeviceError>>()?;
        Ok(Self { gpu, slots })
    }

    /// Queues the chunks that `produce` fills. True once all are queued.
    ///
    /// # Safety
    ///
    /// The transfer's memory is the GPU's. It and the ring live until the stream has passed.
    pub unsafe fn upload(
        &mut self,
        stream: &Stream,
        transfer: &mut Transfer,
        waiter: &mut Waiter,
        produce: Chunks,
    ) -> Result<bool, DeviceError> {
        while transfer.queued_chunks < transfer.chunks() {
            let (staging, event) = &mut self.slots[transfer.queued_chunks % SLOTS];
            if waiter.is_out_of_time() || !waiter.until(|| event.has_passed())? {
                return Ok(false);
            }
            let (at, length) = transfer.chunk(transfer.queued_chunks);
            produce(at, &mut staging.contents()[..length])?;
            // SAFETY: the caller's promise, and the event guards the contents.
            unsafe { staging.send(stream, 0..length, transfer.address + at as u64) }?;
            event.record(stream)?;
            transfer.queued_chunks += 1;
        }
        Ok(true)
    }

    /// Gives `consume` each chunk as it arrives. True once it has had all.
    ///
    /// # Safety
    ///
    /// As for [`Ring::upload`], which must have used the same stream.
    pub unsafe fn download(
        &mut self,
        stream: &Stream,
        transfer: &mut Transfer,
        waiter: &mut Waiter,
        consume: Chunks,
    ) -> Result<bool, DeviceError> {
        while transfer.consumed_chunks < transfer.chunks() {
            while transfer.queued_chunks < transfer.chunks().min(transfer.consumed_chunks + SLOTS) {
                let (staging, event) = &mut self.slots[transfer.queued_chunks % SLOTS];
                let (at, length) = transfer.chunk(transfer.queued_chunks);
                // SAFETY: the caller's promise, and the event guards the contents.
                unsafe {
                    staging.fetch(stream, 0..length, transfer.address + at as u64)?;
                    if let Some(mask) = transfer.mask {
                        let bits = length..length + transfer.mask_bytes(length);
                        staging.fetch(stream, bits, mask + at as u64 / 8)?;
                    }
                }
                event.record(stream)?;
                transfer.queued_chunks += 1;
            }
            let (staging, event) = &mut self.slots[transfer.consumed_chunks % SLOTS];
            if waiter.is_out_of_time() || !waiter.until(|| event.has_passed())? {
                return Ok(false);
            }
            let (at, length) = transfer.chunk(transfer.consumed_chunks);
            consume(at, &mut staging.contents()[..length + transfer.mask_bytes(length)])?;
            transfer.consumed_chunks += 1;
        }
        Ok(true)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        self.slots.drain(..).for_each(|(_, event)| self.gpu.flights.return_event(event));
    }
}
