//! The builder, and its arithmetic, comparisons and casts. Constant operands are folded.

use std::cmp::Ordering;

use inkwell::llvm_sys::LLVMIntPredicate::*;
use inkwell::llvm_sys::LLVMRealPredicate::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::values::llvm;
use super::{Module, Type, UNNAMED, Value};

/// Appends instructions to the block that it was last positioned in.
pub struct Builder<'m> {
    pub(super) module: &'m Module,
    pub(super) raw: LLVMBuilderRef,
}

macro_rules! binary {
    ($kind:ident: $($name:ident => $build:ident $(($predicate:ident))?),* $(,)?) => {$(
        #[track_caller]
        pub fn $name(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
            assert!(a.ty() == b.ty() && a.ty().$kind(), "{} of {a:?} and {b:?}", stringify!($name));
            Value::new(llvm!($build(self.raw, $($predicate,)? a.0, b.0, UNNAMED)))
        }
    )*};
}

macro_rules! with_constant {
    ($($name:ident => $general:ident),* $(,)?) => {$(
        /// The second operand is a constant in every lane.
        #[track_caller]
        pub fn $name(&self, a: Value<'m>, bits: u64) -> Value<'m> {
            self.$general(a, a.ty().constant(bits))
        }
    )*};
}

macro_rules! casts {
    ($($name:ident => $build:ident ($from:ident, $to:ident)),* $(,)?) => {$(
        /// Only the element of `to` counts: the result has the lanes of `a`.
        #[track_caller]
        pub fn $name(&self, a: Value<'m>, to: Type<'m>) -> Value<'m> {
            assert!(a.ty().$from() && to.$to(), "{} of {a:?} to {to:?}", stringify!($name));
            Value::new(llvm!($build(self.raw, a.0, to.with_lanes(a.lanes()).0, UNNAMED)))
        }
    )*};
}

