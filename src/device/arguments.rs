//! The arguments of a launch, and the host memory that they point into.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Buffer, DeviceError};

/// Checked arguments, packed as the kernel's parameters are laid out.
#[derive(Clone, Default)]
pub struct Arguments {
    /// The device fills in the places that `pointers` name.
    pub bytes: SmallVec<[u8; 64]>,
    /// In the order of their parameters.
    pub pointers: SmallVec<[Pointer; 4]>,
    /// Each is the whole of the writable [`HostSpan`] of its own index.
    pub guests: Option<Arc<[Guest]>>,
}

/// Host memory that a kernel reaches through pointers which it finds in other memory.
pub struct Guest {
    /// One of [`Device::guest_addresses`](super::Device::guest_addresses). The header lies here,
    /// read-only, and the span right behind it.
    pub address: u64,
    pub header: [u64; 2],
}

#[derive(Clone)]
pub struct Pointer {
    /// An index into the kernel's parameters.
    pub parameter: u32,
    pub memory: Memory,
}

#[derive(Clone)]
pub enum Memory {
    Null,
    Device(Arc<dyn Buffer>),
    /// The whole of a [`HostSpan`], by its index. Parameters that share an index are aliases.
    Host {
        span: u32,
        bytes: u64,
        writable: bool,
    },
}

/// Where a piece of host memory lies for now. Only its elements' alignment may be assumed.
/// Two spans may overlap, as two views of one direct buffer do.
#[derive(Clone, Copy, Debug)]
pub struct HostSpan {
    pub start: *mut u8,
    pub bytes: usize,
}

/// Host memory that is only in place while it is being visited, such as Java arrays.
///
/// # Safety
///
/// Until `visit` returns, any thread may read every span, and write those that the launch's
/// arguments call writable. Each span is as long as the arguments say.
pub unsafe trait HostMemory {
    /// Calls `visit` once with all spans. The collector may be held off meanwhile, so `visit`
    /// must be brief and must not wait for anything that another launch holds.
    fn with_spans(&mut self, visit: &mut dyn FnMut(&[HostSpan])) -> Result<(), DeviceError>;

    /// A device that works on a copy stores back whole elements of this size: 1, 2, 4 or 8.
    fn element_bytes(&self, _span: u32) -> u32 {
        1
    }
}

/// For a launch whose arguments are all on the device.
pub struct NoHostMemory;

// SAFETY: there are no spans.
unsafe impl HostMemory for NoHostMemory {
    fn with_spans(&mut self, visit: &mut dyn FnMut(&[HostSpan])) -> Result<(), DeviceError> {
        visit(&[]);
        Ok(())
    }
}
