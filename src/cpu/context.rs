//! Runs blocks, one at a time, segment by segment.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::access::Accessor;
use super::allocation::Allocation;
use super::barriers::{Barriers, Queues, Release};
use super::fiber::{Call, Event, Fiber};
use super::frame::FrameMemory;
use super::launch::Slice;
use super::pool::Crew;
use super::services;
use super::tallies::Tallies;
use crate::codegen::vector::abi::{Layout, Request, Window};
use crate::device::{DeviceError, Fault, FaultKind};
use crate::ir::Span;

/// The work between two looks at the clock: some tens of microseconds.
const FUEL: i64 = 50_000;
/// After this many turns in which threads only spun, a block lets other blocks run.
const PATIENCE: u32 = 256;
/// A thread keeps no larger frame for its next launch.
const KEPT_BYTES: usize = 16 << 20;

thread_local! {
    static SPARE: Cell<Option<Context>> = const { Cell::new(None) };
}

#[derive(PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The slice is over.
    Paused,
    /// The block seems to wait for another.
    Stalled,
}

/// Boxed, because it changes hands.
pub struct Context(Box<State>);

struct State {
    fiber: Fiber,
    frame: FrameMemory,
    /// Those not yet begun, numbered with x varying fastest.
    blocks: Range<u64>,
    /// The segment that the fiber is in.
    running: Option<usize>,
    barriers: Barriers,
    tallies: Tallies,
    idle_turns: u32,
    /// Keeps alive the buffers that the kernel has reached through stored pointers.
    held: FxHashMap<u32, Arc<Allocation>>,
    fuel_given: i64,
}

/// Why one lane cannot go on.
pub struct LaneFault(pub usize, pub FaultKind);

impl Context {
    pub fn acquire(slice: &Slice) -> Result<Self, DeviceError> {
        let (launch, layout) = (slice.launch, &slice.compiled.code.layout);
        let shared_bytes = launch.kernel.shared.static_bytes + u64::from(launch.grid.shared_bytes);
        let (frame_bytes, stack_bytes) = (
            layout.shared + shared_bytes as usize + Layout::SHARED_PADDING,
            slice.compiled.stack_bytes,
        );
        let fits = |context: &Self| {
            context.0.frame.capacity() >= frame_bytes && context.0.fiber.stack_bytes >= stack_bytes
        };
        let mut context = match SPARE.try_with(Cell::take).ok().flatten().filter(fits) {
            Some(context) => context,
            None => Self::new(frame_bytes.next_power_of_two().max(256 << 10), stack_bytes)
                .map_err(|_| DeviceError::OutOfMemory {
                    bytes: (frame_bytes + stack_bytes) as u64,
                    purpose: "a block",
                })?,
        };

        let frame = &mut context.0.frame;
        if slice.compiled.waits.len() > 1 {
            frame
                .slice::<u8>(layout.ready.occupied, layout.arguments - layout.ready.occupied)
                .fill(0);
        }
        frame
            .slice(layout.arguments, launch.arguments.bytes.len())
            .copy_from_slice(&launch.arguments.bytes);
        let header = frame.header();
        (header.fuel, header.grid) = (FUEL, launch.grid.blocks);
        (header.shared_bytes, header.dynamic_shared_bytes) =
            (shared_bytes, launch.grid.shared_bytes);
        context.0.fuel_given = FUEL;
        context.enter(slice);
        Ok(context)
    }

    fn new(frame_bytes: usize, stack_bytes: usize) -> std::io::Result<Self> {
        Ok(Self(Box::new(State {
            fiber: Fiber::new(stack_bytes)?,
            frame: FrameMemory::new(frame_bytes)?,
            blocks: 0..0,
            running: None,
            barriers: Barriers::default(),
            tallies: Tallies::default(),
            idle_turns: 0,
            held: FxHashMap::default(),
            fuel_given: 0,
        })))
    }

    /// Keeps a context that is done for this thread's next launch. Gives the fuel that it burnt.
    pub fn release(mut self, slice: &Slice) -> u64 {
        let (state, layout) = (&mut *self.0, &slice.compiled.code.layout);
        state.tallies.end(slice, &mut state.frame);
        let burnt = state.fuel_given - state.frame.header().fuel;
        // Another kernel's shared memory may lie here, and must not find host addresses.
        state.frame.windows(layout.windows, layout.origins.len()).fill(Window::EMPTY);
        state.held.clear();
        if state.frame.capacity() <= KEPT_BYTES {
            _ = SPARE.try_with(|spare| spare.set(Some(self)));
        }
        burnt as u64
    }

    /// Points the frame's windows at where memory lies during this slice.
    pub fn enter(&mut self, slice: &Slice) {
        let (state, code) = (&mut *self.0, &slice.compiled.code);
        for (index, &origin) in code.layout.origins.iter().enumerate() {
            let window = state.accessor(slice).window(origin);
            state.frame.windows(code.layout.windows, index + 1)[index] = window;
        }
        if code.uses_cache {
            state.frame.header().cache.fill(Window::EMPTY);
        }
        state.tallies.begin(slice, &mut state.frame);
    }

