//! Claiming an instruction's modifiers. One that nothing claims is an error.

use super::Lowerer;
use crate::hsail::parser::check_alignment;
use crate::hsail::syntax::Modifier;
use crate::hsail::types::{Segment, Ty};
use crate::hsail::{Result, fail};
use crate::ir::Rounding;

pub type Choices<T> = [(&'static str, T)];

const ROUNDINGS: &Choices<Rounding> = &[
    ("near", Rounding::Nearest),
    ("zero", Rounding::Zero),
    ("up", Rounding::Up),
    ("down", Rounding::Down),
];

impl<'a> Lowerer<'a> {
    /// Removes the first modifier that has a meaning.
    pub(super) fn claim<T>(&mut self, meaning: impl Fn(Modifier<'a>) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, found) = modifiers.find_map(|(index, &it)| Some((index, meaning(it)?)))?;
        self.modifiers.remove(index);
        Some(found)
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.claim(|modifier| (modifier.name == name).then_some(())).is_some()
    }

    pub(super) fn choice<T: Copy>(&mut self, choices: &Choices<T>) -> Option<T> {
        self.claim(|it| choices.iter().find(|choice| choice.0 == it.name).map(|choice| choice.1))
    }

    pub(super) fn required<T: Copy>(&mut self, choices: &Choices<T>) -> Result<T> {
        self.choice(choices).map_or_else(
            || {
                let names: Vec<_> = choices.iter().map(|(name, _)| format!("_{name}")).collect();
                self.fail(format!("`{}` needs one of {}", self.opcode, names.join(", ")))
            },
            Ok,
        )
    }

    /// The next type in the instruction's name.
    pub(super) fn ty(&mut self, is_allowed: impl Fn(Ty) -> bool) -> Result<Ty> {
        let (span, found) = match self.claim(|it| Some((Ty::parse(it.name)?, it.span))) {
            Some((ty, _)) if ty.is_image() => return self.unsupported("images and samplers"),
            Some((ty, _)) if is_allowed(ty) => return Ok(ty),
            Some((ty, span)) => (span, ty.to_string()),
            None => (self.b.span, "none".into()),
        };
        let allowed = Ty::all().filter(|&ty| is_allowed(ty) && !ty.is_image());
        let allowed = allowed.map(|ty| ty.to_string()).collect::<Vec<_>>().join(" ");
        fail(span, format!("expected a type for `{}` among {allowed}; found {found}", self.opcode))
    }

    pub(super) fn exact_type(&mut self, ty: Ty) -> Result<Ty> {
        self.ty(|found| found == ty)
    }

    /// A type that the older dialect leaves out.
    pub(super) fn implied_type(&mut self, ty: Ty) -> Result<Ty> {
        let is_given = self.modifiers.iter().any(|modifier| Ty::parse(modifier.name).is_some());
        if is_given || !self.is_old() { self.exact_type(ty) } else { Ok(ty) }
    }

    /// The older dialect allows any segment anywhere.
    pub(super) fn segment(&mut self, allowed: &[Segment]) -> Result<Segment> {
        let segment = self.claim(|modifier| Segment::parse(modifier.name)).unwrap_or(Segment::Flat);
        if allowed.contains(&segment) || self.is_old() {
            return Ok(segment);
        }
        self.fail(format!("`{}` does not apply to the {segment} segment", self.opcode))
    }

    pub(super) fn rounding(&mut self) -> Rounding {
        self.choice(ROUNDINGS).unwrap_or(self.module.dialect.rounding)
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        let given = self.claim(|it| Some((it.argument.filter(|_| it.name == "align")?, it.span)));
        given.map_or(Ok(1), |(align, span)| check_alignment(align, span))
    }

    /// The length of the vector operand.
    pub(super) fn vector_length(&mut self) -> usize {
        self.choice(&[("v2", 2), ("v3", 3), ("v4", 4)]).unwrap_or(1)
    }

    pub(super) fn check_all_modifiers_claimed(&self) -> Result<()> {
        // A promise of uniformity, or of distinct memory, changes no result.
        match self.modifiers.iter().find(|modifier| !matches!(modifier.name, "width" | "equiv")) {
            Some(Modifier { name, span, .. }) => {
                fail(*span, format!("`_{name}` does not apply to this form of `{}`", self.opcode))
            }
            None => Ok(()),
        }
    }
}
