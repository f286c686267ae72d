//! cpu

pub mod heap;
pub mod printf;
