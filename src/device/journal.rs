//! Notes of compilations and transfers, kept until a profiler takes them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Later notes are dropped if nobody comes for these.
const MAX_NOTES: usize = 4096;

static IS_OPEN: AtomicBool = AtomicBool::new(false);
static NOTES: Mutex<Vec<Note>> = Mutex::new(Vec::new());

pub enum Note {
    Compiled { stage: &'static str, kernel: String, device: String, time: Duration },
    Copied { bytes: u64, to_device: bool, device: String, of_launch: bool },
}

impl Note {
    pub fn compiled(stage: &'static str, kernel: &str, device: String, start: Instant) -> Self {
        Self::Compiled { stage, kernel: kernel.into(), device, time: start.elapsed() }
    }
}

/// `note` is only asked for once [`take`] has been called.
#[inline]
pub fn write(note: impl FnOnce() -> Note) {
    if IS_OPEN.load(Relaxed) {
        let (note, mut notes) = (note(), NOTES.lock());
        if notes.len() < MAX_NOTES {
            notes.push(note);
        }
    }
}

/// The notes since the last call.
pub fn take() -> Vec<Note> {
    IS_OPEN.store(true, Relaxed);
    std::mem::take(&mut NOTES.lock())
}
