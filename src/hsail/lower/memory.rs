//! Loads, stores, moves and `alloca`.

use super::Lowerer;
use super::address::{Pointer, address_of};
use super::atomic::Order;
use super::operands::vector;
use super::scope::Binding;
use crate::hsail::syntax::Operand;
use crate::hsail::types::Segment::{
    self, Arg, Flat, Global, Group, Kernarg, Private, Readonly, Spill,
};
use crate::hsail::types::{B1, B32, B64, B128, Kind, Ty, U32};
use crate::hsail::{Result, fail};
use crate::ir::library::Lanes;
use crate::ir::{Access, BinaryOp, Op, Type, Value, Variable};

/// The modifiers of `ld` and `st`.
struct Transfer {
    segment: Segment,
    ty: Ty,
    length: usize,
    align: u32,
    /// Only the older dialect orders these instructions.
    order: Option<Order>,
}

impl Transfer {
    fn access(&self, pointer: Pointer) -> Access {
        let count = self.length as u32 * self.ty.pieces();
        let whole = (count * self.ty.piece().bytes()).next_power_of_two();
        let align = self.align.max(pointer.align).min(whole) as u8;
        Access { space: pointer.space, count: count as u8, align, volatile: self.order.is_some() }
    }
}

impl Lowerer<'_> {
    fn transfer(&mut self, segments: &[Segment]) -> Result<Transfer> {
        let (is_old, segment) = (self.is_old(), self.segment(segments)?);
        let is_typed = |ty: Ty| ty.kind != Kind::Bits || ty == B128 || (is_old && ty != B1);
        let ty = self.ty(|ty| !ty.is_packed() && is_typed(ty))?;
        let order = if is_old { self.old_order(segment) } else { None };
        let is_aligned = (is_old && self.flag("aligned")) || order.is_some();
        let align = if is_aligned { ty.bytes() } else { self.alignment()? };
        Ok(Transfer { segment, ty, length: self.vector_length(), align, order })
    }

    /// The variable and the bit position, if the operand is a scalar argument.
    fn scalar_argument(
        &mut self,
        operand: &Operand,
        transfer: &Transfer,
    ) -> Result<Option<(Variable, Value)>> {
        let Some(name) = address_of(operand)?.variable.filter(|_| transfer.segment == Arg) else {
            return Ok(None);
        };
        let Binding::Scalar(variable) = self.lookup(name, operand.span)? else { return Ok(None) };
        let bits = transfer.length as u32 * transfer.ty.bits();
        if bits > self.b.function.variables[variable].bits() {
            return fail(operand.span, format!("`{name}` is smaller than {bits} bits"));
        }
        let offset = self.displace(None, operand, Arg)?;
        let position = match self.b.function.constant(offset) {
            Some(offset) => self.b.constant(Type::I32, offset * 8),
            None => self.b.shift_left(offset, 3),
        };
        Ok(Some((variable, position)))
    }

    pub(super) fn ld(&mut self) -> Result<()> {
        let transfer =
            self.transfer(&[Flat, Global, Readonly, Kernarg, Group, Private, Spill, Arg])?;
        let (ty, [destination, source]) = (transfer.ty, self.operands()?);
        self.flag("const");
        let pieces = if let Some((variable, position)) = self.scalar_argument(source, &transfer)? {
            let whole = self.b.get(variable);
            let lowered = self.b.shift_clamped(BinaryOp::ShiftRightUnsigned, whole, position);
            self.b.split(lowered, ty.piece())
        } else {
            let pointer = self.pointer(source, transfer.segment)?;
            let access = transfer.access(pointer);
            let load = self.b.emit(Op::Load(access), ty.piece(), &[pointer.address]);
            self.fence_after_load(transfer.order);
            let element = |index| self.b.extract(load, index, ty.piece());
            match access.count {
                1 => Lanes::from_slice(&[load]),
                count => (0..count.into()).map(element).collect(),
            }
        };
        let elements = vector(destination, transfer.length)?;
        let mut pairs = elements.iter().zip(pieces.chunks(ty.pieces() as usize));
        pairs.try_for_each(|(element, pieces)| self.write(element, ty, pieces))
    }

    pub(super) fn st(&mut self) -> Result<()> {
        let transfer = self.transfer(&[Flat, Global, Group, Private, Spill, Arg])?;
        let [source, destination] = self.operands()?;
        let pieces = self.read_vector(source, transfer.length, transfer.ty)?;
        if let Some((variable, position)) = self.scalar_argument(destination, &transfer)? {
            let (word, bits) = (self.b.function.variables[variable], transfer.ty.bits());
            let mut value = self.b.join(&pieces, word);
            if bits < word.bits() {
                let length = self.b.constant(Type::I32, u64::from(bits) * pieces.len() as u64);
                let old = self.b.get(variable);
                value = self.b.insert_field(old, value, position, length);
            }
            self.b.set(variable, value);
            return Ok(());
        }
        let pointer = self.pointer(destination, transfer.segment)?;
        self.store(transfer.access(pointer), pointer.address, &pieces, transfer.order);
        Ok(())
    }

    fn read_vector(&mut self, operand: &Operand, length: usize, ty: Ty) -> Result<Lanes> {
        let mut pieces = Lanes::new();
        for element in vector(operand, length)? {
            pieces.extend(self.read(element, ty)?);
        }
        Ok(pieces)
    }

    pub(super) fn mov(&mut self) -> Result<()> {
        let ty =
            self.ty(|ty| ty == B1 || (!ty.is_packed() && (ty.bits() >= 32 || ty.is_float())))?;
        let [value] = self.sources([ty])?;
        self.finish(ty, &value)
    }

    /// The type of the whole, that of its parts, and their number.
    fn whole_and_parts(&mut self, whole_is_first: bool) -> Result<(Ty, Ty, usize)> {
        let length = self.vector_length();
        let is_allowed = |ty| matches!(ty, B32 | B64 | B128);
        let (first, second) = (self.ty(is_allowed)?, self.ty(is_allowed)?);
        let (whole, part) = if whole_is_first { (first, second) } else { (second, first) };
        if length == 1 || part.bits() * length as u32 != whole.bits() {
            return self.fail(format!("{whole} is not made of {length} of {part}"));
        }
        Ok((whole, part, length))
    }

    pub(super) fn combine(&mut self) -> Result<()> {
        let ((whole, part, length), [_, source]) = (self.whole_and_parts(true)?, self.operands()?);
        let parts = self.read_vector(source, length, part)?;
        self.finish(whole, &parts)
    }

    pub(super) fn expand(&mut self) -> Result<()> {
        let (whole, part, length) = self.whole_and_parts(false)?;
        let [value] = self.sources([whole])?;
        let parts = self.b.regroup(&value, part.piece());
        let mut pairs = vector(&self.operands[0], length)?.iter().zip(parts);
        pairs.try_for_each(|(element, value)| self.write(element, part, &[value]))
    }

    pub(super) fn alloca(&mut self) -> Result<()> {
        _ = self.is_old() && self.flag("private");
        let (align, ty) = (self.alignment()?, self.exact_type(U32)?);
        let area = self.stack.map_or_else(|| self.b.reserve_stack(), Ok)?;
        self.stack = Some(area);
        self.compute(ty, [ty], |b, [size]| b.allocate_on_stack(area, size, align))
    }
}