impl<'m> Builder<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        Self { module, raw: llvm!(LLVMCreateBuilderInContext(module.context)) }
    }

    // Division by zero and long shifts are undefined here; `arithmetic::emit` has total ones.
    binary!(is_integer:
        add => LLVMBuildAdd, sub => LLVMBuildSub, mul => LLVMBuildMul,
        sdiv => LLVMBuildSDiv, udiv => LLVMBuildUDiv, srem => LLVMBuildSRem, urem => LLVMBuildURem,
        and => LLVMBuildAnd, or => LLVMBuildOr, xor => LLVMBuildXor,
        shl => LLVMBuildShl, lshr => LLVMBuildLShr, ashr => LLVMBuildAShr,
        eq => LLVMBuildICmp(LLVMIntEQ), ne => LLVMBuildICmp(LLVMIntNE),
        ult => LLVMBuildICmp(LLVMIntULT), ule => LLVMBuildICmp(LLVMIntULE),
        ugt => LLVMBuildICmp(LLVMIntUGT), uge => LLVMBuildICmp(LLVMIntUGE),
        slt => LLVMBuildICmp(LLVMIntSLT), sle => LLVMBuildICmp(LLVMIntSLE),
        sgt => LLVMBuildICmp(LLVMIntSGT), sge => LLVMBuildICmp(LLVMIntSGE),
    );

    // Comparisons with a NaN are false, except `unordered`.
    binary!(is_float:
        fadd => LLVMBuildFAdd, fsub => LLVMBuildFSub, fmul => LLVMBuildFMul, fdiv => LLVMBuildFDiv,
        feq => LLVMBuildFCmp(LLVMRealOEQ), fne => LLVMBuildFCmp(LLVMRealONE),
        flt => LLVMBuildFCmp(LLVMRealOLT), fle => LLVMBuildFCmp(LLVMRealOLE),
        fgt => LLVMBuildFCmp(LLVMRealOGT), fge => LLVMBuildFCmp(LLVMRealOGE),
        unordered => LLVMBuildFCmp(LLVMRealUNO),
    );

    with_constant!(
        add_imm => add, mul_imm => mul, and_imm => and, or_imm => or, xor_imm => xor,
        shl_imm => shl, lshr_imm => lshr, ashr_imm => ashr,
        eq_imm => eq, ne_imm => ne, ult_imm => ult, slt_imm => slt,
    );

    casts!(
        trunc => LLVMBuildTrunc(is_integer, is_integer),
        zext => LLVMBuildZExt(is_integer, is_integer),
        sext => LLVMBuildSExt(is_integer, is_integer),
        sitofp => LLVMBuildSIToFP(is_integer, is_float),
        uitofp => LLVMBuildUIToFP(is_integer, is_float),
        fptosi => LLVMBuildFPToSI(is_float, is_integer),
        fptoui => LLVMBuildFPToUI(is_float, is_integer),
        fpext => LLVMBuildFPExt(is_float, is_float),
        fptrunc => LLVMBuildFPTrunc(is_float, is_float),
        int_to_ptr => LLVMBuildIntToPtr(is_integer, is_pointer),
        ptr_to_int => LLVMBuildPtrToInt(is_pointer, is_integer),
    );

    pub fn not(&self, a: Value<'m>) -> Value<'m> {
        self.xor(a, a.ty().all_ones())
    }

    pub fn neg(&self, a: Value<'m>) -> Value<'m> {
        self.sub(a.ty().zero(), a)
    }

    #[track_caller]
    pub fn fneg(&self, a: Value<'m>) -> Value<'m> {
        assert!(a.ty().is_float(), "fneg of {a:?}");
        Value::new(llvm!(LLVMBuildFNeg(self.raw, a.0, UNNAMED)))
    }

    /// The condition may be a scalar when the others are vectors.
    #[track_caller]
    pub fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        let fits = condition.bits() == 1 && [1, yes.lanes()].contains(&condition.lanes());
        assert!(fits && yes.ty() == no.ty(), "select of {condition:?}, {yes:?} and {no:?}");
        match condition.as_constant() {
            Some(0) => no,
            Some(_) => yes,
            None if yes == no => yes,
            None => Value::new(llvm!(LLVMBuildSelect(self.raw, condition.0, yes.0, no.0, UNNAMED))),
        }
    }

    /// Truncates or extends each lane to `bits`, or does nothing.
    pub fn resize(&self, a: Value<'m>, bits: u32, signed: bool) -> Value<'m> {
        match a.bits().cmp(&bits) {
            Ordering::Equal => a,
            Ordering::Greater => self.trunc(a, self.int(bits)),
            Ordering::Less if signed => self.sext(a, self.int(bits)),
            Ordering::Less => self.zext(a, self.int(bits)),
        }
    }

    /// The same bits as exactly the type `to`, which may have other lanes.
    #[track_caller]
    pub fn bitcast(&self, a: Value<'m>, to: Type<'m>) -> Value<'m> {
        assert_eq!(a.bits() * a.lanes(), to.bits() * to.lanes(), "bitcast of {a:?} to {to:?}");
        Value::new(llvm!(LLVMBuildBitCast(self.raw, a.0, to.0, UNNAMED)))
    }

    /// The bits of each lane as an integer.
    pub fn to_bits(&self, a: Value<'m>) -> Value<'m> {
        self.bitcast(a, a.ty().as_integer())
    }

    pub fn freeze(&self, a: Value<'m>) -> Value<'m> {
        Value::new(llvm!(LLVMBuildFreeze(self.raw, a.0, UNNAMED)))
    }

    /// A value of [`Builder::structure`] type.
    pub fn aggregate(&self, fields: &[Value<'m>]) -> Value<'m> {
        let types: Vec<_> = fields.iter().map(|field| field.ty()).collect();
        (0..).zip(fields).fold(self.structure(&types).poison(), |whole, (index, field)| {
            Value::new(llvm!(LLVMBuildInsertValue(self.raw, whole.0, field.0, index, UNNAMED)))
        })
    }

    #[track_caller]
    pub fn field(&self, aggregate: Value<'m>, index: u32) -> Value<'m> {
        assert!(index < aggregate.ty().fields());
        Value::new(llvm!(LLVMBuildExtractValue(self.raw, aggregate.0, index, UNNAMED)))
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
