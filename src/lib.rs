//! Sunda runs GPU kernels on Java values. `docs/architecture.md` describes the whole.
//!
//! A module imports only from those declared before it.

pub mod ir;

pub mod ptx;

pub mod hsail;

pub mod passes;

pub mod codegen;

pub mod device;

pub mod cpu;

pub mod cuda;

pub mod nvrtc;

pub mod runtime;

mod jvm;
