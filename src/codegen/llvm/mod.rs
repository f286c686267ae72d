//! A small safe layer over LLVM's C API, and the only code that calls it.
//!
//! A [`Builder`] fills a [`Module`], a [`Target`] turns that into an [`Object`], and [`Code`] loads
//! the object. Operations work alike on scalars and vectors, and a scalar counts as one lane.
//! Release builds of LLVM check nothing, so operand types are asserted here.

mod builder;
mod calls;
mod control;
mod gpu;
mod jit;
mod machine;
mod memory;
mod module;
mod values;
mod vectors;

use std::ffi::{CStr, CString, c_char};

pub use builder::Builder;
pub use calls::{Attribute, Function, Linkage};
pub use control::Block;
use inkwell::llvm_sys::core::LLVMDisposeMessage;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
pub use jit::Code;
pub use machine::{Feature, FeatureLevel, Object, OptLevel, Target};
pub use memory::ReadModifyWrite;
pub use module::Module;
pub use values::{Type, Value};

/// What LLVM said when it refused something.
#[derive(Clone, Debug, thiserror::Error)]
#[error("LLVM: {0}")]
pub struct Error(String);

/// Values go unnamed, which is faster.
const UNNAMED: *const c_char = c"".as_ptr();

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names given to LLVM have no NUL")
}

/// # Safety
///
/// `message` is a string that LLVM has handed over, to be freed by `LLVMDisposeMessage`.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
///
/// `error` is null, or an error that LLVM has handed over.
unsafe fn check(error: LLVMErrorRef) -> Result<(), Error> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: taking the message consumes the error, and the message is freed after its last use.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(Error(text))
    }
}
