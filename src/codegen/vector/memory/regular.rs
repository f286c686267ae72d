//! Accesses whose lanes lie at constant distances from each other: broadcast, contiguous, strided,
//! reversed, or in rows. They need one scalar test for each group, and mostly no gather.

use std::ops::Range;

use super::Transfer;
use super::bounds::Bounds;
use crate::codegen::llvm::{Feature, Value};
use crate::codegen::vector::Emitter;
use crate::codegen::vector::abi::Layout;
use crate::ir::{Origin, Space};

/// Lanes further apart than this are treated as scattered, which keeps distances in 32 bits.
const MAX_DISTANCE: i64 = 1 << 28;
/// A vector is moved in at most this many contiguous runs.
const MAX_RUNS: u32 = 8;

pub struct Pattern {
    group: u32,
    /// Each lane's distance in bytes from the first lane of its group.
    distances: Vec<i64>,
}

/// Lanes of one group that one wide access and a shuffle serve.
struct Run {
    lanes: Range<u32>,
    /// The distance of the lowest byte.
    start: i64,
    /// For each lane, the first of its elements in the run.
    picks: Vec<u32>,
    /// In elements.
    length: u32,
}

impl Run {
    fn is_splat(&self) -> bool {
        self.picks.iter().all(|&pick| pick == 0)
    }

    fn is_contiguous(&self) -> bool {
        self.length as usize == self.picks.len() && self.picks.iter().copied().eq(0..self.length)
    }
}

impl<'a, 'm> Emitter<'a, 'm> {
    pub(super) fn find_pattern(&self, t: &Transfer) -> Option<Pattern> {
        let (base, index) = (self.shape(t.base), t.index.map(|index| self.shape(index)));
        if base.is_varying() || index.is_some_and(|index| index.is_varying()) {
            return None;
        }
        let group = base.group().min(index.map_or(self.lanes, |index| index.group()));
        let grain = t.element_bytes().max(t.access.align.into());
        let distance = |lane: u32| {
            let steps = index.map_or(0, |index| index.between(lane - lane % group, lane));
            let distance = base.between(lane - lane % group, lane).checked_add(steps * t.scale)?;
            ((-MAX_DISTANCE..MAX_DISTANCE).contains(&distance) && distance % grain == 0)
                .then_some(distance)
        };
        Some(Pattern { group, distances: (0..self.lanes).map(distance).collect::<Option<_>>()? })
    }

