//! A stand-in for `libcuda.so.1`, on which tests run the CUDA device where there is no GPU.
//!
//! It runs kernels on the CPU device, in memory of its own, and holds queued work back until it is
//! waited for. It exports only the current name of each function. Breaking a rule of the driver's
//! documentation panics, which aborts the process. It shows nothing of speed or of hardware.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `STAND_IN_GPUS` | How many GPUs there are; 1 by default |
//! | `STAND_IN_VERSION` | What `cuDriverGetVersion` gives; 13020 by default |
//! | `STAND_IN_FAIL` | As `cuInit=100,cuMemAlloc_v2=2@3`: a status for every call, or the third |
//! | `STAND_IN_TRACE` | Prints the name of each call |
//! | `STAND_IN_PTXAS` | NVIDIA's assembler, which must then accept each module too |
//!
//! Each function takes pointers as `cuda.h` describes them, which is what makes its body sound.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

/// Exports functions whose bodies give a [`Status`].
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(clippy::too_many_arguments, clippy::redundant_closure_call)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> u32 {
            let outcome = crate::enter(stringify!($name)).and_then(|()| (|| $body)());
            outcome.err().unwrap_or(0)
        }
    )*};
}

mod memory;
mod modules;
mod streams;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, ptr, thread};

use parking_lot::Mutex;
use sunda::cpu::CpuDevice;

type Status<T = ()> = Result<T, u32>;

const INVALID_VALUE: u32 = 1;
const NOT_INITIALIZED: u32 = 3;
const NO_DEVICE: u32 = 100;
const INVALID_DEVICE: u32 = 101;
const NAMES: [(u32, &CStr); 9] = [
    (1, c"CUDA_ERROR_INVALID_VALUE"),
    (2, c"CUDA_ERROR_OUT_OF_MEMORY"),
    (34, c"CUDA_ERROR_STUB_LIBRARY"),
    (46, c"CUDA_ERROR_DEVICE_UNAVAILABLE"),
    (100, c"CUDA_ERROR_NO_DEVICE"),
    (218, c"CUDA_ERROR_INVALID_PTX"),
    (221, c"CUDA_ERROR_JIT_COMPILER_NOT_FOUND"),
    (700, c"CUDA_ERROR_ILLEGAL_ADDRESS"),
    (719, c"CUDA_ERROR_LAUNCH_FAILED"),
];

const MEMORY_BYTES: usize = 8 << 30;
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
const MAX_SHARED_BYTES: u32 = 227 << 10;

static CPU: LazyLock<CpuDevice> = LazyLock::new(|| CpuDevice::new(2));
static GPUS: LazyLock<Vec<Gpu>> =
    LazyLock::new(|| (0..setting("STAND_IN_GPUS", 1)).map(|_| Gpu::default()).collect());
static IS_INITIALIZED: AtomicBool = AtomicBool::new(false);
static IS_TORN_DOWN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CONTEXTS: RefCell<Vec<&'static Gpu>> = const { RefCell::new(Vec::new()) };
}

/// Its address is its primary context.
#[derive(Default)]
struct Gpu {
    is_retained: AtomicBool,
    /// The sticky error, or zero.
    ruin: AtomicU32,
}

fn setting(name: &str, default: u32) -> u32 {
    env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

fn version() -> u32 {
    setting("STAND_IN_VERSION", 13020)
}

fn enter(function: &'static str) -> Status {
    static FAILURES: LazyLock<String> =
        LazyLock::new(|| env::var("STAND_IN_FAIL").unwrap_or_default());
    static IS_TRACING: LazyLock<bool> = LazyLock::new(|| env::var_os("STAND_IN_TRACE").is_some());
    static CALLS: Mutex<BTreeMap<&str, u32>> = Mutex::new(BTreeMap::new());
    assert!(!IS_TORN_DOWN.load(SeqCst), "{function} was called after the driver's exit handler");
    if *IS_TRACING {
        println!("{function}");
    }
    let number = *CALLS.lock().entry(function).and_modify(|count| *count += 1).or_insert(1);
    for failure in FAILURES.split(',').filter_map(|it| it.strip_prefix(function)?.strip_prefix('='))
    {
        let (status, only) = failure.split_once('@').unwrap_or((failure, ""));
        if only.is_empty() || only.parse() == Ok(number) {
            return Err(status.parse().expect("a status"));
        }
    }
    Ok(())
}

fn require(condition: bool, otherwise: u32) -> Status {
    if condition { Ok(()) } else { Err(otherwise) }
}

fn gpu(device: i32) -> Status<&'static Gpu> {
    require(IS_INITIALIZED.load(SeqCst), NOT_INITIALIZED)?;
    GPUS.get(device as usize).ok_or(INVALID_DEVICE)
}

