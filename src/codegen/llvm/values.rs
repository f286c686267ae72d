//! Types, values and constants.

use std::fmt;
use std::marker::PhantomData;

use inkwell::llvm_sys::LLVMTypeKind::{self, *};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::{Builder, Module, take_message};
use crate::ir;

/// Calls LLVM with handles that borrow their module.
macro_rules! llvm {
    ($call:expr) => {
        // SAFETY: every handle borrows the module that owns it, which no pass can change
        // meanwhile. Slices are passed with their own length and only read, and the caller has
        // asserted the kinds of type that LLVM casts to.
        unsafe { $call }
    };
}
pub(super) use llvm;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type<'m>(pub(super) LLVMTypeRef, PhantomData<&'m Module>);

/// Equal constants are the same value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value<'m>(pub(super) LLVMValueRef, PhantomData<&'m Module>);

/// The form in which LLVM takes a list of types or values. It does not write through it.
pub(super) fn raw_list<Handle, Raw>(handles: &[Handle]) -> *mut *mut Raw {
    handles.as_ptr().cast_mut().cast()
}

impl<'m> Type<'m> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.0))
    }

    pub fn is_vector(self) -> bool {
        self.kind() == LLVMVectorTypeKind
    }

    pub fn lanes(self) -> u32 {
        if self.is_vector() { llvm!(LLVMGetVectorSize(self.0)) } else { 1 }
    }

    /// The type of one lane.
    pub fn element(self) -> Self {
        if self.is_vector() { Self::new(llvm!(LLVMGetElementType(self.0))) } else { self }
    }

    /// The same element in another number of lanes.
    pub fn with_lanes(self, lanes: u32) -> Self {
        let element = self.element();
        if lanes == 1 { element } else { Self::new(llvm!(LLVMVectorType(element.0, lanes))) }
    }

    /// As many lanes of an integer of `bits` bits.
    pub fn with_bits(self, bits: u32) -> Self {
        Self::new(llvm!(LLVMIntTypeInContext(LLVMGetTypeContext(self.0), bits)))
            .with_lanes(self.lanes())
    }

    /// As many lanes of an integer of the same width.
    pub fn as_integer(self) -> Self {
        self.with_bits(self.bits())
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        let element = self.element();
        match element.kind() {
            LLVMIntegerTypeKind => llvm!(LLVMGetIntTypeWidth(element.0)),
            LLVMHalfTypeKind => 16,
            LLVMFloatTypeKind => 32,
            LLVMDoubleTypeKind | LLVMPointerTypeKind => 64,
            _ => panic!("{self:?} has no width"),
        }
    }

    pub fn is_integer(self) -> bool {
        self.element().kind() == LLVMIntegerTypeKind
    }

    pub fn is_float(self) -> bool {
        matches!(self.element().kind(), LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind)
    }

    pub fn is_pointer(self) -> bool {
        self.element().kind() == LLVMPointerTypeKind
    }

    /// The constant with these bits, cut to the width, in every lane of an integer or float.
    pub fn constant(self, bits: u64) -> Value<'m> {
        let width = self.bits();
        let integer = self.element().with_bits(width);
        let low = bits & (u64::MAX >> 64u32.saturating_sub(width));
        let lane = llvm!(LLVMConstBitCast(LLVMConstInt(integer.0, low, 0), self.element().0));
        Value::new(lane).repeat(self.lanes())
    }

    /// The constant with these bits in its lanes.
    pub fn constants(self, lanes: impl IntoIterator<Item = u64>) -> Value<'m> {
        let lanes: Vec<_> = lanes.into_iter().map(|bits| self.element().constant(bits)).collect();
        assert_eq!(lanes.len(), self.lanes() as usize);
        Value::from_constants(&lanes)
    }

    /// The float nearest to `number` in every lane.
    pub fn float(self, number: f64) -> Value<'m> {
        assert!(self.is_float(), "{self:?} is no float");
        Value::new(llvm!(LLVMConstReal(self.element().0, number))).repeat(self.lanes())
    }

    pub fn zero(self) -> Value<'m> {
        Value::new(llvm!(LLVMConstNull(self.0)))
    }

    pub fn all_ones(self) -> Value<'m> {
        assert!(self.is_integer(), "{self:?} is no integer");
        Value::new(llvm!(LLVMConstAllOnes(self.0)))
    }

    /// Only for lanes and fields that are overwritten or never read.
    pub fn poison(self) -> Value<'m> {
        Value::new(llvm!(LLVMGetPoison(self.0)))
    }

    pub(super) fn fields(self) -> u32 {
        assert_eq!(self.kind(), LLVMStructTypeKind);
        llvm!(LLVMCountStructElementTypes(self.0))
    }
}

