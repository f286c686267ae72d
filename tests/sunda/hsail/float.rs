//! Float instructions in each type and rounding mode, against software arithmetic.

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::forms::{FLOATS, Form, PACKED_FLOATS, Ty, check_all, control, ty, types};
use super::{check, check_kernel, module};
use crate::support::Kernel;

pub const ROUNDINGS: [(&str, Round); 4] = [
    ("near", Round::NearestTiesToEven),
    ("zero", Round::TowardZero),
    ("up", Round::TowardPositive),
    ("down", Round::TowardNegative),
];

fn flushed(ty: Ty, bits: u128, ftz: &str) -> u128 {
    let (magnitude, sign) = (bits & ty.mask() >> 1, bits & !(ty.mask() >> 1));
    if !ftz.is_empty() && magnitude < ty.float_bounds().0 { sign } else { bits }
}

pub fn widen(ty: Ty, bits: u128, ftz: &str) -> Quad {
    let bits = flushed(ty, bits, ftz);
    match ty.1 {
        16 => Half::from_bits(bits).convert(&mut false).value,
        32 => Single::from_bits(bits).convert(&mut false).value,
        _ => Double::from_bits(bits).convert(&mut false).value,
    }
}

pub fn narrow(ty: Ty, number: Quad, round: Round, ftz: &str) -> u128 {
    let bits = match ty.1 {
        16 => Half::to_bits(number.convert_r(round, &mut false).value),
        32 => Single::to_bits(number.convert_r(round, &mut false).value),
        _ => Double::to_bits(number.convert_r(round, &mut false).value),
    };
    flushed(ty, bits, ftz)
}

/// Rounded to odd where it is inexact, so that it narrows correctly.
fn to_odd(round: Round, operation: impl Fn(Round) -> Quad) -> Quad {
    let [down, up] = [Round::TowardNegative, Round::TowardPositive].map(&operation);
    if down == up { operation(round) } else { [up, down][down.to_bits() as usize & 1] }
}

/// On the right side of every `f64` and of every point half way between two.
fn sqrt(x: Quad) -> Quad {
    let seed = f64::from_bits(narrow(ty("f64"), x, Round::TowardZero, "") as u64).sqrt();
    let root = widen(ty("f64"), seed.to_bits().into(), "");
    let square = (root * root).value;
    match square.partial_cmp(&x) {
        Some(std::cmp::Ordering::Less) => root.next_up().value,
        Some(std::cmp::Ordering::Greater) => root.next_down().value,
        _ => root,
    }
}

fn fract(ty: Ty, x: Quad, round: Round) -> Quad {
    if x.is_zero() || x.is_infinite() {
        return Quad::ZERO.copy_sign(x);
    }
    let floor = x.round_to_integral(Round::TowardNegative).value;
    let fraction = to_odd(round, |round| x.sub_r(floor, round).value).abs();
    let most = widen(ty, narrow(ty, Quad::from_u128(1).value, round, "") - 1, "");
    if fraction > most { most } else { fraction }
}

fn extreme(x: &[Quad], is_least: bool) -> Quad {
    let is_less = x[0] < x[1] || (x[0] == x[1] && x[0].is_negative());
    if x[1].is_nan() || (!x[0].is_nan() && is_less == is_least) { x[0] } else { x[1] }
}

type Reference = fn(Ty, &[Quad], Round) -> Quad;

/// A scalar type gets every modifier, and the packed ones take turns.
fn forms(opcode: &str, sources: usize, is_rounded: bool, reference: Reference) -> Vec<Form> {
    let roundings = if is_rounded { &ROUNDINGS[..] } else { &ROUNDINGS[..1] };
    let modes = ["", "_ftz"].into_iter().flat_map(|ftz| roundings.iter().map(move |&it| (ftz, it)));
    let scalar = types(FLOATS).flat_map(|ty| modes.clone().map(move |mode| (ty, mode)));
    let packed = types(PACKED_FLOATS).zip(modes.clone().cycle().step_by(3)).filter(|_| sources < 3);
    let mut forms = Vec::new();
    for (turn, (ty, (ftz, (mode, round)))) in scalar.chain(packed).enumerate() {
        let (control, modifier) = control(ty, sources, turn);
        let rounding = if is_rounded { format!("_{mode}") } else { String::new() };
        let name = format!("{opcode}{ftz}{rounding}{modifier}_{ty}");
        forms.push(Form::elementwise(name, ty, ty, control, move |x| {
            let x: Vec<_> = x.iter().map(|&bits| widen(ty, bits, ftz)).collect();
            narrow(ty, reference(ty, &x, round), round, ftz)
        }));
    }
    forms
}

#[test]
fn sums_and_products() {
    check_all(&forms("add", 2, true, |_, x, r| to_odd(r, |r| x[0].add_r(x[1], r).value)));
    check_all(&forms("sub", 2, true, |_, x, r| to_odd(r, |r| x[0].sub_r(x[1], r).value)));
    check_all(&forms("mul", 2, true, |_, x, _| (x[0] * x[1]).value));
    for opcode in ["fma", "mad"] {
        check_all(&forms(opcode, 3, true, |_, x, r| {
            to_odd(r, |r| x[0].mul_add_r(x[1], x[2], r).value)
        }));
    }
}

