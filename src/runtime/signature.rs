//! The argument checker: what each parameter of a kernel accepts, and how it is packed.

use std::sync::Arc;

use smallvec::smallvec;

use super::descriptor::{Descriptor, JavaType};
use super::mangled::{CppType, Prototype};
use super::{Error, HostArgument, HostKind, Primitive, Scalar, Value, Values};
use crate::device::{Arguments, Device, Memory, Pointer};
use crate::ir::{self, ParameterType, Space};
use crate::passes::usage::{ParameterUsage, Usage};

/// Fills its second argument from the `byte[]` of the same length that the first one numbers.
pub type ReadBytes<'a> = &'a mut dyn FnMut(u32, &mut [u8]);

const OVERLAP: &str = "may be written, and overlaps another slice of its array; pass one slice \
                       that covers both, and an offset";

pub struct Signature {
    kernel: String,
    /// Those that the caller supplies, then the result's pointer if there is a result.
    slots: Vec<Slot>,
    result: Option<Primitive>,
    argument_bytes: usize,
}

struct Slot {
    parameter: ir::Parameter,
    kind: Kind,
    takes_memory: bool,
    written: bool,
    declared: Option<JavaType>,
    cpp: Option<CppType>,
}

/// A parameter as a caller sees it.
pub struct ParameterInfo {
    pub name: String,
    pub kind: ParameterKind,
    pub bytes: u32,
    /// Its C++ type, if the kernel's symbol has one.
    pub source_type: Option<String>,
    pub written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Pointer,
    Integer,
    Float,
    Untyped,
    Struct,
}

/// Which scalars a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Integer,
    /// An integer that is no use unless it has the full width: an address, or a half's bits.
    Exact,
    Float,
    /// Untyped, and used both as a float and as an integer, so that an integer would be ambiguous.
    FloatOnly,
    /// Untyped, and only moved about.
    Either,
    Struct,
}

impl Slot {
    fn new(parameter: &ir::Parameter, usage: &ParameterUsage, pointer_bytes: u32) -> Self {
        let size = parameter.size;
        let is_address = usage.address && size == pointer_bytes;
        let kind = match parameter.ty {
            _ if !matches!(size, 1 | 2 | 4 | 8) => Kind::Struct,
            ParameterType::Aggregate | ParameterType::Extent => Kind::Struct,
            ParameterType::Pointer(Space::Shared) => Kind::Integer,
            ParameterType::Pointer(_) => Kind::Exact,
            ParameterType::Float if size < 4 => Kind::Exact,
            ParameterType::Float => Kind::Float,
            ParameterType::Bits if usage.float && usage.integer => Kind::FloatOnly,
            ParameterType::Bits if usage.float => Kind::Float,
            ParameterType::Bits if !usage.integer && !usage.address => Kind::Either,
            ParameterType::Bits | ParameterType::Integer if is_address => Kind::Exact,
            ParameterType::Bits | ParameterType::Integer => Kind::Integer,
        };
        let takes_memory = size == pointer_bytes
            && match parameter.ty {
                ParameterType::Pointer(space) => matches!(space, Space::Generic | Space::Global),
                // A kernel that only compares, stores or ignores a pointer looks like this too.
                _ => matches!(kind, Kind::Integer | Kind::Exact | Kind::Either),
            };
        let parameter = parameter.clone();
        Self { parameter, kind, takes_memory, written: usage.written, declared: None, cpp: None }
    }

    fn set_cpp_type(&mut self, ty: CppType) {
        if ty.is_pointer && self.takes_memory {
            self.kind = Kind::Exact;
        } else if ty.is_number() && self.kind != Kind::Struct {
            self.takes_memory = false;
            let is_float = ty.allows(Primitive::Float) || ty.allows(Primitive::Double);
            self.kind = if is_float { Kind::Float } else { Kind::Integer };
        }
        self.cpp = Some(ty);
    }

    fn info(&self) -> ParameterInfo {
        let kind = match self.kind {
            Kind::Exact if self.parameter.ty == ParameterType::Float => ParameterKind::Float,
            Kind::Exact => ParameterKind::Pointer,
            Kind::Integer => ParameterKind::Integer,
            Kind::Float | Kind::FloatOnly => ParameterKind::Float,
            Kind::Either => ParameterKind::Untyped,
            Kind::Struct => ParameterKind::Struct,
        };
        ParameterInfo {
            name: self.parameter.name.clone(),
            kind,
            bytes: self.parameter.size,
            source_type: self.cpp.as_ref().map(|ty| ty.spelling.clone()),
            written: self.written && self.takes_memory,
        }
    }

