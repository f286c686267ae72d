//! Loads and stores.
//!
//! Each has a fast path behind a test that every byte it touches is in bounds. When the test fails,
//! the device does the access lane by lane, and reports the fault if an active lane has one.

mod atomic;
mod bounds;
mod local;
mod prefetch;
mod regular;
mod scattered;
mod speculate;

use super::Emitter;
use super::abi::{AccessSite, Frame, Request, Spread};
use crate::codegen::llvm::{Type, Value};
use crate::ir::{self, Access, Inst, Op, Origin, Space, Span, VectorOp};

/// An access, with its address taken apart.
struct Transfer<'a, 'm> {
    value: ir::Value,
    inst: &'a Inst,
    access: Access,
    element: Type<'m>,
    origin: Option<Origin>,
    base: ir::Value,
    index: Option<ir::Value>,
    scale: i64,
    signed: bool,
    /// Whether a load gives scalars.
    is_uniform: bool,
}

impl Transfer<'_, '_> {
    fn is_store(&self) -> bool {
        matches!(self.inst.op, Op::Store(_))
    }

    fn is_load(&self) -> bool {
        matches!(self.inst.op, Op::Load(_))
    }

    fn element_bytes(&self) -> i64 {
        (self.element.bits() / 8).into()
    }

    /// What one lane reads or writes.
    fn bytes(&self) -> i64 {
        self.element_bytes() * i64::from(self.access.count)
    }

    fn data(&self) -> &[ir::Value] {
        &self.inst.args[1..]
    }
}

