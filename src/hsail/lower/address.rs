//! Addresses, and the instructions that make and convert them.
//!
//! A group address is an offset in the kernel's group segment, and a private one is the IR's local
//! address. A kernarg address in a register is a flat one, as it is under an HSA runtime.

use super::Lowerer;
use super::scope::Place;
use crate::hsail::syntax::{Address, Form, Operand};
use crate::hsail::types::Segment::{self, Flat, Global, Group, Kernarg, Private, Readonly};
use crate::hsail::types::{B1, Ty, U32, U64};
use crate::hsail::{Result, fail};
use crate::ir::{Op, Predicate, Space, Type, Value};

/// An address in the IR's terms.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: Space,
    pub address: Value,
    /// What a variable's declaration guarantees.
    pub align: u32,
}

fn space_of(segment: Segment) -> Space {
    match segment {
        Flat | Kernarg => Space::Generic,
        Global | Readonly => Space::Global,
        Group => Space::Shared,
        Private | Segment::Spill | Segment::Arg => Space::Local,
    }
}

/// Zero is a valid offset in the segments with short addresses.
fn null_of(segment: Segment) -> u64 {
    if segment.has_wide_addresses() { 0 } else { u32::MAX.into() }
}

pub fn address_of<'a>(operand: &Operand<'a>) -> Result<Address<'a>> {
    match operand.form {
        Form::Address(address) => Ok(address),
        _ => fail(operand.span, "expected an address in brackets"),
    }
}

