//! `cvt` between every two types.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, Round};

use super::formats::{
    BF16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, F32, F64, Format, ROUNDINGS, TF32, rectify, saturate,
    to_integral,
};
use super::forms::{Forms, Int, Row, integer_edges, lanewise, mask};

const FLOATS: [Format; 4] = [F16, BF16, F32, F64];
const WIDTHS: &[u32] = &[8, 16, 32, 64];

/// Each with the width of a lane.
const SMALL: [(Format, u32); 5] = [(E4M3, 8), (E5M2, 8), (E2M3, 8), (E3M2, 8), (E2M1, 4)];

/// Every value of `narrow`'s first 256 and last 256, with the ties between them and their
/// neighbours, as `a` and negated as `b`; then the hard values of `wide` itself.
fn near_ties(wide: Format, narrow: Format) -> Vec<Row> {
    let top = narrow.round(f64::INFINITY, Round::TowardZero, true);
    let mut inputs = wide.edges();
    for code in (0..=top).filter(|&code| code < 256 || top - code < 256) {
        let (value, step) =
            (narrow.value(code), narrow.value(code.max(1)) - narrow.value(code.max(1) - 1));
        for centre in [value, value + step / 2.0].map(|x| wide.nearest(x)) {
            inputs.extend([centre.saturating_sub(1), centre, centre + 1]);
        }
    }
    inputs.resize(inputs.len().next_multiple_of(128), 0);
    inputs.iter().flat_map(|&a| [[a, a ^ wide.sign(), 0, 0], [a ^ wide.sign(), a, 0, 0]]).collect()
}

#[test]
fn between_integers() {
    let mut forms = Forms::default();
    for (to, from) in Int::all(WIDTHS).flat_map(|to| Int::all(WIDTHS).map(move |from| (to, from))) {
        // Wide registers show how the source is cut and how the result is extended.
        forms.add(format!("cvt.{to}.{from} d64, a64"), move |[a, ..]| {
            to.value(from.value(a) as u64) as u64
        });
        forms.add(format!("cvt.sat.{to}.{from} d{}, a{}", to.bits, from.bits), move |[a, ..]| {
            to.clamp(from.value(a)) as u64
        });
    }
    for to in Int::all(&[2, 4, 8, 16]) {
        let text = match to.bits {
            16 => format!("cvt.pack.sat.{to}.s32 d32, a32, b32"),
            _ => format!("cvt.pack.sat.{to}.s32.b32 d32, a32, b32, c32"),
        };
        let field = move |x: u64| to.clamp((x as i32).into()) as u64 & mask(to.bits);
        forms.add(text, move |[a, b, c, _]| (c << to.bits | field(a)) << to.bits | field(b));
    }
    forms.check(&integer_edges());
}

#[test]
fn from_integers() {
    fn rounded<F: Float>(value: i128, round: Round) -> u64 {
        F::from_i128_r(value, round).value.to_bits() as u64
    }
    let references = [rounded::<Half>, rounded::<BFloat>, rounded::<Single>, rounded::<Double>];
    let mut forms = Forms::default();
    for (to, rounded) in FLOATS.into_iter().zip(references) {
        for from in Int::all(WIDTHS) {
            for (mode, round) in ROUNDINGS {
                let text = format!("cvt.{mode}.{}.{from} d{}, a{}", to.name, to.bits(), from.bits);
                forms.add(text, move |[a, ..]| rounded(from.value(a), round));
            }
        }
    }
    forms.add("cvt.rn.sat.f32.s32 d32, a32", |[a, ..]| F32.nearest(saturate((a as i32).into())));
    // Just past a tie of the narrowest format, by less than a single or a double can hold.
    forms.check(&[integer_edges(), vec![0x4040_0001, 0x4040_0000_0000_0001, 2049, 65519]].concat());
}

#[test]
fn to_integers() {
    for from in FLOATS {
        let (mut forms, name, n) = (Forms::default(), from.name, from.bits());
        for (mode, round) in ROUNDINGS {
            for to in Int::all(WIDTHS) {
                forms.add(format!("cvt.{mode}i.{to}.{name} d{}, a{n}", to.bits), move |[a, ..]| {
                    match from.value(a) {
                        x if x.is_nan() && (from == F64 || to.bits == 64) => 1 << (to.bits - 1),
                        x => to.clamp(to_integral(x, round) as i128) as u64,
                    }
                });
            }
            forms.add_float(
                format!("cvt.{mode}i.{name}.{name} d{n}, a{n}"),
                from,
                move |[a, ..]| from.nearest(to_integral(from.value(a), round)),
            );
        }
        forms.add("cvt.rpi.ftz.s32.f32 d32, a32", |[a, ..]| {
            F32.value(F32.flush(true, a)).ceil() as i32 as u64
        });
        forms.check(&from.edges());
    }
}

