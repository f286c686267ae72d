//! The typed SSA form in which every front end describes one thread of a kernel.
//!
//! The documentation of [`Op`] is the specification. Every operation is total: no input makes it
//! undefined, so nothing that a kernel computes can defeat a bounds check.

mod builder;
mod cfg;
mod function;
pub mod library;
mod module;
mod op;
mod print;
mod source;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use function::{Block, BlockData, Edge, Function, Inst, Terminator, Trap, Value, Variable};
pub use module::{
    FunctionId, Global, GlobalId, Kernel, Module, Parameter, ParameterType, Relocation, Symbol,
};
pub use op::{
    Access, Approximation, AtomicOp, Axis, BarrierKind, BinaryOp, Conversion, FloatOp, Op, Origin,
    Predicate, Query, Rounding, Service, Space, UnaryOp, VectorOp,
};
pub use source::{CompileError, Location, Span};
pub use types::Type;
pub use verify::{VerifyError, verify, verify_kernel};

/// The number of threads in a warp.
pub const WARP_SIZE: u32 = 32;