    fn encode(&self, scalar: Scalar) -> Option<u64> {
        let scalar = match self.declared {
            Some(JavaType::Scalar(ty)) => scalar.widen(ty)?,
            Some(JavaType::Array(_) | JavaType::Pointer) => return None,
            None => scalar,
        };
        let size = self.parameter.size;
        let fits = match (self.kind, scalar.ty.is_float()) {
            (Kind::Integer | Kind::Either, false) => scalar.ty.bytes() <= size,
            (Kind::Exact | Kind::Struct, false) => scalar.ty.bytes() == size,
            (Kind::Float, _) | (Kind::FloatOnly | Kind::Either, true) => {
                return scalar.widen(self.float_type()?).map(|wide| wide.bits);
            }
            _ => false,
        };
        fits.then_some(scalar.bits)
    }

    fn float_type(&self) -> Option<Primitive> {
        [Primitive::Float, Primitive::Double].into_iter().find(|t| t.bytes() == self.parameter.size)
    }

    /// Whether the descriptor and the C++ type allow memory of a type, or untyped memory.
    fn allows_array(&self, element: Option<Primitive>) -> bool {
        match (self.declared, element) {
            (Some(JavaType::Scalar(_)), _) => false,
            (_, None) => true,
            (Some(JavaType::Array(declared)), Some(element)) => declared == element,
            (_, Some(element)) => self.cpp.as_ref().is_none_or(|ty| ty.allows(element)),
        }
    }

    fn is_struct(&self, host: &HostArgument) -> bool {
        self.kind == Kind::Struct
            && (host.kind, host.element) == (HostKind::Array, Primitive::Byte)
            && host.bytes == self.parameter.size.into()
    }

    fn can_be_declared(&self, ty: JavaType) -> bool {
        match ty {
            JavaType::Scalar(ty) => self.encode(Scalar { ty, bits: 0 }).is_some(),
            JavaType::Array(Primitive::Byte) if self.kind == Kind::Struct => true,
            JavaType::Array(element) => self.takes_memory && self.allows_array(Some(element)),
            JavaType::Pointer => self.takes_memory,
        }
    }

    fn expectation(&self) -> String {
        let size = self.parameter.size;
        let bits = size * 8;
        match (self.kind, self.declared) {
            (Kind::Struct, _) => format!("a struct, passed as a byte[{size}]"),
            (_, None | Some(JavaType::Pointer)) if let Some(ty) = &self.cpp => {
                format!("declared as `{}`", ty.spelling)
            }
            (_, Some(declared)) => format!("declared as {declared}"),
            (Kind::Exact, _) if self.parameter.ty == ParameterType::Pointer(Space::Constant) => {
                "a pointer to constant memory, which holds only the module's variables".into()
            }
            (Kind::Exact, _) if self.takes_memory => {
                format!("a pointer: an array, a buffer, null or a {bits}-bit address")
            }
            (Kind::Exact, _) => format!("an integer of exactly {bits} bits"),
            (Kind::Integer, _) => format!("a {bits}-bit integer"),
            (Kind::Float | Kind::FloatOnly, _) => format!("a {bits}-bit float"),
            (Kind::Either, _) => format!("a {bits}-bit value"),
        }
    }
}

impl Signature {
    pub fn new(
        kernel: &ir::Kernel,
        usage: &Usage,
        pointer: ir::Type,
        descriptor: Option<Descriptor>,
    ) -> Result<Self, Error> {
        let slots = (kernel.declared_parameters().iter().zip(&usage.parameters))
            .map(|(parameter, usage)| Slot::new(parameter, usage, pointer.bytes()))
            .collect();
        let argument_bytes = kernel.argument_bytes() as usize;
        let mut signature =
            Self { kernel: kernel.name.clone(), slots, result: None, argument_bytes };
        if let Some(prototype) = Prototype::parse(&kernel.name) {
            signature.adopt(prototype);
        }
        if let Some(descriptor) = descriptor {
            signature.declare(descriptor)?;
        }
        Ok(signature)
    }

    fn adopt(&mut self, Prototype { name, parameters }: Prototype) {
        for slot in &mut self.slots {
            slot.parameter.name = slot.parameter.name.replacen(&self.kernel, &name, 1);
        }
        self.kernel = name;
        if parameters.len() == self.slots.len() {
            self.slots.iter_mut().zip(parameters).for_each(|(slot, ty)| slot.set_cpp_type(ty));
        }
    }

    /// Those that the caller supplies.
    pub fn parameters(&self) -> Vec<ParameterInfo> {
        let supplied = self.slots.len() - usize::from(self.result.is_some());
        self.slots[..supplied].iter().map(Slot::info).collect()
    }

