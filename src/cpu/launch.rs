//! A launch, which runs in slices between which host memory may move.

use std::any::Any;
use std::collections::VecDeque;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::addresses;
use super::allocation::Allocation;
use super::compile::Compiled;
use super::context::{Context, Outcome};
use super::kernel::CpuKernel;
use super::pool::Crew;
use super::shares::Shares;
use super::variant::{Choice, Kind, Variant};
use crate::codegen::vector::abi::Window;
use crate::device::{Arguments, DeviceError, Grid, HostMemory, HostSpan, Launch, Memory, Progress};

const SLICE: Duration = Duration::from_micros(1500);
/// Less work than this is not worth handing to another thread.
const FUEL_PER_THREAD: u64 = 6000;
/// The most blocks that may be under way at once because they wait for each other.
const MAX_RESIDENT: usize = 4096;

pub struct CpuLaunch {
    pub kernel: Arc<CpuKernel>,
    variant: Arc<Variant>,
    pub grid: Grid,
    pub arguments: Arguments,
    /// The kernel's address for each of the arguments' pointers.
    starts: SmallVec<[u64; 4]>,
    /// Set once there is code to run.
    plan: Option<(Choice, Shares)>,
    /// Counted only if the choice asks for it.
    time: Duration,
    /// Blocks that have begun, and wait for a thread.
    suspended: Mutex<VecDeque<Context>>,
    suspended_count: AtomicUsize,
    fuel_burnt: AtomicU64,
    failure: Mutex<Option<DeviceError>>,
    /// What the kernel has printed. It is written between slices, because writing may block.
    pub output: Mutex<Vec<u8>>,
}

/// One stretch of a launch, during which host memory stays in place.
pub struct Slice<'a> {
    pub launch: &'a CpuLaunch,
    pub compiled: &'a Compiled,
    shares: &'a Shares,
    spans: &'a [HostSpan],
    /// Set at the first poll, so that a small launch never reads the clock.
    deadline: OnceLock<Instant>,
    is_over: AtomicBool,
}

// SAFETY: `HostMemory` lets any thread use the spans until the slice ends.
unsafe impl Sync for Slice<'_> {}

impl CpuLaunch {
    pub fn new(
        kernel: Arc<CpuKernel>,
        grid: Grid,
        mut arguments: Arguments,
    ) -> Result<Self, DeviceError> {
        let starts = place_pointers(&kernel, &arguments)?;
        for (pointer, start) in arguments.pointers.iter().zip(&starts) {
            let parameter = &kernel.ir.parameters[pointer.parameter as usize];
            let (offset, size) = (parameter.offset as usize, parameter.size as usize);
            arguments.bytes[offset..offset + size].copy_from_slice(&start.to_le_bytes()[..size]);
        }
        let is_alias =
            |index: usize| starts[index] != 0 && starts[..index].contains(&starts[index]);
        let variant = kernel.variant(
            Kind {
                block: grid.block,
                buffers: arguments.pointers.iter().map(|pointer| pointer.parameter).collect(),
                has_aliases: (1..starts.len()).any(is_alias),
            },
            &grid,
        )?;
        Ok(Self {
            kernel,
            variant,
            grid,
            arguments,
            starts,
            plan: None,
            time: Duration::ZERO,
            suspended: Mutex::default(),
            suspended_count: AtomicUsize::new(0),
            fuel_burnt: AtomicU64::new(0),
            failure: Mutex::default(),
            output: Mutex::default(),
        })
    }

    fn share_blocks(&self, compiled: &Compiled) -> Shares {
        let (blocks, seats) = (self.grid.block_count(), self.kernel.program.pool.seats() as u64);
        if compiled.may_spin || blocks == 1 {
            // Blocks start in order, as on a GPU, so one that waits for an earlier one can finish.
            return Shares::new(blocks, 1, 1);
        }
        // Chunks are small enough to even out the load even if the estimate is far off.
        let cheap = FUEL_PER_THREAD.checked_div(compiled.fuel_per_block.load(Relaxed)).unwrap_or(1);
        let chunk = cheap.max(blocks / (64 * seats)).min(blocks.div_ceil(4 * seats)).max(1);
        Shares::new(blocks, seats.min(blocks) as usize, chunk)
    }

