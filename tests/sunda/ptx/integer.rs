//! Integer arithmetic and comparison.

use super::forms::{Forms, Int, integer_edges, lanewise, mask};

const S32: Int = Int { bits: 32, signed: true };

type Arithmetic = fn(i128, i128) -> i128;
pub type Relation = fn(&i128, &i128) -> bool;

pub const RELATIONS: [(&str, Relation); 6] = [
    ("eq", i128::eq),
    ("ne", i128::ne),
    ("lt", i128::lt),
    ("le", i128::le),
    ("gt", i128::gt),
    ("ge", i128::ge),
];

const LANEWISE: [(&str, Arithmetic); 4] =
    [("add", |a, b| a + b), ("sub", |a, b| a - b), ("min", i128::min), ("max", i128::max)];

/// The `.lo` or `.hi` half of a product.
fn half_product(ty: Int, half: &str, a: u64, b: u64) -> u64 {
    let product = ty.value(a).wrapping_mul(ty.value(b));
    (if half == "hi" { product >> ty.bits } else { product }) as u64 & mask(ty.bits)
}

#[test]
fn arithmetic() {
    let mut forms = Forms::default();
    for ty in Int::all(&[16, 32, 64]) {
        let (n, wide) = (ty.bits, ty.bits * 2);
        let divisions: [(&str, Arithmetic); 2] = [
            ("div", |a, b| a.checked_div(b).unwrap_or(-1)),
            ("rem", |a, b| a.checked_rem(b).unwrap_or(a)),
        ];
        for (name, op) in LANEWISE.into_iter().chain(divisions) {
            forms.add(format!("{name}.{ty} d{n}, a{n}, b{n}"), move |[a, b, ..]| {
                op(ty.value(a), ty.value(b)) as u64
            });
        }
        for half in ["lo", "hi"] {
            forms.add(format!("mul.{half}.{ty} d{n}, a{n}, b{n}"), move |[a, b, ..]| {
                half_product(ty, half, a, b)
            });
            forms.add(format!("mad.{half}.{ty} d{n}, a{n}, b{n}, c{n}"), move |[a, b, c, _]| {
                half_product(ty, half, a, b).wrapping_add(c)
            });
        }
        forms.add(format!("sad.{ty} d{n}, a{n}, b{n}, c{n}"), move |[a, b, c, _]| {
            c.wrapping_add(ty.value(a).abs_diff(ty.value(b)) as u64)
        });
        if n < 64 {
            forms.add(format!("mul.wide.{ty} d{wide}, a{n}, -3"), move |[a, ..]| {
                (ty.value(a) * ty.value(-3i64 as u64)) as u64
            });
            forms
                .add(format!("mad.wide.{ty} d{wide}, a{n}, b{n}, c{wide}"), move |[a, b, c, _]| {
                    c.wrapping_add((ty.value(a) * ty.value(b)) as u64)
                });
        }
        if ty.signed {
            forms.add(format!("abs.{ty} d{n}, a{n}"), move |[a, ..]| {
                ty.value(a).unsigned_abs() as u64
            });
            forms.add(format!("neg.{ty} d{n}, a{n}"), |[a, ..]| a.wrapping_neg());
        }
    }
    forms.check(&integer_edges());
}

#[test]
fn packed_and_saturating_arithmetic() {
    let mut forms = Forms::default();
    for ty in Int::all(&[8, 16, 32]) {
        let count = 32 / ty.bits;
        let packed = if count == 1 { ty.to_string() } else { format!("{ty}x{count}") };
        for (name, op) in LANEWISE {
            let variant = match name {
                "add" => ".sat",
                "sub" if ty.bits == 8 || ty == S32 => ".sat",
                "min" | "max" if ty.signed => ".relu",
                _ => continue,
            };
            for modifier in ["", variant] {
                let lane =
                    move |[a, b, ..]: [u64; 4]| match (modifier, op(ty.value(a), ty.value(b))) {
                        (".sat", exact) => ty.clamp(exact) as u64,
                        (".relu", exact) => exact.max(0) as u64,
                        (_, exact) => exact as u64,
                    };
                forms.add(format!("{name}{modifier}.{packed} d32, a32, b32"), move |row| {
                    lanewise(row, count, ty.bits, lane)
                });
            }
        }
    }
    forms.add("mad.hi.sat.s32 d32, a32, b32, c32", |[a, b, c, _]| {
        S32.clamp(S32.value(half_product(S32, "hi", a, b)) + S32.value(c)) as u64
    });
    forms.check(&integer_edges());
}

