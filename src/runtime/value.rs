//! Java's values, as a launch receives them.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Buffer;

/// Each discriminant is the type's letter in a JVM descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Primitive {
    Boolean = b'Z',
    Byte = b'B',
    Char = b'C',
    Short = b'S',
    Int = b'I',
    Long = b'J',
    Float = b'F',
    Double = b'D',
}

impl Primitive {
    pub fn from_letter(letter: u8) -> Option<Self> {
        use Primitive::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
        [Int, Float, Long, Double, Byte, Short, Char, Boolean]
            .into_iter()
            .find(|&ty| ty as u8 == letter)
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float => 4,
            Self::Long | Self::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// The Java Language Specification's section 5.1.2, and identity.
    fn widens_to(self, target: Self) -> bool {
        match (self, target) {
            _ if self == target => true,
            (Self::Boolean, _) | (_, Self::Boolean | Self::Char) => false,
            _ if self.is_float() != target.is_float() => target.is_float(),
            _ => self.bytes() < target.bytes(),
        }
    }
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub ty: Primitive,
    /// An integer's value as a `long`, or a float's bits.
    pub bits: u64,
}

impl Scalar {
    /// The value that a kernel stored at the start of zeroed memory.
    pub(super) fn from_stored(ty: Primitive, stored: u64) -> Self {
        let bits = match ty {
            Primitive::Boolean => (stored != 0).into(),
            Primitive::Byte => stored as i8 as u64,
            Primitive::Char => (stored as u16).into(),
            Primitive::Short => stored as i16 as u64,
            Primitive::Int => stored as i32 as u64,
            Primitive::Long | Primitive::Float | Primitive::Double => stored,
        };
        Self { ty, bits }
    }

    /// Converts as a Java assignment would, if it would.
    pub(super) fn widen(self, ty: Primitive) -> Option<Self> {
        let bits = match (self.ty, ty) {
            (from, to) if from == to => self.bits,
            (from, to) if !from.widens_to(to) => return None,
            (Primitive::Float, _) => f64::from(f32::from_bits(self.bits as u32)).to_bits(),
            (_, Primitive::Float) => (self.bits as i64 as f32).to_bits().into(),
            (_, Primitive::Double) => (self.bits as i64 as f64).to_bits(),
            _ => self.bits,
        };
        Some(Self { ty, bits })
    }
}

/// As Graal's trace has it: `(int) 42`.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}) ", self.ty)?;
        match self.ty {
            Primitive::Boolean => write!(f, "{}", self.bits != 0),
            Primitive::Float => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            Primitive::Double => write!(f, "{:?}", f64::from_bits(self.bits)),
            _ => write!(f, "{}", self.bits as i64),
        }
    }
}

/// One distinct piece of the caller's memory.
#[derive(Clone, Copy, Debug)]
pub struct HostArgument {
    pub kind: HostKind,
    pub element: Primitive,
    /// Where it starts in its array, in elements.
    pub first: u32,
    pub bytes: u64,
    /// Whether another argument covers some of the same array's elements, and not just the same.
    pub overlaps: bool,
    /// Whether the kernel may store to it. Known once the launch has started.
    pub writable: bool,
}

impl HostArgument {
    /// The bytes of a direct buffer or a segment stand for any type.
    pub(super) fn typed_element(&self) -> Option<Primitive> {
        (self.kind == HostKind::Array || self.element != Primitive::Byte).then_some(self.element)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    Array,
    Direct,
    ReadOnlyDirect,
}

pub enum Value {
    Null,
    Scalar(Scalar),
    /// An index into [`Values::host`], which is also that of the memory's span.
    Host(u32),
    Buffer(Arc<Buffer>),
}

/// The arguments of one launch.
#[derive(Default)]
pub struct Values {
    pub values: SmallVec<[Value; 8]>,
    pub host: SmallVec<[HostArgument; 4]>,
}

impl Value {
    pub(super) fn describe(&self, host: &[HostArgument]) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Scalar(scalar) => scalar.to_string(),
            Self::Buffer(buffer) => buffer.to_string(),
            Self::Host(index) => {
                let HostArgument { kind, element, bytes, .. } = host[*index as usize];
                let length = bytes / u64::from(element.bytes());
                match kind {
                    HostKind::Array => format!("{element}[{length}]"),
                    _ => format!("a direct buffer of {element}[{length}]"),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_is_javas() {
        let all = || "ZBCSIJFD".bytes().filter_map(Primitive::from_letter);
        let targets = |from: Primitive| -> String {
            all().filter(|&to| from.widens_to(to)).map(|to| char::from(to as u8)).collect()
        };
        let expected = ["Z", "BSIJFD", "CIJFD", "SIJFD", "IJFD", "JFD", "FD", "D"];
        assert_eq!(all().map(targets).collect::<Vec<_>>(), expected);
    }
}
