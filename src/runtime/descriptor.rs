//! The JVM method descriptor that a kernel's name may carry, as in `dot([F[FI)F`.

use std::fmt;

use super::{Error, Primitive};

const OBJECT: &str = "java/lang/Object;";

#[derive(Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub parameters: Vec<JavaType>,
    pub result: Option<Primitive>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JavaType {
    Scalar(Primitive),
    Array(Primitive),
    /// Memory of any type, which a descriptor spells as an `Object`.
    Pointer,
}

impl fmt::Display for JavaType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => write!(f, "{ty}"),
            Self::Array(element) => write!(f, "{element}[]"),
            Self::Pointer => f.write_str("Object"),
        }
    }
}

/// Splits a kernel's name from its descriptor.
pub fn split(full_name: &str) -> Result<(&str, Option<Descriptor>), Error> {
    let Some((name, rest)) = full_name.split_once('(') else {
        return Ok((full_name, None));
    };
    let descriptor = parse(rest).ok_or_else(|| {
        Error::Argument(format!(
            "{full_name:?} has a bad descriptor: expected primitives, their arrays or Object in \
             parentheses, then a primitive or V, as in \"dot([F[FI)F\""
        ))
    })?;
    Ok((name, Some(descriptor)))
}

fn parse(text: &str) -> Option<Descriptor> {
    let (list, result) = text.split_once(')')?;
    let mut letters = list.bytes();
    let mut parameters = Vec::new();
    while let Some(letter) = letters.next() {
        parameters.push(match letter {
            b'[' => JavaType::Array(Primitive::from_letter(letters.next()?)?),
            b'L' if letters.by_ref().take(OBJECT.len()).eq(OBJECT.bytes()) => JavaType::Pointer,
            _ => JavaType::Scalar(Primitive::from_letter(letter)?),
        });
    }
    let result = match result.as_bytes() {
        b"V" => None,
        &[letter] => Some(Primitive::from_letter(letter)?),
        _ => return None,
    };
    Some(Descriptor { parameters, result })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_a_name_from_its_descriptor() {
        let parameters = vec![JavaType::Array(Primitive::Float), JavaType::Scalar(Primitive::Int)];
        let descriptor = Descriptor { parameters, result: Some(Primitive::Long) };
        assert_eq!(split("sum([FI)J").unwrap(), ("sum", Some(descriptor)));
        assert_eq!(split("sum").unwrap(), ("sum", None));
    }

    #[test]
    fn refuses_what_a_kernel_cannot_take_or_return() {
        for bad in ["f(", "f()", "f(I)II", "f([)V", "f([[I)V", "f(V)V", "f()[I", "f(La/B;)V"] {
            assert!(split(bad).is_err(), "{bad}");
        }
    }
}
