//! The tests that stand between a kernel and the host's memory.

use memoffset::offset_of;

use super::Transfer;
use crate::codegen::llvm::Value;
use crate::codegen::vector::Emitter;
use crate::codegen::vector::abi::{Frame, Window};
use crate::ir::{Origin, Space};

/// The buffer that an access is checked against.
pub struct Bounds<'m> {
    /// Loaded anew for each access, because the buffer may move at any poll.
    pub host: Value<'m>,
    pub length: Value<'m>,
    /// What to subtract from an address that has no origin.
    pub start: Option<Value<'m>>,
}

impl<'m> Emitter<'_, 'm> {
    /// Without an origin, this is the buffer that may hold the `address` of one lane.
    pub(super) fn bounds(&self, t: &Transfer, address: impl FnOnce() -> Value<'m>) -> Bounds<'m> {
        let (b, long) = (self.b, self.b.int(64));
        let length =
            if t.is_load() { offset_of!(Window, readable) } else { offset_of!(Window, writable) };
        match t.origin {
            Some(Origin::Space(Space::Shared)) => Bounds {
                host: self.at(self.layout.shared),
                length: self.fixed(long, offset_of!(Frame, shared_bytes)),
                start: None,
            },
            Some(origin) => {
                let number = self
                    .layout
                    .origins
                    .iter()
                    .position(|&other| other == origin)
                    .expect("all origins are listed");
                let window = self.layout.windows + number * size_of::<Window>();
                let host = b.load(b.ptr(), self.at(window + offset_of!(Window, host)), 8);
                Bounds { host, length: self.fixed(long, window + length), start: None }
            }
            None => {
                let address = address();
                let [region, within] = Frame::CACHE_SHIFTS.map(|shift| b.lshr_imm(address, shift));
                let entry = b.mul_imm(
                    b.and_imm(b.xor(region, within), Frame::CACHE_MASK),
                    size_of::<Window>() as u64,
                );
                let field = |ty, offset| {
                    b.load(ty, b.offset(self.at(offset_of!(Frame, cache) + offset), entry), 8)
                };
                let start = Some(field(long, offset_of!(Window, start)));
                Bounds {
                    host: field(b.ptr(), offset_of!(Window, host)),
                    length: field(long, length),
                    start,
                }
            }
        }
    }

    /// The offsets at which `bytes` bytes fit are those below this.
    pub(super) fn limit(&self, bounds: &Bounds<'m>, bytes: i64) -> Value<'m> {
        self.b.math("llvm.usub.sat", &[bounds.length, self.b.i64(bytes as u64 - 1)])
    }

    /// The limit for consecutive lanes, of which none past the last active one is touched.
    pub(super) fn limit_of_active_lanes(&self, t: &Transfer, bounds: &Bounds<'m>) -> Value<'m> {
        let before_last = self.b.mul_imm(self.last_lane(self.mask), t.bytes() as u64);
        self.b.math("llvm.usub.sat", &[self.limit(bounds, t.bytes()), before_last])
    }

    /// Whether no lane, active or not, can reach past `length` bytes.
    pub(super) fn always_within(&self, t: &Transfer, length: u64) -> bool {
        let reach = match t.index.map(|index| self.shape(index).lane_max()) {
            Some(max) if t.scale < 0 || t.signed && max > i32::MAX as u64 => return false,
            max => max.unwrap_or(0) * t.scale as u64,
        };
        self.shape(t.base).lane_max().saturating_add(reach + t.bytes() as u64) <= length
    }

    pub(super) fn always_in_bounds(&self, t: &Transfer) -> bool {
        t.origin == Some(Origin::Space(Space::Shared))
            && self.always_within(t, self.options.static_shared_bytes)
    }

    /// Whether every lane's address is a multiple of `align`. All buffers start aligned.
    pub(super) fn always_aligned(&self, t: &Transfer, align: u32) -> bool {
        let index =
            t.index.map_or(64, |index| self.shape(index).lane_zeros() + t.scale.trailing_zeros());
        self.shape(t.base).lane_zeros().min(index) >= align.ilog2()
    }

    /// Whether offsets, scalar or vector, are multiples of `align`.
    pub(super) fn is_aligned(&self, t: &Transfer, offsets: Value<'m>, align: u32) -> Value<'m> {
        match self.always_aligned(t, align) {
            true => offsets.ty().with_bits(1).all_ones(),
            false => self.b.eq_imm(self.b.and_imm(offsets, u64::from(align) - 1), 0),
        }
    }

    /// Whether a vector of conditions holds in every active lane.
    pub(super) fn all_active(&self, conditions: Value<'m>) -> Value<'m> {
        match conditions.as_constant() {
            Some(1) => self.b.bool(true),
            _ => self.b.eq_imm(self.b.and(self.b.not(self.as_mask(conditions)), self.mask), 0),
        }
    }

    pub(super) fn both(&self, x: Value<'m>, y: Value<'m>) -> Value<'m> {
        match (x.as_constant(), y.as_constant()) {
            (Some(1), _) => y,
            (_, Some(1)) => x,
            _ => self.b.and(x, y),
        }
    }
}
