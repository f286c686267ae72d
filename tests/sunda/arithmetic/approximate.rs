//! The approximate functions against the error bounds of the PTX ISA.
//!
//! `SUNDA_APPROXIMATION_STEP=1` tries every float, in a release build.

use std::f64::consts::{FRAC_PI_2, PI};

use sunda::ir::Type::F32;
use sunda::ir::{Approximation, Op};

use super::{Case, Row, TARGETS, edges, float_bits, float_value};

/// Checks `is_close(input, result, exact)` on a sweep of all floats. Where the exact result is
/// zero, infinite or NaN, the result must be that.
fn sweep(function: Approximation, exact: fn(f64) -> f64, is_close: fn(f64, f64, f64) -> bool) {
    let step = std::env::var("SUNDA_APPROXIMATION_STEP").map_or(20_011, |s| s.parse().unwrap());
    let case = Case::new(Op::Approximate(function), F32, &[F32]);
    let mut inputs = edges(F32).into_iter().chain((0..1 << 32).step_by(step)).peekable();
    while inputs.peek().is_some() {
        let rows: Vec<Row> = inputs.by_ref().take(1 << 20).map(|bits| [bits, 0, 0]).collect();
        let points: Vec<_> =
            rows.iter().map(|row| float_value(F32, row[0])).map(|x| (x, exact(x))).collect();
        for target in TARGETS.iter() {
            let results = case.run(target, 32, &rows);
            for (&(x, want), &bits) in points.iter().zip(&results) {
                let got = float_value(F32, bits);
                let is_right = match want {
                    _ if want.is_nan() => got.is_nan(),
                    _ if want == 0.0 || want.is_infinite() => got.to_bits() == want.to_bits(),
                    _ => is_close(x, got, want),
                };
                assert!(
                    is_right,
                    "{function:?}({x:e}) on {} is {got:e}, not {want:e}",
                    target.cpu()
                );
            }
            let is_number = |&index: &usize| !points[index].1.is_nan();
            for lanes in [1, 7] {
                let narrow = case.run(target, lanes, &rows[..rows.len().min(5000)]);
                assert!((0..narrow.len()).filter(is_number).all(|i| narrow[i] == results[i]));
            }
        }
    }
}

/// The number of floats from `got` to the correctly rounded result.
fn ulps(got: f64, want: f64) -> u64 {
    float_bits(F32, got).abs_diff(float_bits(F32, want))
}

fn relative(got: f64, want: f64) -> f64 {
    ((got - want) / want).abs()
}

#[test]
fn reciprocal() {
    sweep(Approximation::Reciprocal, f64::recip, |_, got, want| ulps(got, want) <= 1);
}

#[test]
fn roots() {
    sweep(Approximation::Sqrt, f64::sqrt, |_, got, want| relative(got, want) <= 2f64.powi(-23));
    let is_close = |_, got, want| relative(got, want) <= 2f64.powf(-22.9);
    sweep(Approximation::ReciprocalSqrt, |x| x.sqrt().recip(), is_close);
}

#[test]
fn exponential() {
    sweep(Approximation::Exp2, f64::exp2, |_, got, want| ulps(got, want) <= 2);
}

#[test]
fn logarithm() {
    let is_close = |_, got: f64, want: f64| (got - want).abs() <= want.abs().max(1.0) / 4_194_304.0;
    sweep(Approximation::Log2, f64::log2, is_close);
}

#[test]
fn sine_and_cosine() {
    let is_close = |x: f64, got: f64, want: f64| match x.abs() / PI {
        ..=2.0 => (got - want).abs() <= 2f64.powf(-20.5),
        ..=100.0 => (got - want).abs() <= 2f64.powf(-14.7),
        _ => got.abs() <= 1.0,
    };
    sweep(Approximation::Sin, f64::sin, is_close);
    sweep(Approximation::Cos, f64::cos, is_close);
}

#[test]
fn hyperbolic_tangent() {
    sweep(Approximation::Tanh, f64::tanh, |_, got, want| relative(got, want) <= 2f64.powi(-11));
}

#[test]
fn well_known_values_are_exact() {
    use Approximation::*;
    let infinity = f64::INFINITY;
    for (function, x, want) in [
        (Reciprocal, 0.25, 4.0),
        (ReciprocalSqrt, 0.25, 2.0),
        (Exp2, -0.0, 1.0),
        (Exp2, -149.0, 2f64.powi(-149)),
        (Log2, 512.0, 9.0),
        (Sin, FRAC_PI_2, 1.0),
        (Cos, 0.0, 1.0),
        (Cos, -0.0, 1.0),
        (Cos, PI, -1.0),
        (Tanh, -infinity, -1.0),
        (Tanh, 2f64.powi(-140), 2f64.powi(-140)),
    ] {
        let case = Case::new(Op::Approximate(function), F32, &[F32]);
        for target in TARGETS.iter() {
            let got = float_value(F32, case.run(target, 1, &[[float_bits(F32, x), 0, 0]])[0]);
            assert_eq!(got, want, "{function:?}({x}) on {}", target.cpu());
        }
    }
}
