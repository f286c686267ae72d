//! Decides which waiting lanes of a block may go on.
//!
//! This runs only when no lane is ready, so every thread that has not exited is waiting here.

use smallvec::SmallVec;

use super::compile::Compiled;
use super::frame::FrameMemory;
use super::set_bits;
use crate::codegen::vector::abi::Queue;
use crate::ir::{BarrierKind, WARP_SIZE};
use crate::passes::vectorize::{Wait, control_slot};

const BARRIERS: usize = 16;

pub enum Release {
    BlockEnded,
    Progress,
    /// Only threads that may be spinning go on.
    OnlySpinners,
    Deadlock {
        segment: usize,
        vector: usize,
        lane: usize,
        reason: String,
    },
}

/// The lanes that are ready for each segment, and those that have arrived before it.
pub struct Queues<'a> {
    pub frame: &'a mut FrameMemory,
    pub compiled: &'a Compiled,
}

/// Lanes of one vector that wait for one segment.
#[derive(Clone, Copy)]
struct Waiter {
    segment: usize,
    vector: usize,
    lanes: u64,
    wait: Wait,
}

impl Queues<'_> {
    fn occupied(&mut self, queue: Queue) -> &mut [u64] {
        self.frame.slice(queue.occupied, self.compiled.waits.len().div_ceil(64))
    }

    fn masks(&mut self, queue: Queue, segment: usize) -> &mut [u64] {
        let vectors = self.compiled.geometry.vectors() as usize;
        self.frame.slice(queue.masks + 8 * segment * vectors, vectors)
    }

    fn mark(&mut self, queue: Queue, segment: usize) {
        self.occupied(queue)[segment / 64] |= 1 << (segment % 64);
    }

    fn take_first(&mut self, queue: Queue) -> Option<usize> {
        let (index, word) =
            self.occupied(queue).iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let bit = word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(64 * index + bit)
    }

    pub fn take_ready(&mut self) -> Option<usize> {
        self.take_first(self.compiled.code.layout.ready)
    }

    fn slot(&mut self, slot: u32, vector: usize) -> &mut [u32] {
        let layout = &self.compiled.code.layout;
        self.frame.slice(
            layout.slots[slot as usize] + vector * layout.slot_stride,
            self.compiled.geometry.lanes as usize,
        )
    }

    fn first_lane_slot(&mut self, slot: u32, waiter: &Waiter) -> u32 {
        self.slot(slot, waiter.vector)[waiter.lanes.trailing_zeros() as usize]
    }

    /// Moves some of a waiter's lanes to the ready queue.
    fn release(&mut self, waiter: &mut Waiter, lanes: u64) {
        let layout = &self.compiled.code.layout;
        if waiter.lanes & lanes != 0 {
            self.masks(layout.ready, waiter.segment)[waiter.vector] |= waiter.lanes & lanes;
            self.mark(layout.ready, waiter.segment);
            waiter.lanes &= !lanes;
        }
    }
}

/// The warps that have arrived at each barrier without waiting there.
#[derive(Default)]
pub struct Barriers([u8; BARRIERS]);

impl Barriers {
    pub fn release(&mut self, queues: &mut Queues) -> Release {
        let arrived = queues.compiled.code.layout.arrived;
        let Some(first) = queues.take_first(arrived) else { return Release::BlockEnded };
        let mut waiters = SmallVec::<[Waiter; 32]>::new();
        let mut next = Some(first);
        while let Some(segment) = next {
            let wait = queues.compiled.waits[segment].0;
            let masks = queues.masks(arrived, segment).iter_mut().map(std::mem::take).enumerate();
            waiters.extend(masks.filter(|&(_, lanes)| lanes != 0).map(|(vector, lanes)| Waiter {
                segment,
                vector,
                lanes,
                wait,
            }));
            next = queues.take_first(arrived);
        }
        waiters.sort_unstable_by_key(|waiter| waiter.vector);
        let outcome = self.release_some(queues, &mut waiters);
        for waiter in waiters.iter().filter(|waiter| waiter.lanes != 0) {
            queues.masks(arrived, waiter.segment)[waiter.vector] = waiter.lanes;
            queues.mark(arrived, waiter.segment);
        }
        outcome
    }