    fn has_work(&self, shares: &Shares) -> bool {
        shares.has_blocks() || self.suspended_count.load(Relaxed) > 0
    }

    fn suspend(&self, context: Context) {
        self.suspended.lock().push_back(context);
        self.suspended_count.fetch_add(1, Relaxed);
    }

    fn take_suspended(&self) -> Option<Context> {
        let context = (self.suspended_count.load(Relaxed) > 0)
            .then(|| self.suspended.lock().pop_front())??;
        self.suspended_count.fetch_sub(1, Relaxed);
        Some(context)
    }
}

/// Aliases get the same address.
fn place_pointers(
    kernel: &CpuKernel,
    arguments: &Arguments,
) -> Result<SmallVec<[u64; 4]>, DeviceError> {
    let memories = || arguments.pointers.iter().map(|pointer| &pointer.memory);
    let spans =
        memories().map(|memory| if let Memory::Host { span, .. } = memory { span + 1 } else { 0 });
    let transient = addresses::next_transient(spans.max().unwrap_or(0));
    let mut starts = SmallVec::new();
    for memory in memories() {
        starts.push(match memory {
            Memory::Null => 0,
            Memory::Host { span, .. } => transient(*span),
            Memory::Device(buffer) => {
                allocation(memory).map(|_| buffer.address()).ok_or_else(|| {
                    DeviceError::InvalidArgument(
                        "a buffer argument is not memory that the CPU device allocated".into(),
                    )
                })?
            }
        });
    }
    let Some(mut free) = kernel.program.small_addresses else { return Ok(starts) };
    let mut small = SmallVec::new();
    for (memory, wide) in memories().zip(&starts) {
        let earlier = starts
            .iter()
            .position(|other| other == wide)
            .and_then(|index| small.get(index).copied());
        small.push(match (memory, earlier) {
            (_, Some(start)) => start,
            (Memory::Null, _) => 0,
            (Memory::Host { bytes, .. }, _) => free.take(*bytes)?,
            (Memory::Device(buffer), _) => free.take(buffer.bytes())?,
        });
    }
    Ok(small)
}

fn allocation(memory: &Memory) -> Option<&Allocation> {
    let Memory::Device(buffer) = memory else { return None };
    (buffer.as_ref() as &dyn Any).downcast_ref()
}

impl Launch for CpuLaunch {
    fn advance(&mut self, host: &mut dyn HostMemory) -> Result<Progress, DeviceError> {
        if self.plan.is_none() {
            let choice = self.variant.choose(SLICE)?;
            self.plan = choice.map(|choice| (choice, self.share_blocks(self.variant.code(choice))));
        }
        let Some((choice, shares)) = &self.plan else { return Ok(Progress::Unfinished) };
        let (launch, compiled, started) =
            (&*self, self.variant.code(*choice), choice.is_timed.then(Instant::now));
        host.with_spans(&mut |spans| {
            Slice {
                launch,
                compiled,
                shares,
                spans,
                deadline: OnceLock::new(),
                is_over: AtomicBool::new(false),
            }
            .run();
        })?;
        self.time += started.map_or(Duration::ZERO, |started| started.elapsed());
        let is_finished = !self.has_work(shares);
        if is_finished && self.failure.get_mut().is_none() {
            self.variant.record(
                &self.kernel,
                *choice,
                &self.grid,
                self.fuel_burnt.load(Relaxed),
                self.time,
            );
        }

        let output = std::mem::take(self.output.get_mut());
        if !output.is_empty() {
            // As on a GPU, a kernel does not fail because nobody reads what it prints.
            let mut stdout = std::io::stdout().lock();
            _ = stdout.write_all(&output).and_then(|()| stdout.flush());
        }
        match self.failure.get_mut().take() {
            Some(error) => Err(error),
            None => Ok(if is_finished { Progress::Finished } else { Progress::Unfinished }),
        }
    }
}

