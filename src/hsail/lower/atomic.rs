//! Atomic operations and fences.

use super::Lowerer;
use super::modifiers::Choices;
use crate::hsail::Result;
use crate::hsail::types::Segment::{self, Flat, Global, Group};
use crate::hsail::types::{Kind, Ty};
use crate::ir::{Access, AtomicOp, Op, Type, Value};

/// The order of a load or store that other work-items may watch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Relaxed, or seen only within the work-group, where the IR keeps program order anyway.
    Unfenced,
    Fenced,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Load,
    Store,
    Subtract,
    /// For an unsigned type and for a signed one.
    Update(AtomicOp, AtomicOp),
}

const fn update(op: AtomicOp) -> Operation {
    Operation::Update(op, op)
}

/// Also what a signal's handle may be moved by.
fn is_opaque(ty: Ty) -> bool {
    ty.is_bit_word() || ty.kind == Kind::Signal
}

type Typed = (Operation, fn(Ty) -> bool);

const OPERATIONS: &Choices<Typed> = &[
    ("ld", (Operation::Load, is_opaque)),
    ("st", (Operation::Store, is_opaque)),
    ("exch", (update(AtomicOp::Exchange), is_opaque)),
    ("cas", (update(AtomicOp::CompareExchange), is_opaque)),
    ("and", (update(AtomicOp::And), Ty::is_bit_word)),
    ("or", (update(AtomicOp::Or), Ty::is_bit_word)),
    ("xor", (update(AtomicOp::Xor), Ty::is_bit_word)),
    ("add", (update(AtomicOp::Add), Ty::is_word)),
    ("sub", (Operation::Subtract, Ty::is_word)),
    ("min", (Operation::Update(AtomicOp::MinUnsigned, AtomicOp::MinSigned), Ty::is_word)),
    ("max", (Operation::Update(AtomicOp::MaxUnsigned, AtomicOp::MaxSigned), Ty::is_word)),
    ("wrapinc", (update(AtomicOp::Increment), Ty::is_unsigned_word)),
    ("wrapdec", (update(AtomicOp::Decrement), Ty::is_unsigned_word)),
];

const OLD_OPERATIONS: &Choices<Typed> = &[
    ("inc", (update(AtomicOp::Increment), Ty::is_word)),
    ("dec", (update(AtomicOp::Decrement), Ty::is_word)),
];

/// Whether each orders other accesses.
const ORDERS: &Choices<bool> = &[("rlx", false), ("scacq", true), ("screl", true), ("scar", true)];

/// Whether each reaches past the work-group.
const SCOPES: &Choices<bool> = &[("wave", false), ("wg", false), ("agent", true), ("system", true)];

/// Whether each of the older dialect's fences reaches past the work-group.
pub const OLD_FENCES: &Choices<bool> = &[
    ("fnone", false),
    ("fgroup", false),
    ("fpartial", false),
    ("fpartialboth", false),
    ("fglobal", true),
    ("fboth", true),
];

impl Lowerer<'_> {
    pub(super) fn fence_if(&mut self, is_needed: bool) {
        if is_needed {
            self.b.emit(Op::Fence, Type::Void, &[]);
        }
    }

    /// `_acq`, `_rel` or `_ar`, each for the work-group alone after `_part`.
    pub(super) fn old_order(&mut self, segment: Segment) -> Option<Order> {
        self.choice(&[("acq", ()), ("rel", ()), ("ar", ())])?;
        let is_local = self.flag("part") || segment == Group;
        Some(if is_local { Order::Unfenced } else { Order::Fenced })
    }

    fn order(&mut self, segment: Segment) -> Result<Order> {
        let is_ordered = match self.is_old() {
            true => self.choice(ORDERS),
            false => Some(self.required(ORDERS)?),
        };
        let Some(is_ordered) = is_ordered else {
            return Ok(self.old_order(segment).unwrap_or(Order::Unfenced));
        };
        let is_fenced = self.required(SCOPES)? && is_ordered && segment != Group;
        Ok(if is_fenced { Order::Fenced } else { Order::Unfenced })
    }

    pub(super) fn fence_after_load(&mut self, order: Option<Order>) {
        self.fence_if(order == Some(Order::Fenced));
    }

    /// The second fence keeps a later acquire from passing this release.
    pub(super) fn store(
        &mut self,
        access: Access,
        address: Value,
        elements: &[Value],
        order: Option<Order>,
    ) {
        self.fence_if(order == Some(Order::Fenced));
        self.b.emit(Op::Store(access), Type::Void, &[&[address], elements].concat());
        self.fence_if(order == Some(Order::Fenced));
    }

    pub(super) fn atomic(&mut self, has_result: bool) -> Result<()> {
        let old = if self.is_old() { self.choice(OLD_OPERATIONS) } else { None };
        let (operation, takes) = old.map_or_else(|| self.required(OPERATIONS), Ok)?;
        let is_old = self.is_old();
        let ty = self.ty(|ty| takes(ty) || (is_old && (ty.is_word() || ty.is_bit_word())))?;
        let segment = self.segment(&[Flat, Global, Group])?;
        let order = Some(self.order(segment)?);
        let sources = match operation {
            Operation::Load if has_result => 0,
            Operation::Load => return self.fail("an atomic load needs a result"),
            Operation::Store if has_result => return self.fail("an atomic store has no result"),
            Operation::Update(AtomicOp::CompareExchange, _) => 2,
            _ => 1,
        };
        let first = usize::from(has_result);
        let operands = &self.operand_list(first + 1 + sources)?[first..];
        let pointer = self.pointer(&operands[0], segment)?;
        let values = operands[1..].iter().map(|operand| self.read_one(operand, ty));
        let values = values.collect::<Result<Vec<_>>>()?;
        let (space, address) = (pointer.space, pointer.address);
        let found = match operation {
            Operation::Store => {
                let access = Access { volatile: true, ..Access::natural(space, ty.piece(), 1) };
                self.store(access, address, &values, order);
                return Ok(());
            }
            Operation::Load => {
                let found = self.b.load_volatile(space, ty.piece(), address);
                self.fence_after_load(order);
                found
            }
            Operation::Subtract => {
                let negated = self.b.negate(values[0]);
                self.b.atomic(AtomicOp::Add, space, address, &[negated])
            }
            Operation::Update(unsigned, signed) => {
                let op = if ty.is_signed() { signed } else { unsigned };
                self.b.atomic(op, space, address, &values)
            }
        };
        if has_result { self.finish(ty, &[found]) } else { Ok(()) }
    }

    pub(super) fn memfence(&mut self) -> Result<()> {
        self.required(&ORDERS[1..])?;
        let (is_needed, []) = (self.required(SCOPES)?, self.operands()?);
        self.fence_if(is_needed);
        Ok(())
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        let (is_needed, []) = (self.choice(OLD_FENCES).unwrap_or(true), self.operands()?);
        self.fence_if(is_needed);
        Ok(())
    }
}
