//! `cvt` and `cmp`, between all their types.

use std::cmp::Ordering;

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};

use super::float::{ROUNDINGS, narrow, widen};
use super::forms::{FLOATS, Form, PACKED_FLOATS, PACKED_INTEGERS, Ty, check_all, ty, types};

const INTEGERS: &str = "u8 s8 u16 s16 u32 s32 u64 s64";

fn conversion(modifiers: &str, to: Ty, from: Ty, convert: impl Fn(u128) -> u128 + 'static) -> Form {
    Form::new(format!("cvt{modifiers}_{to}_{from}"), to, &[from], move |row| Some(convert(row[0])))
}

/// What a true comparison gives, or with `integer` 1, a conversion of true.
fn truth(to: Ty, holds: bool, integer: u128) -> u128 {
    match to.0 {
        'f' => narrow(to, Quad::from_u128(holds.into()).value, Round::TowardZero, ""),
        _ => u128::from(holds) * integer,
    }
}

#[test]
fn from_integers_and_truth_values() {
    let mut forms = Vec::new();
    for from in types(INTEGERS) {
        for to in types(INTEGERS).filter(|to| to.1 != from.1) {
            forms.push(conversion("", to, from, move |x| from.number(x) as u128));
        }
        for (to, (mode, round)) in types(FLOATS).flat_map(|to| ROUNDINGS.map(|mode| (to, mode))) {
            let convert = move |x| narrow(to, Quad::from_i128(from.number(x)).value, round, "");
            forms.push(conversion(&format!("_{mode}"), to, from, convert));
        }
        forms.push(conversion("", ty("b1"), from, |x| (x != 0).into()));
    }
    for to in types(INTEGERS).chain(types(FLOATS)) {
        forms.push(conversion("", to, ty("b1"), move |x| truth(to, x != 0, 1)));
    }
    check_all(&forms);
}

#[test]
fn from_floats() {
    let mut forms = Vec::new();
    let mut options = [("", "", "_sat"), ("_ftz", "", "_sat"), ("", "s", "")].into_iter().cycle();
    for from in types(FLOATS) {
        for (to, (mode, round)) in types(INTEGERS).flat_map(|to| ROUNDINGS.map(|mode| (to, mode))) {
            let (ftz, signals, sat) = options.next().unwrap();
            forms.push(conversion(&format!("{ftz}_{signals}{mode}i{sat}"), to, from, move |x| {
                to.clamp(widen(from, x, ftz).to_i128_r(128, round, &mut false).value) as u128
            }));
        }
        for ftz in ["", "_ftz"] {
            forms.push(conversion(ftz, ty("b1"), from, move |x| {
                (!widen(from, x, ftz).is_zero()).into()
            }));
            for (to, (mode, round)) in types(FLOATS).flat_map(|to| ROUNDINGS.map(|mode| (to, mode)))
            {
                let modifiers = match to.1.cmp(&from.1) {
                    Ordering::Less => format!("{ftz}_{mode}"),
                    Ordering::Greater if mode == "near" => ftz.into(),
                    _ => continue,
                };
                let convert = move |x| narrow(to, widen(from, x, ftz), round, ftz);
                forms.push(conversion(&modifiers, to, from, convert));
            }
        }
    }
    check_all(&forms);
}

fn comparison(name: String, ftz: &'static str, to: Ty, from: Ty) -> Form {
    let control = if from.2 > 1 { "_pp" } else { "" };
    Form::elementwise(format!("cmp_{name}{ftz}{control}_{to}_{from}"), to, from, "pp", move |x| {
        let order = match from.0 {
            'f' => widen(from, x[0], ftz).partial_cmp(&widen(from, x[1], ftz)),
            _ => from.number(x[0]).partial_cmp(&from.number(x[1])),
        };
        let holds = match (&name.trim_start_matches('s')[..2], order) {
            (relation, None) => relation == "na" || name.ends_with('u'),
            ("eq", Some(order)) => order.is_eq(),
            ("ne", Some(order)) => order.is_ne(),
            ("lt", Some(order)) => order.is_lt(),
            ("le", Some(order)) => order.is_le(),
            ("gt", Some(order)) => order.is_gt(),
            ("ge", Some(order)) => order.is_ge(),
            (relation, Some(_)) => relation == "nu",
        };
        truth(to, holds, u128::MAX)
    })
}

#[test]
fn comparisons() {
    let names: Vec<_> = "eq ne lt le gt ge equ neu ltu leu gtu geu num nan".split(' ').collect();
    let results: Vec<_> = types("b1 u32 s32 u64 s64 f16 f32 f64").collect();
    let mut forms = Vec::new();
    for from in types("b1 b32 b64 u32 s32 u64 s64 f16 f32 f64") {
        let relations = &names[..if from.0 == 'f' {
            14
        } else if from.0 == 'b' {
            2
        } else {
            6
        }];
        for turn in 0..relations.len().max(results.len()) {
            let (name, to) = (relations[turn % relations.len()], results[turn % results.len()]);
            forms.push(comparison(name.into(), "", to, from));
            if from.0 == 'f' {
                forms.push(comparison(format!("s{name}"), "_ftz", to, from));
            }
        }
    }
    for (turn, from) in types(PACKED_INTEGERS).chain(types(PACKED_FLOATS)).enumerate() {
        let name = names[turn % if from.0 == 'f' { 14 } else { 6 }];
        forms.push(comparison(name.into(), "", Ty('u', from.1, from.2), from));
    }
    check_all(&forms);
}
