//! The operations. Operands are named in order, in parentheses.

use super::{FunctionId, GlobalId, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a value, zero-extended.
    Const(u64),
    /// A parameter of a block. It stands in no block's instruction list.
    BlockParameter,
    /// Reads a mutable variable, which starts as zero. `passes::ssa` removes all variables.
    Get(Variable),
    /// (value)
    Set(Variable),
    /// (source) One result of a `Load` or `Atomic` of several elements, or of a call.
    Extract(u16),

    /// (a)
    Unary(UnaryOp),
    /// (a, b), both of the result's type.
    Binary(BinaryOp),
    /// (operands) IEEE 754 arithmetic, correctly rounded, with subnormals. The bits of a NaN
    /// result are unspecified.
    Float(FloatOp, Rounding),
    /// (a)
    Approximate(Approximation),
    /// (a, b) Gives `Bool`.
    Compare(Predicate),
    /// (condition, if true, if false)
    Select,
    /// (a) Converts to the result's type.
    Convert(Conversion),

    Query(Query),
    /// The address of a variable in its own space, of [`Space::address_type`].
    GlobalAddress(GlobalId),
    /// The [`Space::Local`] address of this offset in the running function's frame.
    FrameAddress(u32),
    /// (address) The generic address of an address in `Shared`, `Local`, `Constant` or
    /// `Argument`. A global address is already generic.
    ToGeneric(Space),
    /// (generic address) The inverse of `ToGeneric`.
    FromGeneric(Space),
    /// (generic address) Whether it lies in the space.
    InSpace(Space),

    /// (address) With one element it gives that element. With more it has their type and is used
    /// only by `Extract`.
    Load(Access),
    /// (address, elements)
    Store(Access),
    /// (address, operands) Gives the old contents, as `Load` does, and is sequentially consistent.
    /// Two `I64` elements are one 128-bit value, low half first, for `Exchange` and
    /// `CompareExchange`.
    Atomic(AtomicOp, Access),
    /// Orders this thread's accesses as seen from other blocks. Within a block they are always
    /// seen in program order.
    Fence,

    /// (id, thread count) and for a reduction (predicate). Both are `I32`; there are 16 barriers,
    /// and a count of zero means every thread of the block that has not exited.
    Barrier(BarrierKind),
    /// (member mask) Waits until all lanes in the `I32` mask have exited or reached a `WarpSync`.
    /// The warp operations that follow it in its block then see all lanes that reached this one.
    WarpSync,
    /// (value, lane) The 32-bit value that lane `lane % 32` has. Unspecified if it is not active.
    Shuffle,
    /// (condition) An `I32` with a bit set for each active lane whose condition is true.
    Ballot,
    /// (value) An `I32` with a bit set for each active lane that has the same integer.
    Match,
    /// (value, member mask) Combines the `I32` values of the active lanes in the mask, with
    /// `Add`, `And`, `Or`, `Xor` or an integer minimum or maximum.
    Reduce(BinaryOp),

    /// (arguments) Has type `Void`; `Extract` gives the results.
    Call(FunctionId),
    /// (`I64` address, arguments) Calls the function of the kernel that has this address, these
    /// parameter types and the extracted results. Traps if there is none.
    CallIndirect,
    Service(Service),

    /// Made by `passes::vectorize` alone, for the CPU device.
    Vector(VectorOp),
}

/// What a kernel becomes once it is specialised for a launch and cut into segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// The `I32` number of this thread's lane within its vector.
    Lane,
    /// The `I32` number of this thread's vector within its block.
    VectorIndex,
    /// The value at this offset of [`Space::Argument`].
    Argument(u32),
    /// (`I64` base) or (base, `I32` index). The address of the access that follows, as
    /// `base + scale * extend(index)` from the start of the origin, or from zero without one.
    Address { origin: Option<Origin>, scale: i32, signed: bool },
    /// (value) The same value, as one element of merged stores. It keeps that store's span.
    Element,
    /// Reads one of the thread's slots, which keep values from segment to segment.
    LoadSlot(u32),
    /// (value)
    StoreSlot(u32),
    /// Makes the thread go on in this segment instead of ending at the `Exit` that follows.
    Resume(u32),
}

/// The memory that a pointer was derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The buffer passed for a kernel parameter.
    Parameter(u32),
    Global(GlobalId),
    Space(Space),
}

impl Op {
    /// Whether the result depends on the operands and the thread's identity alone.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::Const(_)
                | Self::Unary(_)
                | Self::Binary(_)
                | Self::Float(..)
                | Self::Approximate(_)
                | Self::Compare(_)
                | Self::Select
                | Self::Convert(_)
                | Self::Query(_)
                | Self::GlobalAddress(_)
                | Self::FrameAddress(_)
                | Self::ToGeneric(_)
                | Self::FromGeneric(_)
                | Self::InSpace(_)
                | Self::Vector(VectorOp::Lane | VectorOp::VectorIndex | VectorOp::Argument(_))
        )
    }

    /// Whether the operation reads other lanes of the warp.
    pub fn is_cross_lane(self) -> bool {
        matches!(self, Self::Shuffle | Self::Ballot | Self::Match | Self::Reduce(_))
    }

    /// Whether the operation must run even if its result is unused. A load may fault.
    pub fn has_effect(self) -> bool {
        let only_reads = matches!(
            self,
            Self::BlockParameter
                | Self::Get(_)
                | Self::Extract(_)
                | Self::Vector(
                    VectorOp::Address { .. } | VectorOp::Element | VectorOp::LoadSlot(_)
                )
        );
        !(self.is_pure() || self.is_cross_lane() || only_reads)
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    CountOnes,
    /// The width for zero.
    LeadingZeros,
    /// The width for zero.
    TrailingZeros,
    ReverseBits,
    /// Flips the sign bit.
    FloatNegate,
    /// Clears the sign bit.
    FloatAbs,
    /// Rounds a float to an integral float.
    Round(Rounding),
    /// Turns a subnormal into the zero of its sign.
    FlushSubnormal,
}