    /// Ends a turn that is not the last, after which only [`Context::enter`] may follow.
    pub fn leave(&mut self, slice: &Slice) {
        self.0.tallies.end(slice, &mut self.0.frame);
    }

    pub fn assign(&mut self, blocks: Range<u64>) {
        self.0.blocks = blocks;
    }

    /// After an error the context must be dropped.
    pub fn run(&mut self, slice: &Slice, crew: Option<&Crew>) -> Result<Outcome, DeviceError> {
        let (state, code) = (&mut *self.0, &slice.compiled.code);
        loop {
            if state.frame.header().fuel < 0 {
                state.fuel_given += FUEL - std::mem::replace(&mut state.frame.header().fuel, FUEL);
                if slice.should_pause(crew) {
                    return Ok(Outcome::Paused);
                }
            }
            let segment = match state.running {
                Some(segment) => segment,
                None => match state.next_segment(slice)? {
                    Ok(segment) => *state.running.insert(segment),
                    Err(outcome) => return Ok(outcome),
                },
            };
            let call =
                Call { function: code.entries[segment], frame: state.frame.address(0).cast() };
            // SAFETY: `acquire` laid the frame out for this kernel, and `enter` set its windows for
            // this slice. A trap or fault returns an error, after which nothing resumes.
            match unsafe { state.fiber.resume(call) } {
                Event::Returned => state.running = None,
                Event::Request { site, lanes } => state.serve(slice, site as usize, lanes)?,
            }
        }
    }
}

impl State {
    fn accessor<'a>(&'a mut self, slice: &'a Slice<'a>) -> Accessor<'a> {
        Accessor { slice, frame: &mut self.frame, held: &mut self.held }
    }

    /// The segment to run next, or why there is none.
    fn next_segment(&mut self, slice: &Slice) -> Result<Result<usize, Outcome>, DeviceError> {
        let compiled = slice.compiled;
        if compiled.code.entries.len() == 1 {
            return Ok(self.begin_blocks(true).then_some(0).ok_or(Outcome::Done));
        }
        loop {
            let mut queues = Queues { frame: &mut self.frame, compiled };
            if let Some(segment) = queues.take_ready() {
                return Ok(Ok(segment));
            }
            match self.barriers.release(&mut queues) {
                Release::BlockEnded => break,
                Release::Progress => {}
                Release::OnlySpinners => {
                    self.idle_turns += 1;
                    if self.idle_turns.is_multiple_of(PATIENCE) {
                        return Ok(Err(Outcome::Stalled));
                    }
                }
                Release::Deadlock { segment, vector, lane, reason } => {
                    self.frame.header().vector = vector as u32;
                    return Err(self.fault(
                        slice,
                        compiled.waits[segment].1,
                        LaneFault(lane, FaultKind::Deadlock(reason)),
                    ));
                }
            }
        }
        Ok(self.begin_blocks(false).then_some(compiled.entry).ok_or(Outcome::Done))
    }

    /// Points the frame at the next block, or with `whole_row` at as many as follow along x.
    fn begin_blocks(&mut self, whole_row: bool) -> bool {
        if self.blocks.is_empty() {
            return false;
        }
        let header = self.frame.header();
        let [width, height, _] = header.grid.map(u64::from);
        let (row, x) = if self.blocks.start < width {
            (0, self.blocks.start)
        } else {
            (self.blocks.start / width, self.blocks.start % width)
        };
        let (z, y) = if row < height { (0, row) } else { (row / height, row % height) };
        let count =
            if whole_row { (self.blocks.end - self.blocks.start).min(width - x) } else { 1 };
        (header.block, header.row_end) = ([x, y, z].map(|id| id as u32), (x + count) as u32);
        self.blocks.start += count;
        (self.barriers, self.idle_turns) = Default::default();
        true
    }

    fn serve(&mut self, slice: &Slice, site: usize, lanes: u64) -> Result<(), DeviceError> {
        let site = &slice.compiled.code.sites[site];
        let mut span = site.span;
        let served = match &site.request {
            // The code has used up the fuel in its own copy of the count.
            Request::Poll => {
                self.frame.header().fuel = -1;
                Ok(())
            }
            Request::Trap(trap) => {
                Err(LaneFault(lanes.trailing_zeros() as usize, FaultKind::Trap(*trap)))
            }
            Request::Access(access) => {
                self.accessor(slice).serve(access, lanes).map_err(|(element, fault)| {
                    span = *access.element_spans.get(element).unwrap_or(&span);
                    fault
                })
            }
            Request::Service(service) => {
                services::serve(&mut self.accessor(slice), *service, lanes)
            }
        };
        served.map_err(|fault| self.fault(slice, span, fault))
    }

    fn fault(
        &mut self,
        slice: &Slice,
        span: Span,
        LaneFault(lane, kind): LaneFault,
    ) -> DeviceError {
        let header = self.frame.header();
        let thread = slice.compiled.geometry.thread(header.vector, lane as u32).unwrap_or_default();
        DeviceError::Fault(Box::new(Fault { kind, span, block: header.block, thread }))
    }
}
