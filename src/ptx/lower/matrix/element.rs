//! The types of matrix elements.

use crate::ir::library::{Lanes, NarrowFloat};
use crate::ir::{Builder, Rounding, Type, Value};
use crate::ptx::lower::modifiers::Choices;
use crate::ptx::scalar::Scalar;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Element {
    Half,
    Brain,
    Tensor,
    Byte(NarrowFloat),
    Single,
    Double,
    Integer { bits: u32, signed: bool },
    Bit,
}

const WORD: Element = Element::Integer { bits: 32, signed: true };

pub const ELEMENTS: Choices<Element> = &[
    (".f16", Element::Half),
    (".bf16", Element::Brain),
    (".tf32", Element::Tensor),
    (".e4m3", Element::Byte(NarrowFloat::E4M3)),
    (".e5m2", Element::Byte(NarrowFloat::E5M2)),
    (".f32", Element::Single),
    (".f64", Element::Double),
    (".s32", WORD),
    (".s8", Element::Integer { bits: 8, signed: true }),
    (".u8", Element::Integer { bits: 8, signed: false }),
    (".s4", Element::Integer { bits: 4, signed: true }),
    (".u4", Element::Integer { bits: 4, signed: false }),
    (".b1", Element::Bit),
];

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bit => 1,
            Self::Byte(_) => 8,
            Self::Half | Self::Brain => 16,
            Self::Tensor | Self::Single => 32,
            Self::Double => 64,
            Self::Integer { bits, .. } => bits,
        }
    }

    /// The type of the registers that hold it.
    pub fn register(self) -> Scalar {
        match self {
            Self::Single => Scalar::F32,
            Self::Double => Scalar::F64,
            _ => Scalar::B32,
        }
    }

    pub fn per_register(self) -> u32 {
        self.register().bits() / self.bits()
    }

    /// Whether A may be of this type and B of the other.
    pub fn multiplies(self, other: Self) -> bool {
        match (self, other) {
            (Self::Single | WORD, _) => false,
            (Self::Byte(_), Self::Byte(_)) => true,
            (Self::Integer { bits, .. }, Self::Integer { .. }) => bits == other.bits(),
            _ => self == other,
        }
    }

    pub fn accumulates_in(self, sum: Self) -> bool {
        match self {
            Self::Half | Self::Byte(_) => matches!(sum, Self::Half | Self::Single),
            Self::Brain | Self::Tensor => sum == Self::Single,
            Self::Double => sum == Self::Double,
            _ => sum == WORD,
        }
    }

    /// The elements of a register as `F32`, `F64` or `I32`. Bits stay together in their word.
    pub fn unpack(self, b: &mut Builder, register: Value) -> Lanes {
        let count = if self == Self::Bit { 1 } else { self.per_register() };
        let element = |index| {
            let mut widen = |format: NarrowFloat, position| {
                let lowered = b.shift_right(register, position, false);
                b.widen_float(lowered, format)
            };
            let position = index * self.bits();
            match self {
                Self::Half => widen(NarrowFloat::HALF, position),
                Self::Brain => widen(NarrowFloat::BRAIN, position),
                Self::Tensor => widen(NarrowFloat::TENSOR, 32 - NarrowFloat::TENSOR.bits()),
                Self::Byte(format) => widen(format, position),
                Self::Integer { bits, signed } => b.field(register, position, bits, signed),
                Self::Single | Self::Double | Self::Bit => register,
            }
        };
        (0..count).map(element).collect()
    }

    /// The registers of an accumulator.
    pub fn pack(self, b: &mut Builder, sums: Vec<Value>) -> Vec<Value> {
        if self != Self::Half {
            return sums;
        }
        let narrow = |&sum| b.narrow_float(sum, NarrowFloat::HALF, Rounding::Nearest.into());
        let halves: Lanes = sums.iter().map(narrow).collect();
        b.regroup(&halves, Type::I32).to_vec()
    }
}
