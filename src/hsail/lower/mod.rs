//! Checks one kernel and its callees, and turns them into IR.
//!
//! Registers become IR variables that hold bits. Each other file here adds one family of
//! instructions to [`Lowerer`]; `table` leads from opcodes to them.

mod address;
mod atomic;
mod barrier;
mod bits;
mod call;
mod control;
mod convert;
mod dispatch;
mod float;
mod integer;
mod lane;
mod linker;
mod memory;
mod modifiers;
mod operands;
mod packed;
mod scope;
mod table;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::control::Labels;
use self::linker::Linker;
use self::scope::Binding;
use super::module::Module;
use super::syntax::{Executable, Instruction, Modifiers, Operand, Register, Statement};
use super::{Result, fail, limits};
use crate::ir::library::StackArea;
use crate::ir::{Builder, Function, Value, Variable};

pub use linker::kernel;

struct Lowerer<'a> {
    b: Builder<'a>,
    module: &'a Module,
    linker: &'a mut Linker,
    /// A `$q` register has two variables.
    registers: FxHashMap<Register, SmallVec<[Variable; 2]>>,
    /// The function's names, and those of the open arg block if there is one.
    scopes: Vec<FxHashMap<&'a str, Binding>>,
    labels: Labels<'a>,
    results: Vec<Variable>,
    /// The address of the module's private variables, if it has any.
    private_area: Option<Value>,
    stack: Option<StackArea>,
    /// The instruction being lowered, and those of its modifiers that nothing has claimed yet.
    opcode: &'a str,
    modifiers: Modifiers<'a>,
    operands: &'a [Operand<'a>],
}

fn function(module: &Module, linker: &mut Linker, executable: &Executable) -> Result<Function> {
    let mut function = Function::new(&executable.name.text[1..], &[], &[]);
    let mut lowerer = Lowerer {
        b: Builder::new(&mut function, Function::ENTRY),
        module,
        linker,
        registers: FxHashMap::default(),
        scopes: vec![FxHashMap::default()],
        labels: Labels::default(),
        results: Vec::new(),
        private_area: None,
        stack: None,
        opcode: "",
        modifiers: Modifiers::new(),
        operands: &[],
    };
    lowerer.b.span = executable.name.span;
    lowerer.enter(executable)?;
    lowerer.body(executable.body.as_deref().unwrap_or_default())?;
    drop(lowerer);
    linker.operations += function.values.len();
    Ok(function)
}

impl<'a> Lowerer<'a> {
    fn body(&mut self, body: &'a [Statement<'a>]) -> Result<()> {
        self.labels = Labels::find(self.b.function, body)?;
        for statement in body {
            self.labels.pass(statement);
            match statement {
                Statement::OpenArgBlock => self.scopes.push(FxHashMap::default()),
                Statement::CloseArgBlock => _ = self.scopes.pop(),
                Statement::Label(label) => {
                    let block = self.labels.block(label.text, label.span)?;
                    self.b.jump(block);
                    self.b.block = block;
                }
                Statement::Variable(variable) => self.declare(variable)?,
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
            self.check_size()?;
        }
        self.leave();
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        self.b.span = instruction.span;
        self.opcode = instruction.opcode;
        self.modifiers.clone_from(&instruction.modifiers);
        self.operands = &instruction.operands;
        self.dispatch_on_opcode()?;
        self.check_all_modifiers_claimed()
    }

    fn check_size(&self) -> Result<()> {
        if self.linker.operations + self.b.function.values.len() > limits::KERNEL_OPERATIONS {
            let most = limits::KERNEL_OPERATIONS;
            return self.fail(format!("the kernel is larger than {most} operations"));
        }
        Ok(())
    }

    fn is_old(&self) -> bool {
        self.module.dialect.is_old
    }

    /// An error at the instruction.
    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        fail(self.b.span, message)
    }

    fn unsupported<T>(&self, feature: &str) -> Result<T> {
        self.fail(format!("`{}` is not supported: it needs {feature}", self.opcode))
    }
}
