//! Moving values between lanes.

use inkwell::llvm_sys::core::*;

use super::values::llvm;
use super::{Builder, UNNAMED, Value};

impl<'m> Builder<'m> {
    /// A scalar in every lane. A vector that has the lanes already stays as it is.
    #[track_caller]
    pub fn splat(&self, a: Value<'m>, lanes: u32) -> Value<'m> {
        if a.lanes() == lanes {
            return a;
        }
        assert_eq!(a.lanes(), 1, "splat of {a:?} to {lanes} lanes");
        if a.is_constant() {
            return a.repeat(lanes);
        }
        let first = self.insert(a.ty().with_lanes(lanes).poison(), a, 0);
        self.permute(first, (0..lanes).map(|_| 0))
    }

    /// A vector of scalars.
    pub fn vector(&self, lanes: &[Value<'m>]) -> Value<'m> {
        let empty = lanes[0].ty().with_lanes(lanes.len() as u32).poison();
        (0..).zip(lanes).fold(empty, |vector, (lane, &value)| self.insert(vector, value, lane))
    }

    #[track_caller]
    pub fn extract(&self, vector: Value<'m>, lane: u32) -> Value<'m> {
        assert!(lane < vector.lanes(), "lane {lane} of {vector:?}");
        self.extract_at(vector, self.i32(lane))
    }

    /// Gives poison if `lane` is past the end.
    pub fn extract_at(&self, vector: Value<'m>, lane: Value<'m>) -> Value<'m> {
        if !vector.ty().is_vector() {
            return vector;
        }
        Value::new(llvm!(LLVMBuildExtractElement(self.raw, vector.0, lane.0, UNNAMED)))
    }

    #[track_caller]
    pub fn insert(&self, vector: Value<'m>, value: Value<'m>, lane: u32) -> Value<'m> {
        assert!(lane < vector.lanes(), "lane {lane} of {vector:?}");
        self.insert_at(vector, value, self.i32(lane))
    }

    /// Gives poison if `lane` is past the end.
    #[track_caller]
    pub fn insert_at(&self, vector: Value<'m>, value: Value<'m>, lane: Value<'m>) -> Value<'m> {
        assert_eq!(vector.ty().element(), value.ty());
        if !vector.ty().is_vector() {
            return value;
        }
        Value::new(llvm!(LLVMBuildInsertElement(self.raw, vector.0, value.0, lane.0, UNNAMED)))
    }

    /// Picks from the lanes of `a` followed by those of `b`.
    #[track_caller]
    pub fn shuffle(
        &self,
        a: Value<'m>,
        b: Value<'m>,
        picks: impl IntoIterator<Item = u32>,
    ) -> Value<'m> {
        let picks: Vec<u32> = picks.into_iter().collect();
        let lanes = a.lanes();
        assert!(a.ty() == b.ty() && picks.iter().all(|&pick| pick < 2 * lanes), "{a:?} {picks:?}");
        if picks.iter().copied().eq(0..lanes) {
            return a;
        }
        if lanes == 1 || picks.len() == 1 {
            let pick = |&pick: &u32| self.extract(if pick < lanes { a } else { b }, pick % lanes);
            return self.vector(&picks.iter().map(pick).collect::<Vec<_>>());
        }
        let mask =
            self.int(32).with_lanes(picks.len() as u32).constants(picks.iter().map(|&p| p.into()));
        Value::new(llvm!(LLVMBuildShuffleVector(self.raw, a.0, b.0, mask.0, UNNAMED)))
    }

    /// Picks from the lanes of `a`.
    #[track_caller]
    pub fn permute(&self, a: Value<'m>, picks: impl IntoIterator<Item = u32>) -> Value<'m> {
        self.shuffle(a, a.ty().poison(), picks)
    }

    /// `count` consecutive lanes.
    #[track_caller]
    pub fn slice(&self, a: Value<'m>, first: u32, count: u32) -> Value<'m> {
        assert!(first + count <= a.lanes(), "{count} lanes from {first} of {a:?}");
        self.permute(a, first..first + count)
    }

    /// The lanes of all parts in order. Parts may differ in length.
    pub fn concat(&self, parts: &[Value<'m>]) -> Value<'m> {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len().next_power_of_two() / 2);
        let (low, high) = (self.concat(low), self.concat(high));
        let width = low.lanes().max(high.lanes());
        let picks = (0..low.lanes()).chain(width..width + high.lanes());
        self.shuffle(self.repeat_lanes(low, width), self.repeat_lanes(high, width), picks)
    }

    /// The lanes of `a` over and over, up to `lanes` of them.
    pub fn repeat_lanes(&self, a: Value<'m>, lanes: u32) -> Value<'m> {
        match a.lanes() {
            1 => self.splat(a, lanes),
            period => self.permute(a, (0..lanes).map(|lane| lane % period)),
        }
    }

    /// Combines the lanes with `llvm.vector.reduce.<operation>`, such as `add` or `umax`.
    pub fn reduce(&self, operation: &str, a: Value<'m>) -> Value<'m> {
        if !a.ty().is_vector() {
            return a;
        }
        self.intrinsic(&format!("llvm.vector.reduce.{operation}"), &[a.ty()], &[a])
    }
}
