//! Atomic operations for all active lanes of a vector, lowest lane first.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;

use super::access::Place;
use super::set_bits;
use crate::codegen::vector::abi::{MAX_LANES, Operand};
use crate::ir::{AtomicOp, Type};

/// Serves what the hardware cannot: 128 bits, and a place that only the kernel sees as aligned,
/// such as a `long` within a Java `int[]`. All accesses to one place take the same way.
static FALLBACK: Mutex<()> = Mutex::new(());

/// Replaces the first `count` of `data` by the old contents. If `is_private`, no other core can
/// reach the places.
///
/// # Safety
///
/// Each lane's place was located for writing `count` elements.
pub unsafe fn perform(
    op: AtomicOp,
    element: Type,
    count: usize,
    places: &[Place; MAX_LANES],
    lanes: u64,
    data: &mut [Operand],
    is_private: bool,
) {
    let (size, is_native) = (element.bytes() as usize, count == 1);
    let mut remaining = lanes;
    while remaining != 0 {
        let first = remaining.trailing_zeros() as usize;
        // Lanes in a row with one address cost one atomic instruction together.
        let run = match places[first] {
            Place::Contiguous(start) => {
                let is_same = |&lane: &usize| matches!(places[lane], Place::Contiguous(other) if other == start);
                set_bits(remaining).take_while(is_same).map(|lane| 1 << lane).sum()
            }
            Place::Local { .. } => 1 << first,
        };
        remaining &= !run;

        let mut olds = [0u128; MAX_LANES];
        let mut apply = |mut value: u128| {
            for lane in set_bits(run) {
                let [x, y] = [0, count].map(|first| read(&data[first..first + count], lane, size));
                (olds[lane], value) = (value, updated(op, element, value, x, y));
            }
            value
        };
        // SAFETY: the caller promises that the place is valid and this long.
        unsafe {
            match places[first] {
                Place::Contiguous(start)
                    if is_native && !is_private && start.addr() % size == 0 =>
                {
                    update_atomically(start, size, |old| apply(old.into()) as u64);
                }
                place => {
                    let _held = (!is_private).then(|| FALLBACK.lock());
                    let mut bytes = [0; 16];
                    place.exchange(0, &mut bytes[..size * count], false);
                    bytes = apply(u128::from_le_bytes(bytes)).to_le_bytes();
                    place.exchange(0, &mut bytes[..size * count], true);
                }
            }
        }
        for lane in set_bits(run) {
            for (operand, bytes) in
                data.iter_mut().zip(olds[lane].to_le_bytes().chunks(size).take(count))
            {
                operand[lane * size..][..size].copy_from_slice(bytes);
            }
        }
    }
}

/// One lane of several operands as one number, the first lowest.
fn read(operands: &[Operand], lane: usize, size: usize) -> u128 {
    let mut bytes = [0; 16];
    for (operand, target) in operands.iter().zip(bytes.chunks_mut(size)) {
        target.copy_from_slice(&operand[lane * size..][..size]);
    }
    u128::from_le_bytes(bytes)
}

/// # Safety
///
/// `place` is aligned to `size`, and that many bytes may be written there.
unsafe fn update_atomically(place: *mut u8, size: usize, mut update: impl FnMut(u64) -> u64) {
    macro_rules! with {
        ($atomic:ty) => {
            // SAFETY: the caller's promise.
            _ = unsafe { <$atomic>::from_ptr(place.cast()) }
                .fetch_update(SeqCst, SeqCst, |old| Some(update(old.into()) as _))
        };
    }
    match size {
        1 => with!(AtomicU8),
        2 => with!(AtomicU16),
        4 => with!(AtomicU32),
        _ => with!(AtomicU64),
    }
}

fn updated(op: AtomicOp, ty: Type, old: u128, x: u128, y: u128) -> u128 {
    let (a, b) = (old as u64, x as u64);
    let result = match op {
        AtomicOp::Exchange => return x,
        AtomicOp::CompareExchange => return if old == x { y } else { old },
        AtomicOp::Add => a.wrapping_add(b),
        AtomicOp::And => a & b,
        AtomicOp::Or => a | b,
        AtomicOp::Xor => a ^ b,
        AtomicOp::MinSigned => ty.signed(a).min(ty.signed(b)) as u64,
        AtomicOp::MaxSigned => ty.signed(a).max(ty.signed(b)) as u64,
        AtomicOp::MinUnsigned => a.min(b),
        AtomicOp::MaxUnsigned => a.max(b),
        AtomicOp::Increment => {
            if a >= b {
                0
            } else {
                a + 1
            }
        }
        AtomicOp::Decrement => {
            if a == 0 || a > b {
                b
            } else {
                a - 1
            }
        }
        AtomicOp::FloatAdd { .. } if ty.bits() == 64 => {
            (f64::from_bits(a) + f64::from_bits(b)).to_bits()
        }
        AtomicOp::FloatAdd { flush } => {
            let flushed = |x: f32| if flush && x.is_subnormal() { 0f32.copysign(x) } else { x };
            flushed(flushed(f32::from_bits(a as u32)) + flushed(f32::from_bits(b as u32)))
                .to_bits()
                .into()
        }
    };
    (result & ty.mask()).into()
}