    fn release_some(&mut self, queues: &mut Queues, waiters: &mut [Waiter]) -> Release {
        let mut warps: SmallVec<[&mut [Waiter]; 32]> =
            waiters.chunk_by_mut(|a, b| a.vector == b.vector).collect();
        let mut progress = self.release_barriers(queues, &mut warps);
        for warp in &mut warps {
            progress |= release_warp_syncs(queues, warp, false);
        }
        let mut spinners = false;
        for waiter in warps
            .iter_mut()
            .flat_map(|warp| warp.iter_mut())
            .filter(|waiter| waiter.wait == Wait::Yield)
        {
            queues.release(waiter, u64::MAX);
            spinners = true;
        }
        if spinners {
            return Release::OnlySpinners;
        }
        // Real code names members that never come, and GPUs mostly let it pass.
        if progress
            || warps
                .iter_mut()
                .fold(false, |any, warp| release_warp_syncs(queues, warp, true) | any)
        {
            return Release::Progress;
        }
        let stuck = warps[0][0];
        let (id, threads) = barrier_of(queues, &stuck).unwrap_or_default();
        let expected =
            if threads == 0 { "the whole block".into() } else { format!("{threads} threads") };
        let reason = format!(
            "barrier {id} expects {expected}, and the others have exited or wait elsewhere"
        );
        Release::Deadlock {
            segment: stuck.segment,
            vector: stuck.vector,
            lane: stuck.lanes.trailing_zeros() as usize,
            reason,
        }
    }

    fn release_barriers(&mut self, queues: &mut Queues, warps: &mut [&mut [Waiter]]) -> bool {
        // A warp arrives once all its lanes have, at the same barrier.
        let mut arrivals = SmallVec::<[(usize, u32, usize); 32]>::new();
        let mut progress = false;
        for (index, warp) in warps.iter_mut().enumerate() {
            let Some((id, threads)) = barrier_of(queues, &warp[0]) else { continue };
            if !warp
                .iter()
                .all(|waiter| barrier_of(queues, waiter).is_some_and(|other| other.0 == id))
            {
                continue;
            }
            if warp.iter().all(|waiter| waiter.wait == Wait::Barrier(BarrierKind::Arrive)) {
                self.0[id] = self.0[id].saturating_add(1);
                warp.iter_mut().for_each(|waiter| queues.release(waiter, u64::MAX));
                progress = true;
            } else {
                arrivals.push((id, threads, index));
            }
        }
        arrivals.sort_unstable();
        for waiting in arrivals.chunk_by(|a, b| a.0 == b.0) {
            let (id, threads, _) = waiting[0];
            let expected =
                if threads == 0 { warps.len() } else { threads.div_ceil(WARP_SIZE) as usize };
            let passed_by = usize::from(self.0[id]).min(expected - 1);
            let Some(complete) = waiting.get(..expected - passed_by) else { continue };
            self.0[id] -= passed_by as u8;
            let mut tally = 0;
            for waiter in complete.iter().flat_map(|&(.., index)| warps[index].iter()) {
                if waiter.wait == Wait::Barrier(BarrierKind::Count) {
                    let predicates = queues.slot(control_slot::PREDICATE, waiter.vector);
                    tally += set_bits(waiter.lanes).map(|lane| predicates[lane]).sum::<u32>();
                }
            }
            for &(.., index) in complete {
                queues.slot(control_slot::TALLY, warps[index][0].vector).fill(tally);
                warps[index].iter_mut().for_each(|waiter| queues.release(waiter, u64::MAX));
            }
            progress = true;
        }
        progress
    }
}

/// The barrier's number and thread count.
fn barrier_of(queues: &mut Queues, waiter: &Waiter) -> Option<(usize, u32)> {
    match waiter.wait {
        Wait::Block => Some((0, 0)),
        Wait::Barrier(_) if waiter.lanes != 0 => {
            let id = queues.first_lane_slot(control_slot::BARRIER, waiter) as usize % BARRIERS;
            Some((id, queues.first_lane_slot(control_slot::THREAD_COUNT, waiter)))
        }
        _ => None,
    }
}

/// Releases each set of lanes that name the same members, once all of those are there or `forced`.
fn release_warp_syncs(queues: &mut Queues, warp: &mut [Waiter], forced: bool) -> bool {
    let vector = warp[0].vector;
    let live = warp.iter().fold(0, |live, waiter| live | waiter.lanes);
    let syncing = warp
        .iter()
        .filter(|waiter| waiter.wait == Wait::Warp)
        .fold(0, |lanes, waiter| lanes | waiter.lanes);
    let (mut undecided, mut released) = (syncing, 0);
    while undecided != 0 {
        let members = queues.slot(control_slot::MEMBERS, vector);
        let named = members[undecided.trailing_zeros() as usize];
        let alike: u64 =
            set_bits(undecided).filter(|&lane| members[lane] == named).map(|lane| 1 << lane).sum();
        undecided &= !alike;
        if forced || u64::from(named) & live & !alike == 0 {
            released |= alike;
        }
    }
    for lane in set_bits(released) {
        queues.slot(control_slot::EXCHANGED, vector)[lane] =
            queues.slot(control_slot::OFFERED, vector)[lane];
    }
    warp.iter_mut().for_each(|waiter| queues.release(waiter, released));
    released != 0
}
