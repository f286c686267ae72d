//! What only a GPU's code needs: address spaces, variables, and PTX's own instructions.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMInlineAsmDialect};

use super::calls::signature_for;
use super::values::llvm;
use super::{Attribute, Builder, Function, ReadModifyWrite, Type, UNNAMED, Value, c_string};

impl<'m> Builder<'m> {
    /// Exports zeroed bytes that the host may change. Without a size they are only declared.
    pub fn variable(&self, name: &str, space: u32, bytes: Option<u64>, align: u32) -> Value<'m> {
        assert!(align.is_power_of_two());
        let (name, ty) = (c_string(name), self.bytes(bytes.unwrap_or(0)));
        let raw = llvm!(LLVMAddGlobalInAddressSpace(self.module.raw, ty.0, name.as_ptr(), space));
        llvm!(LLVMSetAlignment(raw, align));
        if bytes.is_some() {
            llvm!(LLVMSetInitializer(raw, ty.zero().0));
            llvm!(LLVMSetExternallyInitialized(raw, 1));
        }
        Value::new(raw)
    }

    #[track_caller]
    pub fn to_address_space(&self, pointer: Value<'m>, space: u32) -> Value<'m> {
        assert!(pointer.ty().is_pointer(), "{pointer:?} is no pointer");
        Value::new(llvm!(LLVMBuildPointerCast(self.raw, pointer.0, self.ptr_in(space).0, UNNAMED)))
    }

    /// Makes a pointer parameter stand for the bytes that it points at.
    #[track_caller]
    pub fn pass_by_value(&self, function: Function<'m>, parameter: u32, bytes: u64, align: u32) {
        assert!(function.parameter(parameter).ty().is_pointer());
        let name = "byval";
        let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        let by_value =
            llvm!(LLVMCreateTypeAttribute(self.module.context, kind, self.bytes(bytes).0));
        llvm!(LLVMAddAttributeAtIndex(function.address().0, parameter + 1, by_value));
        let align = Attribute::Number("align", align.into());
        self.add_argument_attribute(function.address(), parameter, align);
    }

    /// Calls a function that the driver supplies.
    pub fn call_external(
        &self,
        name: &str,
        result: Type<'m>,
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        let name = c_string(name);
        let mut callee = llvm!(LLVMGetNamedFunction(self.module.raw, name.as_ptr()));
        if callee.is_null() {
            let ty = signature_for(result, arguments);
            callee = llvm!(LLVMAddFunction(self.module.raw, name.as_ptr(), ty));
        }
        self.call_pointer(Value::new(callee), result, arguments)
    }

    /// [`Builder::atomic`], without ordering any other access.
    pub fn relaxed_atomic(&self, op: ReadModifyWrite, at: Value<'m>, x: Value<'m>) -> Value<'m> {
        let old = self.atomic(op, at, x);
        llvm!(LLVMSetOrdering(old.0, LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic));
        old
    }

    /// A PTX instruction that only computes its result, such as `add.rz.f32`.
    pub fn pure_ptx(&self, opcode: &str, result: Type<'m>, operands: &[Value<'m>]) -> Value<'m> {
        let call = self.inline_ptx(opcode, result, operands, false);
        self.add_attribute(call, Attribute::NO_MEMORY);
        self.add_attribute(call, Attribute::Flag("willreturn"));
        call
    }

    /// A PTX instruction that touches memory. A pointer among its operands is put in brackets.
    pub fn ptx(&self, opcode: &str, result: Type<'m>, operands: &[Value<'m>]) -> Value<'m> {
        self.inline_ptx(opcode, result, operands, true)
    }

    fn inline_ptx(
        &self,
        opcode: &str,
        result: Type<'m>,
        operands: &[Value<'m>],
        has_effect: bool,
    ) -> Value<'m> {
        let (mut text, mut constraints) =
            (format!("{opcode} $0"), format!("={}", register(result)));
        for (number, operand) in (1..).zip(operands) {
            let is_address = operand.ty().is_pointer();
            text += &if is_address { format!(", [${number}]") } else { format!(", ${number}") };
            constraints.extend([',', register(operand.ty())]);
        }
        text.push(';');
        constraints += if has_effect { ",~{memory}" } else { "" };
        let code = llvm!(LLVMGetInlineAsm(
            signature_for(result, operands),
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            has_effect.into(),
            0,
            LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0,
        ));
        let call = self.call_pointer(Value::new(code), result, operands);
        self.add_attribute(call, Attribute::Flag("nounwind"));
        call
    }

    fn bytes(&self, count: u64) -> Type<'m> {
        Type::new(llvm!(LLVMArrayType2(self.int(8).0, count)))
    }
}

/// The constraint that names a type's registers.
fn register(ty: Type<'_>) -> char {
    match (ty.is_float(), ty.bits()) {
        (false, 16) => 'h',
        (false, 32) => 'r',
        (false, 64) => 'l',
        (true, 32) => 'f',
        (true, 64) => 'd',
        _ => panic!("PTX has no register for {ty:?}"),
    }
}
