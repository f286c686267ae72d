//! Branches, exits and the stack.

use super::Lowerer;
use super::operands::immediate;
use super::scope::Binding;
use crate::ir::library::{STACK_BYTES, StackArea};
use crate::ir::{Block, Terminator, Trap, Type};
use crate::ptx::scalar::Scalar::{Pred, U32, U64};
use crate::ptx::syntax::{Form, Operand, Target};
use crate::ptx::{Result, fail};

impl<'a> Lowerer<'a> {
    /// Continues in a block that nothing leads to yet.
    fn start_block(&mut self) {
        self.b.block = self.b.function.add_block();
    }

    pub(super) fn branch_on(
        &mut self,
        guard: &Operand<'a>,
        if_true: Block,
        if_false: Block,
    ) -> Result<()> {
        if let Form::Not(inner) = &guard.form {
            return self.branch_on(inner, if_false, if_true);
        }
        let condition = self.read(guard, Pred)?;
        self.b.branch(condition, if_true, if_false);
        Ok(())
    }

    fn branch_target(&mut self) -> Result<Block> {
        self.flag(".uni");
        let [target] = self.operands()?;
        let Form::Name(name) = target.form else { return fail(target.span, "expected a label") };
        self.label(name, target.span)
    }

    pub(super) fn bra(&mut self) -> Result<()> {
        let target = self.branch_target()?;
        self.b.jump(target);
        self.start_block();
        Ok(())
    }

    pub(super) fn guarded_branch(&mut self, guard: &Operand<'a>) -> Result<()> {
        let (target, next) = (self.branch_target()?, self.b.function.add_block());
        self.branch_on(guard, target, next)?;
        self.b.block = next;
        Ok(())
    }

    pub(super) fn brx(&mut self) -> Result<()> {
        self.require(".idx")?;
        self.flag(".uni");
        let [index, list] = self.operands()?;
        let index = self.read(index, U32)?;
        let labels = match list.form {
            Form::Name(name) if let Binding::Targets(labels) = self.lookup(name, list.span)? => {
                labels
            }
            _ => return fail(list.span, "expected the label of a .branchtargets list"),
        };
        let mut targets = Vec::new();
        for &Target { name, range } in labels {
            if range.is_none() {
                targets.push(self.label(name.text, name.span)?);
            }
            for number in 0..range.unwrap_or(0) {
                targets.push(self.label(&format!("{}{number}", name.text), name.span)?);
            }
            self.count_operations(range.unwrap_or(1))?;
        }
        let past_end = self.b.trap_block(Trap::BadBranch);
        self.b.switch(index, &targets, past_end);
        self.start_block();
        Ok(())
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        self.flag(".uni");
        self.operands::<0>()?;
        self.leave();
        self.start_block();
        Ok(())
    }

    /// `exit`, `trap` and `brkpt`.
    pub(super) fn stop(&mut self, trap: Option<Trap>) -> Result<()> {
        self.operands::<0>()?;
        self.b.terminate(trap.map_or(Terminator::Exit, |trap| Terminator::Trap(trap, self.b.span)));
        self.start_block();
        Ok(())
    }

    /// A sleep may last no time at all. It marks a wait, so memory must be read again.
    pub(super) fn nanosleep(&mut self) -> Result<()> {
        self.ty(&[U32])?;
        let [duration] = self.operands()?;
        self.read(duration, U32)?;
        self.fence_if(true);
        Ok(())
    }

    /// There is no performance monitor to tell.
    pub(super) fn pmevent(&mut self) -> Result<()> {
        self.flag(".mask");
        immediate(self.operands::<1>()?[0]).map(drop)
    }

    /// There are no registers to run out of.
    pub(super) fn setmaxnreg(&mut self) -> Result<()> {
        self.required(&[(".inc", ()), (".dec", ())])?;
        self.require(".sync")?;
        self.require(".aligned")?;
        self.ty(&[U32])?;
        immediate(self.operands::<1>()?[0]).map(drop)
    }

    /// A launch has always finished before the next begins.
    pub(super) fn griddepcontrol(&mut self) -> Result<()> {
        self.required(&[(".launch_dependents", ()), (".wait", ())])?;
        self.operands::<0>().map(drop)
    }

    fn stack(&mut self) -> Result<StackArea> {
        let area = self.stack.map_or_else(|| self.b.reserve_stack(), Ok)?;
        Ok(*self.stack.insert(area))
    }

    pub(super) fn alloca(&mut self) -> Result<()> {
        let ty = self.ty(&[U32, U64])?;
        let align = self.optional_operand(2).map_or(Ok(8), immediate)?;
        if !align.is_power_of_two() || align > STACK_BYTES {
            let most = STACK_BYTES;
            return self.fail(format!("expected an alignment that is a power of two up to {most}"));
        }
        let (d, [size]) = self.sources([ty])?;
        let area = self.stack()?;
        let start = self.b.allocate_on_stack(area, size, align.max(8) as u32);
        let pointer = self.b.resize(start, ty.ir(), false);
        self.write(d, ty, pointer)
    }

    /// `stacksave` and `stackrestore`.
    pub(super) fn stack_mark(&mut self, restores: bool) -> Result<()> {
        let ty = self.ty(&[U32, U64])?;
        let ([mark], used) = (self.operands()?, self.stack()?.used);
        if restores {
            let mark = self.read(mark, ty)?;
            let mark = self.b.resize(mark, Type::I32, false);
            self.b.set(used, mark);
            return Ok(());
        }
        let value = self.b.get(used);
        let value = self.b.resize(value, ty.ir(), false);
        self.write(mark, ty, value)
    }
}
