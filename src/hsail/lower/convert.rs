//! `cvt` and `cmp`.

use super::Lowerer;
use super::float::{narrow, widen};
use super::modifiers::Choices;
use crate::hsail::Result;
use crate::hsail::types::{B1, F16, F64, Kind, Ty};
use crate::ir::Rounding::{self, Down, Nearest, Up, Zero};
use crate::ir::library::{NarrowFloat, Relation};
use crate::ir::{Builder, Predicate, Type, Value};

/// Those that begin with `s` also signal, which nothing can observe.
const INTEGER_ROUNDINGS: &Choices<Rounding> = &[
    ("neari", Nearest),
    ("zeroi", Zero),
    ("upi", Up),
    ("downi", Down),
    ("sneari", Nearest),
    ("szeroi", Zero),
    ("supi", Up),
    ("sdowni", Down),
];

const RELATIONS: &Choices<Relation> = &[
    ("eq", Relation::Equal),
    ("ne", Relation::NotEqual),
    ("lt", Relation::Less),
    ("le", Relation::LessEqual),
    ("gt", Relation::Greater),
    ("ge", Relation::GreaterEqual),
];

/// A float comparison's relation, if it has one, and its result for a NaN.
fn float_comparison(name: &str) -> Option<(Option<Relation>, bool)> {
    match name.strip_prefix('s').unwrap_or(name) {
        "num" => Some((None, false)),
        "nan" => Some((None, true)),
        name => {
            let ordered = name.strip_suffix('u').unwrap_or(name);
            let &(_, relation) = RELATIONS.iter().find(|relation| relation.0 == ordered)?;
            Some((Some(relation), ordered != name))
        }
    }
}

/// A `Bool` as an element of `ty`: 1.0 in a float, and all ones or 1 in an integer.
fn from_truth(b: &mut Builder, truth: Value, ty: Ty, all_ones: bool) -> Value {
    let one = match ty {
        _ if !ty.is_float() => return b.resize(truth, ty.piece(), all_ones),
        F16 => NarrowFloat::HALF.one(),
        F64 => 1f64.to_bits(),
        _ => 1f32.to_bits().into(),
    };
    b.select_bits(truth, ty.piece(), one, 0)
}

impl Lowerer<'_> {
    pub(super) fn cvt(&mut self) -> Result<()> {
        let is_old = self.is_old();
        let converts = |ty: Ty| {
            ty == B1 || (ty.is_number() && !ty.is_packed()) || (is_old && ty.is_bit_word())
        };
        let to = self.ty(converts)?;
        let differs = |ty: Ty| ty.bits() != to.bits() || ty.is_float() != to.is_float();
        let from = self.ty(|ty| converts(ty) && (is_old || differs(ty)))?;
        if from.is_float() {
            return self.convert_float(to, from);
        }
        let rounding = if to.is_float() && from != B1 { self.rounding() } else { Nearest };
        self.compute(to, [from], |b, [x]| match to {
            _ if from == B1 => from_truth(b, x, to, false),
            B1 => b.compare_with(Predicate::NotEqual, x, 0),
            // An integer that an `F32` must round is far past the largest half.
            F16 => {
                let single = b.integer_to_float(x, from.is_signed(), Type::F32, Nearest);
                narrow(b, single, to, rounding, false)
            }
            _ if to.is_float() => b.integer_to_float(x, from.is_signed(), to.piece(), rounding),
            _ => b.resize_folding(x, to.piece(), from.is_signed()),
        })
    }

    fn convert_float(&mut self, to: Ty, from: Ty) -> Result<()> {
        let flush = self.flag("ftz");
        let rounding = match to {
            _ if to.is_float() && to.bits() < from.bits() => self.rounding(),
            _ if to.is_float() || to == B1 => Nearest,
            _ => {
                // Without it, a result out of range is undefined.
                self.flag("sat");
                self.choice(INTEGER_ROUNDINGS).unwrap_or(Zero)
            }
        };
        self.compute(to, [from], |b, [x]| {
            let x = widen(b, x, flush);
            match to {
                B1 => {
                    let zero = b.constant(b.type_of(x), 0);
                    b.compare_floats(Relation::NotEqual, x, zero, true)
                }
                _ if to.is_float() => narrow(b, x, to, rounding, flush),
                _ => b.float_to_integer(x, rounding, to.piece(), to.is_signed()),
            }
        })
    }

    pub(super) fn cmp(&mut self) -> Result<()> {
        let is_mask = |ty: Ty| ty.is_packed() && ty.kind == Kind::Unsigned;
        let is_scalar = |ty: Ty| ty == B1 || ty.is_word() || ty.is_scalar_float();
        let to = self.ty(|ty| is_scalar(ty) || is_mask(ty))?;
        let from = self.ty(|ty| match to.is_packed() {
            true => Ty { kind: Kind::Unsigned, ..ty } == to,
            false => is_scalar(ty) || ty.is_bit_word(),
        })?;
        let found = if from.is_float() { self.claim(|it| float_comparison(it.name)) } else { None };
        let Some((relation, if_unordered)) = found else {
            let is_ordered = from.kind != Kind::Bits;
            let relation = self.required(if is_ordered { RELATIONS } else { &RELATIONS[..2] })?;
            return self.elementwise(to, from, |b, [x, y]| {
                let truth = b.compare_integers(relation, x, y, from.is_signed());
                from_truth(b, truth, to, true)
            });
        };
        let flush = self.flag("ftz");
        self.elementwise(to, from, |b, sources: [Value; 2]| {
            let [x, y] = sources.map(|source| widen(b, source, flush));
            let truth = match relation {
                Some(relation) => b.compare_floats(relation, x, y, if_unordered),
                None => {
                    let has_nan = b.compare(Predicate::Unordered, x, y);
                    if if_unordered { has_nan } else { b.not(has_nan) }
                }
            };
            from_truth(b, truth, to, true)
        })
    }
}
