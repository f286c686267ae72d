//! Values packed side by side in a wider one, the first in the lowest bits.

use smallvec::SmallVec;

use crate::ir::{Builder, Predicate, Type, Value};

pub type Lanes = SmallVec<[Value; 4]>;

impl Builder<'_> {
    /// `length` bits at `position`, extended within the type of `a`.
    pub fn field(&mut self, a: Value, position: u32, length: u32, signed: bool) -> Value {
        let ty = self.type_of(a);
        let above = ty.bits() - position - length;
        if signed {
            let raised = self.shift_left(a, above);
            return self.shift_right(raised, ty.bits() - length, true);
        }
        let lowered = self.shift_right(a, position, false);
        if above == 0 { lowered } else { self.mask(lowered, (1 << length) - 1) }
    }

    /// Joins values of one type that have no bits above their lowest `length`.
    pub fn join_fields(&mut self, fields: &[Value], length: u32) -> Value {
        (1..).zip(&fields[1..]).fold(fields[0], |joined, (index, &field)| {
            let raised = self.shift_left(field, index * length);
            self.or(joined, raised)
        })
    }

    /// The value of type `ty` that starts at bit `position` of `a`.
    pub fn lane(&mut self, a: Value, position: u32, ty: Type) -> Value {
        if self.type_of(a).bits() == ty.bits() {
            return self.bitcast(a, ty);
        }
        let bits = self.to_bits(a);
        let lowered = self.shift_right(bits, position, false);
        let lane = self.resize(lowered, ty.as_integer(), false);
        self.bitcast(lane, ty)
    }

    /// The integer `a` with `lane` at bit `position`.
    pub fn replace_lane(&mut self, a: Value, position: u32, lane: Value) -> Value {
        let (ty, lane_type) = (self.type_of(a), self.type_of(lane));
        let widened = self.zero_extend_bits(lane, ty);
        if lane_type.bits() == ty.bits() {
            return widened;
        }
        let raised = self.shift_left(widened, position);
        let kept = self.mask(a, !(lane_type.mask() << position));
        self.or(kept, raised)
    }

    /// All lanes of type `ty`.
    pub fn split(&mut self, a: Value, ty: Type) -> Lanes {
        let positions = (0..self.type_of(a).bits()).step_by(ty.bits() as usize);
        positions.map(|position| self.lane(a, position, ty)).collect()
    }

    /// Packs lanes of one type into the low bits of a `ty`.
    pub fn join(&mut self, lanes: &[Value], ty: Type) -> Value {
        let length = self.type_of(lanes[0]).bits();
        if length == ty.bits() {
            return self.bitcast(lanes[0], ty);
        }
        let fields: Lanes =
            lanes.iter().map(|&lane| self.zero_extend_bits(lane, ty.as_integer())).collect();
        let joined = self.join_fields(&fields, length);
        self.bitcast(joined, ty)
    }

    /// The same bits as values of type `ty`, the last one padded with zeros.
    pub fn regroup(&mut self, values: &[Value], ty: Type) -> Lanes {
        match ty.bits() / self.type_of(values[0]).bits() {
            0 => values.iter().flat_map(|&value| self.split(value, ty)).collect(),
            count => values.chunks(count as usize).map(|group| self.join(group, ty)).collect(),
        }
    }

    /// A float's bits as an integer, or an integer itself.
    pub fn to_bits(&mut self, a: Value) -> Value {
        self.bitcast(a, self.type_of(a).as_integer())
    }

    fn zero_extend_bits(&mut self, a: Value, ty: Type) -> Value {
        let bits = self.to_bits(a);
        self.resize_folding(bits, ty, false)
    }

    /// `values[index]`, or the first past their end.
    pub fn pick(&mut self, values: &[Value], index: Value) -> Value {
        (1..).zip(&values[1..]).fold(values[0], |picked, (position, &value)| {
            let is_here = self.compare_with(Predicate::Equal, index, position);
            self.select(is_here, value, picked)
        })
    }
}
