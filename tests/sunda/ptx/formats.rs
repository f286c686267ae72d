//! Floating-point formats, evaluated in `f64` from their definitions.

use rustc_apfloat::Round;

use super::forms::mask;

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub name: &'static str,
    exponent: u32,
    fraction: u32,
    /// How many of the largest magnitudes are not finite numbers.
    reserved: u64,
}

const fn ieee(name: &'static str, exponent: u32, fraction: u32) -> Format {
    Format { name, exponent, fraction, reserved: 1 << fraction }
}

pub const F64: Format = ieee("f64", 11, 52);
pub const F32: Format = ieee("f32", 8, 23);
pub const TF32: Format = ieee("tf32", 8, 10);
pub const BF16: Format = ieee("bf16", 8, 7);
pub const F16: Format = ieee("f16", 5, 10);
pub const E5M2: Format = ieee("e5m2", 5, 2);
pub const E4M3: Format = Format { reserved: 1, ..ieee("e4m3", 4, 3) };
pub const E3M2: Format = Format { reserved: 0, ..ieee("e3m2", 3, 2) };
pub const E2M3: Format = Format { reserved: 0, ..ieee("e2m3", 2, 3) };
pub const E2M1: Format = Format { reserved: 0, ..ieee("e2m1", 2, 1) };

pub const ROUNDINGS: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

pub fn to_integral(x: f64, round: Round) -> f64 {
    match round {
        Round::NearestTiesToEven => x.round_ties_even(),
        Round::NearestTiesToAway => x.round(),
        Round::TowardZero => x.trunc(),
        Round::TowardNegative => x.floor(),
        Round::TowardPositive => x.ceil(),
    }
}

/// What `.sat` does.
pub fn saturate(x: f64) -> f64 {
    if x > 0.0 { x.min(1.0) } else { 0.0 }
}

/// What `.relu` does.
pub fn rectify(x: f64) -> f64 {
    if x <= 0.0 { 0.0 } else { x }
}

impl Format {
    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn largest(self) -> u64 {
        self.sign() - 1 - self.reserved
    }

    /// The exponent of the smallest normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    pub fn value(self, bits: u64) -> f64 {
        if self == F64 {
            return f64::from_bits(bits);
        }
        let magnitude = bits & (self.sign() - 1);
        let steps = (magnitude >> self.fraction).saturating_sub(1);
        let scale = self.least_exponent() + steps as i32 - self.fraction as i32;
        let value = match magnitude.saturating_sub(self.largest()) {
            0 => (magnitude - (steps << self.fraction)) as f64 * 2f64.powi(scale),
            1 if self.reserved > 1 => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & self.sign() == 0 { value } else { -value }
    }

    pub fn round(self, x: f64, round: Round, stays_finite: bool) -> u64 {
        if self == F64 {
            return x.to_bits();
        } else if x.is_nan() {
            return self.sign() - 1;
        }
        let exponent = ((x.abs().to_bits() >> 52) as i32 - 1023).clamp(self.least_exponent(), 200);
        let units = to_integral(x * 2f64.powi(self.fraction as i32 - exponent), round).abs();
        let steps = (exponent - self.least_exponent()) as u64;
        let magnitude = (units as u64).saturating_add(steps << self.fraction);
        let rounds_away = to_integral(0.75f64.copysign(x), round) != 0.0;
        let may_be_infinite = !stays_finite && (rounds_away || x.is_infinite());
        let sign = if x.is_sign_negative() { self.sign() } else { 0 };
        sign | magnitude.min(self.largest() + u64::from(may_be_infinite))
    }

    pub fn nearest(self, x: f64) -> u64 {
        self.round(x, Round::NearestTiesToEven, false)
    }

    /// What `.ftz` does, if `flush` is set.
    pub fn flush(self, flush: bool, bits: u64) -> u64 {
        let is_subnormal = (bits >> self.fraction) & mask(self.exponent) == 0;
        if flush && is_subnormal { bits & self.sign() } else { bits }
    }

    /// Hard values. A format of 16 bits has a different one in each half of a word.
    pub fn edges(self) -> Vec<u64> {
        let (normal, one) = (1 << self.fraction, self.nearest(1.0));
        let special =
            [0, 1, normal - 1, normal, one - 1, one, one + 1, self.largest(), self.largest() + 1];
        let numbers = [0.5, 1.5, 2.5, 0.1, 3.0, 255.5, 65520.0, 2147483648.0, 1e19, 3e-8];
        let positive = special.into_iter().chain(numbers.map(|x| self.nearest(x)));
        let mut all: Vec<_> = positive.flat_map(|bits| [bits, bits | self.sign()]).collect();
        all.push(self.sign() - 1);
        let upper = |index: usize| all[index * 7 % all.len()].unbounded_shl(self.bits());
        (0..all.len()).map(|index| all[index] | upper(index)).collect()
    }
}
