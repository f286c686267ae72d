//! The sizes past which a module or a kernel is refused. `docs/hsail.md` states them.

pub const MODULE_BYTES: usize = 1 << 30;
/// Of a name or a number.
pub const TOKEN_BYTES: usize = 1024;
pub const GLOBAL_BYTES: u64 = 1 << 32;
/// Of all initialisers together.
pub const INITIALIZED_BYTES: usize = 1 << 28;
/// Of one kernel's group variables. A device allows less.
pub const GROUP_BYTES: u64 = 1 << 24;
pub const KERNARG_BYTES: u64 = 1 << 15;
/// Of one function.
pub const PARAMETERS: usize = 1 << 12;
/// The references followed to find which group variables each kernel reaches.
pub const GROUP_SEARCH_STEPS: usize = 1 << 26;
/// The IR instructions of a kernel with its callees.
pub const KERNEL_OPERATIONS: usize = 1 << 23;
