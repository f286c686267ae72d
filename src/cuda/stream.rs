//! The driver's streams and events.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::api::{self, CUevent, CUstream};
use super::gpu::{Gpu, cuda};
use crate::device::{self, DeviceError};

pub struct Stream {
    pub gpu: &'static Gpu,
    pub handle: CUstream,
}

impl Stream {
    /// It never waits for the null stream, which other libraries may be using.
    pub fn new(gpu: &'static Gpu) -> Result<Self, DeviceError> {
        let mut handle = CUstream::default();
        // SAFETY: the pointer is to a local.
        unsafe { cuda!(gpu, cuStreamCreate(&mut handle, api::CU_STREAM_NON_BLOCKING)) }?;
        Ok(Self { gpu, handle })
    }

    #[inline]
    pub fn is_idle(&self) -> Result<bool, DeviceError> {
        // SAFETY: the stream is alive.
        Ok(self.gpu.poll("cuStreamQuery", |api| unsafe { (api.cuStreamQuery)(self.handle) })?)
    }

    pub fn synchronize(&self) -> Result<(), DeviceError> {
        // SAFETY: the stream is alive.
        Ok(unsafe { cuda!(self.gpu, cuStreamSynchronize(self.handle)) }?)
    }

    /// # Safety
    ///
    /// Both ranges are the GPU's memory, apart, and stay allocated until the stream has passed.
    pub unsafe fn copy(&self, source: u64, target: u64, bytes: u64) -> Result<(), DeviceError> {
        // SAFETY: the caller's promise.
        Ok(unsafe {
            cuda!(self.gpu, cuMemcpyDtoDAsync_v2(target, source, bytes as usize, self.handle))
        }?)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner. The driver lets queued work finish.
        _ = unsafe { cuda!(self.gpu, cuStreamDestroy_v2(self.handle)) };
    }
}

impl device::Stream for Stream {
    fn mark(&self) -> Result<Arc<dyn device::Event>, DeviceError> {
        let event = Event::new(self.gpu, api::CU_EVENT_DEFAULT)?;
        event.record(self)?;
        Ok(Arc::new(event))
    }
}

pub struct Event {
    gpu: &'static Gpu,
    handle: CUevent,
}

impl Event {
    pub fn new(gpu: &'static Gpu, flags: u32) -> Result<Self, DeviceError> {
        let mut handle = CUevent::default();
        // SAFETY: the pointer is to a local.
        unsafe { cuda!(gpu, cuEventCreate(&mut handle, flags)) }?;
        Ok(Self { gpu, handle })
    }

    pub fn record(&self, stream: &Stream) -> Result<(), DeviceError> {
        // SAFETY: both handles are alive.
        Ok(unsafe { cuda!(self.gpu, cuEventRecord(self.handle, stream.handle)) }?)
    }

    /// True too if it was never recorded.
    pub fn has_passed(&self) -> Result<bool, DeviceError> {
        // SAFETY: the event is alive.
        Ok(self.gpu.poll("cuEventQuery", |api| unsafe { (api.cuEventQuery)(self.handle) })?)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        _ = unsafe { cuda!(self.gpu, cuEventDestroy_v2(self.handle)) };
    }
}

impl device::Event for Event {
    fn since(&self, start: &dyn device::Event) -> Result<Option<Duration>, DeviceError> {
        let start: &Self = (start as &dyn Any).downcast_ref().expect("an event of this GPU");
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the pointer is to a local.
        unsafe {
            cuda!(self.gpu, cuEventSynchronize(start.handle))?;
            cuda!(self.gpu, cuEventSynchronize(self.handle))?;
            cuda!(self.gpu, cuEventElapsedTime(&mut milliseconds, start.handle, self.handle))?;
        }
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok())
    }
}
