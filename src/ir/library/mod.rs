//! Compound operations that front ends share, as further methods of [`Builder`](super::Builder).
//!
//! Each expands to primitives, and picks a shorter expansion where an operand is a constant.

mod atomic;
mod bits;
mod compare;
mod float;
mod frame;
mod integer;
mod lanes;
mod narrow;

pub use compare::Relation;
pub use float::FloatClass;
pub use frame::{FRAME_BYTES, FrameSlot, STACK_BYTES, StackArea};
pub use lanes::Lanes;
pub use narrow::{NarrowFloat, Narrowing};
