//! PTX's types.

use std::fmt;

use crate::ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    /// A format that lives in untyped registers.
    Packed,
}

macro_rules! scalars {
    ($($variant:ident $name:literal $class:ident $bits:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar {
            $($variant,)*
        }

        impl Scalar {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// With its dot.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn class(self) -> Class {
                match self {
                    $(Self::$variant => Class::$class,)*
                }
            }

            pub fn bits(self) -> u32 {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }
        }
    };
}

scalars! {
    Pred ".pred" Predicate 1,
    B8 ".b8" Bits 8,
    B16 ".b16" Bits 16,
    B32 ".b32" Bits 32,
    B64 ".b64" Bits 64,
    B128 ".b128" Bits 128,
    U8 ".u8" Unsigned 8,
    U16 ".u16" Unsigned 16,
    U32 ".u32" Unsigned 32,
    U64 ".u64" Unsigned 64,
    S8 ".s8" Signed 8,
    S16 ".s16" Signed 16,
    S32 ".s32" Signed 32,
    S64 ".s64" Signed 64,
    F16 ".f16" Float 16,
    F16x2 ".f16x2" Float 32,
    F32 ".f32" Float 32,
    F64 ".f64" Float 64,
    Bf16 ".bf16" Packed 16,
    Bf16x2 ".bf16x2" Packed 32,
    Tf32 ".tf32" Packed 32,
    F32x2 ".f32x2" Packed 64,
    U16x2 ".u16x2" Packed 32,
    S16x2 ".s16x2" Packed 32,
    U8x4 ".u8x4" Packed 32,
    S8x4 ".s8x4" Packed 32,
    E4m3x2 ".e4m3x2" Packed 16,
    E5m2x2 ".e5m2x2" Packed 16,
    E2m3x2 ".e2m3x2" Packed 16,
    E3m2x2 ".e3m2x2" Packed 16,
    E2m1x2 ".e2m1x2" Packed 8,
    Ue8m0x2 ".ue8m0x2" Packed 16,
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The type of its values in the IR. A `.b128` is two of them.
    pub fn ir(self) -> Type {
        match self {
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            _ => Type::integer(self.bits()).unwrap_or(Type::I64),
        }
    }

    /// How many values of [`Scalar::ir`] it takes.
    pub fn parts(self) -> u32 {
        self.bits().div_ceil(64)
    }

    pub fn is_signed(self) -> bool {
        self.class() == Class::Signed || matches!(self, Self::S16x2 | Self::S8x4)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    /// The type of one lane of a packed type, or else the type itself.
    pub fn lane(self) -> Self {
        match self {
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            Self::F32x2 => Self::F32,
            Self::U16x2 => Self::U16,
            Self::S16x2 => Self::S16,
            Self::U8x4 => Self::U8,
            Self::S8x4 => Self::S8,
            other => other,
        }
    }

    /// The untyped scalar of a width.
    pub fn untyped(bits: u32) -> Option<Self> {
        [Self::B8, Self::B16, Self::B32, Self::B64, Self::B128]
            .into_iter()
            .find(|scalar| scalar.bits() == bits)
    }

    /// Whether an operand of this type may be a register of that one, widths apart.
    pub fn admits(self, register: Self) -> bool {
        match (self.class(), register.class()) {
            (Class::Predicate, _) | (_, Class::Predicate) => self == register,
            (Class::Bits, _) | (_, Class::Bits) => true,
            // NVIDIA's assembler lets a pair of halves pass for an integer.
            (Class::Signed | Class::Unsigned, _) if register == Self::F16x2 => true,
            (Class::Float, _) | (_, Class::Float) => self == register,
            _ => true,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
