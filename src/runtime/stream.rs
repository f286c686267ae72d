//! Streams and their events. The caller advances a stream's work in order, on threads of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use once_cell::sync::OnceCell;

use super::Error;
use crate::device::{self, Device, Progress};

/// Work that needs none of the caller's memory. Dropping it cancels what has not run.
pub trait Task: Send {
    /// Runs one slice.
    fn advance(&mut self) -> Result<Progress, Error>;
}

pub struct Stream {
    device: Arc<dyn Device>,
    queue: Arc<dyn device::Stream>,
    turns: AtomicUsize,
}

/// Held by work that is not in the device's queue, so that nothing overtakes it there.
pub struct Turn(Arc<Stream>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.turns.fetch_sub(1, SeqCst);
    }
}

impl Stream {
    pub fn new(device: &Arc<dyn Device>) -> Result<Self, Error> {
        Ok(Self { device: device.clone(), queue: device.stream()?, turns: AtomicUsize::new(0) })
    }

    /// Lets `enqueue` hand work of `device` to its queue, if no earlier work is waiting its turn.
    pub(super) fn submit(
        self: &Arc<Self>,
        device: &Arc<dyn Device>,
        enqueue: impl FnOnce(&dyn device::Stream) -> Result<bool, Error>,
    ) -> Result<Option<Turn>, Error> {
        require_device("a stream", &self.device, device)?;
        device.check()?;
        if self.turns.load(SeqCst) == 0 && enqueue(&*self.queue)? {
            return Ok(None);
        }
        self.turns.fetch_add(1, SeqCst);
        Ok(Some(Turn(self.clone())))
    }
}

pub(super) fn require_device(
    what: &str,
    own: &Arc<dyn Device>,
    found: &Arc<dyn Device>,
) -> Result<(), Error> {
    if Arc::ptr_eq(own, found) {
        return Ok(());
    }
    Err(Error::Argument(format!("{what} of {} is given work of {}", own.name(), found.name())))
}

pub struct Event {
    stream: Arc<Stream>,
    mark: OnceCell<Arc<dyn device::Event>>,
}

impl Event {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { stream, mark: OnceCell::new() }
    }

    /// Puts the event at the end of its stream.
    pub fn submit(self: Arc<Self>) -> Result<Box<dyn Task>, Error> {
        let turn = self.stream.submit(&self.stream.device, |_| self.mark().map(|_| true))?;
        Ok(Box::new(Marking { event: self, _turn: turn }))
    }

    fn mark(&self) -> Result<&dyn device::Event, Error> {
        Ok(&**self.mark.get_or_try_init(|| self.stream.queue.mark())?)
    }

    /// The tasks of both events have finished.
    pub fn since(&self, start: &Self) -> Result<Duration, Error> {
        require_device("an event", &self.stream.device, &start.stream.device)?;
        let elapsed = self.mark()?.since(start.mark()?)?;
        elapsed.ok_or_else(|| Error::Argument("the start event is later than the end".into()))
    }
}

struct Marking {
    event: Arc<Event>,
    _turn: Option<Turn>,
}

impl Task for Marking {
    fn advance(&mut self) -> Result<Progress, Error> {
        self.event.mark().map(|_| Progress::Finished)
    }
}
