//! Work that the GPU has been given. Nothing can stop it, so what it uses must outlive it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::api::CU_EVENT_DISABLE_TIMING;
use super::gpu::Gpu;
use super::stream::{Event, Stream};
use crate::device::DeviceError;

const SLICE: Duration = Duration::from_micros(1500);
/// A wait spins for this long, and then sleeps for this share of its age between polls.
const SPIN: Duration = Duration::from_millis(1);
const SLEEP_SHARE: u32 = 64;
const MAX_SLEEP: Duration = Duration::from_micros(500);

/// A GPU's spare streams and events, and the work that nobody waits for any more.
#[derive(Default)]
pub struct Flights {
    idle_streams: Mutex<Vec<Stream>>,
    idle_events: Mutex<Vec<Event>>,
    abandoned: Mutex<Vec<(Track, Box<dyn Send>)>>,
    has_abandoned: AtomicBool,
}

impl Flights {
    pub fn take_event(&self, gpu: &'static Gpu) -> Result<Event, DeviceError> {
        let spare = self.idle_events.lock().pop();
        spare.map_or_else(|| Event::new(gpu, CU_EVENT_DISABLE_TIMING), Ok)
    }

    pub fn return_event(&self, event: Event) {
        self.idle_events.lock().push(event);
    }

    fn release(&self, track: Track) {
        match track {
            Track::Own(stream) => self.idle_streams.lock().push(stream),
            Track::Shared(event) => self.return_event(event),
        }
    }

    fn abandon(&self, work: impl IntoIterator<Item = (Track, Box<dyn Send>)>) {
        let mut abandoned = self.abandoned.lock();
        abandoned.extend(work);
        self.has_abandoned.store(!abandoned.is_empty(), Relaxed);
    }

    /// Frees what finished work was using.
    pub fn reap(&self) {
        if !self.has_abandoned.load(Relaxed) {
            return;
        }
        let mut work = std::mem::take(&mut *self.abandoned.lock());
        let finished = work.extract_if(.., |(track, _)| track.is_done().unwrap_or(false));
        finished.for_each(|(track, _)| self.release(track));
        self.abandon(work);
    }
}

/// How the end of work is seen.
enum Track {
    /// A stream that holds nothing else, which spares an event.
    Own(Stream),
    /// An event in a stream that holds other work too.
    Shared(Event),
}

impl Track {
    #[inline]
    fn is_done(&self) -> Result<bool, DeviceError> {
        match self {
            Self::Own(stream) => stream.is_idle(),
            Self::Shared(event) => event.has_passed(),
        }
    }
}

/// Keeps `T` alive until the GPU has finished, even if the flight is dropped first.
pub struct Flight<T: Send + 'static> {
    gpu: &'static Gpu,
    /// Absent only while being dropped.
    parts: Option<(Track, T)>,
    has_landed: bool,
}

impl<T: Send + 'static> Flight<T> {
    /// On an idle stream of its own.
    #[inline]
    pub fn new(gpu: &'static Gpu, cargo: T) -> Result<Self, DeviceError> {
        gpu.flights.reap();
        let spare = gpu.flights.idle_streams.lock().pop();
        let stream = spare.map_or_else(|| Stream::new(gpu), Ok)?;
        Ok(Self { gpu, parts: Some((Track::Own(stream), cargo)), has_landed: true })
    }

    /// Behind whatever `stream` holds already.
    pub fn behind(
        stream: &Stream,
        mut cargo: T,
        submit: impl FnOnce(&Stream, &mut T) -> Result<(), DeviceError>,
    ) -> Result<Self, DeviceError> {
        let gpu = stream.gpu;
        gpu.flights.reap();
        let event = gpu.flights.take_event(gpu)?;
        submit(stream, &mut cargo)?;
        if let Err(error) = event.record(stream) {
            // Nothing will tell when the work ends.
            std::mem::forget(cargo);
            return Err(error);
        }
        Ok(Self { gpu, parts: Some((Track::Shared(event), cargo)), has_landed: false })
    }

    /// For queueing work that uses the cargo, on a flight that [`Flight::new`] made.
    #[inline]
    pub fn open(&mut self) -> (&Stream, &mut T) {
        self.has_landed = false;
        let Some((Track::Own(stream), cargo)) = &mut self.parts else {
            unreachable!("a shared stream's work is queued all at once");
        };
        (stream, cargo)
    }

    pub fn cargo(&mut self) -> &mut T {
        &mut self.parts.as_mut().expect("present until dropped").1
    }

    /// Whether all queued work has finished, in the time that `waiter` allows.
    #[inline]
    pub fn land(&mut self, waiter: &mut Waiter) -> Result<bool, DeviceError> {
        let (track, _) = self.parts.as_ref().expect("present until dropped");
        self.has_landed = self.has_landed || waiter.until(|| track.is_done())?;
        Ok(self.has_landed)
    }

    /// Waits for work that is known to be brief.
    pub fn finish(&mut self) -> Result<(), DeviceError> {
        self.open().0.synchronize()?;
        self.has_landed = true;
        Ok(())
    }
}

impl<T: Send + 'static> Drop for Flight<T> {
    #[inline]
    fn drop(&mut self) {
        let Some((track, cargo)) = self.parts.take() else { return };
        if self.has_landed {
            self.gpu.flights.release(track);
        } else {
            self.gpu.flights.abandon([(track, Box::new(cargo) as _)]);
        }
    }
}

/// Polls the GPU, since a blocking wait would be deaf to interrupts and hold a carrier thread.
#[derive(Default)]
pub struct Waiter {
    /// `None` for a waiter that is never out of time.
    slice_end: Option<Instant>,
    waiting_since: Option<Instant>,
}

impl Waiter {
    pub fn start_slice(&mut self) {
        self.slice_end = Some(Instant::now() + SLICE);
    }

    pub fn is_out_of_time(&self) -> bool {
        self.slice_end.is_some_and(|end| Instant::now() >= end)
    }

    /// False if the slice ends first.
    #[inline]
    pub fn until(
        &mut self,
        mut is_ready: impl FnMut() -> Result<bool, DeviceError>,
    ) -> Result<bool, DeviceError> {
        while !is_ready()? {
            let now = Instant::now();
            if self.slice_end.is_some_and(|end| now >= end) {
                return Ok(false);
            }
            let age = now - *self.waiting_since.get_or_insert(now);
            if age > SPIN {
                thread::sleep(MAX_SLEEP.min(age / SLEEP_SHARE));
            }
        }
        self.waiting_since = None;
        Ok(true)
    }
}
