//! A kernel on a GPU, and the limits on its launches.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::api::{CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES};
use super::arrays::ArrayLaunch;
use super::call::Call;
use super::module::Function;
use super::resident::ResidentLaunch;
use crate::codegen::nvptx::{Entry, Hidden};
use crate::device::{Arguments, DeviceError, Grid, Kernel, Launch};
use crate::ir;

pub struct GpuKernel {
    pub function: Function,
    /// Of each parameter, the hidden ones last.
    pub offsets: Vec<u32>,
    pub argument_bytes: usize,
    /// With [`Hidden::Arena`], the first address that buffers may not have.
    pub arena_end: u64,
    name: String,
    entry: Entry,
    /// Lower than the GPU's limit if the kernel needs many registers.
    max_threads: u32,
    static_shared_bytes: u32,
    has_all_shared_memory: OnceCell<()>,
}

impl GpuKernel {
    /// `function` has the parameters of `kernel`, and then the hidden ones of `entry`.
    pub fn new(
        function: Function,
        kernel: &ir::Kernel,
        entry: Entry,
        arena_end: u64,
    ) -> Result<Self, DeviceError> {
        let first_hidden = kernel.argument_bytes().next_multiple_of(8);
        let hidden = (first_hidden..).step_by(8).take(entry.hidden.len());
        Ok(Self {
            offsets: kernel
                .parameters
                .iter()
                .map(|parameter| parameter.offset)
                .chain(hidden)
                .collect(),
            argument_bytes: first_hidden as usize + 8 * entry.hidden.len(),
            arena_end,
            name: kernel.name.clone(),
            entry,
            max_threads: function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared_bytes: function.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            has_all_shared_memory: OnceCell::new(),
            function,
        })
    }

    #[inline]
    pub fn hidden_offset(&self, hidden: Hidden) -> Option<usize> {
        let from_end = self.entry.hidden.iter().rev().position(|&own| own == hidden)?;
        Some(self.argument_bytes - 8 * (from_end + 1))
    }

    /// Gives the grid that the driver is to launch. The driver would refuse what this does, but
    /// without saying what is wrong.
    #[inline]
    pub fn admit(&self, grid: Grid) -> Result<Grid, DeviceError> {
        let gpu = self.function.gpu();
        gpu.context()?;
        let dynamic = u64::from(grid.shared_bytes) + u64::from(self.entry.shared_bytes);
        let shared = u64::from(self.static_shared_bytes) + dynamic;
        let (most, found, what) = if grid.threads_per_block() > self.max_threads.into() {
            (self.max_threads, grid.threads_per_block(), "threads")
        } else if grid.block[2] > gpu.max_block_depth {
            (gpu.max_block_depth, grid.block[2].into(), "threads along z")
        } else if shared > gpu.max_shared_bytes.into() {
            (gpu.max_shared_bytes, shared, "bytes of shared memory")
        } else {
            // The limit belongs to the function, so it is raised once, as far as it goes.
            if shared > gpu.default_shared_bytes.into() {
                let all = gpu.max_shared_bytes - self.static_shared_bytes;
                self.has_all_shared_memory
                    .get_or_try_init(|| self.function.allow_dynamic_shared(all))?;
            }
            return Ok(Grid { shared_bytes: dynamic as u32, ..grid });
        };
        Err(DeviceError::InvalidArgument(format!(
            "on {}, a block of kernel `{}` has at most {most} {what}, not {found}",
            gpu.name, self.name
        )))
    }
}

impl Kernel for GpuKernel {
    fn launch(
        self: Arc<Self>,
        grid: Grid,
        arguments: Arguments,
    ) -> Result<Box<dyn Launch>, DeviceError> {
        let call = Call::new(self, grid, arguments)?;
        Ok(match call.uses_host() {
            true => Box::new(ArrayLaunch::new(call)),
            false => Box::new(ResidentLaunch::new(call)),
        })
    }
}
