//! Emits one instruction in the form that its shape calls for.

use memoffset::offset_of;
use smallvec::{SmallVec, smallvec};

use super::abi::Frame;
use super::{Emitter, Parts};
use crate::codegen::arithmetic;
use crate::codegen::llvm::Value;
use crate::ir::{self, Axis, BinaryOp, Inst, Op, Predicate, Query, Type, VectorOp};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn instruction(&mut self, value: ir::Value) {
        let (b, inst, shape) = (self.b, &self.function.values[value], self.shape(value));
        self.values[value] = match inst.op {
            Op::Const(bits) => smallvec![b.ty(inst.ty, 1).constant(bits)],
            op if op.is_pure() && shape.is_constant() => {
                smallvec![b.ty(inst.ty, 1).constant(shape.offset(0))]
            }
            Op::Query(query) => smallvec![self.query(query)],
            Op::Vector(VectorOp::VectorIndex) => smallvec![b.resize(self.vector, 32, false)],
            Op::Vector(VectorOp::Argument(offset)) => {
                smallvec![self.fixed(b.ty(inst.ty, 1), self.layout.arguments + offset as usize)]
            }
            Op::Vector(VectorOp::LoadSlot(slot)) => self.load_slot(slot),
            Op::Vector(VectorOp::StoreSlot(slot)) => return self.store_slot(slot, inst.args[0]),
            Op::Vector(VectorOp::Resume(segment)) => return self.resume(segment as usize),
            // The access that follows takes the address apart, and lockstep needs no help.
            Op::Vector(VectorOp::Address { .. }) | Op::WarpSync => return,
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                let results = self.access(value);
                let first = results.iter().copied().take(1).collect();
                self.elements.insert(value, results);
                first
            }
            Op::Extract(index) => smallvec![self.elements[&inst.args[0]][usize::from(index)]],
            Op::Vector(VectorOp::Element) => self.values[inst.args[0]].clone(),
            Op::Fence => return b.fence(),
            Op::Service(service) => self.service(service, inst),
            op if op.is_cross_lane() => smallvec![self.cross_lane(value)],
            _ if shape.is_varying() => smallvec![self.varying(inst)],
            _ => self.by_group(value),
        };
    }

    fn query(&self, query: Query) -> Value<'m> {
        let word = self.b.int(32);
        match query {
            Query::BlockId(Axis::X) => self.b.load(word, self.block_x, 4),
            Query::BlockId(axis) => self.fixed(word, offset_of!(Frame, block) + 4 * axis as usize),
            Query::GridSize(axis) => self.fixed(word, offset_of!(Frame, grid) + 4 * axis as usize),
            Query::DynamicSharedBytes => self.fixed(word, offset_of!(Frame, dynamic_shared_bytes)),
            _ => unreachable!("specialisation answers {query:?}"),
        }
    }

    pub(super) fn arithmetic(&self, op: Op, ty: Type, operands: &[Value<'m>]) -> Value<'m> {
        arithmetic::emit(self.b, self.options.target, op, ty, operands)
    }

    /// The shape gives every other lane, so only each group's first is computed.
    fn by_group(&mut self, value: ir::Value) -> Parts<'m> {
        let inst = &self.function.values[value];
        let leaders = self.shape(value).leaders();
        let mut leader = |lane: u32| {
            let mut operand = |arg: ir::Value| match self.shape(arg).is_varying() {
                true => self.b.extract(self.vector(arg), lane),
                false => self.lane(arg, lane),
            };
            let operands: SmallVec<[Value; 3]> =
                inst.args.iter().map(|&arg| operand(arg)).collect();
            self.arithmetic(inst.op, inst.ty, &operands)
        };
        leaders.map(&mut leader).collect()
    }

    fn varying(&mut self, inst: &Inst) -> Value<'m> {
        match (inst.op, &inst.args[..]) {
            (Op::Compare(predicate), &[x, y])
                if let Some(mask) = self.compare_by_distance(predicate, x, y) =>
            {
                mask
            }
            (Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), &[x, y])
                if inst.ty == Type::Bool
                    && [x, y].iter().any(|&v| self.values[v][0].lanes() == 1) =>
            {
                let mask_type = Type::integer(self.lanes).unwrap_or(Type::I8);
                self.arithmetic(inst.op, mask_type, &[self.lanes_where(x), self.lanes_where(y)])
            }
            _ => {
                let operands: SmallVec<[Value; 3]> =
                    inst.args.iter().map(|&arg| self.vector(arg)).collect();
                self.arithmetic(inst.op, inst.ty, &operands)
            }
        }
    }

    /// Decides a test such as `i < n` from the scalar distance between its operands, with one
    /// comparison of bytes in place of several of words.
    fn compare_by_distance(
        &self,
        predicate: Predicate,
        x: ir::Value,
        y: ir::Value,
    ) -> Option<Value<'m>> {
        const REACH: i64 = 126;
        let (b, shapes) = (self.b, [x, y].map(|v| self.shape(v)));
        let (narrow, signed) = match predicate {
            Predicate::LessSigned
            | Predicate::LessEqualSigned
            | Predicate::Equal
            | Predicate::NotEqual => (predicate, true),
            Predicate::LessUnsigned => (Predicate::LessSigned, false),
            Predicate::LessEqualUnsigned => (Predicate::LessEqualSigned, false),
            _ => return None,
        };
        let suitable = matches!(self.function.type_of(x), Type::I16 | Type::I32)
            && shapes
                .iter()
                .all(|shape| shape.group() == self.lanes && shape.extends_exactly(signed));
        let gaps = (0..self.lanes).map(|lane| shapes[0].distance(lane) - shapes[1].distance(lane));
        if !suitable || gaps.clone().any(|gap| gap.abs() > REACH) {
            return None;
        }
        let [x, y] = [x, y].map(|v| b.resize(self.values[v][0], 64, signed));
        let capped = b.math("llvm.smin", &[b.sub(y, x), b.i64(REACH as u64 + 1)]);
        let room = b.math("llvm.smax", &[capped, b.i64(!REACH as u64)]);
        let gaps = b.ty(Type::I8, self.lanes).constants(gaps.map(|gap| gap as u64));
        let room = b.splat(b.resize(room, 8, true), self.lanes);
        Some(self.as_mask(self.arithmetic(Op::Compare(narrow), Type::Bool, &[gaps, room])))
    }
}
