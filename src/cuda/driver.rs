//! Finding NVIDIA's driver, and calling it until the process exits.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fmt, ptr, thread};

use libloading::Library;

use super::api::{Api, CUDA_ERROR_DEINITIALIZED, CUDA_SUCCESS, CUresult};

/// Plain `libcuda.so` is absent without the toolkit, and may be a stub with it.
const LIBRARY: &str = "libcuda.so.1";
const OLDEST: Version = Version { major: 12, minor: 0 };
/// A call that waits for an endless kernel must not keep the process alive.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static CALLS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// Calls a function that needs no context, and fails with a sentence. It needs an `unsafe` block.
macro_rules! ask {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        $driver.ask(stringify!($function), |api| (api.$function)($($argument),*))
    };
}
pub(super) use ask;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

pub struct Driver {
    api: Api,
    /// The file that was loaded.
    pub path: String,
    /// The newest CUDA that it supports.
    pub version: Version,
}

impl Driver {
    /// The library is never unloaded, since it has threads of its own.
    pub fn link() -> Result<&'static Self, String> {
        // SAFETY: this is the name of NVIDIA's driver.
        let api = unsafe {
            let library = Library::new(LIBRARY).map_err(|error| {
                let cause = std::error::Error::source(&error).unwrap_or(&error);
                format!("NVIDIA's driver library {LIBRARY} could not be loaded ({cause})")
            })?;
            Api::bind(Box::leak(Box::new(library)))
        };
        let api = api.map_err(|name| format!("{LIBRARY} lacks {name}, which CUDA {OLDEST} has"))?;
        let mut driver = Self { path: file_of(&api), api, version: OLDEST };
        let mut number: c_int = 0;
        // SAFETY: the pointer is to a local.
        unsafe { ask!(driver, cuDriverGetVersion(&mut number)) }?;
        driver.version = Version { major: number as u32 / 1000, minor: number as u32 % 1000 / 10 };
        Ok(Box::leak(Box::new(driver)))
    }

    pub fn initialize(&self) -> Result<(), String> {
        if self.version < OLDEST {
            let Self { path, version, .. } = self;
            return Err(format!("{path} is for CUDA {version}, and Sunda needs {OLDEST} or later"));
        }
        // SAFETY: the call takes no pointer.
        unsafe { ask!(self, cuInit(0)) }?;
        stop_calls_at_exit();
        Ok(())
    }

    /// The only way to the driver's functions.
    #[inline]
    pub fn call(&self, body: impl FnOnce(&Api) -> CUresult) -> CUresult {
        CALLS_UNDER_WAY.fetch_add(1, SeqCst);
        let status =
            if IS_EXITING.load(SeqCst) { CUDA_ERROR_DEINITIALIZED } else { body(&self.api) };
        CALLS_UNDER_WAY.fetch_sub(1, SeqCst);
        status
    }

    pub fn ask(&self, function: &str, body: impl FnOnce(&Api) -> CUresult) -> Result<(), String> {
        match self.call(body) {
            CUDA_SUCCESS => Ok(()),
            status => Err(format!("{function} of {} gave {}", self.path, self.describe(status))),
        }
    }

    pub fn describe(&self, status: CUresult) -> String {
        let (mut name, mut meaning) = (ptr::null(), ptr::null());
        // SAFETY: the pointers are to locals, which the driver points at static text or at null.
        unsafe {
            self.call(|api| (api.cuGetErrorName)(status, &mut name));
            self.call(|api| (api.cuGetErrorString)(status, &mut meaning));
            match text(name).zip(text(meaning)) {
                Some((name, meaning)) => format!("{name} ({status}: {meaning})"),
                None => format!("error {status}"),
            }
        }
    }
}

/// # Safety
///
/// `start` is null or a C string.
unsafe fn text(start: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into())
}

fn file_of(api: &Api) -> String {
    // SAFETY: `Dl_info` is pointers, which may be null, and `dladdr` makes them C strings.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(api.cuInit as *const _, &mut found);
        text(found.dli_fname).unwrap_or_else(|| LIBRARY.into())
    }
}

/// The driver tears itself down in exit handlers while daemon threads still run. Handlers run last
/// first, so call this after each step at which the driver may have added one. A JVM shutdown hook
/// would be too early, since other hooks may use the GPU.
pub fn stop_calls_at_exit() {
    unsafe extern "C" {
        /// Unlike `atexit`, it does not go through the stub that drops LLVM's destructors.
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn stop(_: c_int, _: *mut c_void) {
        if IS_EXITING.swap(true, SeqCst) {
            return;
        }
        let start = Instant::now();
        while CALLS_UNDER_WAY.load(SeqCst) > 0 && start.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
    }
    // SAFETY: this library is never unloaded.
    unsafe { on_exit(stop, ptr::null_mut()) };
}
