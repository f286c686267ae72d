//! Integer and bit instructions, in each of their types.

use super::forms::{Form, PACKED_INTEGERS, Ty, WORDS, check_all, control, ty, types};

fn product_high(ty: Ty, x: i128, y: i128) -> i128 {
    if ty.0 == 's' { (x * y) >> ty.1 } else { ((x as u128 * y as u128) >> ty.1) as i128 }
}

/// A form whose reference takes its sources as numbers.
fn numeric(
    opcode: &str,
    to: Ty,
    from: &[Ty],
    reference: impl Fn(&[i128]) -> Option<i128> + 'static,
) -> Form {
    let types = from.to_vec();
    Form::new(format!("{opcode}_{to}"), to, from, move |row| {
        let numbers: Vec<_> = types.iter().zip(row).map(|(ty, bits)| ty.number(bits)).collect();
        reference(&numbers).map(|number| number as u128)
    })
}

#[test]
fn arithmetic_whole_and_packed() {
    type Reference = fn(Ty, &[i128]) -> i128;
    let operations: [(&str, &str, usize, Reference); 11] = [
        ("add", "", 2, |_, x| x[0] + x[1]),
        ("sub", "", 2, |_, x| x[0] - x[1]),
        ("mul", "", 2, |_, x| x[0].wrapping_mul(x[1])),
        ("add", "_sat", 2, |ty, x| ty.clamp(x[0] + x[1])),
        ("sub", "_sat", 2, |ty, x| ty.clamp(x[0] - x[1])),
        ("mul", "_sat", 2, |ty, x| ty.clamp(x[0].saturating_mul(x[1]))),
        ("min", "", 2, |_, x| x[0].min(x[1])),
        ("max", "", 2, |_, x| x[0].max(x[1])),
        ("mulhi", "", 2, |ty, x| product_high(ty, x[0], x[1])),
        ("abs", "", 1, |_, x| x[0].abs()),
        ("neg", "", 1, |_, x| -x[0]),
    ];
    let mut forms = Vec::new();
    for (index, ty) in types(WORDS).chain(types(PACKED_INTEGERS)).enumerate() {
        for (turn, (opcode, sat, sources, reference)) in (index..).zip(operations) {
            if (sources == 1 && ty.0 == 'u') || (ty.2 == 1 && !sat.is_empty()) {
                continue;
            }
            let (control, modifier) = control(ty, sources, turn);
            let name = format!("{opcode}{modifier}{sat}_{ty}");
            forms.push(Form::elementwise(name, ty, ty, control, move |x| {
                reference(ty, &x.iter().map(|&bits| ty.number(bits)).collect::<Vec<_>>()) as u128
            }));
        }
    }
    check_all(&forms);
}

#[test]
fn arithmetic_on_words() {
    let mut forms = Vec::new();
    for ty in types(WORDS) {
        let unsigned = move |x: i128| x & ty.mask() as i128;
        forms.extend([
            numeric("div", ty, &[ty; 2], move |x| {
                x[0].checked_div(x[1]).filter(|&q| ty.clamp(q) == q)
            }),
            numeric("rem", ty, &[ty; 2], |x| x[0].checked_rem(x[1])),
            numeric("mad", ty, &[ty; 3], |x| Some(x[0].wrapping_mul(x[1]).wrapping_add(x[2]))),
            numeric("carry", ty, &[ty; 2], move |x| {
                Some((unsigned(x[0]) + unsigned(x[1])) >> ty.1)
            }),
            numeric("borrow", ty, &[ty; 2], move |x| {
                Some((unsigned(x[0]) < unsigned(x[1])).into())
            }),
        ]);
    }
    for (ty, shift) in types("u32 s32").flat_map(|ty| [(ty, 0), (ty, 32)]) {
        let (short, half) = (Ty(ty.0, 24, 1), if shift == 0 { "" } else { "hi" });
        let product = move |x: &[i128]| {
            x[..2].iter().all(|&x| short.clamp(x) == x).then(|| (x[0] * x[1]) >> shift)
        };
        forms.push(numeric(&format!("mul24{half}"), ty, &[ty; 2], product));
        forms.push(numeric(&format!("mad24{half}"), ty, &[ty; 3], move |x| {
            Some(product(x)? + x[2])
        }));
    }
    check_all(&forms);
}

