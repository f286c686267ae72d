//! The video instructions.

use super::forms::{Forms, Int, integer_edges, mask};
use super::integer::RELATIONS;

type Operation = fn(i128, i128) -> i128;

const OPERATIONS: [(&str, Operation); 5] = [
    ("vadd", |a, b| a + b),
    ("vsub", |a, b| a - b),
    ("vabsdiff", |a, b| (a - b).abs()),
    ("vmin", i128::min),
    ("vmax", i128::max),
];

const U32: Int = Int { bits: 32, signed: false };
const S32: Int = Int { bits: 32, signed: true };

/// The types of the result and the two sources.
const TYPES: [[Int; 3]; 4] = [[U32; 3], [S32; 3], [U32, S32, U32], [S32, U32, S32]];

fn part(ty: Int, word: u64, bits: u32, index: u32) -> i128 {
    Int { bits, ..ty }.value(word >> (bits * index))
}

fn merge(word: u64, bits: u32, index: u32, value: i128) -> u64 {
    word & !(mask(bits) << (bits * index)) | (value as u64 & mask(bits)) << (bits * index)
}

#[test]
fn scalar_operations() {
    let mut forms = Forms::default();
    for [d, x, y] in TYPES {
        for (name, op) in OPERATIONS {
            let opcode = format!("{name}.{d}.{x}.{y}");
            forms.add(format!("{opcode}.sat d32, a32, b32"), move |[a, b, ..]| {
                d.clamp(op(x.value(a), y.value(b))) as u64
            });
            forms.add(format!("{opcode}.max d32, a32.b2, b32.h1, c32"), move |[a, b, c, _]| {
                op(part(x, a, 8, 2), part(y, b, 16, 1)).max(d.value(c)) as u64
            });
            forms.add(format!("{opcode}.sat d32.b1, a32.h0, b32.b3, c32"), move |[a, b, c, _]| {
                merge(c, 8, 1, Int { bits: 8, ..d }.clamp(op(part(x, a, 16, 0), part(y, b, 8, 3))))
            });
        }
        forms.add(format!("vshl.{d}.{x}.u32.wrap d32, a32, b32"), |[a, b, ..]| a << (b % 32));
        forms.add(format!("vshl.{d}.{x}.u32.sat.clamp d32, a32, 1"), move |[a, ..]| {
            d.clamp(x.value(a) * 2) as u64
        });
        forms.add(
            format!("vshr.{d}.{x}.u32.clamp.add d32, a32, b32.b0, c32"),
            move |[a, b, c, _]| c.wrapping_add((x.value(a) >> (b & 255).min(32)) as u64),
        );
        for (name, holds) in RELATIONS {
            forms.add(format!("vset.{x}.{y}.{name} d32.h1, a32, b32, c32"), move |[a, b, c, _]| {
                merge(c, 16, 1, holds(&x.value(a), &y.value(b)).into())
            });
        }
    }
    forms.check(&integer_edges());
}

#[test]
fn multiply_add() {
    let mut forms = Forms::default();
    for [d, x, y] in TYPES {
        for (po, minus_a, minus_c) in [("", "", ""), (".po", "", ""), ("", "-", ""), ("", "", "-")]
        {
            let result = if x.signed || y.signed || minus_a != minus_c { S32 } else { U32 };
            let sign = |minus: &str| if minus.is_empty() { 1 } else { -1 };
            let exact = move |[a, b, c, _]: [u64; 4]| {
                sign(minus_a) * x.value(a) * y.value(b)
                    + sign(minus_c) * result.value(c)
                    + i128::from(!po.is_empty())
            };
            let (opcode, operands) =
                (format!("vmad.{d}.{x}.{y}{po}"), format!("d32, {minus_a}a32, b32, {minus_c}c32"));
            forms.add(format!("{opcode}.shr7 {operands}"), move |row| (exact(row) >> 7) as u64);
            forms.add(format!("{opcode}.sat.shr15 {operands}"), move |row| {
                result.clamp(exact(row) >> 15) as u64
            });
        }
    }
    forms.check(&integer_edges());
}

#[test]
fn simd_operations() {
    let mut forms = Forms::default();
    let average: (&str, Operation) = ("vavrg", |a, b| ((a + b) as f64 / 2.0).round() as i128);
    for ([d, x, y], count) in TYPES.into_iter().flat_map(|types| [(types, 2), (types, 4)]) {
        let bits = 32 / count;
        for (name, op) in OPERATIONS.into_iter().chain([average]) {
            let opcode = format!("{name}{count}.{d}.{x}.{y}");
            let lane = move |a, b, i| op(part(x, a, bits, i), part(y, b, bits, i));
            forms.add(format!("{opcode}.sat d32, a32, b32, c32"), move |[a, b, ..]| {
                (0..count)
                    .fold(0, |word, i| merge(word, bits, i, Int { bits, ..d }.clamp(lane(a, b, i))))
            });
            forms.add(format!("{opcode}.add d32, a32, b32, c32"), move |[a, b, c, _]| {
                c.wrapping_add((0..count).map(|i| lane(a, b, i)).sum::<i128>() as u64)
            });
        }
        forms.add(format!("vset{count}.{x}.{y}.lt d32, a32, b32, c32"), move |[a, b, ..]| {
            (0..count).fold(0, |word, i| {
                merge(word, bits, i, (part(x, a, bits, i) < part(y, b, bits, i)).into())
            })
        });
    }
    forms.add("vsub2.u32.u32.u32 d32.h1, a32.h20, b32.h13, c32", |[a, b, c, _]| {
        merge(c, 16, 1, part(U32, b, 16, 0) - part(U32, a, 16, 1))
    });
    forms.add("vadd4.u32.u32.u32.add d32.b20, a32.b0123, b32.b7777, c32", |[a, b, c, _]| {
        c.wrapping_add((part(U32, a, 8, 3) + part(U32, a, 8, 1) + 2 * part(U32, b, 8, 3)) as u64)
    });
    forms.check(&integer_edges());
}
