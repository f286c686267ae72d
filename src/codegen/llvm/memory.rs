//! Addresses, loads, stores and atomic operations.

use inkwell::llvm_sys::LLVMAtomicOrdering::{
    LLVMAtomicOrderingMonotonic as RELAXED, LLVMAtomicOrderingSequentiallyConsistent as SEQUENTIAL,
};
use inkwell::llvm_sys::LLVMAtomicRMWBinOp::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMLinkage, LLVMUnnamedAddr};

use super::values::{llvm, raw_list};
use super::{Attribute, Builder, Type, UNNAMED, Value};

/// The operations of LLVM's `atomicrmw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadModifyWrite {
    Exchange,
    Add,
    And,
    Or,
    Xor,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    IncrementWrap,
    DecrementWrap,
    FloatAdd,
}

impl<'m> Builder<'m> {
    /// `pointer + bytes`, where either may be a vector. A narrow offset is sign-extended.
    pub fn offset(&self, pointer: Value<'m>, bytes: Value<'m>) -> Value<'m> {
        self.index(self.int(8), pointer, bytes)
    }

    pub fn offset_imm(&self, pointer: Value<'m>, bytes: i64) -> Value<'m> {
        if bytes == 0 { pointer } else { self.offset(pointer, self.i64(bytes as u64)) }
    }

    /// The address of element `index`. This is the form from which x86 takes a gather's scale.
    #[track_caller]
    pub fn index(&self, element: Type<'m>, pointer: Value<'m>, index: Value<'m>) -> Value<'m> {
        assert!(pointer.ty().is_pointer() && index.ty().is_integer(), "{pointer:?} + {index:?}");
        let indices = [index];
        let list = raw_list(&indices);
        Value::new(llvm!(LLVMBuildGEP2(self.raw, element.0, pointer.0, list, 1, UNNAMED)))
    }

    /// Stack space for one `ty`, reserved once in the entry block of the current function.
    pub fn alloca(&self, ty: Type<'m>, align: u32) -> Value<'m> {
        let entry = self.module.builder();
        entry.position_at_start(self.function().entry());
        aligned(Value::new(llvm!(LLVMBuildAlloca(entry.raw, ty.0, UNNAMED))), align)
    }

    pub fn alloca_bytes(&self, bytes: u64, align: u32) -> Value<'m> {
        self.alloca(Type::new(llvm!(LLVMArrayType2(self.int(8).0, bytes))), align)
    }

    /// The address of a read-only copy of a constant.
    pub fn constant_data(&self, constant: Value<'m>, align: u32) -> Value<'m> {
        assert!(constant.is_constant());
        let global = llvm!(LLVMAddGlobal(self.module.raw, constant.ty().0, c"data".as_ptr()));
        llvm!(LLVMSetInitializer(global, constant.0));
        llvm!(LLVMSetGlobalConstant(global, 1));
        llvm!(LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage));
        llvm!(LLVMSetUnnamedAddress(global, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr));
        aligned(Value::new(global), align)
    }

    #[track_caller]
    pub fn load(&self, ty: Type<'m>, pointer: Value<'m>, align: u32) -> Value<'m> {
        assert_scalar_pointer(pointer);
        aligned(Value::new(llvm!(LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED))), align)
    }

    /// Gives the instruction, for [`Builder::volatile`] and its like.
    #[track_caller]
    pub fn store(&self, pointer: Value<'m>, value: Value<'m>, align: u32) -> Value<'m> {
        assert_scalar_pointer(pointer);
        aligned(Value::new(llvm!(LLVMBuildStore(self.raw, value.0, pointer.0))), align)
    }

    /// Makes a load or store volatile, and gives it back.
    pub fn volatile(&self, access: Value<'m>) -> Value<'m> {
        assert_access(access);
        llvm!(LLVMSetVolatile(access.0, 1));
        access
    }

    /// Makes a scalar load or store atomic with no ordering, and gives it back.
    pub fn relaxed(&self, access: Value<'m>) -> Value<'m> {
        assert_access(access);
        llvm!(LLVMSetOrdering(access.0, RELAXED));
        access
    }

    /// Promises that a load always gives the same value, and gives it back.
    pub fn invariant(&self, load: Value<'m>) -> Value<'m> {
        assert_access(load);
        self.set_metadata(load, "invariant.load", &[]);
        load
    }

    /// Lanes outside `mask` touch no memory and take `otherwise`. `from` is the scalar address of
    /// consecutive lanes, or a vector of addresses.
    pub fn masked_load(
        &self,
        from: Value<'m>,
        mask: Value<'m>,
        otherwise: Value<'m>,
        align: u32,
    ) -> Value<'m> {
        let name = if from.ty().is_vector() { "llvm.masked.gather" } else { "llvm.masked.load" };
        let call = self.intrinsic(name, &[otherwise.ty(), from.ty()], &[from, mask, otherwise]);
        self.add_argument_attribute(call, 0, Attribute::Number("align", align.into()));
        call
    }

    /// The counterpart of [`Builder::masked_load`]. Of lanes with one address, the last wins.
    pub fn masked_store(
        &self,
        to: Value<'m>,
        mask: Value<'m>,
        value: Value<'m>,
        align: u32,
    ) -> Value<'m> {
        let name = if to.ty().is_vector() { "llvm.masked.scatter" } else { "llvm.masked.store" };
        let call = self.intrinsic(name, &[value.ty(), to.ty()], &[value, to, mask]);
        self.add_argument_attribute(call, 1, Attribute::Number("align", align.into()));
        call
    }

    /// Sequentially consistent, on a naturally aligned scalar. Gives the old contents.
    #[track_caller]
    pub fn atomic(&self, op: ReadModifyWrite, pointer: Value<'m>, value: Value<'m>) -> Value<'m> {
        assert_scalar_pointer(pointer);
        let op = match op {
            ReadModifyWrite::Exchange => LLVMAtomicRMWBinOpXchg,
            ReadModifyWrite::Add => LLVMAtomicRMWBinOpAdd,
            ReadModifyWrite::And => LLVMAtomicRMWBinOpAnd,
            ReadModifyWrite::Or => LLVMAtomicRMWBinOpOr,
            ReadModifyWrite::Xor => LLVMAtomicRMWBinOpXor,
            ReadModifyWrite::MinSigned => LLVMAtomicRMWBinOpMin,
            ReadModifyWrite::MinUnsigned => LLVMAtomicRMWBinOpUMin,
            ReadModifyWrite::MaxSigned => LLVMAtomicRMWBinOpMax,
            ReadModifyWrite::MaxUnsigned => LLVMAtomicRMWBinOpUMax,
            ReadModifyWrite::IncrementWrap => LLVMAtomicRMWBinOpUIncWrap,
            ReadModifyWrite::DecrementWrap => LLVMAtomicRMWBinOpUDecWrap,
            ReadModifyWrite::FloatAdd => LLVMAtomicRMWBinOpFAdd,
        };
        let old = llvm!(LLVMBuildAtomicRMW(self.raw, op, pointer.0, value.0, SEQUENTIAL, 0));
        aligned(Value::new(old), value.bits() / 8)
    }

    /// Strong and sequentially consistent, on a naturally aligned integer. Gives the old contents.
    #[track_caller]
    pub fn compare_exchange(
        &self,
        at: Value<'m>,
        expected: Value<'m>,
        new: Value<'m>,
    ) -> Value<'m> {
        assert_scalar_pointer(at);
        assert_eq!(expected.ty(), new.ty());
        let (raw, order) = (self.raw, SEQUENTIAL);
        let pair =
            llvm!(LLVMBuildAtomicCmpXchg(raw, at.0, expected.0, new.0, order, SEQUENTIAL, 0));
        self.field(aligned(Value::new(pair), new.bits() / 8), 0)
    }

    /// Sequentially consistent, between threads.
    pub fn fence(&self) {
        llvm!(LLVMBuildFence(self.raw, SEQUENTIAL, 0, UNNAMED));
    }

    /// Keeps LLVM from moving accesses across this point, and costs no instruction.
    pub fn compiler_fence(&self) {
        llvm!(LLVMBuildFence(self.raw, SEQUENTIAL, 1, UNNAMED));
    }
}

fn aligned(access: Value<'_>, align: u32) -> Value<'_> {
    assert!(align.is_power_of_two());
    llvm!(LLVMSetAlignment(access.0, align));
    access
}

#[track_caller]
fn assert_scalar_pointer(pointer: Value<'_>) {
    assert!(pointer.ty().is_pointer() && pointer.lanes() == 1, "{pointer:?} is no scalar pointer");
}

fn assert_access(access: Value<'_>) {
    let is_access =
        llvm!(!LLVMIsALoadInst(access.0).is_null() || !LLVMIsAStoreInst(access.0).is_null());
    assert!(is_access, "{access:?} is no load or store");
}
