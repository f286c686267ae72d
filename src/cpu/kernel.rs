//! A kernel, and its machine code for each kind of launch that it has seen.

use std::sync::Arc;

use parking_lot::RwLock;

use super::launch::CpuLaunch;
use super::program::CpuProgram;
use super::variant::{Kind, Variant};
use crate::device::{Arguments, DeviceError, Grid, Kernel, Launch};
use crate::ir::{self, CompileError};
use crate::passes::vectorize::SharedLayout;

/// Static and dynamic together, as on an H100.
const MAX_SHARED_BYTES: u64 = 227 << 10;
/// For each thread, as on NVIDIA's GPUs.
const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// Past this many, the oldest is dropped.
const MAX_VARIANTS: usize = 32;

pub struct CpuKernel {
    pub program: Arc<CpuProgram>,
    pub ir: Arc<ir::Kernel>,
    pub shared: SharedLayout,
    variants: RwLock<Vec<Arc<Variant>>>,
}

impl CpuKernel {
    pub fn new(program: Arc<CpuProgram>, ir: Arc<ir::Kernel>) -> Result<Self, DeviceError> {
        let shared = SharedLayout::new(&ir, program.module.globals());
        let local_bytes = ir.all_functions().map(|function| u64::from(function.frame_bytes)).sum();
        for (space, used, most) in [
            ("shared", shared.static_bytes, MAX_SHARED_BYTES),
            ("local", local_bytes, MAX_LOCAL_BYTES),
        ] {
            if used > most {
                let problem = format!(
                    "the kernel needs {used} bytes of {space} memory, and the limit is {most}"
                );
                return Err(CompileError::new(ir.span, problem).into());
            }
        }
        Ok(Self { program, ir, shared, variants: RwLock::default() })
    }

    pub fn variant(self: &Arc<Self>, kind: Kind, grid: &Grid) -> Result<Arc<Variant>, DeviceError> {
        let find =
            |variants: &[Arc<Variant>]| variants.iter().find(|known| known.kind == kind).cloned();
        if let Some(known) = find(&self.variants.read()) {
            return Ok(known);
        }
        let mut variants = self.variants.write();
        if let Some(known) = find(&variants) {
            return Ok(known);
        }
        let variant =
            Variant::new(self, kind, grid.block_count().saturating_mul(grid.threads_per_block()))?;
        if variants.len() == MAX_VARIANTS {
            variants.remove(0);
        }
        variants.push(variant.clone());
        Ok(variant)
    }
}

impl Kernel for CpuKernel {
    fn launch(
        self: Arc<Self>,
        grid: Grid,
        arguments: Arguments,
    ) -> Result<Box<dyn Launch>, DeviceError> {
        let shared_bytes = self.shared.static_bytes + u64::from(grid.shared_bytes);
        if shared_bytes > MAX_SHARED_BYTES {
            let problem = format!(
                "a block has at most {MAX_SHARED_BYTES} bytes of shared memory, not {shared_bytes}"
            );
            return Err(DeviceError::InvalidArgument(problem));
        }

        Ok(Box::new(CpuLaunch::new(self, grid, arguments)?))
    }
}
