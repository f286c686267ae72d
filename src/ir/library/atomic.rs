//! Atomic updates that have no primitive.

use crate::ir::{Access, AtomicOp, Builder, Edge, Op, Predicate, Space, Terminator, Type, Value};

impl Builder<'_> {
    /// An atomic operation on one naturally aligned element, of the operands' type.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        space: Space,
        address: Value,
        operands: &[Value],
    ) -> Value {
        let ty = self.type_of(operands[0]);
        let args = [&[address], operands].concat();
        self.emit(Op::Atomic(op, Access::natural(space, ty, 1)), ty, &args)
    }

    /// A load that sees other threads' stores.
    pub fn load_volatile(&mut self, space: Space, ty: Type, address: Value) -> Value {
        let access = Access { volatile: true, ..Access::natural(space, ty, 1) };
        self.emit(Op::Load(access), ty, &[address])
    }

    /// Replaces an integer in memory by `update` of it, and gives the old one. Continues in a new
    /// block.
    pub fn update_atomically(
        &mut self,
        space: Space,
        ty: Type,
        address: Value,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let [attempt, done] = [(); 2].map(|()| self.function.add_block());
        let expected = self.function.add_parameter(attempt, ty);
        let guess = self.load_volatile(space, ty, address);
        self.jump(Edge { target: attempt, args: vec![guess] });
        self.block = attempt;
        let new = update(self, expected);
        let found = self.atomic(AtomicOp::CompareExchange, space, address, &[expected, new]);
        let stored = self.compare(Predicate::Equal, found, expected);
        let retry = Edge { target: attempt, args: vec![found] };
        self.terminate(Terminator::Branch(stored, [done.into(), retry]));
        self.block = done;
        found
    }
}
