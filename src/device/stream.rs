//! Work that is queued, timed or recorded.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::{Arguments, DeviceError, Grid, Kernel, Launch};

/// An order of work. Its owner runs whatever [`Launch::enqueue`] declines, once all earlier work
/// has finished, and enqueues nothing more until then.
pub trait Stream: Any + Send + Sync {
    /// Notes the time at which the work enqueued so far finishes.
    fn mark(&self) -> Result<Arc<dyn Event>, DeviceError>;
}

pub trait Event: Any + Send + Sync {
    /// Both events are one device's, and the work before each has finished. `None` if `start` is
    /// the later.
    fn since(&self, start: &dyn Event) -> Result<Option<Duration>, DeviceError>;
}

/// All that [`Kernel::launch`] takes, kept for later.
#[derive(Clone)]
pub struct Step {
    pub kernel: Arc<dyn Kernel>,
    pub grid: Grid,
    pub arguments: Arguments,
}

/// Steps that a device runs in order, for the price of one launch.
pub trait Graph: Send + Sync {
    fn launch(self: Arc<Self>) -> Box<dyn Launch>;
}
