//! A unit of compilation, with a context of its own so that all its memory goes with it.

use std::cell::RefCell;
use std::ffi::c_void;
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::{Builder, Error, Target, take_message};

type Diagnostics = RefCell<Vec<String>>;

pub struct Module {
    pub(super) context: LLVMContextRef,
    pub(super) raw: LLVMModuleRef,
    /// Distinguishes this module's exported names from those of all others in the process.
    pub(super) id: u64,
    diagnostics: Rc<Diagnostics>,
}

impl Module {
    pub fn new(target: &Target) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let diagnostics = Rc::<Diagnostics>::default();
        // SAFETY: the strings are copied, and `diagnostics` outlives the context.
        unsafe {
            let context = LLVMContextCreate();
            let list = Rc::as_ptr(&diagnostics).cast_mut().cast();
            LLVMContextSetDiagnosticHandler(context, Some(record_diagnostic), list);
            LLVMContextSetDiscardValueNames(context, 1);
            let raw = LLVMModuleCreateWithNameInContext(c"kernel".as_ptr(), context);
            LLVMSetTarget(raw, target.triple.as_ptr());
            LLVMSetDataLayout(raw, target.layout.as_ptr());
            Self { context, raw, id: NEXT_ID.fetch_add(1, Ordering::Relaxed), diagnostics }
        }
    }

    pub fn builder(&self) -> Builder<'_> {
        Builder::new(self)
    }

    pub fn verify(&self) -> Result<(), Error> {
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let mut message = std::ptr::null_mut();
        // SAFETY: the module is live, and the verifier always sets the message.
        let (broken, text) = unsafe {
            let broken = LLVMVerifyModule(self.raw, action, &mut message) != 0;
            (broken, take_message(message))
        };
        if broken { Err(Error(text)) } else { Ok(()) }
    }

    /// Fails if passes or code generation have reported errors since the last call.
    pub(super) fn check_diagnostics(&self) -> Result<(), Error> {
        let errors = self.diagnostics.take();
        if errors.is_empty() { Ok(()) } else { Err(Error(errors.join("\n"))) }
    }
}

/// The symbol of a function that a module exports.
pub(super) fn exported_name(name: &str, module_id: u64) -> String {
    format!("{name}_{module_id}")
}

/// Without a handler, LLVM ends the process at the first error.
extern "C" fn record_diagnostic(info: LLVMDiagnosticInfoRef, list: *mut c_void) {
    // SAFETY: `info` lives for this call, and `list` is the one that `Module::new` registered.
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let text = take_message(LLVMGetDiagInfoDescription(info));
            (*list.cast::<Diagnostics>()).borrow_mut().push(text);
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the module is live, and the string is handed over.
        f.write_str(&unsafe { take_message(LLVMPrintModuleToString(self.raw)) })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: every handle into the context borrows `self`. The context frees its module.
        unsafe { LLVMContextDispose(self.context) }
    }
}
