//! Logic, shifts and bit manipulation, judged one bit at a time.

use super::forms::{Forms, Int, Row, integer_edges, mask};

fn bit(value: u64, index: u64) -> bool {
    index < 64 && (value >> index) & 1 == 1
}

fn from_bits(width: u32, bit: impl Fn(u64) -> bool) -> u64 {
    (0..width.into()).map(|index| u64::from(bit(index)) << index).sum()
}

/// Adds a form as it is, and with constants for `c32` and `e32`, which have shorter expansions.
fn add_with_constants(
    forms: &mut Forms,
    text: &str,
    reference: impl Fn(Row) -> u64 + Copy + 'static,
) {
    forms.add(text, move |[a, b, c, e]| reference([a, b, c & mask(32), e & mask(32)]));
    for (c, e) in [(0, 0), (0, 32), (5, 9), (28, 8), (32, 1), (70, 300)] {
        let text = text.replace("c32", &c.to_string()).replace("e32", &e.to_string());
        forms.add(text, move |[a, b, ..]| reference([a, b, c, e]));
    }
}

#[test]
fn logic() {
    let mut forms = Forms::default();
    for (ty, n) in [("pred", 1), ("b16", 16), ("b32", 32), ("b64", 64)] {
        forms.add(format!("and.{ty} d{n}, a{n}, b{n}"), |[a, b, ..]| a & b);
        forms.add(format!("or.{ty} d{n}, a{n}, b{n}"), |[a, b, ..]| a | b);
        forms.add(format!("xor.{ty} d{n}, a{n}, b{n}"), |[a, b, ..]| a ^ b);
        forms.add(format!("not.{ty} d{n}, a{n}"), |[a, ..]| !a);
    }
    forms.add("cnot.b16 d16, a16", |[a, ..]| (a as u16 == 0).into());
    for table in 0..256 {
        forms.add(format!("lop3.b32 d32, a32, b32, c32, {table}"), move |[a, b, c, _]| {
            from_bits(32, |i| {
                bit(table, [a, b, c].iter().fold(0, |row, &x| 2 * row + u64::from(bit(x, i))))
            })
        });
    }
    forms.add("lop3.or.b32 _| d1, a32, b32, c32, 0xF0 & 0xCC, e1", |[a, b, _, e]| {
        u64::from((a & b) as u32 != 0) | e
    });
    forms.check(&integer_edges());
}

#[test]
fn shifts() {
    let mut forms = Forms::default();
    for ty in Int::all(&[16, 32, 64]) {
        let n = ty.bits;
        add_with_constants(
            &mut forms,
            &format!("shr.{ty} d{n}, a{n}, c32"),
            move |[a, _, c, _]| (ty.value(a) >> c.min(64)) as u64,
        );
        if ty.signed {
            add_with_constants(&mut forms, &format!("shl.b{n} d{n}, a{n}, c32"), |[a, _, c, _]| {
                a.unbounded_shl(c as u32)
            });
        }
    }
    for (mode, wraps) in [("clamp", false), ("wrap", true)] {
        let limit = move |count: u64| if wraps { count % 32 } else { count.min(32) };
        let both = |low: u64, high: u64| (high << 32) | (low & mask(32));
        add_with_constants(
            &mut forms,
            &format!("shf.l.{mode}.b32 d32, a32, b32, c32"),
            move |[a, b, c, _]| (both(a, b) << limit(c)) >> 32,
        );
        add_with_constants(
            &mut forms,
            &format!("shf.r.{mode}.b32 d32, a32, b32, c32"),
            move |[a, b, c, _]| both(a, b) >> limit(c),
        );
        add_with_constants(
            &mut forms,
            &format!("bmsk.{mode}.b32 d32, c32, e32"),
            move |[.., c, e]| from_bits(32, |i| (limit(c)..limit(c) + limit(e)).contains(&i)),
        );
        for ty in Int::all(&[32]) {
            add_with_constants(
                &mut forms,
                &format!("szext.{mode}.{ty} d32, a32, c32"),
                move |[a, _, c, _]| match limit(c) as u32 {
                    0 => 0,
                    bits => Int { bits, ..ty }.value(a) as u64,
                },
            );
        }
    }
    forms.check(&integer_edges());
}

