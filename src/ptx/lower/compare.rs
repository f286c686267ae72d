//! Comparison and selection.

use smallvec::smallvec;

use super::Lowerer;
use super::float::{half_format, unpack_floats};
use super::modifiers::Choices;
use super::operands::pair;
use crate::ir::library::Lanes;
use crate::ir::library::Relation::{self, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
use crate::ir::{BinaryOp, Predicate, Value};
use crate::ptx::scalar::Class;
use crate::ptx::scalar::Scalar::{
    self, B16, B32, B64, Bf16, Bf16x2, F16, F16x2, F32, F64, Pred, S16, S32, S64, U16, U32, U64,
};
use crate::ptx::syntax::Operand;
use crate::ptx::{Result, fail};

const SELECTABLE: &[Scalar] = &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];
const COMPARABLE: &[Scalar] =
    &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64, F16, Bf16, F16x2, Bf16x2];

pub const BOOLEAN_OPS: Choices<BinaryOp> =
    &[(".and", BinaryOp::And), (".or", BinaryOp::Or), (".xor", BinaryOp::Xor)];

pub const RELATIONS: Choices<Relation> = &[
    (".eq", Equal),
    (".ne", NotEqual),
    (".lt", Less),
    (".le", LessEqual),
    (".gt", Greater),
    (".ge", GreaterEqual),
];
const UNSIGNED_RELATIONS: Choices<Relation> =
    &[(".lo", Less), (".ls", LessEqual), (".hi", Greater), (".hs", GreaterEqual)];
const UNORDERED_RELATIONS: Choices<Relation> = &[
    (".equ", Equal),
    (".neu", NotEqual),
    (".ltu", Less),
    (".leu", LessEqual),
    (".gtu", Greater),
    (".geu", GreaterEqual),
];

/// The predicate that a comparison is combined with.
type Combination = Option<(BinaryOp, Value)>;

impl<'a> Lowerer<'a> {
    /// Gives the destination, the outcome for each lane, and what to combine it with.
    fn comparison(&mut self, types: &[Scalar]) -> Result<(&'a Operand<'a>, Lanes, Combination)> {
        let is_float = self.is_float();
        let ty = self.ty(types)?;
        let combine = self.choice(BOOLEAN_OPS);
        let operands = self.operand_list(3 + usize::from(combine.is_some()))?;
        let (a, b) = (self.read(&operands[1], ty)?, self.read(&operands[2], ty)?);
        let outcomes = if is_float {
            self.compare_float_lanes(ty, [a, b])?
        } else {
            let relation = match ty.class() {
                Class::Bits => self.required(&RELATIONS[..2])?,
                Class::Unsigned if let Some(found) = self.choice(UNSIGNED_RELATIONS) => found,
                _ => self.required(RELATIONS)?,
            };
            smallvec![self.b.compare_integers(relation, a, b, ty.is_signed())]
        };
        let combination = match combine {
            Some(op) => Some((op, self.read(&operands[3], Pred)?)),
            None => None,
        };
        Ok((&operands[0], outcomes, combination))
    }

    fn compare_float_lanes(&mut self, ty: Scalar, operands: [Value; 2]) -> Result<Lanes> {
        let flush = self.flushes(ty);
        let [a, b] = operands.map(|operand| unpack_floats(&mut self.b, operand, ty, flush));
        let pairs = a.into_iter().zip(b);
        if let Some(wants_nan) = self.choice(&[(".nan", true), (".num", false)]) {
            let outcome = |(a, b)| {
                let has_nan = self.b.compare(Predicate::Unordered, a, b);
                if wants_nan { has_nan } else { self.b.not(has_nan) }
            };
            return Ok(pairs.map(outcome).collect());
        }
        let (relation, if_unordered) = match self.choice(UNORDERED_RELATIONS) {
            Some(relation) => (relation, true),
            None => (self.required(RELATIONS)?, false),
        };
        Ok(pairs.map(|(a, b)| self.b.compare_floats(relation, a, b, if_unordered)).collect())
    }

    fn combine(&mut self, outcome: Value, combination: Combination) -> Value {
        combination.map_or(outcome, |(op, other)| self.b.binary(op, outcome, other))
    }

    pub(super) fn setp(&mut self) -> Result<()> {
        let (destination, outcomes, combination) = self.comparison(COMPARABLE)?;
        let (p, q) = pair(destination);
        let first = self.combine(outcomes[0], combination);
        self.write(p, Pred, first)?;
        let (q, second) = match (q, outcomes.get(1)) {
            (None, None) => return Ok(()),
            (None, Some(_)) => return fail(p.span, "expected two destinations, as in `p|q`"),
            (Some(q), Some(&second)) => (q, second),
            (Some(q), None) => (q, self.b.not(outcomes[0])),
        };
        let second = self.combine(second, combination);
        self.write(q, Pred, second)
    }

    pub(super) fn set(&mut self) -> Result<()> {
        let ty = self.ty(&[U32, S32, F32, U16, S16, F16, Bf16, F16x2, Bf16x2])?;
        let (d, outcomes, combination) = self.comparison(match ty {
            U32 | S32 => COMPARABLE,
            F32 => SELECTABLE,
            U16 | S16 => &[F16, Bf16],
            F16 | Bf16 => &COMPARABLE[..13],
            F16x2 => &[F16x2],
            _ => &[Bf16x2],
        })?;
        let truth = match half_format(ty) {
            Some(format) => format.one(),
            None if ty == F32 => 1f32.to_bits().into(),
            None => u64::MAX,
        };
        let lane = if outcomes.len() == 2 { B16 } else { ty };
        let lanes = outcomes.into_iter().map(|outcome| {
            let outcome = self.combine(outcome, combination);
            self.b.select_bits(outcome, lane.ir(), truth, 0)
        });
        let lanes: Lanes = lanes.collect();
        let result = self.b.join(&lanes, ty.ir());
        self.write(d, ty, result)
    }

    pub(super) fn selp(&mut self) -> Result<()> {
        let ty = self.ty(SELECTABLE)?;
        let (d, [a, b, condition]) = self.sources([ty, ty, Pred])?;
        let result = self.b.select(condition, a, b);
        self.write(d, ty, result)
    }

    pub(super) fn slct(&mut self) -> Result<()> {
        let (ty, tested) = (self.ty(SELECTABLE)?, self.ty(&[S32, F32])?);
        let (d, [a, b, c]) = self.sources([ty, ty, tested])?;
        let (zero, flush) = (self.b.constant(tested.ir(), 0), self.flushes(tested));
        let c = self.b.flush_if(flush, c);
        let predicate =
            if tested == F32 { Predicate::FloatLessEqual } else { Predicate::LessEqualSigned };
        let condition = self.b.compare(predicate, zero, c);
        let result = self.b.select(condition, a, b);
        self.write(d, ty, result)
    }
}
