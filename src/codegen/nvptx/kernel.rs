//! A kernel's entry point: its parameters, and what its functions share.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::function::Emitter;
use super::{Entry, Hidden, Unit, printf, symbol};
use crate::codegen::llvm::{Attribute, Function, Linkage, Type, Value};
use crate::ir::{
    self, CompileError, FunctionId, Op, Parameter, ParameterType, Service, Space, Terminator,
};
use crate::passes::vectorize::{GENERIC_WINDOW_BYTES, SharedLayout, lower_spaces};

/// What every GPU takes for all parameters together.
const ARGUMENT_BYTES: u32 = 4096;
/// A thread's local memory on every GPU.
const LOCAL_BYTES: u32 = 512 << 10;
/// The widest load.
const WIDEST: u32 = 16;

/// What the functions of one kernel share while they are emitted.
pub struct Scope<'a, 'm> {
    pub unit: &'a Unit<'a, 'm>,
    pub kernel: &'a ir::Kernel,
    pub shared: SharedLayout,
    pub hidden: &'a [Hidden],
    /// Each takes the copy of the arguments before its own parameters.
    pub callees: BTreeMap<FunctionId, Function<'m>>,
    /// Whether a generic address can lead to the arguments.
    pub exposes_arguments: bool,
}

impl Scope<'_, '_> {
    pub fn offset_of(&self, hidden: Hidden) -> u32 {
        let index = self.hidden.iter().position(|&own| own == hidden);
        hidden_offset(self.kernel, index.expect("a kernel is passed all that it reads"))
    }
}

fn hidden_offset(kernel: &ir::Kernel, index: usize) -> u32 {
    kernel.argument_bytes().next_multiple_of(8) + 8 * index as u32
}

