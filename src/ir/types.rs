//! The types of values.

/// The type of a value. Integers have no sign; operations do. Narrower floats travel as integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// The type of an operation that has no result.
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    /// The integer type of a width.
    pub fn integer(bits: u32) -> Option<Self> {
        [Self::Bool, Self::I8, Self::I16, Self::I32, Self::I64]
            .into_iter()
            .find(|t| t.bits() == bits)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// True for `Bool` too, which is the integer of one bit.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Void
    }

    /// The integer type of the same width.
    pub fn as_integer(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 => Self::I64,
            other => other,
        }
    }

    /// The value with every bit of this type set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// The signed number that the low bits of `bits` spell in this type.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits().max(1);
        (bits << unused) as i64 >> unused
    }
}