    pub(super) fn regular_access(
        &mut self,
        t: &Transfer<'a, 'm>,
        pattern: &Pattern,
    ) -> Vec<Value<'m>> {
        let b = self.b;
        let runs = self.plan_runs(t, pattern);
        // Where a mask is free, the vector at the end of a buffer needs no help from the device.
        let is_masked = self.has(Feature::Avx512)
            && self.lanes > 1
            && !matches!(t.origin, Some(Origin::Space(_)))
            && matches!(runs.as_deref(), Some([run]) if run.is_contiguous());
        let groups = (0..self.lanes)
            .step_by(pattern.group as usize)
            .map(|first| first..first + pattern.group);
        let mut offsets: Vec<Value> =
            groups.clone().map(|lanes| self.offset_of_lane(t, lanes.start)).collect();
        let bounds = self.bounds(t, || offsets[0]);
        let mut is_safe = b.bool(true);
        for (offset, lanes) in offsets.iter_mut().zip(groups) {
            *offset = bounds.start.map_or(*offset, |start| b.sub(*offset, start));
            is_safe = self.both(is_safe, self.is_aligned(t, *offset, t.access.align.into()));
            if self.always_in_bounds(t) {
                continue;
            }
            let distances = pattern.distances[lanes.start as usize..lanes.end as usize].iter();
            let ends = distances.clone().map(|distance| distance + t.bytes());
            let padded = (runs.iter().flatten())
                .filter(|run| {
                    lanes.contains(&run.lanes.start)
                        && t.origin != Some(Origin::Space(Space::Shared))
                })
                .map(|run| run.start + i64::from(run.length) * t.element_bytes());
            let (low, high) =
                (distances.copied().fold(0, i64::min), ends.chain(padded).fold(0, i64::max));
            let (cap, does_not_wrap) = self.wrap_guard(t, lanes, low);
            let limit = match is_masked {
                true => self.limit_of_active_lanes(t, &bounds),
                false => self.limit(&bounds, high - low),
            };
            let limit = cap.map_or(limit, |cap| b.math("llvm.umin", &[limit, b.i64(cap)]));
            is_safe = self.both(
                is_safe,
                self.both(does_not_wrap, b.ult(b.add_imm(*offset, low as u64), limit)),
            );
        }
        if let Some(stride) = self
            .shared_stride(t, pattern)
            .filter(|_| runs.is_some() && is_safe.as_constant().is_none())
        {
            is_safe = self.active_lanes_fit(t, &bounds, offsets[0], stride);
        }
        let place = |lane: u32, distance: i64| {
            b.offset_imm(b.offset(bounds.host, offsets[(lane / pattern.group) as usize]), distance)
        };
        if let Some(runs) = runs
            .as_ref()
            .filter(|_| self.options.prefetch && !matches!(t.origin, Some(Origin::Space(_))))
        {
            let extents = runs.iter().map(|run| {
                (place(run.lanes.start, run.start), i64::from(run.length) * t.element_bytes())
            });
            self.prefetch(t, offsets[0], extents);
        }
        self.guarded(t, is_safe, |this| match runs {
            Some(runs) if t.is_store() => {
                runs.iter()
                    .for_each(|run| this.store_run(t, run, place(run.lanes.start, run.start)));
                Vec::new()
            }
            Some(_) if is_masked => {
                // Masked loads do not train the hardware's prefetcher, so full vectors avoid them.
                let (ty, place) = (t.element.with_lanes(this.lanes), place(0, 0));
                let masked = |this: &mut Self| {
                    vec![b.masked_load(place, this.as_flags(this.mask), ty.zero(), 1)]
                };
                this.either(this.is_full(), |_| vec![b.load(ty, place, 1)], masked)
            }
            Some(runs) => this.load_runs(t, &runs, |run| place(run.lanes.start, run.start)),
            None if t.is_load() && t.access.count == 1 && !this.has(Feature::FastGather) => {
                let load = |(lane, &distance)| b.load(t.element, place(lane, distance), 1);
                vec![b.vector(&(0..).zip(&pattern.distances).map(load).collect::<Vec<_>>())]
            }
            None if offsets.len() == 1 => {
                let distances = b
                    .int(32)
                    .with_lanes(this.lanes)
                    .constants(pattern.distances.iter().map(|&d| d as u64));
                this.move_lanes(t, place(0, 0), distances, 1)
            }
            None => {
                let leaders: Vec<Value> =
                    offsets.iter().map(|&offset| b.splat(offset, pattern.group)).collect();
                let distances = b
                    .int(64)
                    .with_lanes(this.lanes)
                    .constants(pattern.distances.iter().map(|&d| d as u64));
                this.move_lanes(t, bounds.host, b.add(b.concat(&leaders), distances), 1)
            }
        })
    }

    /// The step from lane to lane of an access that would stay within the padding of shared memory.
    fn shared_stride(&self, t: &Transfer, pattern: &Pattern) -> Option<i64> {
        let stride = *pattern.distances.get(1)?;
        let suitable = t.origin == Some(Origin::Space(Space::Shared))
            && self.has_small_index(t)
            && pattern.group == self.lanes
            && (0..).zip(&pattern.distances).all(|(lane, &distance)| distance == lane * stride)
            && (1..=Layout::SHARED_PADDING as i64 / 2)
                .contains(&(stride.abs() * i64::from(self.lanes)));
        suitable.then_some(stride)
    }

    /// Idle lanes often point just outside a tile, as in `if (t >= d) s[t - d]`, so only the first
    /// and last active ones are tested.
    fn active_lanes_fit(
        &self,
        t: &Transfer,
        bounds: &Bounds<'m>,
        offset: Value<'m>,
        stride: i64,
    ) -> Value<'m> {
        let b = self.b;
        let ends = [self.first_lane(self.mask), self.last_lane(self.mask)];
        let [first, last] = ends.map(|lane| {
            b.ult(b.add(offset, b.mul_imm(lane, stride as u64)), self.limit(bounds, t.bytes()))
        });
        self.both(b.and(first, last), self.is_aligned(t, offset, t.access.align.into()))
    }

    /// The distances hold only if the index passes no end of its type within the group. Gives a
    /// bound on the group's lowest offset, `low` from its first lane's, or a test that ensures so.
    fn wrap_guard(&self, t: &Transfer, lanes: Range<u32>, low: i64) -> (Option<u64>, Value<'m>) {
        let b = self.b;
        let Some(index) = t.index.filter(|&index| {
            !self.shape(index).extends_exactly(t.signed || self.has_small_index(t))
        }) else {
            return (None, b.bool(true));
        };
        let steps = lanes.clone().map(|lane| self.shape(index).between(lanes.start, lane));
        let (least, most) = (steps.clone().fold(0, i64::min), steps.fold(0, i64::max));
        let bottom = if t.signed || self.has_small_index(t) { i64::from(i32::MIN) } else { 0 };
        let (first_safe, safe_count) = (bottom - least, (1 << 32) - (most - least));
        // With a small constant base, an index near either end gives an offset that is far out.
        if let Some(base) = self.lane(t.base, lanes.start).as_constant().map(|base| base as i64)
            && t.origin.is_some()
            && (1..1 << 20).contains(&t.scale)
            && (-MAX_DISTANCE..MAX_DISTANCE).contains(&base)
            && base + (first_safe - 1) * t.scale + low < 0
        {
            let is_small = matches!(t.origin, Some(Origin::Space(_)));
            let cap = base + (first_safe + safe_count) * t.scale + low;
            return ((!is_small && least != most).then_some(cap as u64), b.bool(true));
        }
        let above_bottom =
            b.add_imm(self.lane(index, lanes.start), first_safe.wrapping_neg() as u64);
        (
            None,
            if least == most { b.bool(true) } else { b.ult_imm(above_bottom, safe_count as u64) },
        )
    }

    /// The cheapest way to cut the groups into runs, unless moving lane by lane is cheaper.
    fn plan_runs(&self, t: &Transfer, pattern: &Pattern) -> Option<Vec<Run>> {
        let (count, size) = (u32::from(t.access.count), t.element_bytes());
        let per_register = self.options.target.vector_bits() / t.element.bits();
        let run = |lanes: Range<u32>| {
            let distances = &pattern.distances[lanes.start as usize..lanes.end as usize];
            let start = distances.iter().copied().fold(i64::MAX, i64::min);
            let picks: Vec<u32> =
                distances.iter().map(|distance| ((distance - start) / size) as u32).collect();
            let exact = picks.iter().fold(0, |most, &pick| pick.max(most)) + count;
            // Whole registers load and shuffle best.
            let length = if t.is_store() || exact == count {
                exact
            } else {
                exact.next_multiple_of(exact.next_power_of_two().min(per_register))
            };
            Run { lanes, start, picks, length }
        };
        let cost = |run: &Run| {
            let (wide, narrow) = (
                run.length.div_ceil(per_register),
                (run.picks.len() as u32).div_ceil(per_register),
            );
            let is_whole = run.length == run.picks.len() as u32 * count;
            let mut sorted = run.picks.clone();
            sorted.sort_unstable();
            match t.is_store() {
                _ if run.is_splat()
                    && (!t.is_store() || run.lanes.len() == self.lanes as usize) =>
                {
                    Some(count)
                }
                // Only a store to one place by the whole vector can ignore the mask.
                true if run.is_splat() => None,
                true if sorted.windows(2).any(|pair| pair[1] - pair[0] < count) => None,
                true if !is_whole && !self.has_masked_store(t) => None,
                _ if run.is_contiguous() => Some(wide),
                true => Some(2 * wide * count.max(2)),
                false => Some(wide + wide.max(narrow) * count),
            }
        };
        let widths = std::iter::successors(Some(pattern.group), |width| Some(width / 2));
        let plans = widths.take_while(|width| width * MAX_RUNS >= self.lanes).filter_map(|width| {
            let runs: Vec<Run> = (0..self.lanes)
                .step_by(width as usize)
                .map(|first| run(first..first + width))
                .collect();
            Some((runs.iter().map(cost).sum::<Option<u32>>()?, runs))
        });
        let (cost, runs) = plans.min_by_key(|(cost, _)| *cost)?;
        (cost <= self.lanes * count).then_some(runs)
    }

    fn load_runs(
        &self,
        t: &Transfer<'a, 'm>,
        runs: &[Run],
        place: impl Fn(&Run) -> Value<'m>,
    ) -> Vec<Value<'m>> {
        let b = self.b;
        let mut elements = vec![Vec::new(); t.access.count.into()];
        for run in runs {
            let wide =
                (!run.is_splat()).then(|| b.load(t.element.with_lanes(run.length), place(run), 1));
            for (position, pieces) in elements.iter_mut().enumerate() {
                pieces.push(match wide {
                    Some(wide) if run.is_contiguous() => wide,
                    Some(wide) => {
                        b.permute(wide, run.picks.iter().map(|pick| pick + position as u32))
                    }
                    None => {
                        let scalar = b.load(
                            t.element,
                            b.offset_imm(place(run), position as i64 * t.element_bytes()),
                            1,
                        );
                        if t.is_uniform { scalar } else { b.splat(scalar, run.picks.len() as u32) }
                    }
                });
            }
        }
        elements.iter().map(|pieces| b.concat(pieces)).collect()
    }

    fn has_masked_store(&self, t: &Transfer) -> bool {
        self.has(Feature::Avx512) || t.origin == Some(Origin::Space(Space::Shared))
    }

    fn store_run(&mut self, t: &Transfer<'a, 'm>, run: &Run, place: Value<'m>) {
        let b = self.b;
        if run.is_splat() {
            for (position, &datum) in t.data().iter().enumerate() {
                let value = match self.shape(datum).is_uniform() {
                    true => self.lane(datum, 0),
                    false => b.extract_at(self.vector(datum), self.first_lane(self.mask)),
                };
                b.store(b.offset_imm(place, position as i64 * t.element_bytes()), value, 1);
            }
            return;
        }
        // For each element of the run, the lane and the operand that fill it.
        let width = run.picks.len() as u32;
        let mut sources = vec![None; run.length as usize];
        for (lane, &pick) in (0..).zip(&run.picks) {
            (0..u32::from(t.access.count))
                .for_each(|position| sources[(pick + position) as usize] = Some((lane, position)));
        }
        let data: Vec<Value> = t
            .data()
            .iter()
            .map(|&datum| b.slice(self.vector(datum), run.lanes.start, width))
            .collect();
        let wide = b.permute(
            b.concat(&data),
            sources
                .iter()
                .map(|source| source.map_or(0, |(lane, position)| position * width + lane)),
        );
        let active = b.slice(self.as_flags(self.mask), run.lanes.start, width);
        let written = b.shuffle(
            active,
            active.ty().zero(),
            sources.iter().map(|source| source.map_or(width, |(lane, _)| lane)),
        );

        if self.has(Feature::Avx512) {
            b.masked_store(place, written, wide, 1);
        } else if self.has_masked_store(t) {
            // No other core sees shared memory, so the other lanes may be written back as they are.
            b.store(place, b.select(written, wide, b.load(wide.ty(), place, 1)), 1);
        } else {
            let partial = |this: &mut Self| {
                this.store_some_lanes(t, run, place, written, wide);
                Vec::new()
            };
            let whole = |_: &mut Self| {
                b.store(place, wide, 1);
                Vec::new()
            };
            self.either(self.is_full(), whole, partial);
        }
    }

    fn store_some_lanes(
        &mut self,
        t: &Transfer<'a, 'm>,
        run: &Run,
        place: Value<'m>,
        written: Value<'m>,
        wide: Value<'m>,
    ) {
        if self.has(Feature::Avx2) && t.element_bytes() >= 4 {
            self.b.masked_store(place, written, wide, 1);
        } else if run.lanes.start == 0 {
            // The device stores all runs at once, and storing the same lanes again changes nothing.
            self.through_device(t);
        }
    }
}
