//! Floating-point arithmetic and comparison, judged by a software implementation of IEEE 754.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, Round};

use super::formats::{BF16, F16, F32, F64, Format, ROUNDINGS, rectify, saturate};
use super::forms::{Forms, Row, lanewise};

fn exact<F: Float>(name: &str, round: Round, row: Row) -> u64 {
    let [a, b, c, _] = row.map(|bits| F::from_bits(bits.into()));
    let result = match name {
        "add" => a.add_r(b, round),
        "sub" => a.sub_r(b, round),
        "mul" => a.mul_r(b, round),
        "div" => a.div_r(b, round),
        "rcp" => F::from_u128(1).value.div_r(a, round),
        _ => a.mul_add_r(b, c, round),
    };
    result.value.to_bits() as u64
}

/// The forms of one scalar or packed type.
struct Family {
    forms: Forms,
    format: Format,
    count: u32,
}

impl Family {
    fn new(format: Format, count: u32) -> Self {
        Self { forms: Forms::default(), format, count }
    }

    fn ty(&self) -> String {
        format!("{}{}", self.format.name, if self.count == 2 { "x2" } else { "" })
    }

    fn flushes(&self) -> &'static [&'static str] {
        if [F32, F16].contains(&self.format) { &["", ".ftz"] } else { &[""] }
    }

    /// Adds the form of `arity` sources, with and without `.ftz`.
    fn add(&mut self, opcode: &str, arity: usize, lane: impl Fn(Row) -> u64 + Copy + 'static) {
        let (format, count, n) = (self.format, self.count, self.format.bits() * self.count);
        let sources = ["a", "b", "c"].map(|name| format!(", {name}{n}"))[..arity].concat();
        for &ftz in self.flushes() {
            let flush = move |bits| format.flush(!ftz.is_empty(), bits);
            let reference =
                move |row| lanewise(row, count, format.bits(), |row| flush(lane(row.map(flush))));
            self.forms.add_float(
                format!("{opcode}{ftz}.{} d{n}{sources}", self.ty()),
                format,
                reference,
            );
        }
    }

    fn add_arithmetic<F: Float>(&mut self) {
        let format = self.format;
        let is_half = format.bits() == 16;
        let scalar_only = [("mad", 3), ("div", 2), ("rcp", 1)].into_iter().filter(|_| !is_half);
        let is_scalar = self.count == 1;
        for (name, arity) in [("add", 2), ("sub", 2), ("mul", 2), ("fma", 3)]
            .into_iter()
            .chain(scalar_only.filter(|_| is_scalar))
        {
            for &(mode, round) in &ROUNDINGS[..if is_half { 1 } else { 4 }] {
                self.add(&format!("{name}.{mode}"), arity, move |row| exact::<F>(name, round, row));
            }
            let value = move |row| format.value(exact::<F>(name, Round::NearestTiesToEven, row));
            if (format == F16 || (format == F32 && is_scalar)) && !["div", "rcp"].contains(&name) {
                self.add(&format!("{name}.rn.sat"), arity, move |row| {
                    format.nearest(saturate(value(row)))
                });
            }
            if is_half && name == "fma" {
                self.add("fma.rn.relu", arity, move |row| format.nearest(rectify(value(row))));
            }
        }
    }

    fn add_signs_and_extremes(&mut self) {
        let (format, sign) = (self.format, self.format.sign());
        self.add("neg", 1, move |[a, ..]| a ^ sign);
        self.add("abs", 1, move |[a, ..]| a & !sign);
        for (name, wanted) in [("min", Less), ("max", Greater)] {
            let pick = move |a, b, keeps_nan: bool| match (format.value(a), format.value(b)) {
                (x, _) if x.is_nan() => [b, a][usize::from(keeps_nan)],
                (_, y) if y.is_nan() => [a, b][usize::from(keeps_nan)],
                (x, y) => [b, a][usize::from(x.total_cmp(&y) == wanted)],
            };
            self.add(name, 2, move |[a, b, ..]| pick(a, b, false));
            if format != F64 {
                self.add(&format!("{name}.NaN"), 2, move |[a, b, ..]| pick(a, b, true));
                self.add(&format!("{name}.xorsign.abs"), 2, move |[a, b, ..]| {
                    pick(a & !sign, b & !sign, false) | (a ^ b) & sign
                });
            }
            if format == F32 {
                self.add(&format!("{name}.abs"), 3, move |row| {
                    row[..3].iter().map(|x| x & !sign).reduce(|a, b| pick(a, b, false)).unwrap()
                });
            }
        }
    }

    fn add_comparisons(&mut self) {
        let (format, count, ty, n) =
            (self.format, self.count, self.ty(), self.format.bits() * self.count);
        let ordered: [(&str, &[Ordering]); 6] = [
            ("eq", &[Equal]),
            ("ne", &[Less, Greater]),
            ("lt", &[Less]),
            ("le", &[Less, Equal]),
            ("gt", &[Greater]),
            ("ge", &[Greater, Equal]),
        ];
        let relations = ordered.into_iter().flat_map(|(name, orders)| {
            [(name.to_owned(), orders, false), (format!("{name}u"), orders, true)]
        });
        let nan_tests =
            [("num".to_owned(), &[Less, Equal, Greater][..], false), ("nan".to_owned(), &[], true)];
        for (name, orders, if_unordered) in relations.chain(nan_tests) {
            let ftz =
                if name.starts_with('l') { self.flushes()[self.flushes().len() - 1] } else { "" };
            let holds = move |row: Row| {
                let [a, b, ..] = row.map(|bits| format.value(format.flush(!ftz.is_empty(), bits)));
                u64::from(a.partial_cmp(&b).map_or(if_unordered, |order| orders.contains(&order)))
            };
            if count == 1 {
                self.forms.add(format!("setp.{name}{ftz}.{ty} d1, a{n}, b{n}"), holds);
                continue;
            }
            self.forms.add(format!("setp.{name}{ftz}.{ty} q| d1, a32, b32"), move |row| {
                holds(row.map(|x| x >> 16))
            });
            for (result, truth) in [("u32", 0xffff), (&ty, format.nearest(1.0))] {
                self.forms
                    .add(format!("set.{name}{ftz}.{result}.{ty} d32, a32, b32"), move |row| {
                        lanewise(row, 2, 16, |row| holds(row) * truth)
                    });
            }
        }
    }

    fn check<F: Float>(mut self) {
        self.add_arithmetic::<F>();
        if self.format.bits() == 16 || self.count == 1 {
            self.add_signs_and_extremes();
            self.add_comparisons();
        }
        self.forms.check(&self.format.edges());
    }
}

