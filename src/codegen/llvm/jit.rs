//! Loads objects into this process through ORC, and unloads them.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::LLVMErrorRef;
use inkwell::llvm_sys::orc2::lljit::*;
use inkwell::llvm_sys::orc2::*;

use super::machine::initialize_host;
use super::module::exported_name;
use super::{Error, Object, c_string, check};

/// Machine code in executable memory, freed on drop.
pub struct Code {
    jit: &'static Jit,
    tracker: LLVMOrcResourceTrackerRef,
    module_id: u64,
}

// SAFETY: ORC's session locks around every operation on a tracker.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    pub fn load(object: &Object) -> Result<Self, Error> {
        static JIT: LazyLock<Result<Jit, Error>> = LazyLock::new(Jit::new);
        let jit = JIT.as_ref().map_err(Clone::clone)?;
        let (start, length) = (object.bytes.as_ptr().cast(), object.bytes.len());
        // SAFETY: the JIT lives for ever, and takes over the copy of the object.
        unsafe {
            let tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit.0));
            let code = Self { jit, tracker, module_id: object.module_id };
            let copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, length, c"kernel".as_ptr());
            check(LLVMOrcLLJITAddObjectFileWithRT(jit.0, tracker, copy))?;
            Ok(code)
        }
    }

    /// The address of an exported function, valid while `self` lives. The first call links.
    pub fn address(&self, name: &str) -> Result<*const (), Error> {
        let symbol = c_string(&exported_name(name, self.module_id));
        let mut address = 0;
        // SAFETY: the JIT lives for ever, and the name outlives the call.
        unsafe { check(LLVMOrcLLJITLookup(self.jit.0, &mut address, symbol.as_ptr()))? };
        Ok(address as *const ())
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        /// Sweeping visits every name, live or dead.
        const MODULES_PER_SWEEP: u64 = 256;
        // SAFETY: `self` owns the tracker, and the JIT lives for ever.
        unsafe {
            log_error(null_mut(), LLVMOrcResourceTrackerRemove(self.tracker));
            LLVMOrcReleaseResourceTracker(self.tracker);
            if self.module_id.is_multiple_of(MODULES_PER_SWEEP) {
                let session = LLVMOrcLLJITGetExecutionSession(self.jit.0);
                let names = LLVMOrcExecutionSessionGetSymbolStringPool(session);
                LLVMOrcSymbolStringPoolClearDeadEntries(names);
            }
        }
    }
}

struct Jit(LLVMOrcLLJITRef);

// SAFETY: LLJIT may be used from many threads at once.
unsafe impl Send for Jit {}
// SAFETY: as above.
unsafe impl Sync for Jit {}

impl Jit {
    fn new() -> Result<Self, Error> {
        const EXPORTED_AND_CALLABLE: u8 = 1 | 4;
        initialize_host();
        let mut jit = null_mut();
        // SAFETY: a null builder asks for the defaults. The unit takes over the interned names,
        // and the library takes over the unit.
        unsafe {
            check(LLVMOrcCreateLLJIT(&mut jit, null_mut()))?;
            let session = LLVMOrcLLJITGetExecutionSession(jit);
            LLVMOrcExecutionSessionSetErrorReporter(session, log_error, null_mut());
            let mut symbols = library().map(|(name, address)| LLVMOrcCSymbolMapPair {
                Name: LLVMOrcLLJITMangleAndIntern(jit, name.as_ptr()),
                Sym: LLVMJITEvaluatedSymbol {
                    Address: address as u64,
                    Flags: LLVMJITSymbolFlags {
                        GenericFlags: EXPORTED_AND_CALLABLE,
                        TargetFlags: 0,
                    },
                },
            });
            let unit = LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len());
            check(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit), unit))?;
        }
        Ok(Self(jit))
    }
}

extern "C" fn log_error(_: *mut c_void, error: LLVMErrorRef) {
    // SAFETY: both ORC and `Code::drop` hand the error over.
    if let Err(error) = unsafe { check(error) } {
        log::error!("{error}");
    }
}

/// The maths functions that LLVM calls where the host has no instruction. The process may not
/// have libm in its global scope, as it has the C library for `memcpy` and its like.
fn library() -> [(&'static CStr, *const ()); 12] {
    macro_rules! entry {
        ($name:literal, $ty:ident::$method:ident($($x:ident),*)) => {{
            extern "C" fn call($($x: $ty),*) -> $ty {
                $ty::$method($($x),*)
            }
            ($name, call as *const ())
        }};
    }
    [
        entry!(c"fmaf", f32::mul_add(a, b, c)),
        entry!(c"fma", f64::mul_add(a, b, c)),
        entry!(c"floorf", f32::floor(a)),
        entry!(c"floor", f64::floor(a)),
        entry!(c"ceilf", f32::ceil(a)),
        entry!(c"ceil", f64::ceil(a)),
        entry!(c"truncf", f32::trunc(a)),
        entry!(c"trunc", f64::trunc(a)),
        entry!(c"roundevenf", f32::round_ties_even(a)),
        entry!(c"roundeven", f64::round_ties_even(a)),
        entry!(c"rintf", f32::round_ties_even(a)),
        entry!(c"rint", f64::round_ties_even(a)),
    ]
}
