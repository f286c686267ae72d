//! Worker threads that help with one slice of a launch at a time.
//!
//! Each worker has a mailbox, and no lock is shared. A launcher offers its job to idle workers and
//! takes back the offers that were not accepted, so it only ever waits for workers that are
//! already inside its own slice.

use std::cell::RefCell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;

/// Long enough to bridge the gap between slices, and between launches in a loop.
const SPIN: Duration = Duration::from_micros(100);
/// A worker with nothing to do for this long exits.
const LINGER: Duration = Duration::from_secs(5);

// What a mailbox holds when it holds no job.
const ABSENT: *mut Job = ptr::null_mut();
const IDLE: *mut Job = ptr::without_provenance_mut(1);
const BUSY: *mut Job = ptr::without_provenance_mut(2);

pub struct Pool {
    mailboxes: Vec<Arc<Mailbox>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Mailbox {
    state: AtomicPtr<Job<'static>>,
    asleep: AtomicBool,
    thread: Mutex<Option<Thread>>,
}

struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    finished: AtomicUsize,
}

/// Lets a launcher call for help. Dropping it waits for the workers that came.
pub struct Crew<'a> {
    pool: &'a Pool,
    job: &'a Job<'a>,
    offered: RefCell<SmallVec<[usize; 8]>>,
}

impl Pool {
    pub fn new(workers: usize) -> Self {
        Self { mailboxes: (0..workers).map(|_| Arc::default()).collect() }
    }

    /// The launcher has seat 0, and each worker one of its own.
    pub fn seats(&self) -> usize {
        self.mailboxes.len() + 1
    }

    /// Runs `lead`, during which recruited workers run `work` with their seat. `work` must not
    /// panic.
    pub fn with_crew(&self, work: &(dyn Fn(usize) + Sync), lead: impl FnOnce(&Crew)) {
        let job = Job { work, finished: AtomicUsize::new(0) };
        lead(&Crew { pool: self, job: &job, offered: RefCell::default() });
    }
}

impl Crew<'_> {
    fn job(&self) -> *mut Job<'static> {
        ptr::from_ref(self.job).cast_mut().cast()
    }

    /// Offers the job to idle workers until `most` have had it.
    pub fn recruit(&self, most: usize) {
        let mut offered = self.offered.borrow_mut();
        for (index, mailbox) in self.pool.mailboxes.iter().enumerate() {
            if offered.len() >= most {
                break;
            }
            let state = mailbox.state.load(Relaxed);
            if [IDLE, ABSENT].contains(&state)
                && !offered.contains(&index)
                && (state == IDLE || mailbox.start(index + 1))
                && mailbox.state.compare_exchange(IDLE, self.job(), SeqCst, Relaxed).is_ok()
            {
                offered.push(index);
                if mailbox.asleep.load(SeqCst) {
                    mailbox.thread.lock().iter().for_each(Thread::unpark);
                }
            }
        }
    }
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        let take_back = |index: usize| {
            self.pool.mailboxes[index].state.compare_exchange(self.job(), IDLE, Relaxed, Relaxed)
        };
        let accepted =
            self.offered.borrow().iter().filter(|&&index| take_back(index).is_err()).count();
        let mut spins = 0u32;
        while self.job.finished.load(Acquire) < accepted {
            spins += 1;
            // A worker that lost its core may need this one.
            if spins < 2000 { std::hint::spin_loop() } else { thread::yield_now() }
        }
    }
}

impl Mailbox {
    /// Gives an absent worker a thread. Without one, the launcher does the work itself.
    fn start(self: &Arc<Self>, seat: usize) -> bool {
        if self.state.compare_exchange(ABSENT, BUSY, Acquire, Relaxed).is_err() {
            return false;
        }
        let mailbox = self.clone();
        let spawned = thread::Builder::new()
            .name(format!("sunda-worker-{seat}"))
            .spawn(move || mailbox.serve(seat));
        *self.thread.lock() = spawned.as_ref().ok().map(|handle| handle.thread().clone());
        self.state.store(if spawned.is_ok() { IDLE } else { ABSENT }, SeqCst);
        spawned.is_ok()
    }

    fn serve(&self, seat: usize) {
        while let Some(job) = self.accept() {
            // SAFETY: the job was accepted, so its `Crew` waits until `finished` counts this worker.
            let (work, finished) = unsafe { ((*job).work, &raw const (*job).finished) };
            work(seat);
            self.state.store(IDLE, Release);
            // SAFETY: as above; this is the last use.
            unsafe { (*finished).fetch_add(1, Release) };
        }
    }

    /// Gives `None` when it is time to exit.
    fn accept(&self) -> Option<*mut Job<'static>> {
        let mut since = Instant::now();
        loop {
            for _ in 0..64 {
                let state = self.state.load(Relaxed);
                if ![IDLE, BUSY].contains(&state)
                    && self.state.compare_exchange(state, BUSY, Acquire, Relaxed).is_ok()
                {
                    return Some(state);
                }
                std::hint::spin_loop();
            }
            if since.elapsed() > SPIN {
                self.asleep.store(true, SeqCst);
                if self.state.load(SeqCst) == IDLE {
                    thread::park_timeout(LINGER);
                }
                self.asleep.store(false, SeqCst);
                if since.elapsed() > LINGER
                    && self.state.compare_exchange(IDLE, ABSENT, Release, Relaxed).is_ok()
                {
                    return None;
                }
                since = Instant::now();
            }
        }
    }
}
