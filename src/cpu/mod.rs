//! The CPU device: kernels as bounds-checked vector code on every core.

mod access;
mod addresses;
mod allocation;
mod barriers;
mod compile;
mod context;
mod fiber;
mod frame;
mod guests;
mod heap;
mod inspect;
mod kernel;
mod launch;
mod pool;
mod printf;
mod program;
mod services;
mod shares;
mod stream;
mod style;
mod tallies;
mod trampoline;
mod variant;

use std::sync::Arc;

use self::allocation::Allocation;
pub use self::inspect::Inspection;
use self::pool::Pool;
use self::program::CpuProgram;
use self::stream::CpuStream;
use crate::codegen::llvm::Target;
use crate::codegen::vector;
use crate::device::{Buffer, Device, DeviceError, Program, Stream};
use crate::ir;

pub struct CpuDevice {
    pool: Arc<Pool>,
}

impl CpuDevice {
    /// `threads` counts the one that launches.
    pub fn new(threads: usize) -> Self {
        Self { pool: Arc::new(Pool::new(threads.saturating_sub(1))) }
    }
}

/// Readies the compiler in the background, which saves the first kernel several milliseconds.
pub fn warm_up() {
    // Whatever fails here fails again, and is reported, when a kernel is compiled.
    _ = crate::device::spawn_compiler(|| _ = Target::host().map(vector::warm_up));
}

impl Device for CpuDevice {
    fn name(&self) -> String {
        let model = Target::host().map_or("unsupported", Target::cpu);
        format!("CPU ({model}, {} threads)", self.processors())
    }

    fn processors(&self) -> u32 {
        self.pool.seats() as u32
    }

    fn load(&self, module: Arc<dyn ir::Module>) -> Result<Arc<dyn Program>, DeviceError> {
        Ok(Arc::new(CpuProgram::new(module, self.pool.clone())?))
    }

    fn allocate(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        Ok(Allocation::new(bytes, "a buffer")?)
    }

    fn guest_addresses(&self, neighbour: u64) -> Vec<u64> {
        guests::addresses(neighbour)
    }

    fn stream(&self) -> Result<Arc<dyn Stream>, DeviceError> {
        Ok(Arc::new(CpuStream))
    }
}

/// The numbers of the set bits, lowest first.
fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}