impl<'m> Value<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Self {
        Self(raw, PhantomData)
    }

    pub fn ty(self) -> Type<'m> {
        Type::new(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn lanes(self) -> u32 {
        self.ty().lanes()
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        self.ty().bits()
    }

    /// The zero-extended integer in every lane, if this is such a constant of at most 64 bits.
    pub fn as_constant(self) -> Option<u64> {
        if !self.is_constant() || !self.ty().is_integer() || self.bits() > 64 {
            return None;
        }
        let mut lane = self.0;
        if self.ty().is_vector() {
            lane = llvm!(LLVMGetAggregateElement(self.0, 0));
            if (1..self.lanes()).any(|i| llvm!(LLVMGetAggregateElement(self.0, i)) != lane) {
                return None;
            }
        }
        let known = !llvm!(LLVMIsAConstantInt(lane)).is_null();
        known.then(|| llvm!(LLVMConstIntGetZExtValue(lane)))
    }

    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.0)) != 0
    }

    /// A vector of this scalar constant.
    pub(super) fn repeat(self, lanes: u32) -> Self {
        Self::from_constants(&smallvec::SmallVec::<[_; 64]>::from_elem(self, lanes as usize))
    }

    pub(super) fn from_constants(lanes: &[Self]) -> Self {
        match lanes {
            [only] => *only,
            _ => Self::new(llvm!(LLVMConstVector(raw_list(lanes), lanes.len() as u32))),
        }
    }
}

impl<'m> Builder<'m> {
    /// One lane is a scalar.
    pub fn ty(&self, ty: ir::Type, lanes: u32) -> Type<'m> {
        let context = self.module.context;
        let element = match ty {
            ir::Type::Void => return self.void(),
            ir::Type::F32 => Type::new(llvm!(LLVMFloatTypeInContext(context))),
            ir::Type::F64 => Type::new(llvm!(LLVMDoubleTypeInContext(context))),
            _ => self.int(ty.bits()),
        };
        element.with_lanes(lanes)
    }

    pub fn void(&self) -> Type<'m> {
        Type::new(llvm!(LLVMVoidTypeInContext(self.module.context)))
    }

    pub fn int(&self, bits: u32) -> Type<'m> {
        Type::new(llvm!(LLVMIntTypeInContext(self.module.context, bits)))
    }

    pub fn half(&self) -> Type<'m> {
        Type::new(llvm!(LLVMHalfTypeInContext(self.module.context)))
    }

    pub fn ptr(&self) -> Type<'m> {
        self.ptr_in(0)
    }

    pub fn ptr_in(&self, address_space: u32) -> Type<'m> {
        Type::new(llvm!(LLVMPointerTypeInContext(self.module.context, address_space)))
    }

    pub fn structure(&self, fields: &[Type<'m>]) -> Type<'m> {
        let count = fields.len() as u32;
        Type::new(llvm!(LLVMStructTypeInContext(self.module.context, raw_list(fields), count, 0)))
    }

    pub fn bool(&self, value: bool) -> Value<'m> {
        self.int(1).constant(value.into())
    }

    pub fn i32(&self, value: u32) -> Value<'m> {
        self.int(32).constant(value.into())
    }

    pub fn i64(&self, value: u64) -> Value<'m> {
        self.int(64).constant(value)
    }

    /// Arbitrary bits that, unlike `undef`, are the same at every use.
    pub fn arbitrary(&self, ty: Type<'m>) -> Value<'m> {
        self.freeze(ty.poison())
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&llvm!(take_message(LLVMPrintTypeToString(self.0))))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(llvm!(take_message(LLVMPrintValueToString(self.0))).trim())
    }
}
