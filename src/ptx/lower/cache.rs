//! Asynchronous copies and cache hints.

use super::Lowerer;
use super::memory::{L2_EVICTIONS, PREFETCH_SIZES, SHARED};
use super::operands::immediate;
use crate::ir::{Access, Builder, Op, Predicate, Space, Type, Value};
use crate::ptx::scalar::Scalar::{self, B64, F32, Pred, U32, U64};
use crate::ptx::syntax::{Form, Operand};
use crate::ptx::{Result, fail};

impl<'a> Lowerer<'a> {
    /// `cp.async`, which here has finished by the next instruction.
    pub(super) fn copy_async(&mut self) -> Result<()> {
        self.require(".async")?;
        if self.flag(".mbarrier") {
            return self.arrive_after_copies();
        } else if self.any_of(&[".commit_group", ".wait_all"]) {
            return self.operands::<0>().map(drop);
        } else if self.flag(".wait_group") {
            return immediate(self.operands::<1>()?[0]).map(drop);
        }
        let sizes: &[u64] = self.required(&[(".ca", &[4, 8, 16][..]), (".cg", &[16])])?;
        self.required(&SHARED[..2])?;
        self.require(".global")?;
        self.any_of(PREFETCH_SIZES);
        self.cache_policy(3)?;
        let limit = self.optional_operand(3);
        let [to, from, size] = self.operands()?;
        let bytes = immediate(size)?;
        if !sizes.contains(&bytes) {
            return fail(size.span, format!("expected a size among {sizes:?}, found {bytes}"));
        }
        let (to, from) = (self.address(to, Space::Shared)?.1, self.address(from, Space::Global)?.1);
        let present = match limit {
            None => self.b.constant(Type::I32, bytes),
            Some(limit) if self.is_predicate(limit)? => {
                let is_ignored = self.read(limit, Pred)?;
                self.b.select_bits(is_ignored, Type::I32, 0, bytes)
            }
            Some(limit) => self.read(limit, U32)?,
        };
        self.copy_with_zeros(to, from, present, bytes);
        Ok(())
    }

    fn is_predicate(&mut self, operand: &Operand<'a>) -> Result<bool> {
        let is_negated = matches!(operand.form, Form::Not(_));
        Ok(is_negated || self.find_register(operand)?.is_some_and(|register| register.ty == Pred))
    }

    /// Fills `bytes` of shared memory, with zeros past the `present` bytes of the source.
    fn copy_with_zeros(&mut self, to: Value, from: Value, present: Value, bytes: u64) {
        let words = |space| Access::natural(space, Type::I32, bytes as u8 / 4);
        let fill = |b: &mut Builder, values: &[Value]| {
            b.emit(Op::Store(words(Space::Shared)), Type::Void, &[&[to], values].concat());
        };
        let copy_all = |this: &mut Self| {
            let loaded = this.b.emit(Op::Load(words(Space::Global)), Type::I32, &[from]);
            let values = this.elements_of(loaded, bytes as u8 / 4);
            fill(&mut this.b, &values);
        };
        if self.b.function.constant(present) == Some(bytes) {
            return copy_all(self);
        }
        let [part, whole, test, step, done] = [(); 5].map(|()| self.b.function.add_block());
        let is_part = self.b.compare_with(Predicate::LessUnsigned, present, bytes);
        self.b.branch(is_part, part, whole);
        self.b.block = whole;
        copy_all(self);
        let b = &mut self.b;
        b.jump(done);

        b.block = part;
        let (copied, zero) = (b.function.variables.push(Type::I32), b.constant(Type::I32, 0));
        fill(b, &[zero; 4][..bytes as usize / 4]);
        b.set(copied, zero);
        b.jump(test);
        b.block = test;
        let index = b.get(copied);
        let has_more = b.compare(Predicate::LessUnsigned, index, present);
        b.branch(has_more, step, done);
        b.block = step;
        let wide_index = b.resize(index, Type::I64, false);
        let (source, target) = (b.add(from, wide_index), b.add(to, index));
        let byte = b.load(Space::Global, Type::I8, source);
        b.store(Space::Shared, target, byte);
        let next = b.offset(index, 1);
        b.set(copied, next);
        b.jump(test);
        b.block = done;
    }

    /// `prefetch` and `prefetchu`, which do nothing here.
    pub(super) fn prefetch(&mut self) -> Result<()> {
        let space = self
            .choice(&[(".global", Space::Global), (".local", Space::Local)])
            .unwrap_or(Space::Generic);
        if !self.any_of(&[".L2::evict_last", ".L2::evict_normal"]) {
            self.required(&[(".L1", ()), (".L2", ())])?;
        }
        let [a] = self.operands()?;
        self.address(a, space).map(drop)
    }

    /// `applypriority` and `discard`, which do nothing here.
    pub(super) fn cache_line_hint(&mut self, level: &'static str) -> Result<()> {
        let space = if self.flag(".global") { Space::Global } else { Space::Generic };
        self.require(level)?;
        let [a, size] = self.operands()?;
        self.address(a, space)?;
        immediate(size).map(drop)
    }

    /// Every policy is zero, since nothing reads it.
    pub(super) fn createpolicy(&mut self) -> Result<()> {
        self.ty(&[B64])?;
        let source_types: &[Scalar] = if self.flag(".cvt") {
            self.require(".L2")?;
            &[B64]
        } else if self.flag(".range") {
            self.flag(".global");
            &[U64, U32, U32]
        } else {
            self.flag(".fractional");
            &[F32][..usize::from(self.operands.len() > 1)]
        };
        // The primary priority, and perhaps a secondary one.
        self.any_of(L2_EVICTIONS);
        self.any_of(L2_EVICTIONS);
        let operands = self.operand_list(source_types.len() + 1)?;
        for (operand, &ty) in operands[1..].iter().zip(source_types) {
            match ty {
                U64 => _ = self.address(operand, Space::Generic)?,
                _ => _ = self.read(operand, ty)?,
            }
        }
        let policy = self.b.constant(Type::I64, 0);
        self.write(&operands[0], B64, policy)
    }
}
