//! Labels, branches and control directives.

use rustc_hash::FxHashMap;

use super::Lowerer;
use super::operands::small_constant;
use crate::hsail::module::defined_twice;
use crate::hsail::syntax::{Form, Operand, Statement};
use crate::hsail::types::{B1, Ty, U32, U64};
use crate::hsail::{Result, fail};
use crate::ir::{Block, Function, Span, Terminator, Trap, Value};

#[derive(Default)]
pub struct Labels<'a> {
    /// By the number of their arg block, if they are in one, and their name.
    blocks: FxHashMap<(Option<u32>, &'a str), Block>,
    /// The labels that `ldc` names. Such a label's value is its index.
    taken: Vec<&'a Operand<'a>>,
    arg_block: Option<u32>,
    arg_blocks_seen: u32,
}

impl<'a> Labels<'a> {
    pub fn find(function: &mut Function, body: &'a [Statement<'a>]) -> Result<Self> {
        let mut labels = Self::default();
        for statement in body {
            labels.pass(statement);
            match statement {
                Statement::Label(label) => {
                    let key = (labels.arg_block, label.text);
                    if labels.blocks.insert(key, function.add_block()).is_some() {
                        defined_twice(*label)?;
                    }
                }
                Statement::Instruction(instruction) if instruction.opcode == "ldc" => {
                    labels.taken.extend(instruction.operands.get(1).filter(|it| is_label(it)));
                }
                _ => {}
            }
        }
        Ok(Self { arg_blocks_seen: 0, ..labels })
    }

    /// Keeps track of the arg block.
    pub fn pass(&mut self, statement: &Statement) {
        match statement {
            Statement::OpenArgBlock => {
                self.arg_block = Some(self.arg_blocks_seen);
                self.arg_blocks_seen += 1;
            }
            Statement::CloseArgBlock => self.arg_block = None,
            _ => {}
        }
    }

    pub fn block(&self, name: &str, span: Span) -> Result<Block> {
        let mut scopes = [self.arg_block, None].into_iter();
        let found = scopes.find_map(|scope| self.blocks.get(&(scope, name)).copied());
        found.map_or_else(|| fail(span, format!("`{name}` is not a label in this scope")), Ok)
    }

    fn target(&self, operand: &Operand) -> Result<Block> {
        match operand.form {
            Form::Name(name) => self.block(name, operand.span),
            _ => fail(operand.span, "expected a label"),
        }
    }
}

fn is_label(operand: &Operand) -> bool {
    matches!(operand.form, Form::Name(name) if name.starts_with('@'))
}

pub fn targets<'a>(operand: &'a Operand<'a>) -> Result<&'a [Operand<'a>]> {
    match &operand.form {
        Form::Targets(targets) if !targets.is_empty() => Ok(targets),
        _ => fail(operand.span, "expected a list of targets in brackets"),
    }
}

impl Lowerer<'_> {
    fn start_block(&mut self) {
        self.b.block = self.b.function.add_block();
    }

    /// The older dialect may jump through a register, and list its possible values afterwards.
    fn jump_to(&mut self, operands: &[Operand]) -> Result<()> {
        match operands {
            [register @ Operand { form: Form::Register(_), .. }, ..] if self.is_old() => {
                let index = self.read_one(register, U32)?;
                self.linker.operations += self.labels.taken.len();
                let taken = self.labels.taken.iter().map(|label| self.labels.target(label));
                self.switch(index, &taken.collect::<Result<Vec<_>>>()?);
            }
            [label] => self.b.jump(self.labels.target(label)?),
            _ => return self.fail(format!("`{}` takes one label", self.opcode)),
        }
        Ok(())
    }

    fn switch(&mut self, index: Value, targets: &[Block]) {
        let past_end = self.b.trap_block(Trap::BadBranch);
        self.b.switch(index, targets, past_end);
    }

    pub(super) fn br(&mut self) -> Result<()> {
        self.jump_to(self.operands).map(|()| self.start_block())
    }

    pub(super) fn cbr(&mut self) -> Result<()> {
        self.implied_type(B1)?;
        let Some((condition, rest)) = self.operands.split_first() else {
            return self.fail("`cbr` takes a condition and a label");
        };
        let condition = self.read_one(condition, B1)?;
        let [taken, next] = [(); 2].map(|()| self.b.function.add_block());
        self.b.branch(condition, taken, next);
        self.b.block = taken;
        self.jump_to(rest).map(|()| self.b.block = next)
    }

    pub(super) fn sbr(&mut self) -> Result<()> {
        let (ty, [index, labels]) = (self.ty(Ty::is_unsigned_word)?, self.operands()?);
        let index = self.read_one(index, ty)?;
        let blocks = targets(labels)?.iter().map(|label| self.labels.target(label));
        self.switch(index, &blocks.collect::<Result<Vec<_>>>()?);
        self.start_block();
        Ok(())
    }

    /// The older dialect's address of a label or a function.
    pub(super) fn ldc(&mut self) -> Result<()> {
        let (ty, [_, code]) = (self.ty(|ty| ty.is_word() || ty.is_bit_word())?, self.operands()?);
        let value = match self.labels.taken.binary_search_by_key(&code.span, |label| label.span) {
            Ok(index) => index as u64,
            Err(_) => self.function_handle(code)?,
        };
        let value = self.b.constant(ty.piece(), value);
        self.finish(ty, &[value])
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        self.operands::<0>()?;
        self.leave();
        self.start_block();
        Ok(())
    }

    pub(super) fn debugtrap(&mut self) -> Result<()> {
        let (ty, [code]) = (self.exact_type(U32)?, self.operands()?);
        self.read(code, ty).map(|_| self.trap())
    }

    pub(super) fn trap(&mut self) {
        self.b.terminate(Terminator::Trap(Trap::Requested, self.b.span));
        self.start_block();
    }

    pub(super) fn require_work_group_size(&mut self) -> Result<()> {
        let [x, y, z] = self.operands()?.map(|size| small_constant(size, u32::MAX));
        let sizes = [x?, y?, z?];
        match self.linker.required_block.replace(sizes) {
            Some(other) if other != sizes => self.fail(format!("{other:?} is required elsewhere")),
            _ => Ok(()),
        }
    }

    pub(super) fn limit_work_group_size(&mut self) -> Result<()> {
        let [most] = self.operands()?;
        let most = small_constant(most, u32::MAX)?;
        self.linker.max_threads = Some(most.min(self.linker.max_threads.unwrap_or(most)));
        Ok(())
    }

    pub(super) fn enable_exceptions(&mut self) -> Result<()> {
        let [mask] = self.operands()?;
        small_constant(mask, 0).map(drop).or_else(|_| self.unsupported("hardware exceptions"))
    }

    /// A directive that nothing here relies on.
    pub(super) fn promise(&mut self, operands: usize) -> Result<()> {
        self.operand_list(operands)?.iter().try_for_each(|it| self.read(it, U64).map(drop))
    }
}
