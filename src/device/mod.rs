//! What all devices share: their traits, grids, arguments and errors.

mod arguments;
mod compiler_thread;
mod error;
mod grid;

use std::any::Any;
use std::sync::Arc;

pub use arguments::{Arguments, HostMemory, HostSpan, Memory, Pointer};
pub use compiler_thread::{on_compiler_thread, spawn_compiler};
pub use error::{DeviceError, Fault, FaultKind, MemoryFault, MemoryProblem};
pub use grid::Grid;

use crate::ir;

pub trait Device: Send + Sync {
    fn name(&self) -> String;

    /// How many threads of a kernel the hardware runs at once, counting cores and not lanes.
    fn processors(&self) -> u32;

    /// Gives the module's variables their memory and initial values.
    fn load(&self, module: Arc<dyn ir::Module>) -> Result<Arc<dyn Program>, DeviceError>;

    /// Zeroed memory, freed when the last reference goes.
    fn allocate(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError>;
}

pub trait Program: Send + Sync {
    /// Prepares a kernel of this module for launching. `kernel` has been through
    /// `passes::prepare`. The result keeps what it needs of the program alive, and dropping it
    /// frees its machine code.
    fn kernel(self: Arc<Self>, kernel: Arc<ir::Kernel>) -> Result<Arc<dyn Kernel>, DeviceError>;

    /// The memory of a global or constant variable.
    fn variable(&self, id: ir::GlobalId) -> Option<Arc<dyn Buffer>>;
}

pub trait Kernel: Send + Sync {
    /// Checks a launch against the device's limits. Nothing runs until [`Launch::advance`].
    /// The grid has at least one block, and has passed [`Grid::check`].
    fn launch(
        self: Arc<Self>,
        grid: Grid,
        arguments: Arguments,
    ) -> Result<Box<dyn Launch>, DeviceError>;
}

/// A launch in progress. Dropping it cancels what has not run.
pub trait Launch: Send {
    /// Works for a millisecond or two. Between calls nothing touches host memory, which may
    /// move, and the next call may come from another thread.
    fn advance(&mut self, host: &mut dyn HostMemory) -> Result<Progress, DeviceError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Unfinished,
    Finished,
}

/// Memory that belongs to a device.
pub trait Buffer: Any + Send + Sync {
    fn bytes(&self) -> u64;

    /// What a kernel sees as the pointer to the first byte.
    fn address(&self) -> u64;

    fn write(&self, offset: u64, source: &[u8]) -> Result<(), DeviceError>;

    fn read(&self, offset: u64, target: &mut [u8]) -> Result<(), DeviceError>;

    fn check_range(&self, offset: u64, length: usize) -> Result<(), DeviceError> {
        let bytes = self.bytes();
        if offset.checked_add(length as u64).is_some_and(|end| end <= bytes) {
            return Ok(());
        }
        let problem =
            format!("{length} bytes at offset {offset} do not fit a buffer of {bytes} bytes");
        Err(DeviceError::InvalidArgument(problem))
    }
}
