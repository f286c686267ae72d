//! Sunda's Rust integration tests, in one binary because linking LLVM is slow.

mod arithmetic;
mod ir;
mod jit;
