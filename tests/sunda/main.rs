//! Sunda's Rust integration tests, in one binary because linking LLVM is slow.

mod addressing;
mod arithmetic;
mod control;
mod corners;
mod differential;
mod hsail;
mod ir;
mod jit;
mod libraries;
mod nvptx;
mod ptx;
mod services;
mod support;
mod synchronization;
mod usage;
mod vectorizer;
