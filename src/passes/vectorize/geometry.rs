//! How the threads of a block are laid out in vectors.

use crate::ir::{BarrierKind, Function, Inst, Kernel, Op, Query, WARP_SIZE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub block: [u32; 3],
    /// A power of two.
    pub lanes: u32,
    /// The lanes that one row of the block takes. Those past its end stay idle.
    pub pitch: u32,
}

impl Geometry {
    /// A vector is a warp if the kernel could tell the difference. Otherwise it is as wide as
    /// pays, and rows are padded so that none straddles two vectors unevenly.
    pub fn choose(kernel: &Kernel, block: [u32; 3], widest: u32) -> Self {
        let [width, height, depth] = block;
        if kernel.all_functions().any(|f| f.instructions().any(|(_, inst)| observes_warps(f, inst)))
        {
            return Self { block, lanes: WARP_SIZE, pitch: width };
        }
        let with_lanes = |lanes: u32| {
            let pitch = if width < lanes {
                width.next_power_of_two()
            } else {
                width.next_multiple_of(lanes.min(WARP_SIZE / 2))
            };
            let lanes = lanes.min((pitch * height * depth).next_power_of_two());
            Self { block, lanes, pitch: if height * depth == 1 { width } else { pitch } }
        };
        let (wide, warp) = (with_lanes(widest), with_lanes(widest.min(WARP_SIZE)));

        let lanes_run = |geometry: Self| geometry.vectors() * geometry.lanes;
        if lanes_run(wide) * 8 <= lanes_run(warp) * 9 { wide } else { warp }
    }

    /// The number of vectors in a block.
    pub fn vectors(&self) -> u32 {
        (self.pitch * self.block[1] * self.block[2]).div_ceil(self.lanes)
    }

    /// The thread in a lane, unless the lane is idle.
    pub fn thread(&self, vector: u32, lane: u32) -> Option<[u32; 3]> {
        let flat = vector * self.lanes + lane;
        let row = flat / self.pitch;
        let id = [flat % self.pitch, row % self.block[1], row / self.block[1]];
        id.iter().zip(self.block).all(|(&id, size)| id < size).then_some(id)
    }

    /// A bit for each lane of a vector that holds a thread.
    pub fn occupied(&self, vector: u32) -> u64 {
        (0..self.lanes)
            .filter(|&lane| self.thread(vector, lane).is_some())
            .map(|lane| 1 << lane)
            .sum()
    }

    /// A bit for each lane.
    pub fn full_mask(&self) -> u64 {
        u64::MAX >> (64 - self.lanes)
    }
}

fn observes_warps(function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::WarpSync | Op::Query(Query::LaneId | Query::WarpId) => true,
        Op::Barrier(_) => !is_plain_barrier(function, inst),
        // Code from before `WarpSync` existed relies on lockstep through volatile accesses.
        op => op.is_cross_lane() || matches!(op, Op::Load(access) if access.volatile),
    }
}

/// Whether an instruction waits for the whole block at barrier 0, and does nothing else.
pub(super) fn is_plain_barrier(function: &Function, inst: &Inst) -> bool {
    inst.op == Op::Barrier(BarrierKind::Wait)
        && inst.args.iter().all(|&arg| function.constant(arg) == Some(0))
}
