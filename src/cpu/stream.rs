//! The CPU has no queue of its own: every launch waits its turn, so a mark is simply the time.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::device::{DeviceError, Event, Stream};

pub struct CpuStream;

impl Stream for CpuStream {
    fn mark(&self) -> Result<Arc<dyn Event>, DeviceError> {
        Ok(Arc::new(CpuEvent(Instant::now())))
    }
}

struct CpuEvent(Instant);

impl Event for CpuEvent {
    fn since(&self, start: &dyn Event) -> Result<Option<Duration>, DeviceError> {
        let start: &Self = (start as &dyn Any).downcast_ref().expect("an event of the CPU");
        Ok(self.0.checked_duration_since(start.0))
    }
}