impl Slice<'_> {
    fn run(&self) {
        self.launch.kernel.program.pool.with_crew(&|seat| self.take_part(seat, None), |crew| {
            let blocks = self.launch.grid.block_count();
            let expected = self.compiled.fuel_per_block.load(Relaxed).saturating_mul(blocks);
            crew.recruit((expected / FUEL_PER_THREAD).min(blocks).saturating_sub(1) as usize);
            self.take_part(0, Some(crew));
        });
    }

    fn take_part(&self, seat: usize, crew: Option<&Crew>) {
        let result = catch_unwind(AssertUnwindSafe(|| self.run_blocks(seat, crew)));
        let defect =
            |_| Err(DeviceError::Internal("the CPU device failed; see standard error".into()));
        if let Err(error) = result.unwrap_or_else(defect) {
            self.is_over.store(true, Relaxed);
            self.launch.failure.lock().get_or_insert(error);
        }
    }

    fn run_blocks(&self, seat: usize, crew: Option<&Crew>) -> Result<(), DeviceError> {
        let launch = self.launch;
        let (mut spare, mut stalled) = (None::<Context>, false);
        while !self.is_over.load(Relaxed) {
            // A stalled block may be waiting for one that has not begun.
            let prefers_new = stalled
                && launch.suspended_count.load(Relaxed) < MAX_RESIDENT
                && self.shares.has_blocks();
            let mut context = match (!prefers_new).then(|| launch.take_suspended()).flatten() {
                Some(mut context) => {
                    context.enter(self);
                    context
                }
                None => {
                    let Some(blocks) = self.shares.claim(seat) else { break };
                    let mut context = spare.take().map_or_else(|| Context::acquire(self), Ok)?;
                    context.assign(blocks);
                    context
                }
            };
            let outcome = context.run(self, crew)?;
            stalled = outcome == Outcome::Stalled && !self.should_pause(crew);
            match outcome {
                Outcome::Done => {
                    spare.replace(context).into_iter().for_each(|extra| self.release(extra))
                }
                Outcome::Paused | Outcome::Stalled => {
                    context.leave(self);
                    launch.suspend(context);
                }
            }
        }
        spare.into_iter().for_each(|context| self.release(context));
        Ok(())
    }

    fn release(&self, context: Context) {
        self.launch.fuel_burnt.fetch_add(context.release(self), Relaxed);
    }

    /// Called every so often by each thread. The launcher brings its crew.
    pub fn should_pause(&self, crew: Option<&Crew>) -> bool {
        let now = Instant::now();
        if now >= *self.deadline.get_or_init(|| now + SLICE) {
            self.is_over.store(true, Relaxed);
        } else if let Some(crew) = crew
            && self.launch.has_work(self.shares)
        {
            crew.recruit(usize::MAX);
        }
        self.is_over.load(Relaxed)
    }

    /// Each parameter that is a buffer, with its window for this slice.
    pub fn argument_windows(&self) -> impl Iterator<Item = (u32, Window)> {
        (0..self.launch.starts.len())
            .map(|index| (self.launch.arguments.pointers[index].parameter, self.window(index)))
    }

    pub fn guest_window(&self, address: u64) -> Option<Window> {
        super::guests::window(self.launch.arguments.guests.as_deref()?, self.spans, address)
    }

    pub fn parameter_window(&self, parameter: u32) -> Window {
        let index = self
            .launch
            .arguments
            .pointers
            .binary_search_by_key(&parameter, |pointer| pointer.parameter);
        index.map_or(Window::EMPTY, |index| self.window(index))
    }

    fn window(&self, index: usize) -> Window {
        let (memory, start) =
            (&self.launch.arguments.pointers[index].memory, self.launch.starts[index]);
        let Memory::Host { span, writable, .. } = *memory else {
            return allocation(memory)
                .map_or(Window::EMPTY, |allocation| allocation.window(start, true));
        };
        let HostSpan { start: host, bytes } = self.spans[span as usize];
        Window {
            host,
            start,
            readable: bytes as u64,
            writable: if writable { bytes as u64 } else { 0 },
        }
    }
}