/// Integer arithmetic wraps. `Bool` takes `And`, `Or` and `Xor` only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The high half of the double-width product.
    MulHighSigned,
    MulHighUnsigned,
    /// Truncates. `x / 0` has all bits set, and `MIN / -1` is `MIN`.
    DivSigned,
    DivUnsigned,
    /// Has the dividend's sign. `x % 0` is `x`.
    RemSigned,
    RemUnsigned,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    And,
    Or,
    Xor,
    /// All shifts take their count modulo the width.
    ShiftLeft,
    ShiftRightSigned,
    ShiftRightUnsigned,
    /// Ignores one NaN operand, and takes -0 to be less than +0.
    FloatMin,
    FloatMax,
    /// The magnitude of `a` with the sign of `b`.
    CopySign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// `a * b + c`, rounded once.
    Fma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// Ties go to even.
    Nearest,
    Zero,
    Down,
    Up,
}

/// Functions of an `F32` within the error bounds of the PTX ISA's approximate instructions.
/// Subnormal inputs and results are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Approximation {
    Reciprocal,
    ReciprocalSqrt,
    Sqrt,
    Exp2,
    Log2,
    Sin,
    Cos,
    Tanh,
}

/// Swapped operands and negation give the other comparisons. A float comparison with a NaN is
/// false, except `Unordered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal,
    NotEqual,
    LessSigned,
    LessUnsigned,
    LessEqualSigned,
    LessEqualUnsigned,
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatLessEqual,
    Unordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// The same bits as another type.
    Bitcast,
    Truncate,
    ZeroExtend,
    SignExtend,
    SignedToFloat(Rounding),
    UnsignedToFloat(Rounding),
    /// Truncates and saturates; NaN gives zero.
    FloatToSigned,
    FloatToUnsigned,
    /// `F32` to `F64`.
    FloatExtend,
    /// `F64` to `F32`.
    FloatNarrow(Rounding),
    /// The IEEE half in an `I16` to `F32`.
    HalfToFloat,
    /// `F32` to the nearest IEEE half, in an `I16`.
    FloatToHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// Facts about the launch, each an `I32`. Threads fill warps with x varying fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    ThreadId(Axis),
    BlockSize(Axis),
    BlockId(Axis),
    /// In blocks.
    GridSize(Axis),
    LaneId,
    /// The warp's number within its block.
    WarpId,
    DynamicSharedBytes,
    /// Static and dynamic together.
    TotalSharedBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Any of the others.
    Generic,
    Global,
    /// The module's read-only variables.
    Constant,
    /// One for each block.
    Shared,
    /// One for each thread.
    Local,
    /// The kernel's parameters, read-only.
    Argument,
}

impl Space {
    /// A program with 32-bit pointers zero-extends its global and generic addresses.
    pub fn address_type(self) -> super::Type {
        match self {
            Self::Generic | Self::Global => super::Type::I64,
            _ => super::Type::I32,
        }
    }
}

/// A little-endian access to consecutive elements of one type other than `Bool`. It faults if it
/// leaves its buffer or is misaligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// The number of elements, at most 8.
    pub count: u8,
    /// The power of two that must divide the address.
    pub align: u8,
    /// Another thread may be reading or writing the place, and a loop may be waiting for that.
    pub volatile: bool,
}

impl Access {
    /// A plain, naturally aligned access.
    pub fn natural(space: Space, element: super::Type, count: u8) -> Self {
        Self { space, count, align: element.bytes() as u8 * count, volatile: false }
    }
}

/// What an atomic operation stores, given the `old` contents and its operand `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Exchange,
    /// (expected, new)
    CompareExchange,
    Add,
    And,
    Or,
    Xor,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    /// `if old >= x { 0 } else { old + 1 }`
    Increment,
    /// `if old == 0 || old > x { x } else { old - 1 }`
    Decrement,
    /// Rounds to nearest, and may flush subnormal operands and results.
    FloatAdd {
        flush: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BarrierKind {
    Wait,
    /// Counts without waiting.
    Arrive,
    /// Waits, and gives the number of threads whose predicate is true, as an `I32`.
    Count,
}

/// What a kernel asks of its device. Pointers are generic `I64` addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// (format, packed arguments) C's `vprintf`. Gives an `I32`.
    Print,
    /// (message, file, `I32` line, function) Ends the launch with a fault.
    AssertFailed,
    /// (`I64` size) Gives a 16-aligned pointer, or null.
    Allocate,
    /// (pointer)
    Free,
    /// An `I64` count of nanoseconds that never decreases.
    Clock,
}
