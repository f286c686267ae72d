//! The instructions that read other lanes. A wavefront is the IR's warp.

use super::Lowerer;
use super::operands::vector;
use crate::hsail::Result;
use crate::hsail::types::{B1, B32, B64, B128, Ty, U32};
use crate::ir::library::Lanes;
use crate::ir::{Op, Predicate, Query, Type, UnaryOp, Value};

impl Lowerer<'_> {
    /// The lanes in which the one source holds. The older dialect may give it as a number.
    fn ballot(&mut self) -> Result<Value> {
        let (_, [_, source]) = (self.implied_type(B1)?, self.operands()?);
        let condition = match self.read_one(source, B1) {
            Err(_) if self.is_old() => {
                let number = self.read_one(source, U32)?;
                self.b.compare_with(Predicate::NotEqual, number, 0)
            }
            condition => condition?,
        };
        Ok(self.b.emit(Op::Ballot, Type::I32, &[condition]))
    }

    pub(super) fn active_lane_count(&mut self) -> Result<()> {
        let (ty, lanes) = (self.exact_type(U32)?, self.ballot()?);
        let count = self.b.unary(UnaryOp::CountOnes, lanes);
        self.finish(ty, &[count])
    }

    pub(super) fn active_lane_id(&mut self) -> Result<()> {
        self.fact(U32, |b| {
            let (always, lane) = (b.constant(Type::Bool, 1), b.query(Query::LaneId));
            let active = b.emit(Op::Ballot, Type::I32, &[always]);
            let below = b.extend_low_bits(active, lane, false);
            b.unary(UnaryOp::CountOnes, below)
        })
    }

    pub(super) fn active_lane_mask(&mut self, length: usize) -> Result<()> {
        if length > 1 {
            self.required(&[("v4", ())])?;
        }
        let (ty, lanes) = (self.exact_type(B64)?, self.ballot()?);
        let mut word = self.b.resize(lanes, Type::I64, false);
        for element in vector(&self.operands[0], length)? {
            self.write(element, ty, &[word])?;
            word = self.b.constant(Type::I64, 0);
        }
        Ok(())
    }

    fn read_lane(&mut self, ty: Ty, pieces: &[Value], lane: Value) -> Lanes {
        let words = self.b.regroup(pieces, Type::I32);
        let shuffle = |word| self.b.emit(Op::Shuffle, Type::I32, &[word, lane]);
        let words: Lanes = words.into_iter().map(shuffle).collect();
        match ty {
            B1 => Lanes::from_slice(&[self.b.has_bits(words[0], 1)]),
            _ => self.b.regroup(&words, ty.piece()),
        }
    }

    pub(super) fn active_lane_permute(&mut self) -> Result<()> {
        let ty = self.ty(|ty| matches!(ty, B1 | B32 | B64 | B128))?;
        let [source, lane, identity, uses_identity] = self.sources([ty, U32, ty, B1])?;
        let pairs = identity.into_iter().zip(self.read_lane(ty, &source, lane[0]));
        let result: Lanes =
            pairs.map(|(own, it)| self.b.select(uses_identity[0], own, it)).collect();
        self.finish(ty, &result)
    }

    pub(super) fn receive_lane(&mut self) -> Result<()> {
        let ty = self.exact_type(B32)?;
        let [source, lane] = self.sources([ty, U32])?;
        let result = self.read_lane(ty, &source, lane[0]);
        self.finish(ty, &result)
    }
}
