//! A recorded sequence of launches, as a CUDA graph.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use super::api::{CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CUgraph, CUgraphExec};
use super::call::Call;
use super::gpu::{Gpu, cuda};
use super::resident::{ResidentLaunch, Work};
use super::stream::Stream;
use crate::device::{self, DeviceError, Launch, Step};

pub struct Graph {
    gpu: &'static Gpu,
    /// The driver does not guard a graph against use from two threads.
    executable: Mutex<CUgraphExec>,
    /// They keep the code and the buffers alive.
    calls: Vec<Call>,
}

impl Graph {
    pub fn record(gpu: &'static Gpu, steps: &[Step]) -> Result<Self, DeviceError> {
        let call = |Step { kernel, grid, arguments }: Step| {
            let kernel = (kernel as Arc<dyn Any + Send + Sync>).downcast();
            Call::new(kernel.expect("a kernel of this GPU"), grid, arguments)
        };
        let calls = steps.iter().cloned().map(call).collect::<Result<Vec<_>, _>>()?;
        let (stream, mut graph, mut executable) =
            (Stream::new(gpu)?, CUgraph::default(), CUgraphExec::default());
        // SAFETY: a capturing stream runs nothing, and the pointers are to locals.
        unsafe {
            // The global mode would forbid other threads to allocate meanwhile.
            cuda!(
                gpu,
                cuStreamBeginCapture_v2(stream.handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
            )?;
            let captured = calls.iter().try_for_each(|call| call.queue(&stream));
            if let Err(refusal) = cuda!(gpu, cuStreamEndCapture(stream.handle, &mut graph)) {
                return Err(captured.err().unwrap_or(refusal.into()));
            }
            let built = captured.and_then(|()| {
                Ok(cuda!(gpu, cuGraphInstantiateWithFlags(&mut executable, graph, 0))?)
            });
            _ = cuda!(gpu, cuGraphDestroy(graph));
            built?;
        }
        Ok(Self { gpu, executable: executable.into(), calls })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let executable = *self.executable.get_mut();
        // SAFETY: this is the handle's only owner, and every flight of it has landed.
        _ = unsafe { cuda!(self.gpu, cuGraphExecDestroy(executable)) };
    }
}

impl device::Graph for Graph {
    fn launch(self: Arc<Self>) -> Box<dyn Launch> {
        log::debug!("replaying a graph of {} launches on {}", self.calls.len(), self.gpu.name);
        Box::new(ResidentLaunch::new(self))
    }
}

impl Work for Arc<Graph> {
    fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    unsafe fn queue(&self, stream: &Stream) -> Result<(), DeviceError> {
        let executable = self.executable.lock();
        // SAFETY: the caller keeps the graph, which keeps all that its launches use.
        Ok(unsafe { cuda!(self.gpu, cuGraphLaunch(*executable, stream.handle)) }?)
    }

    fn conclude(&self) -> Result<(), DeviceError> {
        // Every report is taken, so that none is left for the next replay.
        let outcomes = self.calls.iter().map(Call::conclude).enumerate();
        let first = outcomes.filter_map(|(step, it)| Some((step, it.err()?))).min_by_key(|it| it.0);
        first.map_or(Ok(()), |(step, error)| Err(DeviceError::InStep(step, error.into())))
    }
}
