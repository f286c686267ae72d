//! The only code that knows JNI. It trusts the package `dev.sunda`, and nothing else in Java.

mod boundary;
mod bridge;
mod buffers;
mod fields;
mod frame;
mod inspect;
mod launch;
mod memory;
mod methods;
mod natives;
mod pinning;
mod raw;
mod settings;
mod sources;
mod staging;
mod streams;

use jni::Env;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use self::boundary::Failure;
use self::launch::Suspended;
use self::pinning::PinPolicy;
use self::settings::Settings;
use crate::runtime::{Devices, Error, Handles, Registry, Task};

/// There is one for each copy of the library, and so one for each class loader.
struct State {
    devices: Devices,
    registry: Registry,
    pinning: PinPolicy,
    /// Launches between two slices. They are not `Sync`, but the mutex is never locked.
    suspended: Handles<Mutex<Suspended>>,
    /// Likewise.
    tasks: Handles<Mutex<Box<dyn Task>>>,
}

static STATE: OnceCell<State> = OnceCell::new();

impl State {
    /// Reads the flags and probes for devices, on the first call that succeeds.
    fn initialize(env: &mut Env<'_>) -> Result<&'static Self, Failure> {
        STATE.get_or_try_init(|| {
            let settings = Settings::read(env)?;
            Ok(Self {
                pinning: PinPolicy::new(env, &settings)?,
                devices: Devices::probe(settings.device, settings.threads),
                registry: Registry::default(),
                suspended: Handles::new("launch"),
                tasks: Handles::new("task"),
            })
        })
    }

    fn get() -> Result<&'static Self, Error> {
        STATE
            .get()
            .ok_or_else(|| Error::State("unknown handle: nothing has been loaded yet".into()))
    }
}
