//! The sizes past which a module is refused. `docs/ptx.md` states them.

pub const MODULE_BYTES: usize = 1 << 30;
/// Of blocks, parentheses, operators and array dimensions.
pub const NESTING: usize = 128;
/// The names in one range such as `%r<100>`.
pub const RANGE: u64 = 1 << 24;
pub const VARIABLE_BYTES: u64 = 1 << 32;
/// Of all initialisers together.
pub const INITIALIZED_BYTES: u64 = 1 << 28;
pub const ALIGNMENT: u64 = 1 << 16;
/// Of one function's parameters together, and of any other `.param` variable.
pub const PARAMETER_BYTES: u64 = 1 << 15;
/// The IR instructions and variables of a kernel with its callees.
pub const KERNEL_OPERATIONS: usize = 1 << 23;
