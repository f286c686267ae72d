//! Lowers everything that a kernel can reach, and keeps what those functions share.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::hsail::group::Layout;
use crate::hsail::module::Module;
use crate::hsail::syntax::Variable;
use crate::hsail::types::{F16, Kind};
use crate::hsail::{Result, fail, limits};
use crate::ir::{FunctionId, GlobalId, Kernel, Parameter, ParameterType, Span};

pub struct Linker {
    /// Reached but not lowered yet, each with the start of its definition.
    pending: Vec<(FunctionId, Span)>,
    reached: FxHashSet<FunctionId>,
    /// The kernel's, and then the extent.
    pub parameters: Vec<Parameter>,
    pub group_segment: GlobalId,
    pub group_layout: Layout,
    pub required_block: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    /// The size of the functions lowered so far, and of long lists of arguments and targets.
    pub operations: usize,
}

impl Linker {
    pub fn reach(&mut self, id: FunctionId, definition: Span) {
        if self.reached.insert(id) {
            self.pending.push((id, definition));
        }
    }

    pub fn extent_offset(&self) -> u32 {
        self.parameters[self.parameters.len() - 1].offset
    }
}

/// Lowers the kernel whose definition begins at `start`.
pub fn kernel(
    module: &Module,
    start: Span,
    group_segment: GlobalId,
    group_layout: Layout,
) -> Result<Kernel> {
    let executable = module.definition(start)?;
    let span = executable.name.span;
    if group_layout.bytes > limits::GROUP_BYTES {
        let most = limits::GROUP_BYTES;
        return fail(span, format!("the kernel has more than {most} bytes of group variables"));
    }
    let mut linker = Linker {
        pending: Vec::new(),
        reached: FxHashSet::default(),
        parameters: parameters(&executable.inputs)?,
        group_segment,
        group_layout,
        required_block: None,
        max_threads: None,
        operations: 0,
    };
    let entry = super::function(module, &mut linker, &executable)?;
    let mut functions = BTreeMap::new();
    while let Some((id, start)) = linker.pending.pop() {
        functions.insert(id, super::function(module, &mut linker, &module.definition(start)?)?);
    }
    let Linker { parameters, required_block, max_threads, .. } = linker;
    let name = entry.name.clone();
    Ok(Kernel { name, parameters, entry, functions, required_block, max_threads, span })
}

fn parameters(variables: &[Variable]) -> Result<Vec<Parameter>> {
    let (mut parameters, mut end) = (Vec::new(), 0u32);
    for variable in variables {
        let (name, offset) = (variable.name, end.next_multiple_of(variable.align));
        let room = limits::KERNARG_BYTES - u64::from(offset);
        let Some(size) = variable.size.filter(|size| (1..=room).contains(size)) else {
            let most = limits::KERNARG_BYTES;
            let message =
                format!("a kernel's parameters need sizes, of {most} bytes at most in all");
            return fail(name.span, message);
        };
        let (name, ty, size) = (name.text.to_owned(), parameter_type(variable), size as u32);
        parameters.push(Parameter { name, ty, offset, size });
        end = offset + size;
    }
    parameters.push(Parameter::extent(end));
    Ok(parameters)
}

fn parameter_type(variable: &Variable) -> ParameterType {
    match variable.ty.kind {
        _ if variable.is_array || variable.ty.bits() > 64 => ParameterType::Aggregate,
        _ if variable.ty.is_packed() || variable.ty == F16 => ParameterType::Bits,
        Kind::Float => ParameterType::Float,
        Kind::Bits => ParameterType::Bits,
        _ => ParameterType::Integer,
    }
}