#[test]
fn quotients_roots_and_fractions() {
    check_all(&forms("div", 2, true, |_, x, r| to_odd(r, |r| x[0].div_r(x[1], r).value)));
    check_all(&forms("sqrt", 1, true, |_, x, _| sqrt(x[0])));
    check_all(&forms("fract", 1, true, |ty, x, round| fract(ty, x[0], round)));
}

#[test]
fn extremes_and_whole_numbers() {
    let operations: [(&str, usize, Reference); 6] = [
        ("min", 2, |_, x, _| extreme(x, true)),
        ("max", 2, |_, x, _| extreme(x, false)),
        ("rint", 1, |_, x, _| x[0].round_to_integral(Round::NearestTiesToEven).value),
        ("trunc", 1, |_, x, _| x[0].round_to_integral(Round::TowardZero).value),
        ("ceil", 1, |_, x, _| x[0].round_to_integral(Round::TowardPositive).value),
        ("floor", 1, |_, x, _| x[0].round_to_integral(Round::TowardNegative).value),
    ];
    let all =
        operations.map(|(opcode, sources, reference)| forms(opcode, sources, false, reference));
    check_all(&all.into_iter().flatten().collect::<Vec<_>>());
}

#[test]
fn signs_and_classes() {
    let mut forms = Vec::new();
    for (turn, ty) in types(FLOATS).chain(types(PACKED_FLOATS)).enumerate() {
        let sign = 1 << (ty.1 - 1);
        for (opcode, sources) in [("abs", 1), ("neg", 1), ("copysign", 2)] {
            let (control, modifier) = control(ty, sources, turn);
            let reference = move |x: &[u128]| match opcode {
                "abs" => x[0] & !sign,
                "neg" => x[0] ^ sign,
                _ => x[0] & !sign | x[1] & sign,
            };
            let form =
                Form::elementwise(format!("{opcode}{modifier}_{ty}"), ty, ty, control, reference);
            forms.push(form.bitwise());
        }
    }
    for from in types(FLOATS) {
        forms.push(Form::new(format!("class_b1_{from}"), ty("b1"), &[from, ty("u32")], move |x| {
            let (number, normal) = (widen(from, x[0], ""), from.float_bounds().0);
            let kinds =
                [!number.is_zero(), !widen(from, x[0], "_ftz").is_zero(), number.is_infinite()];
            let rank = kinds.map(u128::from).iter().sum::<u128>();
            let bit = match number.is_negative() {
                _ if number.is_nan() => (x[0] & (normal / 2) != 0).into(),
                true => 5 - rank,
                false => 6 + rank,
            };
            Some(x[1] >> bit)
        }));
    }
    check_all(&forms);
}

#[test]
fn native_functions_are_close() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, &str, Function); 8] = [
        ("nsin", "f32", f64::sin),
        ("ncos", "f32", f64::cos),
        ("nexp2", "f32", f64::exp2),
        ("nlog2", "f32", f64::log2),
        ("nrcp", FLOATS, f64::recip),
        ("nsqrt", FLOATS, f64::sqrt),
        ("nrsqrt", FLOATS, |x| x.sqrt().recip()),
        ("nfma", FLOATS, |x| x * x + x),
    ];
    for (opcode, names, function) in functions {
        let mut body = String::from("mov_u32 $s0, 0;");
        for (ty, x) in types(names).flat_map(|ty| [(ty, 0.375), (ty, 2.5)]) {
            let (suffix, register) =
                [("h", "$s1"), ("f", "$s1"), ("d", "$d1")][ty.1.ilog2() as usize - 4];
            let sources =
                vec![format!("{x}{suffix}"); if opcode == "nfma" { 3 } else { 1 }].join(", ");
            let (y, error) = (function(x), if ty.1 == 16 { 2e-3 } else { 2e-6 });
            body += &format!(
                "{opcode}_{ty} {register}, {sources}; sub_{ty} {register}, {register}, {y:e}{suffix};
                 abs_{ty} {register}, {register}; cmp_gtu_u32_{ty} $s2, {register}, {error:e}{suffix};
                 or_b32 $s0, $s0, $s2;"
            );
        }
        check(1, "", &body, |_| 0);
    }
}

#[test]
fn the_header_sets_the_default_rounding() {
    for (mode, third) in [("$default", 0x3eaa_aaab), ("$near", 0x3eaa_aaab), ("$zero", 0x3eaa_aaaa)]
    {
        let header = format!("module &m:1:0:$full:$large:{mode};");
        for body in ["div_f32 $s0, 1.0f, 3.0f;", "cvt_f32_f64 $s0, 0D3fd5555555555555;"] {
            check_kernel(&Kernel::new(&module(&header, body), "k"), 1, |_| third);
        }
    }
}