#[test]
fn fields_and_searches() {
    let mut forms = Forms::default();
    for ty in Int::all(&[32, 64]) {
        let (n, top) = (ty.bits, u64::from(ty.bits) - 1);
        add_with_constants(
            &mut forms,
            &format!("bfe.{ty} d{n}, a{n}, c32, e32"),
            move |[a, _, c, e]| {
                let (start, length) = (c & 255, e & 255);
                let sign = ty.signed && length > 0 && bit(a, top.min(start + length - 1));
                from_bits(
                    n,
                    |i| if i < length && start + i <= top { bit(a, start + i) } else { sign },
                )
            },
        );
        let highest = move |a| (0..=top).rev().find(|&i| bit(a, i) != (ty.value(a) < 0));
        forms.add(format!("bfind.{ty} d32, a{n}"), move |[a, ..]| highest(a).unwrap_or(u64::MAX));
        forms.add(format!("bfind.shiftamt.{ty} d32, a{n}"), move |[a, ..]| {
            highest(a).map_or(u64::MAX, |i| top - i)
        });
        if ty.signed {
            continue;
        }
        add_with_constants(
            &mut forms,
            &format!("bfi.b{n} d{n}, a{n}, b{n}, c32, e32"),
            move |[a, b, c, e]| {
                let field = (c & 255)..(c & 255) + (e & 255);
                from_bits(
                    n,
                    |i| if field.contains(&i) { bit(a, i - field.start) } else { bit(b, i) },
                )
            },
        );
        forms.add(format!("popc.b{n} d32, a{n}"), move |[a, ..]| (a & mask(n)).count_ones().into());
        forms.add(format!("clz.b{n} d32, a{n}"), move |[a, ..]| {
            highest(a).map_or(top + 1, |i| top - i)
        });
        forms
            .add(format!("brev.b{n} d{n}, a{n}"), move |[a, ..]| from_bits(n, |i| bit(a, top - i)));
    }
    forms.add(
        "and.b32 %r1, b32, 31; bfe.s32 %r2, c32, 0, 5; fns.b32 d32, a32, %r1, %r2",
        |[a, b, c, _]| {
            let (base, offset) = (b & 31, Int { bits: 5, signed: true }.value(c));
            let found = match offset {
                0 => bit(a, base).then_some(base),
                1.. => (base..32).filter(|&i| bit(a, i)).nth(offset as usize - 1),
                _ => (0..=base).rev().filter(|&i| bit(a, i)).nth(-offset as usize - 1),
            };
            found.unwrap_or(u64::MAX)
        },
    );
    forms.check(&integer_edges());
}

#[test]
fn permutations_and_packing() {
    let mut forms = Forms::default();
    let byte =
        |[a, b, ..]: Row, index: u64| (if index & 4 == 0 { a } else { b } >> (index % 4 * 8)) & 255;
    let permute = move |row, selector: u64| {
        let picked = |nibble: u64| {
            if nibble & 8 == 0 { byte(row, nibble) } else { byte(row, nibble) / 128 * 255 }
        };
        (0..4).map(|i| picked(selector >> (4 * i)) << (8 * i)).sum()
    };
    forms.add("prmt.b32 d32, a32, b32, c32", move |row| permute(row, row[2]));
    for selector in [0x3210, 0x0123, 0x7531, 0xba98, 0xf4c0] {
        forms.add(format!("prmt.b32 d32, a32, b32, {selector}"), move |row| permute(row, selector));
    }
    type Source = fn(u64, u64) -> u64;
    let modes: [(&str, Source); 6] = [
        ("f4e", |c, i| c + i),
        ("b4e", |c, i| (8 + c - i) % 8),
        ("rc8", |c, _| c),
        ("ecl", u64::max),
        ("ecr", u64::min),
        ("rc16", |c, i| c % 2 * 2 + i % 2),
    ];
    for (mode, source) in modes {
        forms.add(format!("prmt.b32.{mode} d32, a32, b32, c32"), move |row| {
            (0..4).map(|i| byte(row, source(row[2] & 3, i)) << (8 * i)).sum()
        });
    }
    forms.add("mov.b64 d64, {a16, b16, 7, e16}", |[a, b, _, e]| {
        a & 0xffff | (b & 0xffff) << 16 | 7 << 32 | e << 48
    });
    forms.add("mov.b64 {_, d32}, a64", |[a, ..]| a >> 32);
    forms.add("mov.b32 {_, _, d8, _}, a32", |[a, ..]| a >> 16);
    forms.add(
        "{ .reg .b128 w; mov.b128 w, {a64, b64}; mov.b128 {_, _, _, d32}, w; }",
        |[_, b, ..]| b >> 32,
    );
    forms.add(
        "{ .reg .v2 .b32 v; mov.b64 v, a64; mov.v2.b32 v, {v.y, v.r}; mov.b64 d64, v; }",
        |[a, ..]| a.rotate_left(32),
    );
    forms.check(&integer_edges());
}