impl<'a, 'm> Emitter<'a, 'm> {
    /// Gives the elements that it reads.
    pub(super) fn access(&mut self, value: ir::Value) -> Vec<Value<'m>> {
        let inst = &self.function.values[value];
        let address = &self.function.values[inst.args[0]];
        let (Some(access), Op::Vector(VectorOp::Address { origin, scale, signed })) =
            (inst.op.access(), address.op)
        else {
            unreachable!("every access has had its address split");
        };
        let t = Transfer {
            value,
            inst,
            access,
            element: self.b.ty(self.element_type(inst), 1),
            origin,
            base: address.args[0],
            index: address.args.get(1).copied(),
            scale: scale.into(),
            signed,
            is_uniform: self.shape(value).is_uniform(),
        };
        if access.volatile {
            self.b.compiler_fence();
        }
        match (inst.op, origin) {
            (Op::Atomic(..), Some(Origin::Space(Space::Local))) => {
                // The device reports the fault.
                self.through_device(&t);
                vec![t.element.with_lanes(self.lanes).zero(); access.count.into()]
            }
            (Op::Atomic(op, _), _) => self.atomic_access(&t, op),
            (_, Some(Origin::Space(Space::Local))) => self.local_access(&t),
            _ => match self.find_pattern(&t) {
                Some(pattern) => self.regular_access(&t, &pattern),
                None => self.scattered_access(&t),
            },
        }
    }

    fn element_type(&self, access: &Inst) -> ir::Type {
        access.args.get(1).map_or(access.ty, |&datum| self.function.type_of(datum))
    }

    /// Emits `fast` for when `is_safe` holds, and leaves the other cases to the device.
    fn guarded(
        &mut self,
        t: &Transfer<'a, 'm>,
        is_safe: Value<'m>,
        fast: impl FnOnce(&mut Self) -> Vec<Value<'m>>,
    ) -> Vec<Value<'m>> {
        let b = self.b;
        if is_safe.as_constant() == Some(1) {
            return fast(self);
        }
        let (quick, slow, join) = (b.new_block(), b.new_block(), b.new_block());
        b.unlikely_br(b.not(is_safe), slow, quick);
        let (quick_results, quick_end) = self.arm(quick, join, fast);
        let surely_faults = t.origin.is_some_and(|origin| origin != Origin::Space(Space::Local))
            && self.shape(t.inst.args[0]).is_uniform();
        let onward = if surely_faults { b.new_block() } else { join };
        let (slow_results, slow_end) = self.arm(slow, onward, |this| this.through_device(t));
        if surely_faults {
            b.within(onward, || b.unreachable());
        }
        b.position(join);
        let merge = |(quick, other): (Value<'m>, _)| {
            b.phi(quick.ty(), &[(quick, quick_end), (other, slow_end)])
        };
        if surely_faults {
            quick_results
        } else {
            quick_results.into_iter().zip(slow_results).map(merge).collect()
        }
    }

    /// Elements that are aligned only one by one may have been accesses of their own in the source.
    fn element_spans(&self, t: &Transfer) -> Vec<Span> {
        let is_merged =
            t.is_load() && t.access.count > 1 && i64::from(t.access.align) <= t.element_bytes();
        if t.is_store() {
            let data = t.data().iter().map(|&datum| &self.function.values[datum]);
            return data
                .filter(|inst| inst.op == Op::Vector(VectorOp::Element))
                .map(|inst| inst.span)
                .collect();
        }
        let mut spans = vec![t.inst.span; if is_merged { t.access.count.into() } else { 0 }];
        let following = (t.value.as_u32() + 1..)
            .map_while(|next| self.function.values.get(ir::Value::from_u32(next)));
        for inst in following.take_while(|inst| is_merged && inst.args.first() == Some(&t.value)) {
            if let Op::Extract(index) = inst.op {
                spans[usize::from(index)] = inst.span;
            }
        }
        spans
    }

    fn through_device(&mut self, t: &Transfer<'a, 'm>) -> Vec<Value<'m>> {
        let b = self.b;
        for (operand, value) in [Some(t.base), t.index].into_iter().flatten().enumerate() {
            let parts =
                self.values[value].iter().enumerate().filter(|_| !self.shape(value).is_constant());
            for (position, &part) in parts {
                b.store(
                    b.offset_imm(
                        self.operand(operand),
                        position as i64 * i64::from(part.bits() / 8),
                    ),
                    part,
                    4,
                );
            }
        }
        for (position, &datum) in t.data().iter().enumerate().filter(|_| t.is_store()) {
            b.store(self.operand(Frame::FIRST_DATUM + position), self.vector(datum), 64);
        }
        let site = AccessSite {
            op: t.inst.op,
            element: self.element_type(t.inst),
            origin: t.origin,
            base: Spread::new(self.shape(t.base), self.lanes),
            index: t.index.map(|index| Spread::new(self.shape(index), self.lanes)),
            scale: t.scale,
            signed: t.signed,
            element_spans: self.element_spans(t),
        };
        self.request(t.inst.span, Request::Access(Box::new(site)));
        let result = |position: usize| {
            let place = self.operand(Frame::FIRST_DATUM + position);
            match t.is_uniform {
                true => self.spilled_lane(place, t.element, self.first_lane(self.mask)),
                false => b.load(t.element.with_lanes(self.lanes), place, 64),
            }
        };
        (0..t.access.count.into()).filter(|_| t.is_load()).map(result).collect()
    }

    /// Every lane's address, less its origin.
    fn offset_vector(&mut self, t: &Transfer) -> Value<'m> {
        let (base, index) = (self.vector(t.base), t.index.map(|index| self.vector(index)));
        self.combine(t, base, index, t.signed)
    }

    /// One lane's address, less its origin. Neither base nor index may be varying.
    fn offset_of_lane(&self, t: &Transfer, lane: u32) -> Value<'m> {
        let index = t.index.map(|index| self.lane(index, lane));
        self.combine(t, self.lane(t.base, lane), index, t.signed || self.has_small_index(t))
    }

    /// Whether the index is the whole offset into a small space. It is then in bounds as a signed
    /// number just when it is as an unsigned one, and as a signed one it does not wrap at zero.
    fn has_small_index(&self, t: &Transfer) -> bool {
        matches!(t.origin, Some(Origin::Space(_)))
            && t.index.is_some()
            && t.scale == 1
            && self.shape(t.base).lane_max() == 0
    }

    fn combine(
        &self,
        t: &Transfer,
        base: Value<'m>,
        index: Option<Value<'m>>,
        signed: bool,
    ) -> Value<'m> {
        let scaled =
            index.map(|index| self.b.mul_imm(self.b.resize(index, 64, signed), t.scale as u64));
        scaled.map_or(base, |scaled| self.b.add(base, scaled))
    }
}
