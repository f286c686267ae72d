//! Work that uses only the GPU's memory, and so is queued in one call.

use std::any::Any;

use super::flight::{Flight, Waiter};
use super::gpu::Gpu;
use super::stream::Stream;
use crate::device::{self, DeviceError, HostMemory, Launch, Progress};

/// It owns everything that the GPU will use.
pub trait Work: Send + 'static {
    fn gpu(&self) -> &'static Gpu;

    /// # Safety
    ///
    /// `self` lives until the stream has passed the work.
    unsafe fn queue(&self, stream: &Stream) -> Result<(), DeviceError>;

    /// Once the work has finished, shows what it printed and says how it ended.
    fn conclude(&self) -> Result<(), DeviceError>;
}

pub struct ResidentLaunch<T: Work> {
    /// Until it is queued.
    work: Option<T>,
    flight: Option<Flight<T>>,
    waiter: Waiter,
}

impl<T: Work> ResidentLaunch<T> {
    pub fn new(work: T) -> Self {
        Self { work: Some(work), flight: None, waiter: Waiter::default() }
    }
}

impl<T: Work> Launch for ResidentLaunch<T> {
    fn advance(&mut self, _: &mut dyn HostMemory) -> Result<Progress, DeviceError> {
        if let Some(work) = self.work.take() {
            let (stream, work) = self.flight.insert(Flight::new(work.gpu(), work)?).open();
            // SAFETY: the flight keeps the work.
            unsafe { work.queue(stream) }?;
        }
        let flight = self.flight.as_mut().expect("a launch that failed is not advanced");
        self.waiter.start_slice();
        if !flight.land(&mut self.waiter)? {
            return Ok(Progress::Unfinished);
        }
        flight.cargo().conclude()?;
        Ok(Progress::Finished)
    }

    fn enqueue(&mut self, stream: &dyn device::Stream) -> Result<bool, DeviceError> {
        let stream = (stream as &dyn Any).downcast_ref().expect("a stream of this GPU");
        let work = self.work.take().expect("a launch is queued once");
        // SAFETY: the flight keeps the work.
        self.flight =
            Some(Flight::behind(stream, work, |stream, work| unsafe { work.queue(stream) })?);
        Ok(true)
    }
}
