//! When Java arrays are pinned, and when they are copied.

use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use jni::Env;
use jni::objects::JByteArray;

use super::raw::{RawArray, RawEnv};
use super::settings::Settings;
use crate::runtime::Primitive;

/// A pin or a release that takes longer has waited for the collector.
const LONG_WAIT: Duration = Duration::from_micros(100);
const COPY_FOR: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArrayMode {
    /// Pins, but copies for a while whenever the collector is busy. Older collectors give up on
    /// an allocation after two retries (JDK-8192647), and throw `OutOfMemoryError`.
    #[default]
    Auto,
    Pin,
    Copy,
}

impl FromStr for ArrayMode {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "auto" => Ok(Self::Auto),
            "pin" => Ok(Self::Pin),
            "copy" => Ok(Self::Copy),
            _ => Err(()),
        }
    }
}

pub struct PinPolicy {
    mode: ArrayMode,
    epoch: Instant,
    /// In nanoseconds from `epoch`; zero while the collector is quiet.
    copy_until: AtomicU64,
}

impl PinPolicy {
    pub fn new(env: &mut Env<'_>, settings: &Settings) -> jni::errors::Result<Self> {
        let mode = match settings.arrays {
            // The JVM would copy in every slice, and write back what other threads have changed.
            _ if pins_are_copies(env)? => ArrayMode::Copy,
            ArrayMode::Auto if !settings.pins_starve_allocation => ArrayMode::Pin,
            mode => mode,
        };
        log::debug!("probe: the mode for arrays is {mode:?}");
        Ok(Self { mode, epoch: Instant::now(), copy_until: AtomicU64::new(0) })
    }

    pub fn should_copy(&self) -> bool {
        let until = self.copy_until.load(Ordering::Relaxed);
        if until == 0 {
            return self.mode == ArrayMode::Copy;
        }
        let busy = self.epoch.elapsed() < Duration::from_nanos(until);
        if !busy {
            // Losing this race means that another thread has set a later time.
            let _ =
                self.copy_until.compare_exchange(until, 0, Ordering::Relaxed, Ordering::Relaxed);
        }
        busy
    }

    /// Runs `work`, which pins or releases, and notes whether it had to wait.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = (self.mode == ArrayMode::Auto).then(Instant::now);
        let result = work();
        if start.is_some_and(|start| start.elapsed() > LONG_WAIT) {
            let until = self.epoch.elapsed() + COPY_FOR;
            self.copy_until.store(until.as_nanos() as u64, Ordering::Relaxed);
        }
        result
    }
}

/// They are under `-Xcheck:jni`, although JNI says that they are not.
fn pins_are_copies(env: &mut Env<'_>) -> jni::errors::Result<bool> {
    let sample = JByteArray::new(env, 1)?;
    // SAFETY: `sample` is one byte, and only the two pins' own calls happen while either is held.
    unsafe {
        let array = RawArray::new(RawEnv::new(env), sample.as_raw(), Primitive::Byte, 1);
        Ok(array.pin(false).zip(array.pin(false)).is_none_or(|(a, b)| a.start() != b.start()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_switches_to_copying_until_its_time_is_up() {
        let mut policy =
            PinPolicy { mode: ArrayMode::Auto, epoch: Instant::now(), copy_until: 0.into() };
        assert!(!policy.should_copy());
        policy.watch(|| std::thread::sleep(2 * LONG_WAIT));
        assert!(policy.should_copy());
        policy.epoch -= 2 * COPY_FOR;
        assert!(!policy.should_copy());
    }
}
