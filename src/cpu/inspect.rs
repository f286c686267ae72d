//! What the CPU device would make of a kernel, without running it.

use std::sync::Arc;

use super::compile::{Compiled, Purpose, vectorize};
use super::kernel::CpuKernel;
use super::pool::Pool;
use super::program::CpuProgram;
use super::variant::Kind;
use crate::codegen::dump;
use crate::device::DeviceError;
use crate::ir::{self, WARP_SIZE};
use crate::passes::vectorize::Slowdown;

/// Its methods need a deep stack.
pub struct Inspection {
    kernel: CpuKernel,
    kind: Kind,
}

impl Inspection {
    /// `buffers` are the parameters that a launch would pass a buffer for.
    pub fn new(
        module: Arc<dyn ir::Module>,
        kernel: ir::Kernel,
        block: [u32; 3],
        buffers: &[u32],
    ) -> Result<Self, DeviceError> {
        let program = Arc::new(CpuProgram::new(module, Arc::new(Pool::new(0)))?);
        let kind = Kind { block, buffers: buffers.into(), has_aliases: false };
        Ok(Self { kernel: CpuKernel::new(program, Arc::new(kernel))?, kind })
    }

    pub fn slowdowns(&self) -> Vec<Slowdown> {
        vectorize(&self.kernel, &self.kind, WARP_SIZE).slowdowns()
    }

    /// The code that a large first launch would run.
    pub fn assembly(&self) -> Result<String, DeviceError> {
        let purpose = Purpose::FirstLaunch { threads: u32::MAX.into() };
        dump::capture_assembly(|| Compiled::new(&self.kernel, &self.kind, purpose))
            .map_err(DeviceError::Internal)
    }
}
