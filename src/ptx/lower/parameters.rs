//! Parameters and results.
//!
//! A function's arguments and results travel as words whose types follow from their sizes
//! alone, so that an indirect call agrees with its callee however each declares them.

use std::iter::repeat_n;

use super::Lowerer;
use super::scope::{Binding, Memory, Place, Variables, stated_size};
use crate::ir::library::{FrameSlot, Lanes};
use crate::ir::{self, Function, Parameter, ParameterType, Space, Span, Terminator, Type, Value};
use crate::ptx::scalar::{Class, Scalar};
use crate::ptx::syntax::{Header, Storage, Variable};
use crate::ptx::{Result, fail, limits};

/// The type and number of the words of a parameter. One of no stated length, which holds a
/// call's variable arguments, is passed as their local address.
pub fn words_of_size(size: Option<u64>, span: Span) -> Result<(Type, u32)> {
    match size {
        None => Ok((Type::I32, 1)),
        Some(size) if size > limits::PARAMETER_BYTES => too_large(span),
        Some(size) if size % 8 == 0 => Ok((Type::I64, size as u32 / 8)),
        Some(size) => Ok((Type::I32, (size as u32).div_ceil(4))),
    }
}

fn too_large<T>(span: Span) -> Result<T> {
    fail(span, format!("the parameters are larger than {} bytes", limits::PARAMETER_BYTES))
}

pub fn word_types(sizes: &[Option<u64>], span: Span) -> Result<Vec<Type>> {
    if sizes.iter().flatten().sum::<u64>() > limits::PARAMETER_BYTES {
        return too_large(span);
    }
    let mut types = Vec::new();
    for &size in sizes {
        let (word, count) = words_of_size(size, span)?;
        types.extend(repeat_n(word, count as usize));
    }
    Ok(types)
}

pub fn empty_function(header: &Header) -> Result<Function> {
    let (name, signature) = (header.name, header.signature());
    let parameters = word_types(&signature.parameters, name.span)?;
    let results = word_types(&signature.results, name.span)?;
    Ok(Function::new(name.text, if header.is_kernel { &[] } else { &parameters }, &results))
}

fn parameter_type(variable: &Variable) -> ParameterType {
    match (variable.pointee, variable.ty.class()) {
        _ if variable.is_array || variable.lanes > 1 || variable.ty.parts() > 1 => {
            ParameterType::Aggregate
        }
        (Some(space), _) => ParameterType::Pointer(space),
        (None, Class::Float) if variable.ty.ir().is_float() => ParameterType::Float,
        (None, Class::Signed | Class::Unsigned) => ParameterType::Integer,
        _ => ParameterType::Bits,
    }
}

/// Something that holds an argument or a result.
#[derive(Clone, Copy)]
enum Holder {
    Variables(Variables),
    Frame(FrameSlot),
}

/// A holder, and the type and number of its words.
#[derive(Clone, Copy)]
pub struct Slot {
    holder: Holder,
    pub word: Type,
    pub count: u32,
}

impl Slot {
    pub fn of(binding: Option<Binding>, span: Span) -> Result<Self> {
        let (holder, size) = match binding {
            Some(Binding::Register(register)) => (
                Holder::Variables(register.variables),
                (register.lanes() * register.ty.bytes()).into(),
            ),
            Some(Binding::Memory(Memory { place: Place::Words(words), size, .. })) => {
                (Holder::Variables(words), size)
            }
            Some(Binding::Memory(Memory {
                place: Place::Frame(frame),
                storage: Storage::Parameter,
                size,
                ..
            })) => (Holder::Frame(frame), size),
            _ => return fail(span, "expected a register or a .param variable of this function"),
        };
        let (word, count) = words_of_size(Some(size), span)?;
        Ok(Self { holder, word, count })
    }
}

impl<'a> Lowerer<'a> {
    /// Binds the parameters and results. Gives the parameters of a kernel.
    pub(super) fn enter(&mut self, header: &Header<'a>) -> Result<Vec<Parameter>> {
        if header.is_kernel {
            return self.enter_kernel(header);
        }
        for result in &header.results {
            let slot = Slot::of(self.declare(result)?, result.name.span)?;
            self.results.push(slot);
        }
        let words = self.b.function.parameters().to_vec();
        let mut words = &words[..];
        for parameter in &header.parameters {
            let Variable { name, storage, size, .. } = *parameter;
            let (own, rest) = words.split_at(words_of_size(size, name.span)?.1 as usize);
            if size.is_some() {
                let slot = Slot::of(self.declare(parameter)?, name.span)?;
                self.fill(slot, own);
            } else {
                let (place, stride) = (Place::Passed(own[0]), parameter.element_bytes());
                self.bind(name, Binding::Memory(Memory { place, storage, size: 0, stride }))?;
                self.has_addressed_parameter = true;
            }
            words = rest;
        }
        Ok(Vec::new())
    }

