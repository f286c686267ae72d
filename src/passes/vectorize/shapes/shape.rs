//! What is known about a value across the lanes of a vector.

use std::sync::Arc;

use crate::ir::Type;

/// Beyond this many groups, one vector instruction beats a scalar one for each.
const MAX_GROUPS: u32 = 8;

/// Lane `i` holds `base[i / group] + offset(i)`, wrapping. The offsets are known when compiling
/// and the bases only when running. This holds for idle lanes too.
///
/// With one group and equal offsets the value is uniform. With groups of one lane it is varying,
/// and the offsets are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub(super) ty: Type,
    pub(super) lanes: u32,
    pub(super) group: u32,
    /// One for each lane, or a single one for all.
    pub(super) offsets: Arc<[u64]>,
    /// Every base is a multiple of two to this power.
    pub(super) zeros: u32,
    /// No base is greater, as an unsigned number.
    pub(super) max: u64,
}

impl Shape {
    /// Brings the description into its one normal form.
    pub(super) fn new(
        ty: Type,
        lanes: u32,
        group: u32,
        offsets: impl IntoIterator<Item = u64>,
        zeros: u32,
        max: u64,
    ) -> Self {
        let mut offsets: smallvec::SmallVec<[u64; 64]> =
            offsets.into_iter().map(|offset| offset & ty.mask()).collect();
        if offsets.iter().all(|&offset| offset == offsets[0]) {
            offsets.truncate(1);
        }
        let max = max.min(ty.mask()) & !low_bits(zeros);
        let (group, zeros) = if max == 0 { (lanes, ty.bits()) } else { (group, zeros) };
        let shape = Self { ty, lanes, group, offsets: offsets.as_slice().into(), zeros, max };
        let too_fine = group < lanes && (group == 1 || lanes / group > MAX_GROUPS);
        if !too_fine {
            return shape;
        }
        Self {
            group: 1,
            offsets: [0].into(),
            zeros: shape.lane_zeros(),
            max: shape.lane_max(),
            ..shape
        }
    }

    pub(super) fn unknown(ty: Type, lanes: u32, group: u32) -> Self {
        Self::new(ty, lanes, group, [0], 0, u64::MAX)
    }

    pub(super) fn constant(ty: Type, lanes: u32, values: impl IntoIterator<Item = u64>) -> Self {
        Self::new(ty, lanes, lanes, values, 0, 0)
    }

    /// The number of lanes that share a base.
    pub fn group(&self) -> u32 {
        self.group
    }

    /// The first lane of each group.
    pub fn leaders(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.lanes).step_by(self.group as usize)
    }

    pub fn is_uniform(&self) -> bool {
        self.group == self.lanes && self.offsets.len() == 1
    }

    pub fn is_varying(&self) -> bool {
        self.group == 1 && self.lanes > 1
    }

    /// Whether the offsets are the whole value.
    pub fn is_constant(&self) -> bool {
        self.max == 0
    }

    pub(super) fn as_scalar(&self) -> Option<u64> {
        (self.is_constant() && self.is_uniform()).then(|| self.offsets[0])
    }

    pub fn offset(&self, lane: u32) -> u64 {
        self.offsets[lane as usize % self.offsets.len()]
    }

    /// How far a lane's value lies from that of the first lane in its group.
    pub fn distance(&self, lane: u32) -> i64 {
        self.between(lane - lane % self.group, lane)
    }

    /// How far the value in lane `to` lies from that in lane `from` of the same group.
    pub fn between(&self, from: u32, to: u32) -> i64 {
        self.ty.signed(self.offset(to).wrapping_sub(self.offset(from)))
    }

    /// Every lane's value is a multiple of two to this power.
    pub fn lane_zeros(&self) -> u32 {
        self.offsets.iter().map(|offset| offset.trailing_zeros()).fold(self.zeros, u32::min)
    }

    /// No lane's value is greater, as an unsigned number.
    pub fn lane_max(&self) -> u64 {
        let greatest = self.offsets.iter().copied().max().unwrap_or(0);
        self.max.saturating_add(greatest).min(self.ty.mask())
    }

    /// Whether each lane's value extends to that of its group's first lane plus their distance.
    pub fn extends_exactly(&self, signed: bool) -> bool {
        let is_near = self.offsets.iter().all(|&offset| offset <= self.ty.mask() >> 1);
        self.is_small(signed) && is_near || self.split_at(self.ty.bits() - 1).group == self.group
    }

    /// Whether no sum of a base and an offset wraps, or turns negative if `signed`.
    pub(super) fn is_small(&self, signed: bool) -> bool {
        self.lane_max() < self.ty.mask() >> u32::from(signed)
    }

    /// The same value with offsets of at most `bits` bits that the bases do not overlap, so that
    /// bitwise operations can treat the two apart. The groups may get smaller.
    pub(super) fn split_at(&self, bits: u32) -> Self {
        let low = low_bits(bits.min(self.zeros));
        self.with_offsets(&self.offsets.iter().map(|offset| offset & low).collect::<Vec<_>>())
    }

    /// The same value with other offsets; the differences move into the bases.
    fn with_offsets(&self, offsets: &[u64]) -> Self {
        let count = offsets.len().max(self.offsets.len()) as u32;
        let moved = |lane: u32| {
            self.offset(lane).wrapping_sub(offsets[lane as usize % offsets.len()]) & self.ty.mask()
        };
        let steps = (1..count).filter(|&lane| moved(lane) != moved(lane - 1));
        let group = steps.map(|lane| 1 << lane.trailing_zeros()).fold(self.group, u32::min);
        let zeros = (0..count).map(|lane| moved(lane).trailing_zeros()).fold(self.zeros, u32::min);
        let max = self.max.saturating_add((0..count).map(moved).max().unwrap_or(0));
        Self::new(self.ty, self.lanes, group, offsets.iter().copied(), zeros, max)
    }

    /// A shape that describes the values of both. It keeps the offsets of `self` if it can.
    pub(super) fn join(&self, other: &Self) -> Self {
        let other =
            if self.is_varying() { other.varying() } else { other.with_offsets(&self.offsets) };
        let this = if other.is_varying() { self.varying() } else { self.clone() };
        let (zeros, max) = (this.zeros.min(other.zeros), this.max.max(other.max));
        Self::new(
            this.ty,
            this.lanes,
            this.group.min(other.group),
            this.offsets.iter().copied(),
            zeros,
            max,
        )
    }

    /// A join that gives up on a growing bound, so that loops settle.
    pub(super) fn widen(&self, other: &Self) -> Self {
        let joined = self.join(other);
        if joined.max > self.max {
            Self { max: self.ty.mask() & !low_bits(joined.zeros), ..joined }
        } else {
            joined
        }
    }

    /// The same value without anything that ties one lane to another.
    pub(super) fn varying(&self) -> Self {
        // A bound of zero would make it a constant again.
        let max = self.lane_max().max(1 << self.lane_zeros().min(self.ty.bits().max(1) - 1));
        let zeros = self.lane_zeros().min(max.ilog2());
        Self { group: 1, offsets: [0].into(), zeros, max, ..*self }
    }
}

pub(super) fn low_bits(count: u32) -> u64 {
    1u64.checked_shl(count).unwrap_or(0).wrapping_sub(1)
}