    fn declare(&mut self, descriptor: Descriptor) -> Result<(), Error> {
        let mut types = descriptor.parameters;
        types.extend(descriptor.result.map(JavaType::Array));
        if types.len() != self.slots.len() {
            let note = descriptor.result.map_or("", |_| ", counting the result's pointer");
            return Err(Error::Argument(format!(
                "kernel `{}` has {} parameters, but its descriptor gives {}{note}",
                self.kernel,
                self.slots.len(),
                types.len()
            )));
        }
        for (index, ty) in types.into_iter().enumerate() {
            let slot = &self.slots[index];
            let is_result = descriptor.result.is_some() && index + 1 == self.slots.len();
            if is_result && !slot.takes_memory {
                return Err(self.mismatch(index, "a pointer to the descriptor's result"));
            }
            if !slot.can_be_declared(ty) {
                return Err(self.mismatch(index, &format!("the descriptor's {ty}")));
            }
            self.slots[index].declared = Some(ty);
        }
        self.result = descriptor.result;
        Ok(())
    }

    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    pub fn result(&self) -> Option<Primitive> {
        self.result
    }

    /// Names a parameter, or a place past the last one, in a message.
    pub fn parameter(&self, index: usize) -> String {
        match self.slots.get(index) {
            Some(slot) => format!("parameter {index} (`{}`)", slot.parameter.name),
            None => format!("argument {index}"),
        }
    }

    pub fn refuse(&self, index: usize, problem: &str) -> Error {
        Error::Argument(format!("{} of kernel `{}` {problem}", self.parameter(index), self.kernel))
    }

    #[cold]
    fn mismatch(&self, index: usize, found: &str) -> Error {
        self.refuse(
            index,
            &format!("is {}, and cannot be {found}", self.slots[index].expectation()),
        )
    }

    #[cold]
    fn miscount(&self, expected: usize, found: usize) -> Error {
        let names: Vec<_> = self.slots[..expected].iter().map(|s| &*s.parameter.name).collect();
        let (kernel, names) = (&self.kernel, names.join(", "));
        Error::Argument(format!(
            "kernel `{kernel}` takes {expected} arguments ({names}), not {found}"
        ))
    }

    /// Checks and packs the arguments, and marks the host memory that may be written. The span
    /// after the caller's last one is for the result.
    #[inline]
    pub fn bind(
        &self,
        device: &Arc<dyn Device>,
        Values { values, host }: &mut Values,
        read_bytes: ReadBytes<'_>,
    ) -> Result<Arguments, Error> {
        let expected = self.slots.len() - usize::from(self.result.is_some());
        if values.len() != expected {
            return Err(self.miscount(expected, values.len()));
        }
        // Before packing, since an alias is as writable as any other.
        for (slot, value) in self.slots.iter().zip(&*values) {
            if let (true, &Value::Host(span)) = (slot.written && slot.takes_memory, value) {
                let memory = &mut host[span as usize];
                memory.writable = memory.kind != HostKind::ReadOnlyDirect;
            }
        }

        let mut packed =
            Arguments { bytes: smallvec![0; self.argument_bytes], ..Default::default() };
        for (index, (slot, value)) in self.slots.iter().zip(&*values).enumerate() {
            log::debug!("  {} = {}", self.parameter(index), value.describe(host));
            let mismatch = || self.mismatch(index, &value.describe(host));
            let ir::Parameter { offset, size, .. } = slot.parameter;
            let place = &mut packed.bytes[offset as usize..][..size as usize];
            let memory = match *value {
                Value::Scalar(scalar) => {
                    let bits = slot.encode(scalar).ok_or_else(mismatch)?;
                    place.copy_from_slice(&bits.to_le_bytes()[..size as usize]);
                    continue;
                }
                Value::Host(span) if slot.is_struct(&host[span as usize]) => {
                    read_bytes(span, place);
                    continue;
                }
                _ if !slot.takes_memory => None,
                Value::Null => slot.allows_array(None).then_some(Memory::Null),
                Value::Host(span) => {
                    let argument @ HostArgument { bytes, writable, .. } = host[span as usize];
                    // Where arrays are copied, the two would not see each other's stores.
                    if writable && argument.overlaps {
                        return Err(self.refuse(index, OVERLAP));
                    }
                    let memory = Memory::Host { span, bytes, writable };
                    slot.allows_array(argument.typed_element()).then_some(memory)
                }
                Value::Buffer(ref buffer) if !Arc::ptr_eq(&buffer.device, device) => {
                    return Err(self.refuse(index, "is given a buffer of another device"));
                }
                Value::Buffer(ref buffer) => {
                    slot.allows_array(buffer.element).then(|| Memory::Device(buffer.memory.clone()))
                }
            };
            let memory = memory.ok_or_else(mismatch)?;
            packed.pointers.push(Pointer { parameter: index as u32, memory });
        }
        if let Some(result) = self.result {
            let (span, bytes) = (host.len() as u32, result_bytes(result).into());
            let memory = Memory::Host { span, bytes, writable: true };
            packed.pointers.push(Pointer { parameter: expected as u32, memory });
        }
        Ok(packed)
    }
}

/// Compilers store a result narrower than an `int` either as itself or as an `int`.
pub fn result_bytes(result: Primitive) -> u32 {
    result.bytes().max(4)
}