fn current() -> Status<&'static Gpu> {
    let gpu = CONTEXTS.with_borrow(|stack| *stack.last().expect("a current context"));
    let ruin = gpu.ruin.load(SeqCst);
    require(ruin == 0, ruin).map(|()| gpu)
}

/// The live objects of one kind, each of which belongs to a context.
struct Table<T>(Mutex<BTreeMap<usize, (&'static Gpu, Arc<T>)>>);

impl<T> Table<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    unsafe fn create(&self, handle: *mut usize, object: T) -> Status {
        static ISSUED: AtomicUsize = AtomicUsize::new(16);
        *handle = ISSUED.fetch_add(1, SeqCst);
        self.0.lock().insert(*handle, (current()?, Arc::new(object)));
        Ok(())
    }

    fn get(&self, handle: usize) -> Status<Arc<T>> {
        let current = current()?;
        let (owner, object) = self.0.lock().get(&handle).expect("a live handle").clone();
        assert!(ptr::eq(owner, current), "the handle belongs to another context");
        Ok(object)
    }

    fn destroy(&self, handle: usize) -> Status<Arc<T>> {
        self.get(handle).inspect(|_| _ = self.0.lock().remove(&handle))
    }
}

/// Lingers, so that a thread which still makes calls is caught.
extern "C" fn tear_down(_: i32, _: *mut c_void) {
    IS_TORN_DOWN.store(true, SeqCst);
    thread::sleep(Duration::from_millis(30));
}

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
}

unsafe fn name_status(status: u32, name: *mut *const c_char) -> Status {
    *name =
        NAMES.iter().find(|(known, _)| *known == status).map_or(ptr::null(), |it| it.1.as_ptr());
    require(!(*name).is_null(), INVALID_VALUE)
}

export! {
    fn cuInit(flags: u32) {
        require(flags == 0, INVALID_VALUE)?;
        require(!GPUS.is_empty(), NO_DEVICE)?;
        if !IS_INITIALIZED.swap(true, SeqCst) {
            on_exit(tear_down, ptr::null_mut());
        }
        Ok(())
    }

    fn cuDriverGetVersion(number: *mut u32) {
        *number = version();
        Ok(())
    }

    fn cuGetErrorName(status: u32, name: *mut *const c_char) {
        name_status(status, name)
    }

    fn cuGetErrorString(status: u32, meaning: *mut *const c_char) {
        name_status(status, meaning).map(|()| *meaning = c"from the stand-in".as_ptr())
    }

    fn cuDeviceGetCount(count: *mut i32) {
        gpu(0).map(|_| *count = GPUS.len() as i32)
    }

    fn cuDeviceGet(device: *mut i32, ordinal: i32) {
        gpu(ordinal).map(|_| *device = ordinal)
    }

    fn cuDeviceGetName(name: *mut c_char, length: i32, device: i32) {
        let own = c"stand-in";
        require(length as usize > own.count_bytes(), INVALID_VALUE)?;
        gpu(device).map(|_| name.copy_from(own.as_ptr(), own.count_bytes() + 1))
    }

    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: i32) {
        gpu(device).map(|_| *bytes = MEMORY_BYTES)
    }

    fn cuDeviceGetAttribute(value: *mut u32, attribute: u32, device: i32) {
        let known =
            [(4, 64), (8, DEFAULT_SHARED_BYTES), (16, 2), (75, 9), (76, 0), (97, MAX_SHARED_BYTES)];
        gpu(device)?;
        *value = known.iter().find(|(number, _)| *number == attribute).ok_or(INVALID_VALUE)?.1;
        Ok(())
    }

    fn cuDevicePrimaryCtxRetain(context: *mut *const Gpu, device: i32) {
        gpu(device)?.is_retained.store(true, SeqCst);
        gpu(device).map(|gpu| *context = gpu)
    }

    fn cuCtxPushCurrent_v2(context: *const Gpu) {
        let gpu = GPUS.iter().find(|&gpu| ptr::eq(gpu, context)).expect("a context");
        assert!(gpu.is_retained.load(SeqCst), "the context is not retained");
        CONTEXTS.with_borrow_mut(|stack| {
            assert!(stack.len() < 2, "contexts are pushed and never popped");
            stack.push(gpu);
        });
        Ok(())
    }

    fn cuCtxPopCurrent_v2(context: *mut *const Gpu) {
        *context = CONTEXTS.with_borrow_mut(Vec::pop).expect("a current context");
        Ok(())
    }
}
