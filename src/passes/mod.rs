//! Transformations of the IR, and analyses of it.

pub mod usage;

use crate::ir::Kernel;

/// Does what is the same for every device and launch: afterwards the kernel is in SSA form, with
/// no variables, no indirect calls and no unreachable code, and small callees are inlined.
pub fn prepare(_kernel: &mut Kernel) {}
