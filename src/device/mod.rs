//! What all devices share: their traits, grids, arguments and errors.

mod arguments;
mod buffer;
mod compiler_thread;
mod error;
mod grid;
pub mod journal;
mod stream;

use std::any::Any;
use std::sync::Arc;

pub use arguments::{Arguments, Guest, HostMemory, HostSpan, Memory, NoHostMemory, Pointer};
pub use buffer::{Buffer, Chunks, HostStart, copy_through_host};
pub use compiler_thread::{on_compiler_thread, spawn_compiler};
pub use error::{DeviceError, Fault, FaultKind, MemoryFault, MemoryProblem};
pub use grid::Grid;
pub use stream::{Event, Graph, Step, Stream};

use crate::ir;

pub trait Device: Send + Sync {
    fn name(&self) -> String;

    /// How many threads of a kernel the hardware runs at once, counting cores and not lanes.
    fn processors(&self) -> u32;

    /// What CUDA C is compiled for, as in 86. The default is the newest whose PTX the IR covers.
    fn compute_capability(&self) -> u32 {
        89
    }

    /// Gives the module's variables their memory and initial values.
    fn load(&self, module: Arc<dyn ir::Module>) -> Result<Arc<dyn Program>, DeviceError>;

    /// Zeroed memory, freed when the last reference goes.
    fn allocate(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError>;

    /// Zeroed memory that has a [`Buffer::host_start`] too.
    fn allocate_mapped(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        self.allocate(bytes)
    }

    /// Fresh addresses for one launch's guests, if the device works on host memory in place. The
    /// launch also works on the memory at `neighbour`.
    fn guest_addresses(&self, _neighbour: u64) -> Vec<u64> {
        Vec::new()
    }

    fn stream(&self) -> Result<Arc<dyn Stream>, DeviceError>;

    /// Makes one piece of work of launches that use no host memory, if the device can.
    fn record(&self, _steps: &[Step]) -> Result<Option<Arc<dyn Graph>>, DeviceError> {
        Ok(None)
    }

    /// Starts the device if need be, and says why it cannot work.
    fn check(&self) -> Result<(), DeviceError> {
        Ok(())
    }
}

pub trait Program: Send + Sync {
    /// Prepares a kernel of this module for launching. `kernel` has been through
    /// `passes::prepare`. The result keeps what it needs of the program alive, and dropping it
    /// frees its machine code.
    fn kernel(self: Arc<Self>, kernel: Arc<ir::Kernel>) -> Result<Arc<dyn Kernel>, DeviceError>;

    /// Whether a kernel that the front end refused with `error` can run all the same, because the
    /// device's driver has compiled it. If so, [`Program::kernel`] takes its outline.
    fn excuse(&self, error: ir::CompileError) -> Result<(), ir::CompileError> {
        Err(error)
    }

    /// The memory of a global or constant variable.
    fn variable(&self, id: ir::GlobalId) -> Option<Arc<dyn Buffer>>;
}

pub trait Kernel: Any + Send + Sync {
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

    /// Before the first `advance`, hands the whole launch to the hardware's queue behind `stream`,
    /// if it needs nothing more of the host. False if it must wait its turn instead.
    fn enqueue(&mut self, _stream: &dyn Stream) -> Result<bool, DeviceError> {
        Ok(false)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Unfinished,
    Finished,
}