#[test]
fn short_products() {
    let mut forms = Forms::default();
    for ty in Int::all(&[32]) {
        let short = Int { bits: 24, ..ty };
        for (half, shift) in [("lo", 0), ("hi", 16)] {
            let product = move |a, b| ((short.value(a) * short.value(b)) >> shift) as u64;
            forms.add(format!("mul24.{half}.{ty} d32, a32, b32"), move |[a, b, ..]| product(a, b));
            forms.add(format!("mad24.{half}.{ty} d32, a32, b32, c32"), move |[a, b, c, _]| {
                product(a, b).wrapping_add(c)
            });
        }
        for other in Int::all(&[32]) {
            for (name, count, first) in [("dp4a", 4, 0), ("dp2a.lo", 2, 0), ("dp2a.hi", 2, 2)] {
                let (field, byte) = (Int { bits: 32 / count, ..ty }, Int { bits: 8, ..other });
                forms.add(
                    format!("{name}.{ty}.{other} d32, a32, b32, c32"),
                    move |[a, b, c, _]| {
                        let term = |i| {
                            field.value(a >> (i * field.bits)) * byte.value(b >> ((first + i) * 8))
                        };
                        c.wrapping_add((0..count).map(term).sum::<i128>() as u64)
                    },
                );
            }
        }
    }
    forms.check(&integer_edges());
}

#[test]
fn carry_chains() {
    let mut forms = Forms::default();
    for ty in Int::all(&[32, 64]) {
        let n = ty.bits;
        let word = move |bits: u64| i128::from(bits & mask(n));
        for (name, sign) in [("add", 1), ("sub", -1)] {
            let chain =
                format!("{name}.cc.{ty} d{n}, c{n}, e{n}; {name}c.cc.{ty} d{n}, a{n}, b{n}");
            let upper = move |[a, b, c, e]: [u64; 4]| {
                word(a) + sign * word(b) + ((word(c) + sign * word(e)) >> n)
            };
            forms.add(&chain, move |row| upper(row) as u64);
            forms.add(format!("{chain}; {name}c.{ty} d{n}, 0, 0"), move |row| {
                (upper(row) >> n) as u64
            });
        }
        let chain = format!(
            "mad.lo.cc.{ty} d{n}, a{n}, b{n}, c{n}; madc.hi.cc.{ty} d{n}, a{n}, b{n}, e{n}"
        );
        let upper = move |[a, b, c, e]: [u64; 4]| {
            word(half_product(ty, "hi", a, b))
                + word(e)
                + ((word(a.wrapping_mul(b)) + word(c)) >> n)
        };
        forms.add(&chain, move |row| upper(row) as u64);
        forms.add(format!("{chain}; addc.{ty} d{n}, 0, 0"), move |row| (upper(row) >> n) as u64);
    }
    forms.check(&integer_edges());
}

#[test]
fn comparison_and_selection() {
    let mut forms = Forms::default();
    for ty in Int::all(&[16, 32, 64]) {
        let n = ty.bits;
        let unsigned = ["lo", "ls", "hi", "hs"].into_iter().zip(RELATIONS[2..].iter().map(|r| r.1));
        for (name, holds) in RELATIONS.into_iter().chain(unsigned.filter(|_| !ty.signed)) {
            forms.add(format!("setp.{name}.{ty} d1, a{n}, b{n}"), move |[a, b, ..]| {
                holds(&ty.value(a), &ty.value(b)).into()
            });
        }
        forms.add(format!("slct.{ty}.s32 d{n}, a{n}, b{n}, c32"), |[a, b, c, _]| {
            if c as i32 >= 0 { a } else { b }
        });
        forms.add(
            format!("selp.{ty} d{n}, a{n}, b{n}, c1"),
            |[a, b, c, _]| if c & 1 == 1 { a } else { b },
        );
    }
    forms.add("setp.lt.and.u64 d1|q, a64, b64, c1", |[a, b, c, _]| u64::from(a < b) & c);
    forms.add("setp.lt.or.u64 q| d1, a64, b64, !c1", |[a, b, c, _]| u64::from(a >= b) | !c);
    forms.add("setp.ne.xor.b64 _| d1, a64, b64, c1", |[a, b, c, _]| u64::from(a == b) ^ c);
    for (ty, n, truth) in
        [("u32", 32, u64::MAX), ("f32", 32, 0x3f80_0000), ("f16", 16, 0x3c00), ("bf16", 16, 0x3f80)]
    {
        forms.add(format!("set.lt.and.{ty}.u64 d{n}, a64, b64, c1"), move |[a, b, c, _]| {
            if a < b && c & 1 == 1 { truth } else { 0 }
        });
    }
    forms.add("mov.b32 d32, a32; @c1 mov.b32 d32, b32; @!e1 not.b32 d32, d32", |[a, b, c, e]| {
        let moved = if c & 1 == 1 { b } else { a };
        if e & 1 == 0 { !moved } else { moved }
    });
    forms.check(&integer_edges());
}
