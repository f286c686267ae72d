//! What the mangled name of a C++ kernel says: its plain name and the types of its parameters.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use super::Primitive;
use super::descriptor::{Descriptor, JavaType};

/// Substitutions let a short symbol stand for a text of exponential length.
const MAX_TEXT_BYTES: usize = 64 << 10;

pub struct Prototype {
    /// With its namespaces and template arguments.
    pub name: String,
    pub parameters: Vec<CppType>,
}

pub struct CppType {
    pub spelling: String,
    pub is_pointer: bool,
    /// The Java types that can stand for it, or for what it points to. `None` allows all.
    java: Option<&'static [Primitive]>,
}

impl Prototype {
    /// `None` unless the symbol is a C++ function's. Needs a deep stack.
    pub fn parse(symbol: &str) -> Option<Self> {
        let symbol = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok())??;
        let render = |options: DemangleOptions| {
            let mut text = Bounded(String::new());
            symbol.structured_demangle(&mut text, &options.no_return_type()).ok()?;
            Some(text.0)
        };
        let name = render(DemangleOptions::new().no_params())?;
        let whole = render(DemangleOptions::new())?;
        let list = whole.strip_prefix(&name)?.strip_prefix('(')?.strip_suffix(')')?;
        let parameters = split_outside_brackets(list, ',').map(str::trim);
        let parameters = parameters.filter(|it| !it.is_empty()).map(CppType::new).collect();
        Some(Self { name, parameters })
    }

    /// Leading namespaces and the template arguments may be left out, and spaces do not count.
    pub fn is_called(&self, wanted: &str) -> bool {
        let [own, wanted] = [&*self.name, wanted].map(|name| name.replace(' ', ""));
        let last = split_outside_brackets(&own, ':').last().unwrap_or_default();
        let bare = &own[..own.len() - last.len() + last.find('<').unwrap_or(last.len())];
        [&*own, bare].into_iter().any(|name| {
            let scope = name.strip_suffix(&wanted);
            scope.is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
        })
    }

    /// Whether the descriptor gives this overload's types, with no widening.
    pub fn matches(&self, descriptor: &Descriptor) -> bool {
        let result = descriptor.result.map(JavaType::Array);
        let types: Vec<_> = descriptor.parameters.iter().copied().chain(result).collect();
        types.len() == self.parameters.len()
            && self.parameters.iter().zip(types).all(|(own, ty)| match ty {
                JavaType::Scalar(ty) => !own.is_pointer && own.java.is_some() && own.allows(ty),
                JavaType::Array(ty) if own.is_pointer => own.allows(ty),
                JavaType::Array(ty) => own.java.is_none() && ty == Primitive::Byte,
                JavaType::Pointer => own.is_pointer,
            })
    }
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types: Vec<_> = self.parameters.iter().map(|ty| &*ty.spelling).collect();
        write!(f, "{}({})", self.name, types.join(", "))
    }
}

impl CppType {
    fn new(spelling: &str) -> Self {
        let pieces: Vec<_> = split_outside_brackets(spelling, '*')
            .flat_map(|piece| split_outside_brackets(piece, '&'))
            .collect();
        // As in `float (*) [4]`, which points at floats too.
        let rows = pieces[0].split_once(" (*) [").filter(|(element, _)| !element.contains('<'));
        let words = rows.map_or(pieces[0], |(element, _)| element).split(' ');
        let base: Vec<_> = words.filter(|word| !matches!(*word, "const" | "volatile")).collect();
        let is_pointer = pieces.len() > 1 || rows.is_some();
        let java = match pieces.len() {
            ..=2 => java_types(&base.join(" "), is_pointer),
            _ => Some(&[Primitive::Long][..]),
        };
        Self { spelling: spelling.into(), is_pointer, java }
    }

    /// Whether it is an arithmetic type, passed by value.
    pub fn is_number(&self) -> bool {
        !self.is_pointer && self.java.is_some()
    }

    pub fn allows(&self, ty: Primitive) -> bool {
        self.java.is_none_or(|types| types.contains(&ty))
    }
}

/// An array of one of CUDA's vector types, such as `float4`, is an array of its elements.
fn java_types(name: &str, is_pointer: bool) -> Option<&'static [Primitive]> {
    use Primitive::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
    let element = name.strip_suffix(['1', '2', '3', '4']).filter(|_| is_pointer).unwrap_or(name);
    Some(match element {
        // Java keeps such pixels in an `int[]`.
        "uchar" if name == "uchar4" => &[Byte, Int],
        "bool" | "char" | "signed char" | "unsigned char" | "uchar" => &[Byte, Boolean],
        "short" | "unsigned short" | "ushort" | "char16_t" => &[Short, Char],
        "__half" | "__nv_bfloat16" if is_pointer => &[Short, Char],
        "int" | "unsigned int" | "uint" | "char32_t" => &[Int],
        "long" | "unsigned long" | "ulong" => &[Long],
        "long long" | "unsigned long long" | "longlong" | "ulonglong" => &[Long],
        "float" => &[Float],
        "double" => &[Double],
        _ => return None,
    })
}

fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |character| {
        depth += i32::from("<([{".contains(character)) - i32::from(">)]}".contains(character));
        depth == 0 && character == separator
    })
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_TEXT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(symbol: &str) -> Prototype {
        Prototype::parse(symbol).unwrap()
    }

    #[test]
    fn a_template_is_known_by_any_tail_of_its_name() {
        let scale = parse("_ZN3lib5scaleIfLi4EEEvPT_i");
        assert_eq!(scale.to_string(), "lib::scale<float, 4>(float*, int)");
        for name in ["scale", "lib::scale", "scale<float,4>", "lib::scale<float, 4>"] {
            assert!(scale.is_called(name), "{name}");
        }
        for name in ["", "cale", "b::scale", "lib", "scale<double, 4>"] {
            assert!(!scale.is_called(name), "{name}");
        }
    }

    #[test]
    fn types_say_which_arrays_they_take() {
        // (const float*, float4*, int**, void*, float (*)[4], Pair<int*, int>, long)
        let types = parse("_Z1kPKfP6float4PPiPvPA4_f4PairIS3_iEl").parameters;
        let pointers: Vec<_> = types.iter().map(|ty| ty.is_pointer).collect();
        assert_eq!(pointers, [true, true, true, true, true, false, false]);
        let floats: Vec<_> = types.iter().map(|ty| ty.allows(Primitive::Float)).collect();
        assert_eq!(floats, [true, true, false, true, true, true, false]);
        assert!(!types[4].allows(Primitive::Double));
    }

    #[test]
    fn other_symbols_have_no_prototype() {
        assert!(parse("_Z1kv").parameters.is_empty());
        for symbol in ["saxpy", "_Z", "_Z99k", "_ZN1a1bE"] {
            assert!(Prototype::parse(symbol).is_none(), "{symbol}");
        }
    }
}
