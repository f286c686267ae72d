//! Checks one kernel and its callees, and turns them into IR.
//!
//! Registers become IR variables, and a guard becomes a branch round its instruction. Each other
//! file here adds one family of instructions to [`Lowerer`]; `table` leads from opcodes to them.

mod atomic;
mod barrier;
mod bits;
mod cache;
mod call;
mod compare;
mod control;
mod convert;
mod float;
mod graal;
mod integer;
mod linker;
mod matrix;
mod memory;
mod modifiers;
mod operands;
mod outline;
mod parameters;
mod scope;
mod special;
mod table;
mod video;
mod warp;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::linker::Linker;
use self::parameters::Slot;
use self::scope::Scope;
use super::lexer::Token;
use super::module::Module;
use super::syntax::{Header, Instruction, Operand, Statement};
use super::{Result, fail, limits};
use crate::ir::library::StackArea;
use crate::ir::{Builder, Function, Parameter, Span, Variable};

pub use linker::kernel;
pub use outline::outline;
pub use table::{lowered_opcodes, refused_instructions};

struct Lowerer<'a> {
    b: Builder<'a>,
    module: &'a Module,
    linker: &'a mut Linker,
    is_kernel: bool,
    is_graal: bool,
    /// The innermost is last.
    scopes: Vec<Scope<'a>>,
    /// The `.param` variables that must live in memory, because their address is taken.
    addressed: FxHashSet<&'a str>,
    /// Whether one of this function's own parameters is among them.
    has_addressed_parameter: bool,
    /// The module's declarations of per-thread variables that are in the outermost scope.
    adopted: FxHashSet<Span>,
    results: Vec<Slot>,
    carry: Option<Variable>,
    /// The area for `alloca`.
    stack: Option<StackArea>,
    /// The instruction being lowered, and those of its modifiers that nothing has claimed yet.
    opcode: &'a str,
    modifiers: SmallVec<[Token<'a>; 8]>,
    operands: &'a [Operand<'a>],
}

/// Gives the parameters too, if the function is a kernel.
fn function(
    module: &Module,
    linker: &mut Linker,
    header: &Header,
    body: &[Statement],
) -> Result<(Function, Vec<Parameter>)> {
    let mut function = parameters::empty_function(header)?;
    let mut lowerer = Lowerer {
        b: Builder::new(&mut function, Function::ENTRY),
        module,
        linker,
        is_kernel: header.is_kernel,
        is_graal: module.is_graal(header),
        scopes: vec![Scope::default(), Scope::default()],
        addressed: scope::addressed_names(header, body),
        has_addressed_parameter: false,
        adopted: FxHashSet::default(),
        results: Vec::new(),
        carry: None,
        stack: None,
        opcode: "",
        modifiers: SmallVec::new(),
        operands: &[],
    };
    lowerer.b.span = header.name.span;
    let parameters = lowerer.enter(header)?;
    lowerer.body(body)?;
    drop(lowerer);
    linker.operations += function.values.len() + function.variables.len();
    Ok((function, parameters))
}

impl<'a> Lowerer<'a> {
    fn body(&mut self, body: &'a [Statement<'a>]) -> Result<()> {
        let mut scopes = self.scopes_with_labels(body)?.into_iter();
        for statement in body {
            match statement {
                Statement::Open => self.scopes.extend(scopes.next()),
                Statement::Close => _ = self.scopes.pop(),
                Statement::Label(label) => {
                    let block = self.label(label.text, label.span)?;
                    self.b.jump(block);
                    self.b.block = block;
                }
                Statement::Variables(variables) => {
                    for variable in variables {
                        self.b.span = variable.name.span;
                        self.declare(variable)?;
                        self.count_operations(0)?;
                    }
                }
                Statement::Instruction(instruction) => self.instruction(instruction)?,
                Statement::Targets(..) | Statement::Prototype(..) | Statement::Origin { .. } => {}
            }
        }
        self.leave();
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        self.b.span = instruction.opcode.span;
        self.opcode = instruction.opcode.text;
        self.modifiers = SmallVec::from_slice(&instruction.modifiers);
        self.operands = &instruction.operands;
        let graal = if self.is_graal { self.graal_lowering() } else { None };
        let lower = graal.map_or_else(|| self.find_lowering(), Ok)?;
        match &instruction.guard {
            None => lower(self)?,
            Some(guard) if self.opcode == "bra" => self.guarded_branch(guard)?,
            Some(guard) => {
                let [guarded, next] = [(); 2].map(|()| self.b.function.add_block());
                self.branch_on(guard, guarded, next)?;
                self.b.block = guarded;
                lower(self)?;
                self.b.jump(next);
                self.b.block = next;
            }
        }
        self.check_all_modifiers_claimed()?;
        self.count_operations(0)
    }

    /// Checks the kernel's size, after adding work that leaves no trace in the IR.
    fn count_operations(&mut self, extra: u32) -> Result<()> {
        self.linker.operations += extra as usize;
        let function = &self.b.function;
        let operations = self.linker.operations + function.values.len() + function.variables.len();
        if operations > limits::KERNEL_OPERATIONS {
            let most = limits::KERNEL_OPERATIONS;
            return self.fail(format!("the kernel is larger than {most} operations"));
        }
        Ok(())
    }

    /// An error at the instruction.
    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        fail(self.b.span, message)
    }
}

fn unsupported<T>(span: Span, what: &str, feature: &str) -> Result<T> {
    fail(span, format!("`{what}` is not supported: it needs {feature}"))
}
