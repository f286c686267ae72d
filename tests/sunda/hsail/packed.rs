//! The instructions that rearrange packed elements, and the multimedia ones.

use super::check;
use super::forms::{Form, PACKED_FLOATS, PACKED_INTEGERS, Ty, check_all, ty, types};

#[test]
fn rearrangements() {
    let (index, mut forms) = (ty("u32"), Vec::new());
    for ty in types(PACKED_INTEGERS).chain(types(PACKED_FLOATS)) {
        let (count, scalar) =
            (ty.2 as usize, Ty(ty.0, if ty.0 == 'f' { ty.1 } else { ty.1.max(32) }, 1));
        forms.extend([
            Form::new(format!("cmov_{ty}"), ty, &[Ty('u', ty.1, ty.2), ty, ty], move |row| {
                let [mask, x, y, ..] = row.map(|bits| ty.split(bits));
                Some(
                    ty.join((0..count).map(|lane| if mask[lane] != 0 { x[lane] } else { y[lane] })),
                )
            }),
            Form::new(format!("pack_{ty}_{scalar}"), ty, &[ty, scalar, index], move |row| {
                let mut elements = ty.split(row[0]);
                elements[row[2] as usize % count] = row[1];
                Some(ty.join(elements))
            }),
            Form::new(format!("unpack_{scalar}_{ty}"), scalar, &[ty, index], move |row| {
                Some(ty.number(ty.split(row[0])[row[1] as usize % count]) as u128)
            }),
        ]);
        if ty.bits() > 64 {
            continue;
        }
        for (opcode, first) in [("unpacklo", 0), ("unpackhi", count / 2)] {
            forms.push(Form::new(format!("{opcode}_{ty}"), ty, &[ty; 2], move |row| {
                Some(ty.join((0..count).map(|lane| ty.split(row[lane % 2])[first + lane / 2])))
            }));
        }
        let selector = 0x00b5_271d;
        let shuffle = Form::new(format!("shuffle_{ty}"), ty, &[ty; 2], move |row| {
            let digit = |lane: usize| selector as usize / count.pow(lane as u32) % count;
            Some(ty.join((0..count).map(|lane| ty.split(row[lane * 2 / count])[digit(lane)])))
        });
        forms.push(shuffle.with_constant(selector));
    }
    check_all(&forms.into_iter().map(Form::bitwise).collect::<Vec<_>>());
}

#[test]
fn multimedia() {
    let [bytes, halves, word, float] = ["u8x4", "u16x2", "u32", "f32"].map(ty);
    let distance = |ty: Ty, row: [u128; 5]| -> u128 {
        ty.split(row[0]).into_iter().zip(ty.split(row[1])).map(|(x, y)| x.abs_diff(y)).sum()
    };
    let mut forms = vec![
        Form::new("packcvt_u8x4_f32".into(), bytes, &[float; 4], move |row| {
            let byte = |&bits: &u128| f32::from_bits(bits as u32).round_ties_even() as u8;
            Some(bytes.join(row[..4].iter().map(byte).map(u128::from)))
        }),
        Form::elementwise("lerp_u8x4".into(), bytes, bytes, "ppp", |x| {
            (x[0] + x[1] + x[2] % 2) / 2
        }),
        Form::new("sadhi_u16x2_u8x4".into(), halves, &[bytes, bytes, halves], move |row| {
            Some(row[2] + (distance(bytes, row) << 16))
        }),
    ];
    for from in [word, halves, bytes] {
        let reference = move |row: [u128; 5]| Some(row[2] + distance(from, row));
        forms.push(Form::new(format!("sad_u32_{from}"), word, &[from, from, word], reference));
    }
    for lane in 0..4 {
        let form = Form::new("unpackcvt_f32_u8x4".into(), float, &[bytes], move |row| {
            Some((bytes.split(row[0])[lane as usize] as f32).to_bits().into())
        });
        forms.push(form.with_constant(lane));
    }
    check_all(&forms);
}

#[test]
fn the_first_part_is_the_least_significant() {
    let body = "combine_v4_b128_b32 $q0, (1, 2, 3, $s9); expand_v2_b64_b128 ($d0, $d1), $q0;
        combine_v2_b128_b64 $q1, ($d1, $d0); expand_v4_b32_b128 ($s0, $s1, $s2, $s3), $q1;
        combine_v2_b64_b32 $d0, ($s1, $s3); expand_v2_b32_b64 ($s4, $s5), $d0;
        mad_u32 $s0, $s0, 10, $s2; mad_u32 $s0, $s0, 10, $s5; mad_u32 $s0, $s0, 100, $s4;";
    check(8, "", body, |item| 31_200 + item);
    check(1, "", "add_pp_u8x4 $s0, u8x4(1, 2, 3, 4), u8x4(0, 0, 0, -1);", |_| 0x0102_0303);
}
