//! Claims an instruction's modifiers. Their order does not matter, except among types. One that
//! is left over when the instruction has been lowered is an error.

use super::Lowerer;
use crate::ir::Rounding;
use crate::ptx::scalar::Scalar;
use crate::ptx::{Result, fail};

pub type Choices<'c, T> = &'c [(&'static str, T)];

pub const ROUNDINGS: Choices<Rounding> = &[
    (".rn", Rounding::Nearest),
    (".rz", Rounding::Zero),
    (".rm", Rounding::Down),
    (".rp", Rounding::Up),
];

/// "a", "a or b", "a, b or c".
fn alternatives<'n>(names: impl Iterator<Item = &'n str>) -> String {
    match &names.collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        names => names.concat(),
    }
}

impl Lowerer<'_> {
    pub(super) fn has(&self, name: &str) -> bool {
        self.modifiers.iter().any(|modifier| modifier.text == name)
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.any_of(&[name])
    }

    /// Claims the first modifier that is one of `names`.
    pub(super) fn any_of(&mut self, names: &[&str]) -> bool {
        self.claim(|text| names.contains(&text).then_some(())).is_some()
    }

    pub(super) fn choice<T: Copy>(&mut self, choices: Choices<T>) -> Option<T> {
        self.claim(|text| choices.iter().find(|choice| choice.0 == text).map(|choice| choice.1))
    }

    fn claim<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, found) = modifiers.find_map(|(index, m)| Some((index, meaning(m.text)?)))?;
        self.modifiers.remove(index);
        Some(found)
    }

    pub(super) fn required<T: Copy>(&mut self, choices: Choices<T>) -> Result<T> {
        self.choice(choices).map_or_else(|| self.lacks(choices.iter().map(|choice| choice.0)), Ok)
    }

    pub(super) fn require(&mut self, name: &'static str) -> Result<()> {
        self.required(&[(name, ())])
    }

    fn lacks<'n, T>(&self, names: impl Iterator<Item = &'n str>) -> Result<T> {
        self.fail(format!("`{}` needs {} here", self.opcode, alternatives(names)))
    }

    /// The first type that has not been claimed.
    pub(super) fn peek_type(&self) -> Option<Scalar> {
        self.modifiers.iter().find_map(|modifier| Scalar::named(modifier.text))
    }

    /// Claims the next type, which must be one of `allowed`.
    pub(super) fn ty(&mut self, allowed: &[Scalar]) -> Result<Scalar> {
        let names = allowed.iter().map(|ty| ty.name());
        let mut modifiers = self.modifiers.iter().enumerate();
        let found = modifiers.find_map(|(index, m)| Some((index, m.span, Scalar::named(m.text)?)));
        match found {
            Some((index, _, ty)) if allowed.contains(&ty) => {
                self.modifiers.remove(index);
                Ok(ty)
            }
            Some((_, span, ty)) => {
                let (opcode, names) = (self.opcode, alternatives(names));
                fail(span, format!("expected {names} for this `{opcode}`, found `{ty}`"))
            }
            None => self.lacks(names),
        }
    }

    /// Claims `.ftz`, which the targets before sm_20 imply for `.f32`.
    pub(super) fn flushes(&mut self, ty: Scalar) -> bool {
        match ty.lane() {
            Scalar::F32 => self.flag(".ftz") || (self.module.architecture < 20 && !self.is_graal),
            Scalar::F16 => self.flag(".ftz"),
            _ => false,
        }
    }

    pub(super) fn check_all_modifiers_claimed(&self) -> Result<()> {
        let Some(extra) = self.modifiers.first() else { return Ok(()) };
        fail(extra.span, format!("this `{}` does not take `{}`", self.opcode, extra.text))
    }
}
