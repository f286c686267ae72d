//! The calling convention of compiled Java methods. `docs/method-abi.md` specifies it.
//!
//! What the objects in an image are is the caller's affair. This module gives the image its place
//! on the device, and runs the deoptimization and allocation protocols around it.

mod binding;
mod eden;
mod kernel;
mod launch;
mod workspace;

use std::sync::Arc;

use memchr::memmem;
use parking_lot::Mutex;

pub use kernel::MethodKernel;
pub use launch::{GuestArray, MethodLaunch};
pub use workspace::Needs;

use super::{Error, Program};
use crate::device::on_compiler_thread;
use crate::hsail;

/// Graal writes its comment on the second line.
const COMMENT_WITHIN: usize = 16 << 10;

/// What a program knows of the methods that it was compiled from.
pub struct Methods {
    comment: Option<String>,
    /// Each with its name and shape.
    kernels: Mutex<Vec<([String; 2], Arc<MethodKernel>)>>,
}

impl Methods {
    pub(super) fn new(code: &[u8]) -> Self {
        Self { comment: find_comment(code), kernels: Mutex::default() }
    }
}

/// Finds a line such as `// static method HotSpotMethod<Sum.run(int[], int)>`.
fn find_comment(code: &[u8]) -> Option<String> {
    let head = &code[..code.len().min(COMMENT_WITHIN)];
    let middle = memmem::find(head, b" method HotSpotMethod<")?;
    hsail::is_hsail(&String::from_utf8_lossy(head)).then_some(())?;
    let start = memchr::memrchr(b'\n', &head[..middle])? + 1;
    let line = head[start..].split(|&byte| byte == b'\n').next()?;
    Some(String::from_utf8_lossy(line).trim().strip_prefix("//")?.trim().into())
}

impl Program {
    pub fn method_comment(&self) -> Option<&str> {
        self.methods.comment.as_deref()
    }

    /// Compiles a kernel as a method, the first time that it is asked for, and gives its number.
    /// `shape` is a descriptor with `L` for each reference and `T` for the receiver: `TLI)V`.
    pub fn open_method(&self, name: &str, shape: &str) -> Result<usize, Error> {
        let key = [name, shape].map(String::from);
        if let Some(known) = self.methods.kernels.lock().iter().position(|it| it.0 == key) {
            return Ok(known);
        }
        let kernel =
            on_compiler_thread(|| MethodKernel::compile(self, self.symbol(name, None)?, shape))??;
        let mut kernels = self.methods.kernels.lock();
        kernels.push((key, Arc::new(kernel)));
        Ok(kernels.len() - 1)
    }

    pub fn method(&self, number: usize) -> Arc<MethodKernel> {
        self.methods.kernels.lock()[number].1.clone()
    }
}
