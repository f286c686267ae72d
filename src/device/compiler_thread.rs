//! Where programs are parsed and compiled.

use std::{panic, thread};

use super::DeviceError;

/// Only the pages that are touched cost memory.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a thread with a deep stack, and passes on its panic. A Java thread may have
/// under 100 KB left, and overflowing that kills the process.
pub fn on_compiler_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, DeviceError> {
    thread::scope(|scope| {
        let compiler = compiler_thread().spawn_scoped(scope, work).map_err(not_started)?;
        Ok(compiler.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

/// Like [`on_compiler_thread`], without waiting for the work.
pub fn spawn_compiler(work: impl FnOnce() + Send + 'static) -> Result<(), DeviceError> {
    compiler_thread().spawn(work).map(drop).map_err(not_started)
}

fn compiler_thread() -> thread::Builder {
    thread::Builder::new().name("sunda-compiler".into()).stack_size(STACK_BYTES)
}

fn not_started(error: std::io::Error) -> DeviceError {
    DeviceError::Internal(format!("could not start a thread to compile on: {error}"))
}
