//! Matches a kernel's parameters with a method's.

use crate::ir::{Parameter, ParameterType};
use crate::runtime::{Error, Primitive};

pub struct Binding {
    /// The receiver, then the method's parameters, less a work-item's id.
    pub passed: Vec<Parameter>,
    pub result: Option<Parameter>,
    /// The index and offset of `deoptInfo`.
    pub record: Option<(u32, u32)>,
    /// Whether the method's last parameter is the work-item: its id, or its element of an array.
    pub is_stream: bool,
}

impl Binding {
    pub fn new(
        kernel: &str,
        parameters: &[Parameter],
        shape: &str,
        is_hsail: bool,
    ) -> Result<Self, Error> {
        let refuse = |problem: String| Error::Argument(format!("kernel `{kernel}` {problem}"));
        let (mut letters, result) = shape.split_once(')').expect("a shape has a result");
        let has_result = result != "V";
        if is_hsail && has_result {
            return Err(refuse("is HSAIL, which returns nothing, but its method does".into()));
        }
        let is_stream = is_hsail && letters.ends_with(['I', 'L']);
        if is_stream {
            letters = letters.strip_suffix('I').unwrap_or(letters);
        }
        let wanted = letters.len() + usize::from(has_result);
        if !(wanted..=wanted + 1).contains(&parameters.len()) {
            return Err(refuse(format!(
                "has {} parameters, but its method needs {wanted}, counting any receiver and \
                 result pointer, and may have deoptInfo after them",
                parameters.len()
            )));
        }
        let types = letters.bytes().map(Primitive::from_letter).chain(std::iter::repeat(None));
        for (index, (parameter, ty)) in parameters.iter().zip(types).enumerate() {
            if !holds(parameter, ty) {
                let (name, size) = (&parameter.name, parameter.size);
                let found = ty.map_or("a 64-bit pointer".into(), |ty| format!("the method's {ty}"));
                return Err(refuse(format!(
                    "cannot take {found} as parameter {index} (`{name}`), of {size} bytes"
                )));
            }
        }
        Ok(Self {
            passed: parameters[..letters.len()].to_vec(),
            result: has_result.then(|| parameters[letters.len()].clone()),
            record: parameters.get(wanted).map(|record| (wanted as u32, record.offset)),
            is_stream,
        })
    }
}

/// Graal declares a `float` as an integer, and some narrow types as 64 bits. `None` is a pointer.
fn holds(parameter: &Parameter, ty: Option<Primitive>) -> bool {
    match ty {
        Some(ty) if ty.is_float() => parameter.size == ty.bytes(),
        _ if parameter.ty == ParameterType::Float => false,
        _ => (ty.map_or(8, Primitive::bytes)..=8).contains(&parameter.size),
    }
}
