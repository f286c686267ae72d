//! Streams, events and graphs. Work starts only once somebody asks whether it has finished.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use sunda::device::{DeviceError, FaultKind, MemoryFault, MemoryProblem};

use crate::{Gpu, INVALID_VALUE, Status, Table, current, require};

const INVALID_HANDLE: u32 = 400;
const NOT_READY: u32 = 600;
const DISABLE_TIMING: u32 = 2;

type Work = Arc<dyn Fn() -> Result<(), DeviceError> + Send + Sync>;

static STREAMS: Table<Stream> = Table::new();
static EVENTS: Table<Event> = Table::new();
static GRAPHS: Table<Vec<Work>> = Table::new();
static EXECUTABLES: Table<Vec<Work>> = Table::new();

thread_local! {
    /// The stream that this thread is capturing, and its work so far.
    static CAPTURE: RefCell<Option<(usize, Vec<Work>)>> = const { RefCell::new(None) };
}

struct Stream {
    gpu: &'static Gpu,
    progress: Mutex<Progress>,
    advanced: Condvar,
}

/// Counts pieces of work.
#[derive(Default)]
struct Progress {
    waiting: VecDeque<Work>,
    queued: u64,
    released: u64,
    finished: u64,
}

/// The end of the work that a stream held at some moment.
#[derive(Clone)]
struct Position(Arc<Stream>, u64);

impl Position {
    fn end_of(stream: usize) -> Status<Self> {
        STREAMS.get(stream).map(Self::at_end)
    }

    fn at_end(stream: Arc<Stream>) -> Self {
        forbid_while_capturing();
        let queued = stream.progress.lock().queued;
        Self(stream, queued)
    }

    fn release(&self) -> MutexGuard<'_, Progress> {
        let mut progress = self.0.progress.lock();
        if progress.finished == progress.released && progress.released < self.1 {
            let stream = self.0.clone();
            thread::spawn(move || stream.run());
        }
        progress.released = progress.released.max(self.1);
        progress
    }

    fn query(&self) -> Status {
        let is_finished = self.release().finished >= self.1;
        thread::yield_now();
        current().and(require(is_finished, NOT_READY))
    }

    fn wait(&self) -> Status {
        self.0.advanced.wait_while(&mut self.release(), |progress| progress.finished < self.1);
        current().map(drop)
    }
}

impl Stream {
    fn run(&self) {
        let mut progress = self.progress.lock();
        while progress.finished < progress.released {
            let work = progress.waiting.pop_front().expect("released work");
            MutexGuard::unlocked(&mut progress, move || {
                if let (0, Err(error)) = (self.gpu.ruin.load(SeqCst), work()) {
                    self.gpu.ruin.store(sticky_status(error), SeqCst);
                }
            });
            progress.finished += 1;
            self.advanced.notify_all();
        }
    }
}

fn sticky_status(error: DeviceError) -> u32 {
    let DeviceError::Fault(fault) = error else {
        eprintln!("the stand-in could not run its work: {error}");
        std::process::abort();
    };
    match fault.kind {
        FaultKind::Memory(MemoryFault { problem: MemoryProblem::Misaligned { .. }, .. }) => 716,
        FaultKind::Memory(_) => 700,
        FaultKind::Assertion { .. } => 710,
        _ => 719,
    }
}

pub fn forbid_while_capturing() {
    assert!(CAPTURE.with_borrow(Option::is_none), "this call is forbidden during a capture");
}

pub fn queue(
    handle: usize,
    work: impl Fn() -> Result<(), DeviceError> + Send + Sync + 'static,
) -> Status {
    let (stream, work) = (STREAMS.get(handle)?, Arc::new(work));
    CAPTURE.with_borrow_mut(|capture| match capture {
        Some((captured, graph)) if *captured == handle => graph.push(work),
        _ => {
            let mut progress = stream.progress.lock();
            progress.waiting.push_back(work);
            progress.queued += 1;
        }
    });
    Ok(())
}

