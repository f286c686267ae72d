//! Memory that stays on a GPU between launches.

use std::any::Any;
use std::sync::Arc;

use super::flight::{Flight, Waiter};
use super::gpu::{Gpu, cuda};
use super::memory::Pool;
use super::staging::{Ring, Transfer};
use crate::device::{Buffer, Chunks, DeviceError, HostStart, copy_through_host};

/// How much of a fill is sent from the host. The GPU doubles that until the buffer is full.
const SEED_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct GpuBuffer {
    gpu: &'static Gpu,
    address: u64,
    bytes: u64,
    host: Option<HostStart>,
    /// The block or module that the memory is part of.
    _owner: Arc<dyn Send + Sync>,
}

impl GpuBuffer {
    pub fn zeroed(gpu: &'static Gpu, pool: &'static Pool, bytes: u64) -> Result<Self, DeviceError> {
        gpu.flights.reap();
        let block = pool.take(gpu, bytes, "a buffer on the GPU")?;
        let (address, host) = (block.address(), block.host());
        let buffer = Self { gpu, address, bytes, host, _owner: Arc::new(block) };
        buffer.fill([0; 8])?;
        Ok(buffer)
    }

    /// # Safety
    ///
    /// The range is the GPU's memory for as long as `owner` lives.
    pub unsafe fn within(
        gpu: &'static Gpu,
        owner: Arc<dyn Send + Sync>,
        address: u64,
        bytes: u64,
    ) -> Self {
        Self { gpu, address, bytes, host: None, _owner: owner }
    }

    /// A flight that keeps this buffer alive, with a ring for a part of it.
    fn prepare(
        &self,
        offset: u64,
        length: usize,
    ) -> Result<(Flight<(Ring, Self)>, Transfer), DeviceError> {
        self.check_range(offset, length)?;
        let flight = Flight::new(self.gpu, (Ring::new(self.gpu, length)?, self.clone()))?;
        Ok((flight, Transfer::new(self.address + offset, length)))
    }
}

// SAFETY: `host` is the start of this range within a pinned block, which `_owner` keeps.
unsafe impl Buffer for GpuBuffer {
    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn host_start(&self) -> Option<HostStart> {
        self.host
    }

    fn slice(&self, offset: u64, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        self.gpu.context()?;
        self.check_range(offset, bytes as usize)?;
        let host = self.host.map(|start| HostStart(start.0.wrapping_add(offset as usize)));
        Ok(Arc::new(Self { address: self.address + offset, bytes, host, ..self.clone() }))
    }

    fn write(&self, offset: u64, source: &[u8]) -> Result<(), DeviceError> {
        self.write_chunks(offset, source.len(), &mut |at, chunk| {
            chunk.copy_from_slice(&source[at..][..chunk.len()]);
            Ok(())
        })
    }

    fn read(&self, offset: u64, target: &mut [u8]) -> Result<(), DeviceError> {
        self.read_chunks(offset, target.len(), &mut |at, chunk| {
            target[at..][..chunk.len()].copy_from_slice(chunk);
            Ok(())
        })
    }

    fn write_chunks(&self, offset: u64, length: usize, produce: Chunks) -> Result<(), DeviceError> {
        let (mut flight, mut transfer) = self.prepare(offset, length)?;
        let (stream, (ring, _)) = flight.open();
        // SAFETY: the range was checked, and the flight keeps both it and the ring.
        unsafe { ring.upload(stream, &mut transfer, &mut Waiter::default(), produce) }?;
        flight.finish()
    }

    fn read_chunks(&self, offset: u64, length: usize, consume: Chunks) -> Result<(), DeviceError> {
        let (mut flight, mut transfer) = self.prepare(offset, length)?;
        let (stream, (ring, _)) = flight.open();
        // SAFETY: as in `write_chunks`.
        unsafe { ring.download(stream, &mut transfer, &mut Waiter::default(), consume) }?;
        flight.finish()
    }

    fn fill(&self, pattern: [u8; 8]) -> Result<(), DeviceError> {
        let Self { gpu, address, bytes, .. } = *self;
        let mut flight = Flight::new(gpu, self.clone())?;
        if bytes > 0 && pattern == [pattern[0]; 8] {
            let stream = flight.open().0.handle;
            // SAFETY: the range is this buffer, which the flight keeps.
            unsafe { cuda!(gpu, cuMemsetD8Async(address, pattern[0], bytes as usize, stream)) }?;
            return flight.finish();
        }
        // The driver has no fill for 8-byte patterns, nor for any at an odd address.
        let mut filled = bytes.min(SEED_BYTES);
        self.write(0, &pattern.repeat(filled.div_ceil(8) as usize)[..filled as usize])?;
        while filled < bytes {
            let more = filled.min(bytes - filled);
            // SAFETY: the two ranges follow each other in this buffer, which the flight keeps.
            unsafe { flight.open().0.copy(address, address + filled, more) }?;
            filled += more;
        }
        flight.finish()
    }

    fn copy_from(&self, source: &dyn Buffer) -> Result<(), DeviceError> {
        let (gpu, bytes) = (self.gpu, source.bytes());
        gpu.context()?;
        let neighbour = (source as &dyn Any).downcast_ref::<Self>();
        let Some(source) = neighbour.filter(|other| std::ptr::eq(other.gpu, gpu) && bytes > 0)
        else {
            return copy_through_host(source, self);
        };
        self.check_range(0, bytes as usize)?;
        // The driver promises nothing of ranges that overlap.
        let detour = (self.address.abs_diff(source.address) < bytes)
            .then(|| gpu.device_memory.take(gpu, bytes, "an overlapping copy on the GPU"))
            .transpose()?;
        let mut flight = Flight::new(gpu, (detour, source.clone(), self.clone()))?;
        let (stream, (detour, ..)) = flight.open();
        let mut from = source.address;
        for to in detour.iter().map(|block| block.address()).chain([self.address]) {
            // SAFETY: each has `bytes` bytes, apart from the one before, and the flight keeps all.
            unsafe { stream.copy(from, to, bytes) }?;
            from = to;
        }
        flight.finish()
    }
}
