//! A kernel's machine code for one kind of launch, and the search for the fastest.
//!
//! Whether wider vectors, plain scalars or prefetching pay depends on the host and the data. So a
//! kernel that has run for about as long as compiling takes is compiled in those styles too, in
//! the background, and launches take turns with each until one has won.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

use super::compile::{Compiled, Purpose};
use super::kernel::CpuKernel;
use crate::device::{self, DeviceError, Grid};

/// A kernel is hot once it has burnt this much for each of its instructions, and a few more: about
/// as long as compiling them takes.
const HOT_FUEL: u64 = 300_000;
/// What a launch counts for by itself.
const LAUNCH_FUEL: u64 = 1000;
/// Each code is timed at least this often, and then until the contest has taken `CONTEST_TIME`.
const MIN_TURNS: usize = 3;
const CONTEST_TIME: Duration = Duration::from_millis(20);
const UNDECIDED: usize = usize::MAX;

/// The launches that can share code.
#[derive(PartialEq)]
pub struct Kind {
    pub block: [u32; 3],
    /// The parameters that receive a buffer or null.
    pub buffers: SmallVec<[u32; 8]>,
    /// Whether one buffer is passed twice.
    pub has_aliases: bool,
}

pub struct Variant {
    pub kind: Kind,
    first: OnceLock<Result<Compiled, String>>,
    first_done: (Mutex<()>, Condvar),
    fuel_burnt: AtomicU64,
    is_hot: AtomicBool,
    rivals: OnceLock<Vec<Compiled>>,
    contest: Mutex<Contest>,
    winner: AtomicUsize,
}

/// One of a variant's codes: the first, or a rival.
#[derive(Clone, Copy)]
pub struct Choice {
    index: usize,
    /// Whether the variant wants to know how long the launch takes.
    pub is_timed: bool,
}

#[derive(Default)]
struct Contest {
    turns: usize,
    spent: Duration,
    /// For each code, the time that each of its launches took for a block.
    times: Vec<Vec<f64>>,
}

impl Variant {
    /// Starts to compile for a first launch of so many threads.
    pub fn new(
        kernel: &Arc<CpuKernel>,
        kind: Kind,
        threads: u64,
    ) -> Result<Arc<Self>, DeviceError> {
        let variant = Arc::new(Self {
            kind,
            first: OnceLock::new(),
            first_done: Default::default(),
            fuel_burnt: AtomicU64::new(0),
            is_hot: AtomicBool::new(false),
            rivals: OnceLock::new(),
            contest: Mutex::default(),
            winner: AtomicUsize::new(UNDECIDED),
        });
        let (kernel, job) = (kernel.clone(), variant.clone());
        device::spawn_compiler(move || {
            job.first.get_or_init(|| job.compile(&kernel, Purpose::FirstLaunch { threads }));
            let _held = job.first_done.0.lock();
            job.first_done.1.notify_all();
        })?;
        Ok(variant)
    }

    fn compile(&self, kernel: &CpuKernel, purpose: Purpose) -> Result<Compiled, String> {
        let compiled =
            catch_unwind(AssertUnwindSafe(|| Compiled::new(kernel, &self.kind, purpose)));
        compiled.unwrap_or_else(|_| Err("the compiler failed; see standard error".into()))
    }

    /// The code for a launch, or `None` if there is none yet after `patience`.
    pub fn choose(&self, patience: Duration) -> Result<Option<Choice>, DeviceError> {
        if self.first.get().is_none() {
            self.first_done.1.wait_while_for(
                &mut self.first_done.0.lock(),
                |()| self.first.get().is_none(),
                patience,
            );
        }
        Ok(match (self.first.get(), self.winner.load(Relaxed), self.rivals.get()) {
            (None, ..) => None,
            (Some(Err(problem)), ..) => {
                return Err(DeviceError::Internal(format!("could not generate code: {problem}")));
            }
            (_, UNDECIDED, None) => Some(Choice { index: 0, is_timed: false }),
            (_, UNDECIDED, Some(rivals)) => {
                let mut contest = self.contest.lock();
                contest.turns += 1;
                Some(Choice { index: contest.turns % (rivals.len() + 1), is_timed: true })
            }
            (_, index, _) => Some(Choice { index, is_timed: false }),
        })
    }

    pub fn code(&self, choice: Choice) -> &Compiled {
        let code = match choice.index.checked_sub(1) {
            None => self.first.get().and_then(|first| first.as_ref().ok()),
            Some(rival) => self.rivals.get().map(|rivals| &rivals[rival]),
        };
        code.expect("only code that exists is chosen")
    }

    /// Learns from a launch that has finished.
    pub fn record(
        self: &Arc<Self>,
        kernel: &Arc<CpuKernel>,
        choice: Choice,
        grid: &Grid,
        fuel: u64,
        time: Duration,
    ) {
        self.code(choice).fuel_per_block.store(fuel / grid.block_count() + 1, Relaxed);
        if choice.is_timed {
            self.enter_time(kernel, choice, grid, time);
        } else if !self.is_hot.load(Relaxed)
            && self.fuel_burnt.fetch_add(fuel + LAUNCH_FUEL, Relaxed)
                > HOT_FUEL * (self.code(choice).size as u64 + 100)
            && !self.is_hot.swap(true, Relaxed)
        {
            let (kernel, job) = (kernel.clone(), self.clone());
            // Without a thread to compile on, the first code simply stays.
            _ = device::spawn_compiler(move || {
                let styles = job.code(choice).rivals.iter();
                job.rivals.get_or_init(|| {
                    styles
                        .filter_map(|&style| job.compile(&kernel, Purpose::Rival(style)).ok())
                        .collect()
                });
            });
        }
    }

    fn enter_time(&self, kernel: &CpuKernel, choice: Choice, grid: &Grid, time: Duration) {
        let mut contest = self.contest.lock();
        contest.times.resize(1 + self.rivals.get().map_or(0, Vec::len), Vec::new());
        contest.times[choice.index].push(time.as_secs_f64() / grid.block_count() as f64);
        contest.spent += time;
        if contest.spent < CONTEST_TIME || contest.times.iter().any(|times| times.len() < MIN_TURNS)
        {
            return;
        }
        // Other work on the machine only ever adds time, so the lower quartile says the most.
        let typical = |mut times: Vec<f64>| {
            let quartile = times.len() / 4;
            *times.select_nth_unstable_by(quartile, f64::total_cmp).1
        };
        let scores = std::mem::take(&mut contest.times).into_iter().map(typical);
        let index =
            scores.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index);
        self.winner.store(index, Relaxed);
        let winner = self.code(Choice { index, ..choice }).style;
        log::debug!("{} runs fastest with {winner}", kernel.ir.name);
    }
}