impl Lowerer<'_> {
    fn address_type(&self, segment: Segment) -> Ty {
        let is_wide = segment.has_wide_addresses() && self.module.dialect.pointer == Type::I64;
        if is_wide { U64 } else { U32 }
    }

    /// The type in the instruction's name, for an address in `segment`.
    fn named_address_type(&mut self, segment: Segment) -> Result<Ty> {
        let (is_old, exact) = (self.is_old(), self.address_type(segment));
        self.ty(|ty| ty == exact || (is_old && (ty.is_word() || ty.is_bit_word())))
    }

    fn group_base(&mut self) -> Value {
        self.b.emit(Op::GlobalAddress(self.linker.group_segment), Type::I32, &[])
    }

    /// `base` plus the register and the offset, at the width of the segment's addresses.
    pub(super) fn displace(
        &mut self,
        base: Option<Value>,
        operand: &Operand,
        segment: Segment,
    ) -> Result<Value> {
        let Address { register, offset, .. } = address_of(operand)?;
        let ty = self.address_type(segment);
        let width = base.map_or(ty.piece(), |base| self.b.type_of(base));
        let index = register.map(|register| {
            let held = if self.is_old() && register.bits() == 32 { U32 } else { ty };
            let operand = Operand { form: Form::Register(register), span: operand.span };
            self.read_one(&operand, held).map(|index| self.b.resize(index, width, false))
        });
        Ok(match base.into_iter().chain(index.transpose()?).reduce(|a, b| self.b.add(a, b)) {
            Some(sum) => self.b.offset(sum, offset as i64),
            None => self.b.constant(width, offset),
        })
    }

    /// The segment that an operand lies in, its address there, and its known alignment. A named
    /// kernarg gives no segment, and its offset among the kernel's parameters.
    fn locate(
        &mut self,
        operand: &Operand,
        segment: Segment,
    ) -> Result<(Option<Segment>, Value, u32)> {
        let Address { variable, register, offset } = address_of(operand)?;
        let Some(name) = variable else {
            return Ok((Some(segment), self.displace(None, operand, segment)?, 1));
        };
        let memory = self.lookup_memory(name, operand.span)?;
        let own = memory.segment;
        if own != segment && !(segment == Flat && self.is_old()) {
            return fail(operand.span, format!("`{name}` is in the {own} segment, not {segment}"));
        }
        let base = match memory.place {
            Place::Global(id) => {
                let address = self.b.emit(Op::GlobalAddress(id), Type::I64, &[]);
                self.b.resize(address, self.module.dialect.pointer, false)
            }
            Place::Offset(offset) => self.b.constant(Type::I32, offset.into()),
            Place::Frame(slot) => self.b.frame_address(slot),
            Place::Local(address) => address,
        };
        let known = if register.is_some() { 1 } else { offset | u64::from(memory.align) };
        let address = self.displace(Some(base), operand, own)?;
        Ok(((own != Kernarg).then_some(own), address, 1 << known.trailing_zeros()))
    }

    pub(super) fn pointer(&mut self, operand: &Operand, segment: Segment) -> Result<Pointer> {
        Ok(match self.locate(operand, segment)? {
            (Some(segment), address, align) => Pointer { align, ..self.place(segment, address) },
            (None, address, align) => Pointer { space: Space::Argument, address, align },
        })
    }

    /// Where an address of a segment leads.
    pub(super) fn place(&mut self, segment: Segment, address: Value) -> Pointer {
        let space = space_of(segment);
        let mut address = self.b.resize_folding(address, space.address_type(), false);
        if segment == Group {
            let base = self.group_base();
            address = self.b.add(base, address);
        }
        Pointer { space, address, align: 1 }
    }

    fn flatten(&mut self, Pointer { space, address, .. }: Pointer) -> Value {
        match space {
            Space::Generic | Space::Global => address,
            _ => self.b.emit(Op::ToGeneric(space), Type::I64, &[address]),
        }
    }

    fn finish_address(&mut self, ty: Ty, address: Value) -> Result<()> {
        let address = self.b.resize(address, ty.piece(), false);
        self.finish(ty, &[address])
    }

    pub(super) fn lda(&mut self) -> Result<()> {
        let segment = self.segment(&[Flat, Global, Readonly, Kernarg, Group, Private])?;
        let (ty, [_, source]) = (self.named_address_type(segment)?, self.operands()?);
        let address = if segment.has_wide_addresses() {
            let pointer = self.pointer(source, segment)?;
            self.flatten(pointer)
        } else {
            self.locate(source, segment)?.1
        };
        self.finish_address(ty, address)
    }

    pub(super) fn kernarg_base(&mut self) -> Result<()> {
        let (ty, [_]) = (self.named_address_type(Kernarg)?, self.operands()?);
        let address = self.b.constant(Type::I32, 0);
        let flat = self.flatten(Pointer { space: Space::Argument, address, align: 1 });
        self.finish_address(ty, flat)
    }

    pub(super) fn nullptr(&mut self) -> Result<()> {
        let segment = self.segment(&[Flat, Kernarg, Group, Private])?;
        let ty = self.named_address_type(segment)?;
        self.compute(ty, [], |b, []| b.constant(ty.piece(), null_of(segment)))
    }

    /// The one source, which is an address in `segment`, and whether it is null unless the
    /// instruction promises that it is not.
    fn source_address(&mut self, segment: Segment) -> Result<(Pointer, Option<Value>)> {
        let ty = self.named_address_type(segment)?;
        let [address] = self.sources([ty])?;
        let is_null = (!self.flag("nonull"))
            .then(|| self.b.compare_with(Predicate::Equal, address[0], null_of(segment)));
        Ok((self.place(segment, address[0]), is_null))
    }

    pub(super) fn stof(&mut self) -> Result<()> {
        let (segment, ty) = (self.segment(&[Group, Private])?, self.named_address_type(Flat)?);
        let (pointer, is_null) = self.source_address(segment)?;
        let flat = self.flatten(pointer);
        let flat = is_null.map_or(flat, |is_null| self.b.replace_if(is_null, 0, flat));
        self.finish_address(ty, flat)
    }

    pub(super) fn ftos(&mut self) -> Result<()> {
        let segment = self.segment(&[Group, Private])?;
        let ty = self.named_address_type(segment)?;
        let (Pointer { mut address, .. }, is_null) = self.source_address(Flat)?;
        if !segment.has_wide_addresses() {
            address = self.b.emit(Op::FromGeneric(space_of(segment)), Type::I32, &[address]);
        }
        if segment == Group {
            let base = self.group_base();
            address = self.b.sub(address, base);
        }
        let null = null_of(segment);
        let address = is_null.map_or(address, |is_null| self.b.replace_if(is_null, null, address));
        self.finish_address(ty, address)
    }

    pub(super) fn segmentp(&mut self) -> Result<()> {
        let segment = self.segment(&[Global, Group, Private])?;
        let space = if segment.has_wide_addresses() { Space::Global } else { space_of(segment) };
        self.exact_type(B1)?;
        let (pointer, is_null) = self.source_address(Flat)?;
        let is_inside = self.b.emit(Op::InSpace(space), Type::Bool, &[pointer.address]);
        let result = is_null.map_or(is_inside, |is_null| self.b.or(is_null, is_inside));
        self.finish(B1, &[result])
    }
}
