//! Blocks, branches and phis.

use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::values::{llvm, raw_list};
use super::{Builder, Function, Module, Type, UNNAMED, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block<'m>(pub(super) LLVMBasicBlockRef, PhantomData<&'m Module>);

impl Block<'_> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        assert!(!raw.is_null(), "there is no block");
        Self(raw, PhantomData)
    }
}

impl<'m> Builder<'m> {
    /// Adds an empty block to the end of the current function.
    pub fn new_block(&self) -> Block<'m> {
        self.append_block(self.function())
    }

    pub(super) fn append_block(&self, function: Function<'m>) -> Block<'m> {
        let context = self.module.context;
        Block::new(llvm!(LLVMAppendBasicBlockInContext(context, function.address().0, UNNAMED)))
    }

    pub fn block(&self) -> Block<'m> {
        Block::new(llvm!(LLVMGetInsertBlock(self.raw)))
    }

    /// Goes on at the end of a block, or before its terminator if it has one.
    pub fn position(&self, block: Block<'m>) {
        llvm!(LLVMPositionBuilder(self.raw, block.0, LLVMGetBasicBlockTerminator(block.0)));
    }

    pub(super) fn position_at_start(&self, block: Block<'m>) {
        llvm!(LLVMPositionBuilder(self.raw, block.0, LLVMGetFirstInstruction(block.0)));
    }

    /// Builds something in another block, as [`Builder::position`] would, and comes back.
    pub fn within<T>(&self, block: Block<'m>, build: impl FnOnce() -> T) -> T {
        let current = self.block();
        self.position(block);
        let result = build();
        self.position(current);
        result
    }

    /// A phi at the start of the current block, whatever that holds already.
    pub fn phi(&self, ty: Type<'m>, incoming: &[(Value<'m>, Block<'m>)]) -> Value<'m> {
        let start = self.module.builder();
        start.position_at_start(self.block());
        let phi = Value::new(llvm!(LLVMBuildPhi(start.raw, ty.0, UNNAMED)));
        for &(value, from) in incoming {
            self.add_incoming(phi, value, from);
        }
        phi
    }

    #[track_caller]
    pub fn add_incoming(&self, phi: Value<'m>, value: Value<'m>, from: Block<'m>) {
        let is_phi = !llvm!(LLVMIsAPHINode(phi.0)).is_null();
        assert!(is_phi && phi.ty() == value.ty(), "{value:?} into {phi:?}");
        llvm!(LLVMAddIncoming(phi.0, raw_list(&[value]), raw_list(&[from]), 1));
    }

    pub fn br(&self, target: Block<'m>) {
        llvm!(LLVMBuildBr(self.raw, target.0));
    }

    /// Gives the instruction.
    #[track_caller]
    pub fn cond_br(&self, condition: Value<'m>, yes: Block<'m>, no: Block<'m>) -> Value<'m> {
        assert_eq!(condition.ty(), self.int(1));
        Value::new(llvm!(LLVMBuildCondBr(self.raw, condition.0, yes.0, no.0)))
    }

    /// A branch whose condition is hardly ever true.
    #[track_caller]
    pub fn unlikely_br(&self, condition: Value<'m>, rare: Block<'m>, usual: Block<'m>) {
        let branch = self.cond_br(condition, rare, usual);
        let kind = "branch_weights";
        let kind =
            llvm!(LLVMMDStringInContext2(self.module.context, kind.as_ptr().cast(), kind.len()));
        let [rare, usual] = [1, 2000].map(|weight| llvm!(LLVMValueAsMetadata(self.i32(weight).0)));
        self.set_metadata(branch, "prof", &[kind, rare, usual]);
    }

    pub fn switch(&self, value: Value<'m>, cases: &[(u64, Block<'m>)], otherwise: Block<'m>) {
        assert!(value.ty().is_integer() && value.lanes() == 1, "switch on {value:?}");
        let switch = llvm!(LLVMBuildSwitch(self.raw, value.0, otherwise.0, cases.len() as u32));
        for &(case, target) in cases {
            llvm!(LLVMAddCase(switch, value.ty().constant(case).0, target.0));
        }
    }

    pub fn ret(&self, value: Option<Value<'m>>) {
        match value {
            Some(value) => llvm!(LLVMBuildRet(self.raw, value.0)),
            None => llvm!(LLVMBuildRetVoid(self.raw)),
        };
    }

    pub fn unreachable(&self) {
        llvm!(LLVMBuildUnreachable(self.raw));
    }

    pub(super) fn set_metadata(
        &self,
        instruction: Value<'m>,
        kind: &str,
        nodes: &[LLVMMetadataRef],
    ) {
        let context = self.module.context;
        let kind =
            llvm!(LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32));
        let node = llvm!(LLVMMDNodeInContext2(context, raw_list(nodes), nodes.len()));
        llvm!(LLVMSetMetadata(instruction.0, kind, LLVMMetadataAsValue(context, node)));
    }
}
