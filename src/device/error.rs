//! How work on a device fails.

use crate::ir::{CompileError, Space, Span, Trap};

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error("{}", .0.kind)]
    Fault(Box<Fault>),
    #[error("{0}")]
    InvalidArgument(String),
    #[error("could not allocate {bytes} bytes for {purpose}")]
    OutOfMemory { bytes: u64, purpose: &'static str },
    /// The device can do no more work, in this process.
    #[error("{0}")]
    Lost(String),
    /// What went wrong in one step of a graph, by its index.
    #[error("{1}")]
    InStep(usize, Box<DeviceError>),
    /// A GPU's driver refused something for a reason of its own.
    #[error("{0}")]
    Driver(String),
    /// A defect in Sunda, or a refusal by the operating system.
    #[error("{0}")]
    Internal(String),
}

/// Something that one thread did, which ended its launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub span: Span,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error(transparent)]
    Memory(MemoryFault),
    #[error("{}", describe_trap(*.0))]
    Trap(Trap),
    #[error("assertion `{message}` failed in {function} at {file}:{line}")]
    Assertion { message: String, file: String, line: u32, function: String },
    #[error("a barrier can never complete: {0}")]
    Deadlock(String),
    #[error("atomic operation on local memory")]
    LocalAtomic,
    #[error("free of {0:#x}, which is not a live result of malloc")]
    BadFree(u64),
}

fn describe_trap(trap: Trap) -> &'static str {
    match trap {
        Trap::Requested => "the kernel executed a trap",
        Trap::BadCall => "indirect call through a pointer that is no function of that type",
        Trap::BadBranch => "indexed branch past the end of its table",
        Trap::StackOverflow => "call stack overflow",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} of {size} bytes at offset {offset} {problem}", if *.write { "store" } else { "load" })]
pub struct MemoryFault {
    pub problem: MemoryProblem,
    pub write: bool,
    pub space: Space,
    /// The kernel parameter whose buffer the pointer came from.
    pub parameter: Option<u32>,
    /// From the start of the buffer or space; the address itself if it belongs to none.
    pub offset: i64,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryProblem {
    #[error("is outside the {length} bytes")]
    OutOfBounds { length: u64 },
    #[error("goes through a null pointer")]
    Null,
    #[error("goes through a pointer to no live buffer")]
    Unmapped,
    #[error("is not aligned to {align} bytes")]
    Misaligned { align: u32 },
    #[error("is in read-only memory")]
    ReadOnly,
}