#[test]
fn between_floats() {
    for (to, from) in FLOATS.into_iter().flat_map(|to| FLOATS.map(|from| (to, from))) {
        let mut forms = Forms::default();
        let rest = format!("{}.{} d{}, a{}", to.name, from.name, to.bits(), from.bits());
        let rounds = to != from && to.bits() <= from.bits();
        for &(mode, round) in &ROUNDINGS[..if rounds { 4 } else { 1 }] {
            let opcode = if rounds { format!("cvt.{mode}") } else { "cvt".to_owned() };
            forms.add_float(format!("{opcode}.{rest}"), to, move |[a, ..]| {
                to.round(from.value(a), round, false)
            });
            if to != BF16 && from != BF16 {
                forms.add(format!("{opcode}.sat.{rest}"), move |[a, ..]| {
                    to.round(saturate(from.value(a)), round, false)
                });
            }
            if to == F32 || from == F32 {
                forms.add_float(format!("{opcode}.ftz.{rest}"), to, move |[a, ..]| {
                    to.flush(
                        to == F32,
                        to.round(from.value(from.flush(from == F32, a)), round, false),
                    )
                });
            }
        }
        forms.check_rows(&near_ties(from, if to.bits() == 16 { to } else { BF16 }));
    }
}

#[test]
fn from_singles_to_pairs_and_tensor_floats() {
    for (to, lane) in [(F16, 16), (BF16, 16), (TF32, 32)].into_iter().chain(SMALL) {
        let (mut forms, name) = (Forms::default(), to.name);
        for &(mode, round) in &ROUNDINGS[..if lane < 16 { 1 } else { 2 }] {
            for (options, relu, finite) in [
                ("", false, false),
                (".relu", true, false),
                (".satfinite", false, true),
                (".relu.satfinite", true, true),
            ] {
                let narrow = move |a| {
                    to.round(if relu { rectify(F32.value(a)) } else { F32.value(a) }, round, finite)
                };
                if lane == 32 {
                    forms.add(format!("cvt.{mode}{options}.tf32.f32 d32, a32"), move |[a, ..]| {
                        narrow(a) << 13
                    });
                } else if finite || lane == 16 {
                    forms.add(
                        format!("cvt.{mode}{options}.{name}x2.f32 d{}, a32, b32", 2 * lane),
                        move |[a, b, ..]| narrow(a) << lane | narrow(b),
                    );
                }
                if lane == 16 {
                    forms
                        .add(format!("cvt.{mode}{options}.{name}.f32 d16, a32"), move |[a, ..]| {
                            narrow(a)
                        });
                }
            }
        }
        forms.add("cvt.rna.tf32.f32 d32, a32", |[a, ..]| {
            TF32.round(F32.value(a), Round::NearestTiesToAway, false) << 13
        });
        forms.check_rows(&near_ties(F32, to));
    }
}

#[test]
fn between_pairs() {
    let mut forms = Forms::default();
    for (small, lane) in SMALL {
        let (name, n) = (small.name, 2 * lane);
        for half in [F16, BF16] {
            forms.add(format!("cvt.rn.{}x2.{name}x2 d32, a{n}", half.name), move |[a, ..]| {
                half.nearest(small.value(a)) | half.nearest(small.value(a >> lane)) << 16
            });
            let narrow = move |a| small.round(half.value(a), Round::NearestTiesToEven, true);
            forms.add(
                format!("cvt.rn.satfinite.{name}x2.{}x2 d{n}, b32", half.name),
                move |[_, b, ..]| narrow(b) | narrow(b >> 16) << lane,
            );
        }
    }
    let scale = |code: u64| if code == 255 { f64::NAN } else { 2f64.powi(code as i32 - 127) };
    forms.add("cvt.rn.bf16x2.ue8m0x2 d32, a16", move |[a, ..]| {
        BF16.nearest(scale(a & 255)) | BF16.nearest(scale(a >> 8 & 255)) << 16
    });
    for (mode, round) in [("rz", Round::TowardNegative), ("rp", Round::TowardPositive)] {
        let code = move |[b, ..]: Row| match BF16.value(b).abs().log2() {
            x if x.is_nan() => 255,
            x => (to_integral(x, round) + 127.0).clamp(0.0, 254.0) as u64,
        };
        forms.add(format!("cvt.{mode}.satfinite.ue8m0x2.bf16x2 d16, b32"), move |[_, b, ..]| {
            let codes = lanewise([b, 0, 0, 0], 2, 16, code);
            codes & 255 | codes >> 8
        });
    }
    let row = |i: u64| [i.wrapping_mul(0x1d01), (i * 32) | (i.wrapping_mul(40503) << 16), 0, 0];
    forms.check_rows(&(0..2048).map(row).collect::<Vec<_>>());
}
