//! Functions, calls, intrinsics and attributes.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, LLVMLinkage};

use super::module::exported_name;
use super::values::{llvm, raw_list};
use super::{Block, Builder, Type, UNNAMED, Value, c_string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'m>(Value<'m>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// [`super::Code::address`] finds it.
    Exported,
    Internal,
    /// A GPU's entry point, under exactly its name.
    Kernel,
}

/// An attribute by the name that it has in LLVM's text form.
#[derive(Clone, Copy, Debug)]
pub enum Attribute<'a> {
    /// Such as `noinline`, `cold` or `noalias`.
    Flag(&'a str),
    /// Such as `align`, `dereferenceable` or `memory`.
    Number(&'a str, u64),
    /// Such as `"probe-stack"="inline-asm"`.
    Text(&'a str, &'a str),
}

impl Attribute<'_> {
    /// `memory(argmem: readwrite)`
    pub const ARGUMENT_MEMORY: Self = Self::Number("memory", 3);
    /// `memory(none)`
    pub const NO_MEMORY: Self = Self::Number("memory", 0);
}

impl<'m> Function<'m> {
    pub fn address(self) -> Value<'m> {
        self.0
    }

    pub fn parameter(self, index: u32) -> Value<'m> {
        assert!(index < llvm!(LLVMCountParams(self.0.0)));
        Value::new(llvm!(LLVMGetParam(self.0.0, index)))
    }

    pub fn entry(self) -> Block<'m> {
        Block::new(llvm!(LLVMGetFirstBasicBlock(self.0.0)))
    }
}

impl<'m> Builder<'m> {
    /// Adds a function with an empty entry block, and leaves the builder where it was.
    pub fn define(
        &self,
        name: &str,
        linkage: Linkage,
        result: Type<'m>,
        parameters: &[Type<'m>],
    ) -> Function<'m> {
        let is_kernel = linkage == Linkage::Kernel;
        let (name, linkage) = match linkage {
            Linkage::Kernel => (name.to_owned(), LLVMLinkage::LLVMExternalLinkage),
            Linkage::Exported => {
                (exported_name(name, self.module.id), LLVMLinkage::LLVMExternalLinkage)
            }
            // The prefix keeps a kernel's own `memcpy` apart from the one that LLVM calls.
            Linkage::Internal => (format!("local_{name}"), LLVMLinkage::LLVMInternalLinkage),
        };
        let (name, ty) = (c_string(&name), signature(result, parameters));
        let raw = llvm!(LLVMAddFunction(self.module.raw, name.as_ptr(), ty));
        llvm!(LLVMSetLinkage(raw, linkage));
        if is_kernel {
            llvm!(LLVMSetFunctionCallConv(raw, LLVMCallConv::LLVMPTXKernelCallConv as u32));
        }
        let function = Function(Value::new(raw));
        self.add_attribute(function.0, Attribute::Flag("nounwind"));
        self.add_attribute(function.0, Attribute::Text("prefer-vector-width", "512"));
        self.append_block(function);
        function
    }

    /// The function that the builder is positioned in.
    pub fn function(&self) -> Function<'m> {
        Function(Value::new(llvm!(LLVMGetBasicBlockParent(self.block().0))))
    }

    #[track_caller]
    pub fn call(&self, callee: Function<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let ty = llvm!(LLVMGlobalGetValueType(callee.0.0));
        let result = Type::new(llvm!(LLVMGetReturnType(ty)));
        assert!(
            ty == signature_for(result, arguments),
            "call of {:?} with {arguments:?}",
            callee.0
        );
        self.call_pointer(callee.0, result, arguments)
    }

    /// A call in the C convention, with the parameter types that the arguments have.
    pub fn call_pointer(
        &self,
        callee: Value<'m>,
        result: Type<'m>,
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        let (ty, count) = (signature_for(result, arguments), arguments.len() as u32);
        Value::new(llvm!(LLVMBuildCall2(
            self.raw,
            ty,
            callee.0,
            raw_list(arguments),
            count,
            UNNAMED
        )))
    }

    /// Calls an `extern "C"` function of this process.
    pub fn call_address(
        &self,
        callee: *const (),
        result: Type<'m>,
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        self.call_pointer(self.int_to_ptr(self.i64(callee as u64), self.ptr()), result, arguments)
    }

    /// `name` has no type suffixes; `overloads` are the types that they would spell.
    #[track_caller]
    pub fn intrinsic(
        &self,
        name: &str,
        overloads: &[Type<'m>],
        arguments: &[Value<'m>],
    ) -> Value<'m> {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert!(id != 0, "there is no intrinsic {name}");
        assert_eq!(llvm!(LLVMIntrinsicIsOverloaded(id)) != 0, !overloads.is_empty(), "{name}");
        let (types, count) = (raw_list(overloads), overloads.len());
        let callee = llvm!(LLVMGetIntrinsicDeclaration(self.module.raw, id, types, count));
        self.call(Function(Value::new(callee)), arguments)
    }

    /// An intrinsic that is overloaded on the type of its first argument alone, as `llvm.umin` is.
    #[track_caller]
    pub fn math(&self, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        self.intrinsic(name, &[arguments[0].ty()], arguments)
    }

    /// `to` is a call, or the address of a function.
    pub fn add_attribute(&self, to: Value<'m>, attribute: Attribute) {
        self.add_attribute_at(to, LLVMAttributeFunctionIndex, attribute);
    }

    /// `to` is a call, or the address of a function.
    pub fn add_argument_attribute(&self, to: Value<'m>, argument: u32, attribute: Attribute) {
        self.add_attribute_at(to, argument + 1, attribute);
    }

    fn add_attribute_at(&self, to: Value<'m>, index: u32, attribute: Attribute) {
        let attribute = self.attribute(attribute);
        if llvm!(LLVMIsAFunction(to.0)).is_null() {
            assert!(!llvm!(LLVMIsACallInst(to.0)).is_null(), "{to:?} is no call");
            llvm!(LLVMAddCallSiteAttribute(to.0, index, attribute));
        } else {
            llvm!(LLVMAddAttributeAtIndex(to.0, index, attribute));
        }
    }

    fn attribute(&self, attribute: Attribute) -> LLVMAttributeRef {
        let context = self.module.context;
        match attribute {
            Attribute::Flag(name) => self.attribute(Attribute::Number(name, 0)),
            Attribute::Number(name, number) => {
                let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
                assert!(kind != 0, "there is no attribute {name}");
                llvm!(LLVMCreateEnumAttribute(context, kind, number))
            }
            Attribute::Text(key, text) => llvm!(LLVMCreateStringAttribute(
                context,
                key.as_ptr().cast(),
                key.len() as u32,
                text.as_ptr().cast(),
                text.len() as u32,
            )),
        }
    }
}

fn signature(result: Type<'_>, parameters: &[Type<'_>]) -> LLVMTypeRef {
    llvm!(LLVMFunctionType(result.0, raw_list(parameters), parameters.len() as u32, 0))
}

pub(super) fn signature_for(result: Type<'_>, arguments: &[Value<'_>]) -> LLVMTypeRef {
    signature(result, &arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>())
}
