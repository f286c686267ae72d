//! Atomic operations and fences.

use super::Lowerer;
use super::float::{pack_floats, unpack_floats};
use super::memory::{SCOPES, SHARED_OR_GLOBAL};
use super::modifiers::Choices;
use super::operands::Fit;
use crate::ir::library::Lanes;
use crate::ir::{Access, AtomicOp, BinaryOp, FloatOp, Op, Rounding, Space, Value};
use crate::ptx::Result;
use crate::ptx::scalar::Scalar::{
    self, B16, B32, B64, B128, Bf16, Bf16x2, F16, F16x2, F32, F64, S32, S64, U32, U64,
};

const HALVES: &[Scalar] = &[F16, F16x2, Bf16, Bf16x2];

/// `red` lacks the first two.
const OPERATIONS: Choices<AtomicOp> = &[
    (".exch", AtomicOp::Exchange),
    (".cas", AtomicOp::CompareExchange),
    (".add", AtomicOp::Add),
    (".and", AtomicOp::And),
    (".or", AtomicOp::Or),
    (".xor", AtomicOp::Xor),
    (".inc", AtomicOp::Increment),
    (".dec", AtomicOp::Decrement),
    (".min", AtomicOp::MinUnsigned),
    (".max", AtomicOp::MaxUnsigned),
];

/// `red` lacks the last two.
const ORDERINGS: &[&str] = &[".relaxed", ".release", ".acquire", ".acq_rel"];

fn operand_types(op: AtomicOp, is_vector: bool) -> &'static [Scalar] {
    match op {
        AtomicOp::Add if is_vector => &[F32, F16, F16x2, Bf16, Bf16x2],
        AtomicOp::Add => &[U32, S32, U64, F32, F64, F16, F16x2, Bf16, Bf16x2],
        AtomicOp::MinUnsigned | AtomicOp::MaxUnsigned if is_vector => HALVES,
        AtomicOp::MinUnsigned | AtomicOp::MaxUnsigned => &[U32, S32, U64, S64],
        AtomicOp::Exchange => &[B32, B64, B128],
        AtomicOp::CompareExchange => &[B16, B32, B64, B128],
        AtomicOp::Increment | AtomicOp::Decrement => &[U32],
        _ => &[B32, B64],
    }
}

impl<'a> Lowerer<'a> {
    /// `atom`, which gives the old contents, and `red`. The IR's atomics satisfy every ordering.
    pub(super) fn atomic(&mut self, gives_old: bool) -> Result<()> {
        let space = self.choice(SHARED_OR_GLOBAL).unwrap_or(Space::Generic);
        self.any_of(if gives_old { ORDERINGS } else { &ORDERINGS[..2] });
        self.choice(SCOPES);
        let op = self.required(if gives_old { OPERATIONS } else { &OPERATIONS[2..] })?;
        let has_vectors =
            matches!(op, AtomicOp::Add | AtomicOp::MinUnsigned | AtomicOp::MaxUnsigned);
        let count = if has_vectors && space != Space::Shared { self.vector_length() } else { 1 };
        let ty = self.ty(operand_types(op, count > 1))?;
        if count * ty.bytes() > 16 {
            return self.fail("an atomic operation cannot be wider than 16 bytes");
        }
        if HALVES.contains(&ty) {
            self.require(".noftz")?;
        }
        let usual = 2 + usize::from(gives_old) + usize::from(op == AtomicOp::CompareExchange);
        self.cache_policy(usual)?;
        let (destination, operands) = self.operand_list(usual)?.split_at(gives_old.into());
        let (space, address) = self.address(&operands[0], space)?;
        let mut values = Lanes::new();
        for operand in &operands[1..] {
            values.extend(self.read_vector(operand, ty, count, Fit::Exact)?);
        }
        let old = match count {
            1 => self.update(op, ty, space, address, &values),
            _ => self.update_each(op, ty, space, address, &values),
        };
        destination.iter().try_for_each(|d| self.write_vector(d, ty, Fit::Exact, &old))
    }

    /// The elements of a vector are each atomic, but not as a whole.
    fn update_each(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        space: Space,
        address: Value,
        values: &[Value],
    ) -> Lanes {
        // Faults before any update if the whole is misaligned or does not fit.
        let whole = Access::natural(space, ty.ir(), values.len() as u8);
        self.b.emit(Op::Load(whole), ty.ir(), &[address]);
        let update = |(index, &value): (i64, _)| {
            let address = self.b.offset(address, index * i64::from(ty.bytes()));
            self.update(op, ty, space, address, &[value])[0]
        };
        (0..).zip(values).map(update).collect()
    }

    fn update(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        space: Space,
        address: Value,
        values: &[Value],
    ) -> Lanes {
        if HALVES.contains(&ty) {
            return Lanes::from_slice(&[self.update_halves(op, ty, space, address, values[0])]);
        }
        let op = match op {
            // The ISA flushes in global memory only.
            AtomicOp::Add if !ty.is_integer() => {
                AtomicOp::FloatAdd { flush: ty == F32 && space != Space::Shared }
            }
            AtomicOp::MinUnsigned if ty.is_signed() => AtomicOp::MinSigned,
            AtomicOp::MaxUnsigned if ty.is_signed() => AtomicOp::MaxSigned,
            _ => op,
        };
        let access = Access::natural(space, ty.ir(), ty.parts() as u8);
        let old = self.b.emit(Op::Atomic(op, access), ty.ir(), &[&[address], values].concat());
        self.elements_of(old, access.count)
    }

    fn update_halves(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        space: Space,
        address: Value,
        operand: Value,
    ) -> Value {
        let operands = unpack_floats(&mut self.b, operand, ty, false);
        self.b.update_atomically(space, ty.ir(), address, |b, old| {
            let pairs = unpack_floats(b, old, ty, false).into_iter().zip(operands);
            let lanes = pairs.map(|(old, operand)| match op {
                AtomicOp::Add => b.float(FloatOp::Add, Rounding::Nearest, &[old, operand]),
                AtomicOp::MinUnsigned => b.binary(BinaryOp::FloatMin, old, operand),
                _ => b.binary(BinaryOp::FloatMax, old, operand),
            });
            let lanes: Lanes = lanes.collect();
            pack_floats(b, &lanes, ty, false)
        })
    }

    /// `fence` and `membar`. Even one for the block alone is kept, because old code puts it in
    /// a loop to have a plain load repeated.
    pub(super) fn fence(&mut self) -> Result<()> {
        if self.flag(".proxy") {
            self.required(&[(".alias", ()), (".async", ())])?;
            self.choice(SHARED_OR_GLOBAL);
        } else if self.opcode == "membar" {
            self.required(&[(".cta", ()), (".gl", ()), (".sys", ())])?;
        } else {
            self.any_of(&[".sc", ".acq_rel", ".acquire", ".release"]);
            self.any_of(&[
                ".mbarrier_init",
                ".sync_restrict::shared::cta",
                ".sync_restrict::shared::cluster",
            ]);
            self.required(SCOPES)?;
        }
        self.operands::<0>()?;
        self.fence_if(true);
        Ok(())
    }
}
