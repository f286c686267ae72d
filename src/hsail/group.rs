//! The layout of each kernel's group segment.
//!
//! A program may count on the segment starting at address zero, and on dynamic group memory
//! following the variables. So all of them form one shared variable of the IR, and a group address
//! is an offset from that.

use rustc_hash::{FxHashMap, FxHashSet};

use super::module::{Declared, Home, Module, VariableId};
use super::syntax::{Address, Form, Instruction, Operand};
use super::{Result, fail, limits};
use crate::ir::{FunctionId, Global, Space};

/// What a body declares or names.
#[derive(Default)]
pub struct Uses {
    pub names: FxHashSet<Declared>,
    calls_indirectly: bool,
}

impl Uses {
    pub fn add(&mut self, instruction: &Instruction, names: &FxHashMap<String, Declared>) {
        self.calls_indirectly |= matches!(
            (instruction.opcode, &instruction.operands[..]),
            ("icall", _) | ("call", [Operand { form: Form::Register(_), .. }, ..])
        );
        self.add_operands(&instruction.operands, names);
    }

    fn add_operands(&mut self, operands: &[Operand], names: &FxHashMap<String, Declared>) {
        for operand in operands {
            match operand.form {
                Form::Name(name) | Form::Address(Address { variable: Some(name), .. }) => {
                    self.names.extend(names.get(name));
                }
                Form::Targets(ref targets) => self.add_operands(targets, names),
                _ => {}
            }
        }
    }
}

/// The group variables that a kernel can reach, in the order of their declarations.
pub struct Layout {
    pub offsets: FxHashMap<VariableId, u64>,
    pub bytes: u64,
    align: u32,
    steps: usize,
}

impl Layout {
    /// That of dynamic group memory on every device.
    const MIN_ALIGN: u32 = 16;

    pub fn of(module: &Module, kernel: FunctionId) -> Self {
        let mut reached = FxHashSet::from_iter([Declared::Function(kernel)]);
        let (mut pending, mut variables, mut steps) = (vec![kernel], Vec::new(), 0);
        let mut indirect = &module.indirect_functions[..];
        while let Some(id) = pending.pop() {
            let uses = &module.functions[id].uses;
            let callees = if uses.calls_indirectly { std::mem::take(&mut indirect) } else { &[] };
            for name in
                uses.names.iter().copied().chain(callees.iter().copied().map(Declared::Function))
            {
                steps += 1;
                match name {
                    _ if !reached.insert(name) => {}
                    Declared::Function(callee) => pending.push(callee),
                    Declared::Variable(id) => variables.push(id),
                }
            }
        }
        variables.retain(|&id| module.variables[id].home == Home::Group);
        variables.sort();
        let mut layout =
            Self { offsets: FxHashMap::default(), bytes: 0, align: Self::MIN_ALIGN, steps };
        for id in variables {
            let variable = &module.variables[id];
            let offset = layout.bytes.next_multiple_of(variable.align.into());
            layout.offsets.insert(id, offset);
            (layout.bytes, layout.align) =
                (offset + variable.size, layout.align.max(variable.align));
        }
        layout
    }
}

/// Gives each kernel its shared variable, which is the dynamic one if it has no static part.
pub fn add_segments(module: &mut Module) -> Result<()> {
    let has_variables = module.variables.values().any(|variable| variable.home == Home::Group);
    let mut steps = 0;
    for (id, span) in module.kernels().collect::<Vec<_>>() {
        let layout = has_variables.then(|| Layout::of(module, id)).filter(|layout| {
            steps += layout.steps;
            layout.bytes > 0
        });
        if steps > limits::GROUP_SEARCH_STEPS {
            let most = limits::GROUP_SEARCH_STEPS;
            return fail(span, format!("the kernels reach more than {most} names between them"));
        }
        let segment = module.globals.push(Global {
            name: format!("group segment of {}", module.functions[id].name),
            space: Space::Shared,
            size: layout.as_ref().map(|all| all.bytes.next_multiple_of(Layout::MIN_ALIGN.into())),
            align: layout.map_or(Layout::MIN_ALIGN, |layout| layout.align),
            initial: Vec::new(),
            relocations: Vec::new(),
            span,
        });
        module.functions[id].group_segment = Some(segment);
    }
    Ok(())
}
