//! HSAIL's types and segments.

use std::fmt;

use crate::ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    Signal,
    /// An image or a sampler, by its name.
    Image(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub kind: Kind,
    pub element_bits: u32,
    /// More than one in a packed type.
    pub lanes: u32,
}

pub const B1: Ty = Ty::scalar(Kind::Bits, 1);
pub const B32: Ty = Ty::scalar(Kind::Bits, 32);
pub const B64: Ty = Ty::scalar(Kind::Bits, 64);
pub const B128: Ty = Ty::scalar(Kind::Bits, 128);
pub const U32: Ty = Ty::scalar(Kind::Unsigned, 32);
pub const U64: Ty = Ty::scalar(Kind::Unsigned, 64);
pub const F16: Ty = Ty::scalar(Kind::Float, 16);
pub const F32: Ty = Ty::scalar(Kind::Float, 32);
pub const F64: Ty = Ty::scalar(Kind::Float, 64);
pub const U8X4: Ty = Ty { kind: Kind::Unsigned, element_bits: 8, lanes: 4 };
pub const U16X2: Ty = Ty { kind: Kind::Unsigned, element_bits: 16, lanes: 2 };

const PREFIXES: [(&str, Kind); 5] = [
    ("sig", Kind::Signal),
    ("b", Kind::Bits),
    ("u", Kind::Unsigned),
    ("s", Kind::Signed),
    ("f", Kind::Float),
];

impl Ty {
    /// In the order of their numbers in BRIG.
    #[rustfmt::skip]
    pub const SCALARS: [Self; 23] = {
        use Kind::{Bits, Image, Signal, Signed, Unsigned};
        const fn of(kind: Kind, bits: u32) -> Ty { Ty::scalar(kind, bits) }
        [
            of(Unsigned, 8), of(Unsigned, 16), U32, U64,
            of(Signed, 8), of(Signed, 16), of(Signed, 32), of(Signed, 64),
            F16, F32, F64,
            B1, of(Bits, 8), of(Bits, 16), B32, B64, B128,
            of(Image("samp"), 64), of(Image("roimg"), 64),
            of(Image("woimg"), 64), of(Image("rwimg"), 64),
            of(Signal, 32), of(Signal, 64),
        ]
    };

    pub const fn scalar(kind: Kind, element_bits: u32) -> Self {
        Self { kind, element_bits, lanes: 1 }
    }

    /// As many of this scalar as fill `bits`, if HSAIL has that type.
    pub fn packed_in(self, bits: u32) -> Option<Self> {
        let lanes = bits / self.element_bits;
        (self.is_number() && lanes > 1).then_some(Self { lanes, ..self })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let packings = |ty: Self| [32, 64, 128].into_iter().filter_map(move |n| ty.packed_in(n));
        Self::SCALARS.into_iter().chain(Self::SCALARS.into_iter().flat_map(packings))
    }

    pub fn parse(name: &str) -> Option<Self> {
        let sized = |&(prefix, kind): &(&str, Kind)| {
            let sizes = name.strip_prefix(prefix)?;
            let (bits, lanes) = sizes.split_once('x').unzip();
            let element = Self::scalar(kind, bits.unwrap_or(sizes).parse().ok()?);
            match lanes {
                _ if !Self::SCALARS.contains(&element) => None,
                None => Some(element),
                Some(lanes) => match u32::from(lanes.parse::<u8>().ok()?) * element.bits() {
                    bits @ (32 | 64 | 128) => element.packed_in(bits),
                    _ => None,
                },
            }
        };
        let is_named = |ty: &Self| matches!(ty.kind, Kind::Image(own) if own == name);
        PREFIXES.iter().find_map(sized).or_else(|| Self::SCALARS.into_iter().find(is_named))
    }

    pub fn bits(self) -> u32 {
        self.element_bits * self.lanes
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn element(self) -> Self {
        Self { lanes: 1, ..self }
    }

    /// The type of the pieces that a value travels in: its elements, or the halves of a `b128`.
    pub fn piece(self) -> Type {
        match self.element() {
            F32 => Type::F32,
            F64 => Type::F64,
            _ => Type::integer(self.element_bits).unwrap_or(Type::I64),
        }
    }

    pub fn pieces(self) -> u32 {
        self.bits() / self.piece().bits()
    }

    pub fn is_packed(self) -> bool {
        self.lanes > 1
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// Packed ones too.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    /// Packed ones too.
    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn is_image(self) -> bool {
        matches!(self.kind, Kind::Image(_))
    }

    /// `s32`, `u32`, `s64` or `u64`.
    pub fn is_word(self) -> bool {
        self.is_integer() && !self.is_packed() && self.element_bits >= 32
    }

    pub fn is_unsigned_word(self) -> bool {
        matches!(self, U32 | U64)
    }

    pub fn is_bit_word(self) -> bool {
        matches!(self, B32 | B64)
    }

    pub fn is_scalar_float(self) -> bool {
        matches!(self, F16 | F32 | F64)
    }

    /// A word, or packed integers.
    pub fn is_full_integer(self) -> bool {
        self.is_integer() && self.bits() >= 32
    }

    /// What the arithmetic instructions take.
    pub fn is_arithmetic(self) -> bool {
        self.is_full_integer() || self.is_float()
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Kind::Image(name) = self.kind {
            return f.write_str(name);
        }
        let prefix = PREFIXES.iter().find(|prefix| prefix.1 == self.kind);
        write!(f, "{}{}", prefix.map_or("", |prefix| prefix.0), self.element_bits)?;
        if self.is_packed() { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Flat,
    Global,
    Readonly,
    Kernarg,
    Group,
    Private,
    Spill,
    Arg,
}

impl Segment {
    /// In the order of their numbers in BRIG.
    pub const NAMES: [(&str, Self); 8] = [
        ("flat", Self::Flat),
        ("global", Self::Global),
        ("readonly", Self::Readonly),
        ("kernarg", Self::Kernarg),
        ("group", Self::Group),
        ("private", Self::Private),
        ("spill", Self::Spill),
        ("arg", Self::Arg),
    ];

    /// The flat segment is never written out.
    pub fn parse(name: &str) -> Option<Self> {
        Self::NAMES[1..].iter().find(|named| named.0 == name).map(|named| named.1)
    }

    /// Whether its addresses have the machine model's width, and not always 32 bits.
    pub fn has_wide_addresses(self) -> bool {
        matches!(self, Self::Flat | Self::Global | Self::Readonly | Self::Kernarg)
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].0)
    }
}