#[test]
fn shifts_wrap_their_counts() {
    let mut forms = Vec::new();
    for to in types(WORDS).chain(types(PACKED_INTEGERS)) {
        for opcode in ["shl", "shr"] {
            forms.push(Form::new(format!("{opcode}_{to}"), to, &[to, ty("u32")], move |row| {
                let count = row[1] as u32 % to.1;
                let shift =
                    |x| if opcode == "shl" { x << count } else { (to.number(x) >> count) as u128 };
                Some(to.join(to.split(row[0]).into_iter().map(shift)))
            }));
        }
    }
    check_all(&forms);
}

#[test]
fn logic_and_moves() {
    let mut forms = Vec::new();
    for to in types("b1 b32 b64") {
        forms.extend([
            numeric("and", to, &[to; 2], |x| Some(x[0] & x[1])),
            numeric("or", to, &[to; 2], |x| Some(x[0] | x[1])),
            numeric("xor", to, &[to; 2], |x| Some(x[0] ^ x[1])),
            numeric("not", to, &[to], |x| Some(!x[0])),
            numeric("cmov", to, &[ty("b1"), to, to], |x| Some(x[2 - x[0] as usize])),
        ]);
    }
    for ty in types("b1 b32 b64 b128 u32 s32 u64 s64 f16 f32 f64") {
        forms.push(numeric("mov", ty, &[ty], |x| Some(x[0])).bitwise());
    }
    check_all(&forms);
}

#[test]
fn bits_and_fields() {
    let (count, mut forms) = (ty("u32"), Vec::new());
    let field = |ty: Ty, position: i128, length: i128| {
        let (position, length) = (position as u32 % ty.1, length as u32 % ty.1);
        (position + length <= ty.1).then_some((
            position,
            length,
            ((1 << length) - 1i128) << position,
        ))
    };
    for ty in types("b32 b64") {
        forms.extend([
            numeric("bitrev", ty, &[ty], move |x| Some(x[0].reverse_bits() >> (128 - ty.1))),
            numeric("bitselect", ty, &[ty; 3], |x| Some(x[0] & x[1] | !x[0] & x[2])),
            numeric("bitmask", ty, &[count; 2], move |x| Some(field(ty, x[0], x[1])?.2)),
            Form::new(format!("popcount_u32_{ty}"), count, &[ty], |x| {
                Some(x[0].count_ones().into())
            }),
        ]);
    }
    for ty in types(WORDS) {
        forms.extend([
            numeric("bitextract", ty, &[ty, count, count], move |x| match field(ty, x[1], x[2])? {
                (_, 0, _) => Some(0),
                (position, length, _) => Some(Ty(ty.0, length, 1).number(x[0] as u128 >> position)),
            }),
            numeric("bitinsert", ty, &[ty, ty, count, count], move |x| {
                let (position, _, mask) = field(ty, x[2], x[3])?;
                Some(x[0] & !mask | x[1] << position & mask)
            }),
            Form::new(format!("firstbit_u32_{ty}"), count, &[ty], move |x| {
                let magnitude = ty.number(x[0]).max(!ty.number(x[0]));
                Some(magnitude.checked_ilog2().map_or(u32::MAX, |top| ty.1 - 1 - top).into())
            }),
            Form::new(format!("lastbit_u32_{ty}"), count, &[ty], |x| {
                Some(if x[0] == 0 { u32::MAX } else { x[0].trailing_zeros() }.into())
            }),
        ]);
    }
    for (opcode, unit) in [("bitalign", 1), ("bytealign", 8)] {
        let reference = move |x: &[i128]| Some((x[1] << 32 | x[0]) >> (x[2] * unit % 32));
        forms.push(numeric(opcode, ty("b32"), &[count; 3], reference));
    }
    check_all(&forms);
}
