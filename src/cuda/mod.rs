//! The CUDA device: NVIDIA's GPUs, through their driver alone, which is loaded at run time.

#[allow(non_camel_case_types, non_snake_case, reason = "these are the names in cuda.h")]
mod api;
mod arrays;
mod buffer;
mod call;
mod driver;
mod flight;
mod gpu;
mod graph;
mod janitor;
mod kernel;
mod layout;
mod memory;
mod merge;
mod module;
mod probe;
mod program;
mod resident;
mod source;
mod staging;
mod stream;

use std::sync::Arc;

pub use self::probe::Probe;

use self::buffer::GpuBuffer;
use self::gpu::Gpu;
use self::program::GpuProgram;
use crate::device::{Buffer, Device, DeviceError, Graph, Program, Step, Stream};
use crate::ir;

struct CudaDevice(&'static Gpu);

impl Device for CudaDevice {
    fn name(&self) -> String {
        self.0.name.clone()
    }

    fn processors(&self) -> u32 {
        self.0.multiprocessors
    }

    fn compute_capability(&self) -> u32 {
        self.0.architecture
    }

    fn load(&self, module: Arc<dyn ir::Module>) -> Result<Arc<dyn Program>, DeviceError> {
        Ok(Arc::new(GpuProgram::load(self.0, module)?))
    }

    fn allocate(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        Ok(Arc::new(GpuBuffer::zeroed(self.0, &self.0.device_memory, bytes)?))
    }

    fn allocate_mapped(&self, bytes: u64) -> Result<Arc<dyn Buffer>, DeviceError> {
        Ok(Arc::new(GpuBuffer::zeroed(self.0, &self.0.pinned_memory, bytes)?))
    }

    fn stream(&self) -> Result<Arc<dyn Stream>, DeviceError> {
        Ok(Arc::new(stream::Stream::new(self.0)?))
    }

    fn record(&self, steps: &[Step]) -> Result<Option<Arc<dyn Graph>>, DeviceError> {
        Ok(Some(Arc::new(graph::Graph::record(self.0, steps)?)))
    }

    fn check(&self) -> Result<(), DeviceError> {
        self.0.context().map(drop)
    }
}
