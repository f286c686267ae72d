//! Reading and writing operands. A value is the list of its type's pieces.

use smallvec::SmallVec;

use super::Lowerer;
use crate::hsail::syntax::{Constant, Form, Operand, Register};
use crate::hsail::types::Ty;
use crate::hsail::{Result, fail};
use crate::ir::library::Lanes;
use crate::ir::{Builder, Span, Type, Value, Variable};

fn word_type(register: Register) -> Type {
    Type::integer(register.bits()).unwrap_or(Type::I64)
}

/// A constant operand that is at most `last`.
pub fn small_constant(operand: &Operand, last: u32) -> Result<u32> {
    match operand.form {
        Form::Constant(Constant { bits, .. }) if bits <= last.into() => Ok(bits as u32),
        _ => fail(operand.span, format!("expected a constant from 0 to {last}")),
    }
}

/// The elements of a vector operand, or a single operand itself.
pub fn vector<'a>(operand: &'a Operand<'a>, length: usize) -> Result<&'a [Operand<'a>]> {
    match &operand.form {
        _ if length == 1 => Ok(std::slice::from_ref(operand)),
        Form::List(elements) if elements.len() == length => Ok(elements),
        _ => fail(operand.span, format!("expected {length} operands in parentheses")),
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn operand_list(&self, count: usize) -> Result<&'a [Operand<'a>]> {
        let (opcode, found) = (self.opcode, self.operands.len());
        if found != count {
            let plural = if count == 1 { "" } else { "s" };
            return self.fail(format!("`{opcode}` takes {count} operand{plural}, not {found}"));
        }
        Ok(self.operands)
    }

    pub(super) fn operands<const N: usize>(&self) -> Result<[&'a Operand<'a>; N]> {
        self.operand_list(N).map(|operands| std::array::from_fn(|index| &operands[index]))
    }

    /// The operands that follow the destination, which must be all.
    pub(super) fn sources<const N: usize>(&mut self, types: [Ty; N]) -> Result<[Lanes; N]> {
        let mut values = [(); N].map(|()| Lanes::new());
        let operands = &self.operand_list(N + 1)?[1..];
        for ((value, operand), ty) in values.iter_mut().zip(operands).zip(types) {
            *value = self.read(operand, ty)?;
        }
        Ok(values)
    }

    /// Writes the first operand.
    pub(super) fn finish(&mut self, ty: Ty, pieces: &[Value]) -> Result<()> {
        self.write(&self.operands[0], ty, pieces)
    }

    /// A whole instruction on values of one piece each.
    pub(super) fn compute<const N: usize>(
        &mut self,
        ty: Ty,
        sources: [Ty; N],
        operation: impl FnOnce(&mut Builder<'a>, [Value; N]) -> Value,
    ) -> Result<()> {
        let sources = self.sources(sources)?.map(|pieces| pieces[0]);
        let result = operation(&mut self.b, sources);
        self.finish(ty, &[result])
    }

    /// A whole instruction that works element by element, under its packing control if it has a
    /// packed type.
    pub(super) fn elementwise<const N: usize>(
        &mut self,
        to: Ty,
        from: Ty,
        operation: impl Fn(&mut Builder<'a>, [Value; N]) -> Value,
    ) -> Result<()> {
        if !from.is_packed() {
            return self.compute(to, [from; N], operation);
        }
        // For each source, whether its element 0 stands for all.
        let repeats = self.required(match N {
            1 => &[("p", [false; 2]), ("s", [true; 2])],
            _ => &[
                ("pp", [false, false]),
                ("ps", [false, true]),
                ("sp", [true, false]),
                ("ss", [true, true]),
            ],
        })?;
        let sources = self.sources([from; N])?;
        let kept =
            if repeats == [true; 2] { Some(self.read(&self.operands[0], to)?) } else { None };
        let element = |lane: usize| match &kept {
            Some(kept) if lane > 0 => kept[lane],
            _ => {
                let pick = |source: usize| sources[source][if repeats[source] { 0 } else { lane }];
                operation(&mut self.b, std::array::from_fn(pick))
            }
        };
        let elements: Lanes = (0..from.lanes as usize).map(element).collect();
        self.finish(to, &elements)
    }

    pub(super) fn variables_of(&mut self, register: Register) -> SmallVec<[Variable; 2]> {
        let variables = &mut self.b.function.variables;
        let words = 0..register.bits().div_ceil(64);
        let create = || words.map(|_| variables.push(word_type(register))).collect();
        self.registers.entry(register).or_insert_with(create).clone()
    }

    /// The older dialect may hold a 32-bit value in a `$d` register.
    fn check_width(&self, register: Register, ty: Ty, span: Span) -> Result<()> {
        let wanted = if ty.bits() == 1 { 1 } else { ty.bits().max(32) };
        if register.bits() == wanted || (self.is_old() && (wanted, register.bits()) == (32, 64)) {
            return Ok(());
        }
        let bank = Register::BANKS.iter().find(|bank| bank.1 == wanted).map_or('s', |bank| bank.0);
        fail(span, format!("expected a `${bank}` register for type {ty}, found `{register}`"))
    }

    pub(super) fn read(&mut self, operand: &Operand, ty: Ty) -> Result<Lanes> {
        let piece = ty.piece();
        match operand.form {
            Form::Register(register) => {
                self.check_width(register, ty, operand.span)?;
                let mut words: Lanes =
                    self.variables_of(register).into_iter().map(|word| self.b.get(word)).collect();
                if let Some(narrow) = Type::integer(ty.bits()) {
                    words[0] = self.b.resize(words[0], narrow, false);
                }
                Ok(self.b.regroup(&words, piece))
            }
            Form::Constant(constant) => {
                let bits = constant.fit(ty, self.is_old(), operand.span)?;
                let pieces = (0..ty.pieces()).map(|index| (bits >> (index * piece.bits())) as u64);
                Ok(pieces.map(|bits| self.b.constant(piece, bits)).collect())
            }
            _ => fail(operand.span, "expected a register or a constant"),
        }
    }

    /// For a type of one piece.
    pub(super) fn read_one(&mut self, operand: &Operand, ty: Ty) -> Result<Value> {
        Ok(self.read(operand, ty)?[0])
    }

    /// A value narrower than its register is extended by its signedness.
    pub(super) fn write(&mut self, operand: &Operand, ty: Ty, pieces: &[Value]) -> Result<()> {
        let Form::Register(register) = operand.form else {
            return fail(operand.span, "expected a register to write");
        };
        self.check_width(register, ty, operand.span)?;
        let words = self.b.regroup(pieces, Type::integer(ty.bits()).unwrap_or(Type::I64));
        for (variable, word) in self.variables_of(register).into_iter().zip(words) {
            let word = self.b.resize(word, word_type(register), ty.is_signed());
            self.b.set(variable, word);
        }
        Ok(())
    }
}