#[test]
fn singles() {
    Family::new(F32, 1).check::<Single>();
    Family::new(F32, 2).check::<Single>();
}

#[test]
fn doubles() {
    Family::new(F64, 1).check::<Double>();
}

#[test]
fn halves() {
    Family::new(F16, 1).check::<Half>();
    Family::new(F16, 2).check::<Half>();
}

#[test]
fn brain_floats() {
    Family::new(BF16, 1).check::<BFloat>();
    Family::new(BF16, 2).check::<BFloat>();
}

/// A product that lies on a tie, with an addend too small to survive a first rounding.
#[test]
fn half_precision_fma_rounds_once() {
    for (format, exact) in
        [(F16, exact::<Half> as fn(&str, Round, Row) -> u64), (BF16, exact::<BFloat>)]
    {
        let row = |i: u64| {
            [format.nearest(1024.0) + i / 2, format.nearest(1.5), 1 | ((i % 2) * format.sign()), 0]
        };
        let mut forms = Forms::default();
        forms.add(format!("fma.rn.{} d16, a16, b16, c16", format.name), move |row| {
            exact("fma", Round::NearestTiesToEven, row)
        });
        forms.check_rows(&(0..256).map(row).collect::<Vec<_>>());
    }
}

#[test]
fn classes_signs_and_roots() {
    for format in [F32, F64] {
        let (mut forms, ty, n, sign) =
            (Forms::default(), format.name, format.bits(), format.sign());
        let is_subnormal =
            move |a| format.value(format.flush(true, a)) == 0.0 && format.value(a) != 0.0;
        forms.add(format!("testp.finite.{ty} d1, a{n}"), move |[a, ..]| {
            format.value(a).is_finite().into()
        });
        forms.add(format!("testp.infinite.{ty} d1, a{n}"), move |[a, ..]| {
            format.value(a).is_infinite().into()
        });
        forms.add(format!("testp.number.{ty} d1, a{n}"), move |[a, ..]| {
            (!format.value(a).is_nan()).into()
        });
        forms.add(format!("testp.notanumber.{ty} d1, a{n}"), move |[a, ..]| {
            format.value(a).is_nan().into()
        });
        forms.add(format!("testp.subnormal.{ty} d1, a{n}"), move |[a, ..]| is_subnormal(a).into());
        forms.add(format!("testp.normal.{ty} d1, a{n}"), move |[a, ..]| {
            (format.value(a).is_finite() && !is_subnormal(a)).into()
        });
        forms
            .add(format!("copysign.{ty} d{n}, a{n}, b{n}"), move |[a, b, ..]| a & sign | b & !sign);
        forms.add_float(format!("sqrt.rn.{ty} d{n}, a{n}"), format, move |[a, ..]| {
            format.nearest(format.value(a).sqrt())
        });
        forms.add("slct.ftz.b64.f32 d64, a64, b64, c32", |[a, b, c, _]| {
            if F32.value(F32.flush(true, c)) >= 0.0 { a } else { b }
        });
        forms.add_float("fma.rn.f32.bf16 d32, a16, b16, c32".into(), F32, |[a, b, c, _]| {
            exact::<Single>(
                "fma",
                Round::NearestTiesToEven,
                [a << 16, b << 16, c, 0].map(|x| x & 0xffff_ffff),
            )
        });
        forms.check(&format.edges());
    }
}

