//! Turns the IR into LLVM IR, and that into machine code.

pub mod arithmetic;
pub mod dump;
pub mod llvm;
pub mod nvptx;
pub mod vector;
