//! Memory that belongs to the CPU device.

use std::alloc::{self, Layout};
use std::collections::hash_map::Entry;
use std::ptr::NonNull;
use std::sync::{Arc, LazyLock, Weak};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::addresses::{self, MAX_ALLOCATIONS, MAX_BUFFER_BYTES};
use crate::codegen::vector::abi::Window;
use crate::device::{Buffer, DeviceError, HostStart};

/// Every allocation by its region. Nothing blocks while holding this, so a launch may take it
/// while the collector is held off.
static LIVE: LazyLock<RwLock<FxHashMap<u32, Weak<Allocation>>>> = LazyLock::new(RwLock::default);

pub struct Allocation {
    storage: Arc<Storage>,
    start: HostStart,
    bytes: u64,
    address: u64,
}

impl Allocation {
    pub fn new(bytes: u64, purpose: &'static str) -> Result<Arc<Self>, DeviceError> {
        let storage = (bytes < MAX_BUFFER_BYTES).then(|| Storage::zeroed(bytes as usize)).flatten();
        let storage = Arc::new(storage.ok_or(DeviceError::OutOfMemory { bytes, purpose })?);
        Self::in_new_region(storage, 0, bytes)
    }

    /// A slice has a region of its own, which both aligns its address and bounds it.
    fn in_new_region(
        storage: Arc<Storage>,
        offset: usize,
        bytes: u64,
    ) -> Result<Arc<Self>, DeviceError> {
        let start = HostStart(storage.start().wrapping_add(offset));
        let mut live = LIVE.write();
        while live.len() < MAX_ALLOCATIONS {
            let address = addresses::next_lasting();
            if let (region @ 1.., Entry::Vacant(_)) =
                (addresses::region_of(address), live.entry(addresses::region_of(address)))
            {
                let allocation = Arc::new(Self { storage, start, bytes, address });
                live.insert(region, Arc::downgrade(&allocation));
                return Ok(allocation);
            }
        }
        Err(DeviceError::OutOfMemory { bytes, purpose: "one buffer too many" })
    }

    /// The live allocation in whose region an address lies.
    pub fn find(address: u64) -> Option<Arc<Self>> {
        LIVE.read().get(&addresses::region_of(address))?.upgrade()
    }

    /// Valid while `self` lives.
    pub fn window(&self, start: u64, writable: bool) -> Window {
        Window {
            host: self.start.0,
            start,
            readable: self.bytes,
            writable: if writable { self.bytes } else { 0 },
        }
    }

    /// The window at the allocation's own address.
    pub fn own_window(&self) -> Window {
        self.window(self.address, true)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        LIVE.write().remove(&addresses::region_of(self.address));
    }
}

// SAFETY: `start` leads to `bytes` bytes within `storage`.
unsafe impl Buffer for Allocation {
    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn host_start(&self) -> Option<HostStart> {
        Some(self.start)
    }

    fn slice(&self, offset: u64, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        self.check_range(offset, bytes as usize)?;
        let offset = self.start.0.addr() - self.storage.start().addr() + offset as usize;
        Ok(Self::in_new_region(self.storage.clone(), offset, bytes)?)
    }

    fn write(&self, offset: u64, source: &[u8]) -> Result<(), DeviceError> {
        self.check_range(offset, source.len())?;
        let target = self.start.0.wrapping_add(offset as usize);
        // SAFETY: the range was checked, and no Rust reference ever points into the storage.
        unsafe { target.copy_from_nonoverlapping(source.as_ptr(), source.len()) };
        Ok(())
    }

    fn read(&self, offset: u64, target: &mut [u8]) -> Result<(), DeviceError> {
        self.check_range(offset, target.len())?;
        let source = self.start.0.wrapping_add(offset as usize);
        // SAFETY: as in `write`.
        unsafe { source.copy_to_nonoverlapping(target.as_mut_ptr(), target.len()) };
        Ok(())
    }
}

/// Zeroed bytes aligned to a cache line, reached only through raw pointers.
enum Storage {
    Small(NonNull<u8>, Layout),
    /// The system zeroes its pages when they are first touched.
    Mapped(MmapRaw),
}

// SAFETY: the storage is plain bytes that no reference points into, owned by this value.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Storage {
    const MAPPED_FROM: usize = 1 << 20;

    fn zeroed(bytes: usize) -> Option<Self> {
        if bytes >= Self::MAPPED_FROM {
            return Some(Self::Mapped(MmapOptions::new().len(bytes).map_anon().ok()?.into()));
        }
        let layout = Layout::from_size_align(bytes.max(1), 64).ok()?;
        // SAFETY: the size is not zero.
        Some(Self::Small(NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout))
    }

    fn start(&self) -> *mut u8 {
        match self {
            Self::Small(start, _) => start.as_ptr(),
            Self::Mapped(map) => map.as_mut_ptr(),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Self::Small(start, layout) = self {
            // SAFETY: `zeroed` allocated it with this layout.
            unsafe { alloc::dealloc(start.as_ptr(), *layout) }
        }
    }
}
