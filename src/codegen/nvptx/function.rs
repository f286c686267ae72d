//! One function's blocks, calls and services.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::kernel::Scope;
use super::{Hidden, Unit, report, space};
use crate::codegen::arithmetic;
use crate::codegen::llvm::{Block, Builder, Value};
use crate::ir::{self, Cfg, Edge, Inst, Op, Service, Space, Span, Terminator};

pub struct Emitter<'a, 'm> {
    pub b: &'a Builder<'m>,
    pub unit: &'a Unit<'a, 'm>,
    pub scope: &'a Scope<'a, 'm>,
    /// The generic address of the copy of the kernel's parameters, hidden ones too.
    pub arguments: Value<'m>,
    /// The mask of the block's last `WarpSync` so far.
    pub members: Option<Value<'m>>,
    function: &'a ir::Function,
    frame: Value<'m>,
    blocks: SecondaryMap<ir::Block, Option<Block<'m>>>,
    values: SecondaryMap<ir::Value, Option<Value<'m>>>,
}

impl<'a, 'm> Emitter<'a, 'm> {
    /// Goes on from where the builder stands.
    pub fn emit(scope: &'a Scope<'a, 'm>, function: &'a ir::Function, arguments: Value<'m>) {
        let (unit, b) = (scope.unit, scope.unit.b);
        let frame = b.alloca_bytes(function.frame_bytes.max(1).into(), ir::Function::FRAME_ALIGN);
        let (blocks, values) = (SecondaryMap::new(), SecondaryMap::new());
        let mut this =
            Self { b, unit, scope, arguments, members: None, function, frame, blocks, values };

        this.blocks[ir::Function::ENTRY] = Some(b.block());
        for (index, &parameter) in (1..).zip(function.parameters()) {
            this.values[parameter] = Some(b.function().parameter(index));
        }
        let cfg = Cfg::new(function);
        for &block in &cfg.order()[1..] {
            b.position(*this.blocks[block].insert(b.new_block()));
            for &parameter in &function.blocks[block].params {
                this.values[parameter] = Some(b.phi(b.ty(function.type_of(parameter), 1), &[]));
            }
        }
        for &block in cfg.order() {
            b.position(this.block(block));
            this.members = None;
            for &value in &function.blocks[block].insts {
                this.values[value] = Some(this.instruction(&function.values[value]));
            }
            this.terminator(&function.blocks[block].terminator);
        }
    }