impl<'m> Unit<'_, 'm> {
    /// Adds nothing to the module if it fails.
    pub(super) fn kernel(&self, index: usize, kernel: &ir::Kernel) -> Result<Entry, CompileError> {
        let (hidden, shared) =
            (self.hidden(kernel), SharedLayout::new(kernel, self.module.globals()));
        self.check(kernel, &hidden, &shared)?;
        let (symbol, shared_bytes) =
            (symbol("kernel", index, &kernel.name), shared.static_bytes as u32);
        let mut instructions = kernel.all_functions().flat_map(ir::Function::instructions);
        let exposes_arguments =
            instructions.any(|(_, inst)| inst.op == Op::ToGeneric(Space::Argument));
        let windowed = self.has_small_pointers().then(|| self.with_windows(kernel, &shared));
        let kernel = windowed.as_ref().unwrap_or(kernel);
        let callees = (kernel.functions.iter().enumerate())
            .map(|(number, (&id, function))| (id, self.callee(index, number, function)))
            .collect();
        let scope =
            Scope { unit: self, kernel, shared, hidden: &hidden, callees, exposes_arguments };
        for (id, function) in &kernel.functions {
            let callee = scope.callees[id];
            self.b.position(callee.entry());
            Emitter::emit(&scope, function, callee.parameter(0));
        }
        let arguments = self.start_entry(&symbol, kernel, hidden.len());
        Emitter::emit(&scope, &kernel.entry, arguments);
        Ok(Entry { symbol, shared_bytes, hidden })
    }

    fn hidden(&self, kernel: &ir::Kernel) -> Vec<Hidden> {
        let reports = kernel.all_functions().any(|function| {
            function.blocks.values().any(|block| matches!(block.terminator, Terminator::Trap(..)))
                || function
                    .instructions()
                    .any(|(_, inst)| inst.op == Op::Service(Service::AssertFailed))
        });
        let needs = [(reports, Hidden::Status), (self.has_small_pointers(), Hidden::Arena)];
        needs.into_iter().filter_map(|(needed, hidden)| needed.then_some(hidden)).collect()
    }

    /// Refuses what would make LLVM or the driver refuse the whole module.
    fn check(
        &self,
        kernel: &ir::Kernel,
        hidden: &[Hidden],
        shared: &SharedLayout,
    ) -> Result<(), CompileError> {
        let refuse =
            |span, what: &str| Err(CompileError::new(span, format!("a GPU cannot run {what}")));
        if hidden_offset(kernel, hidden.len()) > ARGUMENT_BYTES {
            let most = ARGUMENT_BYTES as usize - 8 * hidden.len();
            return refuse(
                kernel.span,
                &format!("this kernel with over {most} bytes of parameters"),
            );
        } else if kernel.parameters.iter().any(|parameter| parameter.size == 0) {
            return refuse(kernel.span, "a kernel with an empty parameter");
        } else if shared.static_bytes >= GENERIC_WINDOW_BYTES {
            return refuse(
                kernel.span,
                &format!("a kernel with {} bytes of shared memory", shared.static_bytes),
            );
        } else if kernel.all_functions().any(|function| function.frame_bytes > LOCAL_BYTES) {
            return refuse(
                kernel.span,
                &format!("a function with over {LOCAL_BYTES} bytes of local memory"),
            );
        }
        // The driver's own functions take and give 64-bit pointers.
        let is_small = self.has_small_pointers();
        for function in kernel.all_functions() {
            for (_, inst) in function.instructions() {
                let what = match inst.op {
                    Op::Atomic(_, access) if access.count > 1 => {
                        "a 128-bit atomic operation in a translated program"
                    }
                    Op::Service(Service::Allocate | Service::Free) if is_small => {
                        "malloc or free with 32-bit pointers"
                    }
                    Op::Service(Service::Print)
                        if is_small
                            && !printf::suits_any_pointer(self.module, function, inst.args[0]) =>
                    {
                        "printf with 32-bit pointers unless its format is a literal without %s, %p or %l"
                    }
                    _ => continue,
                };
                return refuse(inst.span, what);
            }
        }
        Ok(())
    }

    /// A copy of the kernel in which every address fits 32 bits.
    fn with_windows(&self, kernel: &ir::Kernel, shared: &SharedLayout) -> ir::Kernel {
        let (mut kernel, mut addresses) = (kernel.clone(), SecondaryMap::new());
        for id in self.module.globals().keys() {
            addresses[id] =
                *shared.offsets.get(&id).unwrap_or(&self.variables.address(id, false).1);
        }
        for function in kernel.functions.values_mut().chain([&mut kernel.entry]) {
            lower_spaces(function, &addresses);
        }
        kernel
    }

    fn callee(&self, kernel: usize, number: usize, function: &ir::Function) -> Function<'m> {
        let b = self.b;
        let own = function.parameters().iter().map(|&value| b.ty(function.type_of(value), 1));
        let parameters: Vec<_> = [b.ptr()].into_iter().chain(own).collect();
        let results: Vec<_> = function.results.iter().map(|&ty| b.ty(ty, 1)).collect();
        let result = if results.is_empty() { b.void() } else { b.structure(&results) };
        let name = symbol(&format!("{kernel}_"), number, &function.name);
        self.define(&name, Linkage::Internal, result, &parameters)
    }

    fn define(
        &self,
        name: &str,
        linkage: Linkage,
        result: Type<'m>,
        parameters: &[Type<'m>],
    ) -> Function<'m> {
        let function = self.b.define(name, linkage, result, parameters);
        for attribute in ["convergent", "null_pointer_is_valid"] {
            self.b.add_attribute(function.address(), Attribute::Flag(attribute));
        }
        function
    }

    /// Defines the entry point, and has it copy its parameters to one piece of local memory, which
    /// is given. LLVM removes the copy unless the kernel computes addresses in it.
    fn start_entry(&self, name: &str, kernel: &ir::Kernel, hidden: usize) -> Value<'m> {
        let b = self.b;
        let hidden_parameter = |index| Parameter {
            name: String::new(),
            ty: ParameterType::Integer,
            offset: hidden_offset(kernel, index),
            size: 8,
        };
        let parameters: Vec<_> =
            kernel.parameters.iter().cloned().chain((0..hidden).map(hidden_parameter)).collect();
        let ends = [0].into_iter().chain(parameters.iter().map(|p| p.offset + p.size));
        let forms: Vec<_> = parameters.iter().zip(ends).map(|(p, end)| Form::of(p, end)).collect();
        let ty = |form: &Form| match *form {
            Form::Scalar(ty) => b.ty(ty, 1),
            Form::Bytes { .. } => b.ptr(),
        };
        let entry =
            self.define(name, Linkage::Kernel, b.void(), &forms.iter().map(ty).collect::<Vec<_>>());
        let limit = match (kernel.required_block, kernel.max_threads) {
            (Some([x, y, z]), _) => Some(("nvvm.reqntid", format!("{x},{y},{z}"))),
            (None, most) => most.map(|most| ("nvvm.maxntid", most.to_string())),
        };
        if let Some((key, threads)) = limit {
            b.add_attribute(entry.address(), Attribute::Text(key, &threads));
        }

        b.position(entry.entry());
        // The padding serves loads that are wider than the last parameter.
        let bytes = hidden_offset(kernel, hidden).max(1).next_multiple_of(WIDEST);
        let arguments = b.alloca_bytes(bytes.into(), ir::Function::FRAME_ALIGN);
        for ((index, parameter), form) in (0..).zip(&parameters).zip(forms) {
            let (from, to) =
                (entry.parameter(index), b.offset_imm(arguments, parameter.offset.into()));
            match form {
                Form::Scalar(ty) => b.store(to, from, ty.bytes()),
                Form::Bytes { align } => {
                    b.pass_by_value(entry, index, parameter.size.into(), align);
                    let operands = [to, from, b.i32(parameter.size), b.bool(false)];
                    let copy =
                        b.intrinsic("llvm.memcpy", &[b.ptr(), b.ptr(), b.int(32)], &operands);
                    b.add_argument_attribute(copy, 1, Attribute::Number("align", align.into()));
                    copy
                }
            };
        }
        arguments
    }
}

/// A way to declare a parameter that puts it at exactly its offset.
enum Form {
    Scalar(ir::Type),
    Bytes { align: u32 },
}

impl Form {
    fn of(parameter: &Parameter, previous_end: u32) -> Self {
        let scalar = match (parameter.ty, parameter.size) {
            (ParameterType::Float, 4) => Some(ir::Type::F32),
            (ParameterType::Float, 8) => Some(ir::Type::F64),
            (_, size) => ir::Type::integer(8 * size),
        };
        match scalar {
            Some(ty) if previous_end.next_multiple_of(ty.bytes()) == parameter.offset => {
                Self::Scalar(ty)
            }
            _ => {
                let past_gap = (parameter.offset - previous_end + 1).next_power_of_two();
                Self::Bytes {
                    align: past_gap.max(1 << (parameter.offset | WIDEST).trailing_zeros()),
                }
            }
        }
    }
}