    fn enter_kernel(&mut self, header: &Header<'a>) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        let mut end = 0u32;
        for variable in &header.parameters {
            let (name, storage) = (variable.name, variable.storage);
            let (offset, size) = (end.next_multiple_of(variable.align), stated_size(variable)?);
            end = offset + size as u32;
            if u64::from(end) > limits::PARAMETER_BYTES {
                return too_large(name.span);
            }
            let (place, stride) = (Place::Argument(offset), variable.element_bytes());
            let binding = match storage {
                Storage::Parameter => Binding::Memory(Memory { place, storage, size, stride }),
                Storage::Opaque => Binding::Opaque,
                _ => return fail(name.span, "a kernel's parameter must be in .param"),
            };
            self.bind(name, binding)?;
            let ty = parameter_type(variable);
            parameters.push(Parameter {
                name: name.text.to_owned(),
                ty,
                offset,
                size: size as u32,
            });
        }
        Ok(parameters)
    }

    /// Ends the block with a return.
    pub(super) fn leave(&mut self) {
        let words = self.results.clone().into_iter().flat_map(|slot| self.contents(slot)).collect();
        self.b.terminate(Terminator::Return(words));
    }

    /// Copies variable arguments into the frame, and gives their address.
    pub(super) fn spill(&mut self, slot: Slot) -> Result<Value> {
        let align = Scalar::B128.bytes();
        let frame = self.b.reserve_frame((slot.count * slot.word.bytes()).into(), align)?;
        let words = self.contents(slot);
        self.fill(Slot { holder: Holder::Frame(frame), ..slot }, &words);
        Ok(self.b.frame_address(frame))
    }

    fn word_address(&mut self, frame: FrameSlot, slot: Slot, index: u32) -> Value {
        let start = self.b.frame_address(frame);
        self.b.offset(start, (index * slot.word.bytes()).into())
    }

    pub(super) fn contents(&mut self, slot: Slot) -> Lanes {
        match slot.holder {
            _ if slot.count == 0 => Lanes::new(),
            Holder::Variables(variables) => {
                let values: Lanes = variables.iter().map(|variable| self.b.get(variable)).collect();
                self.b.regroup(&values, slot.word)
            }
            Holder::Frame(frame) => {
                let load = |index| {
                    let address = self.word_address(frame, slot, index);
                    self.b.load(Space::Local, slot.word, address)
                };
                (0..slot.count).map(load).collect()
            }
        }
    }

    pub(super) fn fill(&mut self, slot: Slot, words: &[Value]) {
        match slot.holder {
            Holder::Variables(variables) => {
                for (index, variable) in (0..).zip(variables.iter()) {
                    let ty = self.b.function.variables[variable];
                    let (word, position) = locate(index * ty.bytes(), slot.word);
                    let value = self.b.lane(words[word as usize], position, ty);
                    self.b.set(variable, value);
                }
            }
            Holder::Frame(frame) => {
                for (index, &word) in (0..).zip(words) {
                    let address = self.word_address(frame, slot, index);
                    self.b.store(Space::Local, address, word);
                }
            }
        }
    }

    /// The word and bit position of each piece of an access to a `.param` variable, and the type
    /// of the pieces, which is no wider than a word.
    fn pieces(
        &self,
        memory: Memory,
        offset: i64,
        ty: Type,
        count: u32,
        span: Span,
    ) -> Result<(Type, Vec<(ir::Variable, u32)>)> {
        let (word, words) = words_of_size(Some(memory.size), span)?;
        let piece = if ty.bits() > word.bits() { word } else { ty };
        let bytes = count * ty.bytes();
        let last_start = i64::from(words * word.bytes()) - i64::from(bytes);
        let (Place::Words(variables), true) = (memory.place, (0..=last_start).contains(&offset))
        else {
            let size = memory.size;
            return fail(
                span,
                format!(
                    "{bytes} bytes at offset {offset} are outside this parameter of {size} bytes"
                ),
            );
        };
        let offset = offset as u32;
        if !offset.is_multiple_of(piece.bytes()) {
            return fail(span, format!("offset {offset} is not aligned to {} bytes", ty.bytes()));
        }
        let starts = (offset..offset + bytes).step_by(piece.bytes() as usize);
        let places = starts.map(|start| locate(start, word));
        Ok((piece, places.map(|(index, position)| (variables.at(index), position)).collect()))
    }

    pub(super) fn load_words(
        &mut self,
        memory: Memory,
        offset: i64,
        ty: Type,
        count: u32,
        span: Span,
    ) -> Result<Lanes> {
        let (piece, places) = self.pieces(memory, offset, ty, count, span)?;
        let load = |(variable, position)| {
            let word = self.b.get(variable);
            self.b.lane(word, position, piece)
        };
        let pieces: Lanes = places.into_iter().map(load).collect();
        Ok(self.b.regroup(&pieces, ty))
    }

    pub(super) fn store_words(
        &mut self,
        memory: Memory,
        offset: i64,
        values: &[Value],
        span: Span,
    ) -> Result<()> {
        let ty = self.b.type_of(values[0]);
        let (piece, places) = self.pieces(memory, offset, ty, values.len() as u32, span)?;
        for ((variable, position), value) in places.into_iter().zip(self.b.regroup(values, piece)) {
            let old = self.b.get(variable);
            let new = self.b.replace_lane(old, position, value);
            self.b.set(variable, new);
        }
        Ok(())
    }
}

/// The word that holds a byte, and the byte's bit position in it.
fn locate(offset: u32, word: Type) -> (u32, u32) {
    (offset / word.bytes(), offset % word.bytes() * 8)
}
