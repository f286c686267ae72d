//! The calling convention of functions that were not inlined.
//!
//! A callee takes two more parameters: the local address of its frame, and the number of the call
//! site. It returns both after its results. Slots are static, so around a call that may come back
//! to the caller, live values go to the caller's frame.

use super::liveness;
use crate::ir::{
    BinaryOp, Block, Builder, Cfg, Function, FunctionId, Op, Origin, Predicate, Space, Terminator,
    Trap, Type, Value, VectorOp,
};
use crate::passes::call_graph::CallGraph;
use crate::passes::{edit, ssa};

/// The local memory that each thread has for recursion.
pub const STACK_BYTES: u32 = 128 << 10;

/// Afterwards each call's last argument is the callee's frame; the site number is still to add.
pub fn make_frames_explicit(function: &mut Function, id: Option<FunctionId>, graph: &CallGraph) {
    let frame = match id {
        None => {
            let zero = function.create(Op::Const(0), Type::I32, &[], Default::default());
            function.blocks[Function::ENTRY].insts.insert(0, zero);
            zero
        }
        Some(_) => {
            let added = [(); 2].map(|()| function.add_parameter(Function::ENTRY, Type::I32));
            function.results.extend([Type::I32; 2]);
            for block in function.blocks.values_mut() {
                if let Terminator::Return(results) = &mut block.terminator {
                    results.extend(added);
                }
            }
            added[0]
        }
    };
    edit::rewrite(function, |b, inst| match inst.op {
        Op::FrameAddress(offset) if id.is_none() => Some(b.constant(Type::I32, offset.into())),
        Op::FrameAddress(offset) => Some(b.binary_with(BinaryOp::Add, frame, offset.into())),
        _ => None,
    });

    let mut reentrant = Vec::new();
    let mut sizes = Vec::new();
    for block in function.blocks.keys() {
        for at in (0..function.blocks[block].insts.len()).rev() {
            let call = function.blocks[block].insts[at];
            let Op::Call(callee) = function.values[call].op else { continue };
            let span = function.values[call].span;
            let size = function.create(Op::Const(0), Type::I32, &[], span);
            let next_frame =
                function.create(Op::Binary(BinaryOp::Add), Type::I32, &[frame, size], span);
            function.values[call].args.push(next_frame);
            function.blocks[block].insts.splice(at..at, [size, next_frame]);
            sizes.push(size);
            if id.is_some_and(|caller| graph.may_reenter(caller, callee)) {
                let after = edit::split_block(function, block, at + 3);
                reentrant.push(Site {
                    call,
                    calling: edit::split_block(function, block, at + 2),
                    after,
                });
            }
        }
    }
    let saves = (!reentrant.is_empty()).then(|| Saves::plan(function, &reentrant));
    function.frame_bytes = function.frame_bytes.next_multiple_of(Function::FRAME_ALIGN);
    sizes
        .into_iter()
        .for_each(|size| function.values[size].op = Op::Const(function.frame_bytes.into()));
    if let Some(saves) = saves {
        saves.emit(function, &reentrant);
    }
}

/// The index by which a caller extracts the frame that its callee hands back.
pub const RETURNED_FRAME: u16 = u16::MAX;

struct Site {
    call: Value,
    /// Holds the call alone.
    calling: Block,
    after: Block,
}

/// For each site, the values to save and their offsets in the frame.
struct Saves(Vec<Vec<(Value, u32)>>);

impl Saves {
    fn plan(function: &mut Function, sites: &[Site]) -> Self {
        let cfg = Cfg::new(function);
        let invariants = liveness::invariants(function, &cfg);
        let live = liveness::live_in(function, &cfg, |_| true);
        let start = function.frame_bytes.next_multiple_of(8);
        let mut plan = |site: &Site| {
            let mut values = live[site.after].clone();
            values.retain(|&value| value != site.call && !invariants.contains(value));
            values.sort_by_key(|&value| std::cmp::Reverse(function.type_of(value).bits()));
            let mut end = start;
            let place = |value: Value| {
                let size = saved_type(function.type_of(value)).bytes();
                end += size;
                (value, end - size)
            };
            let places = values.into_iter().map(place).collect();
            // Even a call that saves nothing must use up the stack.
            function.frame_bytes = function.frame_bytes.max(end).max(1);
            places
        };
        Self(sites.iter().map(&mut plan).collect())
    }

    fn emit(self, function: &mut Function, sites: &[Site]) {
        let variables =
            liveness::demote(function, self.0.iter().flatten().map(|&(value, _)| value));
        let frame_bytes = function.frame_bytes;
        let address = |b: &mut Builder, next_frame: Value, offset: u32| {
            let place = b.binary_with(BinaryOp::Sub, next_frame, (frame_bytes - offset).into());
            let base = b.constant(Type::I64, 0);
            let origin = Some(Origin::Space(Space::Local));
            b.emit(
                Op::Vector(VectorOp::Address { origin, scale: 1, signed: false }),
                Type::I64,
                &[base, place],
            )
        };
        for (site, places) in sites.iter().zip(self.0) {
            let call = function.values[site.call].clone();
            let next_frame = *call.args.last().expect("a call has a frame");
            let checked = edit::split_block(
                function,
                site.calling,
                function.blocks[site.calling].insts.len() - 1,
            );
            let overflow = function.add_block();
            function.blocks[overflow].terminator = Terminator::Trap(Trap::StackOverflow, call.span);
            let mut b = Builder { function, block: site.calling, span: call.span };
            for &(value, offset) in &places {
                let mut saved = b.get(variables[&value]);
                if b.type_of(saved).is_integer() {
                    saved = b.resize(saved, saved_type(b.type_of(saved)), false);
                }
                let place = address(&mut b, next_frame, offset);
                b.store(Space::Local, place, saved);
            }
            let fits = b.compare_with(Predicate::LessUnsigned, next_frame, STACK_BYTES.into());
            b.branch(fits, checked, overflow);

            b.block = checked;
            let returned = b.extract(site.call, RETURNED_FRAME.into(), Type::I32);
            for &(value, offset) in &places {
                let ty = b.type_of(value);
                let place = address(&mut b, returned, offset);
                let saved = b.load(Space::Local, saved_type(ty), place);
                let restored = if ty.is_integer() { b.resize(saved, ty, false) } else { saved };
                b.set(variables[&value], restored);
            }
        }
        ssa::promote_variables(function);
    }
}

fn saved_type(ty: Type) -> Type {
    if ty.bits() < 32 { Type::I32 } else { ty }
}