    fn block(&self, block: ir::Block) -> Block<'m> {
        self.blocks[block].expect("an edge leads to a reachable block")
    }

    fn operands(&self, values: &[ir::Value]) -> SmallVec<[Value<'m>; 4]> {
        values.iter().map(|&v| self.values[v].expect("a definition dominates its uses")).collect()
    }

    /// Several results come as a structure.
    fn instruction(&mut self, inst: &Inst) -> Value<'m> {
        let (b, operands) = (self.b, self.operands(&inst.args));
        let ty = b.ty(inst.ty, 1);
        match inst.op {
            Op::Const(bits) => ty.constant(bits),
            Op::Extract(index) => b.field(operands[0], index.into()),
            Op::Unary(_)
            | Op::Binary(_)
            | Op::Float(..)
            | Op::Approximate(_)
            | Op::Compare(_)
            | Op::Select
            | Op::Convert(_) => arithmetic::emit(b, self.unit.target, inst.op, inst.ty, &operands),
            Op::Query(query) => self.query(query),
            Op::GlobalAddress(id) => self.global_address(id, ty),
            Op::FrameAddress(offset) => {
                b.add_imm(self.narrow(self.frame, Space::Local), offset.into())
            }
            Op::ToGeneric(space) => b.ptr_to_int(self.generic_pointer(space, operands[0]), ty),
            Op::FromGeneric(space) => self.narrow(b.int_to_ptr(operands[0], b.ptr()), space),
            Op::InSpace(space) => self.is_in(space, operands[0]),
            Op::Load(access) => self.load(access, ty, operands[0]),
            Op::Store(access) => self.store(access, operands[0], &operands[1..]),
            Op::Atomic(op, access) => self.atomic(op, access, operands[0], &operands[1..]),
            Op::Fence => self.fence(Space::Global),
            Op::Barrier(kind) => self.barrier(kind, &operands),
            Op::WarpSync => self.converge(operands[0]),
            Op::Shuffle => self.shuffle(self.lanes(), operands[0], operands[1]),
            Op::Ballot => self.ballot(operands[0]),
            Op::Match => self.match_lanes(operands[0]),
            Op::Reduce(op) => self.reduce(op, operands[0], operands[1]),
            Op::Call(id) => {
                b.call(self.scope.callees[&id], &[&[self.arguments], &*operands].concat())
            }
            Op::Service(service) => self.service(service, &operands, inst.span),
            Op::BlockParameter | Op::Get(_) | Op::Set(_) | Op::CallIndirect | Op::Vector(_) => {
                unreachable!("a prepared kernel has no {:?}", inst.op)
            }
        }
    }

    /// Branches to one of two ways to do something, and gives its result.
    pub fn either(
        &self,
        condition: Value<'m>,
        yes: impl Fn() -> Value<'m>,
        no: impl Fn() -> Value<'m>,
    ) -> Value<'m> {
        let b = self.b;
        if let Some(known) = condition.as_constant() {
            return if known == 0 { no() } else { yes() };
        }
        let (starts, after) = ([b.new_block(), b.new_block()], b.new_block());
        b.cond_br(condition, starts[0], starts[1]);
        let arm = |start, emit: &dyn Fn() -> Value<'m>| {
            b.position(start);
            let result = (emit(), b.block());
            b.br(after);
            result
        };
        let incoming = [arm(starts[0], &yes), arm(starts[1], &no)];
        b.position(after);
        let (first, _) = incoming[0];
        if first.ty() == b.void() { first } else { b.phi(first.ty(), &incoming) }
    }

    fn service(&self, service: Service, operands: &[Value<'m>], span: Span) -> Value<'m> {
        let b = self.b;
        let pointer = |index: usize| self.generic_pointer(Space::Generic, operands[index]);
        match service {
            Service::Print => b.call_external("vprintf", b.int(32), &[pointer(0), pointer(1)]),
            Service::Allocate => {
                b.ptr_to_int(b.call_external("malloc", b.ptr(), operands), b.int(64))
            }
            Service::Free => b.call_external("free", b.void(), &[pointer(0)]),
            Service::Clock => b.intrinsic("llvm.nvvm.read.ptx.sreg.globaltimer", &[], &[]),
            Service::AssertFailed => {
                self.report(span, report::of_assertion(b, operands[2], [0, 1, 3].map(pointer)));
                self.exit();
                b.position(b.new_block());
                b.bool(false)
            }
        }
    }

    pub fn hidden(&self, hidden: Hidden) -> Value<'m> {
        let b = self.b;
        b.load(b.int(64), b.offset_imm(self.arguments, self.scope.offset_of(hidden).into()), 8)
    }

    fn report(&self, span: Span, details: [Value<'m>; 5]) {
        let b = self.b;
        let record = b.int_to_ptr(self.hidden(Hidden::Status), b.ptr_in(space::GLOBAL));
        b.call(self.unit.report, &[&[record, b.i32(span.0)], &details[..]].concat());
    }

    fn exit(&self) {
        if std::ptr::eq(self.function, &self.scope.kernel.entry) {
            return self.b.ret(None);
        }
        self.b.intrinsic("llvm.nvvm.exit", &[], &[]);
        self.b.unreachable();
    }

    fn terminator(&self, terminator: &Terminator) {
        let b = self.b;
        match terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, edges) => {
                // Both edges may lead to one block, with different values.
                let starts = [b.new_block(), b.new_block()];
                b.cond_br(self.operands(&[*condition])[0], starts[0], starts[1]);
                for (start, edge) in starts.into_iter().zip(edges) {
                    b.position(start);
                    self.jump(edge);
                }
            }
            Terminator::Return(results) => {
                b.ret((!results.is_empty()).then(|| b.aggregate(&self.operands(results))));
            }
            Terminator::Exit => self.exit(),
            Terminator::Trap(trap, span) => {
                self.report(*span, report::of_trap(b, *trap));
                self.exit();
            }
        }
    }

    fn jump(&self, edge: &Edge) {
        let phis = self.operands(&self.function.blocks[edge.target].params);
        for (phi, value) in phis.into_iter().zip(self.operands(&edge.args)) {
            self.b.add_incoming(phi, value, self.b.block());
        }
        self.b.br(self.block(edge.target));
    }
}