#[test]
fn approximations_are_the_right_functions() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, &[Format], Function); 12] = [
        ("rcp.approx", &[F32], f64::recip),
        ("rcp.approx.ftz", &[F32, F64], f64::recip),
        ("sqrt.approx", &[F32], f64::sqrt),
        ("rsqrt.approx", &[F32, F64], |x| x.sqrt().recip()),
        ("rsqrt.approx.ftz", &[F64], |x| x.sqrt().recip()),
        ("sin.approx", &[F32], f64::sin),
        ("cos.approx", &[F32], f64::cos),
        ("lg2.approx", &[F32], f64::log2),
        ("ex2.approx", &[F32, F16], f64::exp2),
        ("ex2.approx.ftz", &[BF16], f64::exp2),
        ("tanh.approx", &[F32], f64::tanh),
        ("tanh.approx", &[F16, BF16], f64::tanh),
    ];
    let mut forms = Forms::default();
    for (opcode, formats, function) in functions {
        for &format in formats {
            let (ty, n) = (format.name, format.bits());
            let (register, tolerance) = match n {
                16 => ("%h1", 2e-2),
                32 => ("%r1", 1e-3),
                _ => ("%d1", 1e-3),
            };
            let widen = if n == 64 { "mov.f64".to_owned() } else { format!("cvt.f64.{ty}") };
            let x = 0.8125;
            let text = format!(
                "add.f64 %d1, a64, {x}; {narrow} {register}, %d1; {opcode}.{ty} {register}, {register}; {widen} %d1, {register};
                sub.f64 %d1, %d1, {:?}; abs.f64 %d1, %d1; setp.lt.f64 d1, %d1, {tolerance:?}",
                function(x),
                narrow = if n == 64 { "mov.f64".to_owned() } else { format!("cvt.rn.{ty}.f64") },
            );
            forms.add(text, |_| 1);
        }
    }
    forms.add("add.f32 %r1, a32, 0f7f000000; div.approx.f32 d32, 0f7e000000, %r1", |_| 0);
    forms.add("add.f32 %r1, a32, 0f7f000000; div.full.f32 d32, 0f7e000000, %r1", |_| {
        F32.nearest(0.25)
    });
    forms.check_rows(&[[0; 4]; 256]);
}