/// The driver may wait for every stream when it loads, unloads or frees.
pub fn synchronize_all() -> Status {
    let current = current()?;
    let all = STREAMS.0.lock().values().map(|(_, stream)| stream.clone()).collect::<Vec<_>>();
    let mut own = all.into_iter().filter(|stream| std::ptr::eq(stream.gpu, current));
    own.try_for_each(|stream| Position::at_end(stream).wait())
}

pub fn synchronize(stream: usize) -> Status {
    Position::end_of(stream)?.wait()
}

struct Event {
    is_timed: bool,
    recorded: Mutex<Option<(Position, Arc<OnceLock<Instant>>)>>,
}

fn position(event: usize) -> Status<Option<Position>> {
    Ok(EVENTS.get(event)?.recorded.lock().clone().map(|(position, _)| position))
}

fn time(event: usize) -> Status<Instant> {
    let event = EVENTS.get(event)?;
    let (_, time) =
        event.recorded.lock().clone().filter(|_| event.is_timed).ok_or(INVALID_HANDLE)?;
    time.get().copied().ok_or(NOT_READY)
}

export! {
    fn cuStreamCreate(stream: *mut usize, flags: u32) {
        require(flags < 2, INVALID_VALUE)?;
        STREAMS.create(
            stream,
            Stream { gpu: current()?, progress: Mutex::default(), advanced: Condvar::new() },
        )
    }

    fn cuStreamQuery(stream: usize) {
        Position::end_of(stream)?.query()
    }

    fn cuStreamSynchronize(stream: usize) {
        synchronize(stream)
    }

    fn cuStreamDestroy_v2(stream: usize) {
        drop(Position::end_of(stream)?.release());
        STREAMS.destroy(stream).map(drop)
    }

    fn cuEventCreate(event: *mut usize, flags: u32) {
        require(flags < 4, INVALID_VALUE)?;
        EVENTS.create(
            event,
            Event { is_timed: flags & DISABLE_TIMING == 0, recorded: Mutex::default() },
        )
    }

    fn cuEventRecord(event: usize, stream: usize) {
        let time = Arc::new(OnceLock::new());
        let stamp = time.clone();
        queue(stream, move || {
            stamp.get_or_init(Instant::now);
            Ok(())
        })?;
        *EVENTS.get(event)?.recorded.lock() = Some((Position::end_of(stream)?, time));
        Ok(())
    }

    fn cuEventQuery(event: usize) {
        position(event)?.map_or(Ok(()), |position| position.query())
    }

    fn cuEventSynchronize(event: usize) {
        position(event)?.map_or(Ok(()), |position| position.wait())
    }

    fn cuEventElapsedTime(milliseconds: *mut f32, start: usize, end: usize) {
        let (start, end) = (time(start)?, time(end)?);
        *milliseconds = ((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3;
        Ok(())
    }

    fn cuEventDestroy_v2(event: usize) {
        EVENTS.destroy(event).map(drop)
    }

    fn cuStreamBeginCapture_v2(stream: usize, mode: u32) {
        assert_eq!(mode, 1, "any mode but the thread-local one affects other threads");
        Position::end_of(stream).map(|_| CAPTURE.set(Some((stream, Vec::new()))))
    }

    fn cuStreamEndCapture(stream: usize, graph: *mut usize) {
        let capture = CAPTURE.take().filter(|(captured, _)| *captured == stream);
        GRAPHS.create(graph, capture.expect("a capture that this thread began").1)
    }

    fn cuGraphInstantiateWithFlags(executable: *mut usize, graph: usize, flags: u64) {
        require(flags == 0, INVALID_VALUE)?;
        EXECUTABLES.create(executable, GRAPHS.get(graph)?.to_vec())
    }

    fn cuGraphLaunch(executable: usize, stream: usize) {
        let graph = EXECUTABLES.get(executable)?;
        queue(stream, move || graph.iter().try_for_each(|work| work()))
    }

    fn cuGraphDestroy(graph: usize) {
        GRAPHS.destroy(graph).map(drop)
    }

    fn cuGraphExecDestroy(executable: usize) {
        EXECUTABLES.destroy(executable).map(drop)
    }
}
