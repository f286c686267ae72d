//! State spaces, addresses, atomics and asynchronous copies.

use super::formats::{BF16, F16, F32, F64};
use super::forms::{Forms, Int, integer_edges, lanewise, mask};
use super::{HEADER, check_threads, module, per_thread};
use crate::support::{Kernel, array, grid, scalar};

/// Gives each thread 16 bytes of each writable space, at `%d1`.
const PLACES: [(&str, &str); 4] = [
    (".local", "mov.u64 %d1, own;"),
    (".shared", "mov.u64 %d1, block; mad.wide.u32 %d1, %r9, 16, %d1;"),
    (".global", "mov.u64 %d1, device; mad.wide.u32 %d1, t, 16, %d1;"),
    ("", "cvta.shared.u64 %d1, block; mad.wide.u32 %d1, %r9, 16, %d1;"),
];

/// `body` with the variables of [`PLACES`].
fn in_place(place: &str, body: &str) -> String {
    format!(
        "{{ .local .align 16 .b8 own[16]; .shared .align 16 .b8 block[4096];
        .global .align 16 .b8 device[2048 * 16]; mov.u32 %r9, %tid.x; {place} {body}; }}"
    )
}

#[test]
fn loads_extend_and_stores_truncate() {
    for (space, place) in PLACES {
        let mut forms = Forms::default();
        let fill = format!("st{space}.v2.b64 [%d1], {{a64, b64}}");
        for ty in Int::all(&[8, 16, 32]) {
            let bytes = ty.bits / 8;
            forms.add(
                in_place(place, &format!("{fill}; ld{space}.{ty} d64, [%d1 + {bytes}]")),
                move |[a, ..]| ty.value(a >> ty.bits) as u64,
            );
            forms.add(
                in_place(
                    place,
                    &format!(
                        "{fill}; st.volatile{space}.{ty} [%d1], c64; ld{space}.b64 d64, [%d1]"
                    ),
                ),
                move |[a, _, c, _]| a & !mask(ty.bits) | c & mask(ty.bits),
            );
        }
        forms.add(
            in_place(place, &format!("{fill}; ld{space}.v4.s16 {{_, _, d32, _}}, [%d1 + 8]")),
            |[_, b, ..]| (b >> 32) as i16 as u64,
        );
        forms.add(
            in_place(
                place,
                &format!("{fill}; .reg .b128 w; ld{space}.b128 w, [%d1]; mov.b128 {{_, d64}}, w"),
            ),
            |[_, b, ..]| b,
        );
        forms.check(&integer_edges());
    }
}

/// Adds forms for the old and the new contents, given that memory held `a`.
fn add_atomic(
    forms: &mut Forms,
    name: &str,
    bits: u32,
    new: impl Fn(u64, u64, u64) -> u64 + Copy + 'static,
) {
    let operands =
        if name.starts_with("cas") { format!("b{bits}, c{bits}") } else { format!("b{bits}") };
    let (space, place) = PLACES[2];
    let update =
        format!("st{space}.b{bits} [%d1], a{bits}; atom{space}.{name} d{bits}, [%d1], {operands}");
    forms.add(in_place(place, &update), |[a, ..]| a);
    let text = in_place(place, &format!("{update}; ld{space}.b{bits} d{bits}, [%d1]"));
    let reference = move |[a, b, c, _]: [u64; 4]| new(a & mask(bits), b & mask(bits), c);
    match [F32, F64].into_iter().find(|format| name.ends_with(format.name)) {
        Some(format) => forms.add_float(text, format, reference),
        None => forms.add(text, reference),
    }
}

#[test]
fn integer_atomics() {
    let mut forms = Forms::default();
    for n in [32, 64] {
        add_atomic(&mut forms, &format!("add.u{n}"), n, |a, b, _| a.wrapping_add(b));
        add_atomic(&mut forms, &format!("and.b{n}"), n, |a, b, _| a & b);
        add_atomic(&mut forms, &format!("or.b{n}"), n, |a, b, _| a | b);
        add_atomic(&mut forms, &format!("xor.b{n}"), n, |a, b, _| a ^ b);
        add_atomic(&mut forms, &format!("exch.b{n}"), n, |_, b, _| b);
    }
    for n in [16, 32, 64] {
        add_atomic(&mut forms, &format!("cas.b{n}"), n, |a, b, c| if a == b { c } else { a });
    }
    for ty in Int::all(&[32, 64]) {
        add_atomic(&mut forms, &format!("min.{ty}"), ty.bits, move |a, b, _| {
            ty.value(a).min(ty.value(b)) as u64
        });
        add_atomic(&mut forms, &format!("max.{ty}"), ty.bits, move |a, b, _| {
            ty.value(a).max(ty.value(b)) as u64
        });
    }
    add_atomic(&mut forms, "inc.u32", 32, |a, b, _| if a >= b { 0 } else { a + 1 });
    add_atomic(&mut forms, "dec.u32", 32, |a, b, _| if a == 0 || a > b { b } else { a - 1 });
    let wide = ".reg .b128 x, y; st.global.v2.b64 [%d1], {a64, 1}; mov.b128 x, {b64, 1}; mov.b128 y, {c64, e64};
        atom.global.cas.b128 x, [%d1], x, y; ld.global.b64 d64, [%d1 + 8]";
    forms.add(in_place(PLACES[2].1, wide), |[a, b, _, e]| if a == b { e } else { 1 });
    forms.check(&integer_edges());
}

#[test]
fn float_atomics() {
    for format in [F16, BF16, F32, F64] {
        let (mut forms, name, n) = (Forms::default(), format.name, format.bits());
        let flush = move |bits| format.flush(format == F32, bits);
        let sum =
            move |a, b| flush(format.nearest(format.value(flush(a)) + format.value(flush(b))));
        if n > 16 {
            add_atomic(&mut forms, &format!("add.{name}"), n, move |a, b, _| sum(a, b));
        } else {
            add_atomic(&mut forms, &format!("add.noftz.{name}"), n, move |a, b, _| sum(a, b));
            add_atomic(&mut forms, &format!("add.noftz.{name}x2"), 32, move |a, b, _| {
                lanewise([a, b, 0, 0], 2, 16, |[a, b, ..]| sum(a, b))
            });
            let vector = format!(
                "st.global.b32 [%d1], a32; red.global.add.noftz.v2.{name} [%d1], {{c16, b16}}; ld.global.b16 d16, [%d1 + 2]"
            );
            forms.add(in_place(PLACES[2].1, &vector), move |[a, b, ..]| sum(a >> 16, b));
        }
        forms.check(&format.edges());
    }
}

#[test]
fn contended_half_atomics_lose_nothing() {
    let body = "mov.b16 %h0, 0x3c00; red.add.noftz.f16 [data + 2], %h0;";
    let mut halves = [7u16, 0];
    Kernel::new(&module("", body), "k").run(grid(4, 100), [array(&mut halves)]);
    assert_eq!(halves, [7, F16.nearest(400.0) as u16]);
}

#[test]
fn generic_addresses_know_their_space() {
    let spaces = ["global", "shared", "local", "const", "param"];
    let mut body = ".local .u32 local; st.local.u32 [local], 3; st.u32 [shared], 2;".to_owned();
    for (variable, space) in
        ["global", "shared", "local", "const", "pointer"].into_iter().zip(spaces)
    {
        body += &format!("cvta.{space}.u64 %d1, {variable};");
        for tested in spaces {
            body += &format!(
                "isspacep.{tested} %p0, %d1; selp.u32 %r1, 1, 0, %p0; mad.lo.u32 %r0, %r0, 2, %r1;"
            );
        }
        if space != "param" {
            body += &format!(
                "ld.u32 %r2, [%d1]; cvta.to.{space}.u64 %d2, %d1; ld.{space}.u32 %r3, [%d2]; mad.lo.u32 %r4, %r2, %r3, %r4;"
            );
        }
    }
    let declarations = ".global .u32 global = 1; .shared .u32 shared; .const .u32 const = 4;";
    let results = per_thread(
        2,
        declarations,
        &format!("{body} setp.eq.u32 %p0, t, 1; @%p0 mov.u32 %r0, %r4;"),
    );
    assert_eq!(results, [0b1_0000_0100_0001_0000_0100_0001, 1 + 4 + 9 + 16]);
}

#[test]
fn initialisers_hold_numbers_and_addresses() {
    let declarations = "
        .const .s16 grid[][3] = {{1, -2}, {3 * 4, 5, 6}};
        .global .f32 numbers[4] = {1.5, -0f40000000, 1e-1};
        .global .v2 .u32 pair = {8, 9};
        .extern .global .u64 links[2];
        .global .u64 links[2] = {generic(grid) + 6, numbers + 4};
        .global .align 8 .u8 bytes[] = {0xFF(pair + 4), 0xFF00(pair + 4), 0xFF0000(pair + 4),
            0xFF000000(pair + 4), 0xFF00000000(pair + 4), 0xFF0000000000(pair + 4),
            0xFF000000000000(pair + 4), 0xFF00000000000000(pair + 4), 0xFF00(0x1234)};";
    let cases = [
        ("ld.const.s16 %r0, [grid + 2];", -2i32 as u32),
        ("ld.const.s16 %r0, grid[t + 2];", 0),
        ("ld.const.s16 %r0, grid[5];", 6),
        ("ld.global.f32 %r0, [numbers + 8];", 0.1f32.to_bits()),
        ("ld.global.f32 %r0, [numbers + 12];", 0),
        ("ld.global.u64 %d0, [links]; ld.u16 %r0, [%d0];", 12),
        ("ld.global.u64 %d0, links[1]; ld.global.f32 %r0, [%d0];", (-2f32).to_bits()),
        ("ld.global.u64 %d0, [bytes]; ld.global.u32 %r0, [%d0];", 9),
        ("ld.global.u8 %r0, [bytes + 8];", 0x12),
    ];
    for (body, expected) in cases {
        check_threads(1, declarations, body, |_| expected);
    }
}

#[test]
fn local_memory_keeps_a_large_alignment() {
    let body = ".local .b8 first; .local .align 256 .b8 wide[256]; mov.u32 %r1, wide;
        st.local.u8 [first], 1; st.local.u8 [%r1 + 255], t; ld.local.u8 %r2, [wide + 255];
        and.b32 %r1, %r1, 255; add.u32 %r0, %r1, %r2;";
    check_threads(40, "", body, |t| t);
}

#[test]
fn asynchronous_copies_fill_with_zeros() {
    let declarations =
        ".shared .align 16 .b8 tile[512]; .global .align 16 .u32 ones[4] = {-1, -1, -1, -1};";
    let count_bytes = |copy: &str| {
        format!(
            "mov.u32 %r1, tile; mad.lo.u32 %r1, t, 16, %r1; st.shared.v2.b64 [%r1], {{1, 1}}; setp.gt.u32 %p0, t, 3;
            {copy}; cp.async.commit_group; cp.async.wait_group 0; ld.shared.v2.b64 {{%d0, %d1}}, [%r1];
            popc.b64 %r2, %d0; popc.b64 %r3, %d1; add.u32 %r0, %r2, %r3;"
        )
    };
    check_threads(
        17,
        declarations,
        &count_bytes("cp.async.cg.shared.global [%r1], [ones], 16, t"),
        |t| 8 * t,
    );
    check_threads(
        8,
        declarations,
        &count_bytes("cp.async.ca.shared.global [%r1], [ones], 8, %p0"),
        |t| if t > 3 { 1 } else { 65 },
    );
    check_threads(
        8,
        declarations,
        &count_bytes("cp.async.ca.shared.global [%r1], [ones], 4"),
        |_| 33,
    );
}

#[test]
fn a_structure_parameter_can_be_indexed() {
    let text = format!(
        "{HEADER}.entry k(.param .u8 pad, .param .align 4 .b8 bytes[8], .param .u64 out) {{
        .reg .b64 %d<3>; .reg .b32 %r<2>; mov.u32 %r0, %tid.x; mov.u64 %d0, bytes; ld.param.u64 %d1, [out];
        mad.wide.u32 %d0, %r0, 1, %d0; ld.param.u8 %r1, [%d0]; mad.wide.u32 %d1, %r0, 4, %d1; st.u32 [%d1], %r1; }}"
    );
    let mut out = [0u32; 8];
    Kernel::new(&text, "k")
        .run(grid(1, 8), [scalar(9u8), scalar(0x0807_0605_0403_0201u64), array(&mut out)]);
    assert_eq!(out, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn addresses_may_have_32_bits() {
    let text = ".version 3.0 .target sm_20 .address_size 32
        .global .u32 seven = 7; .global .u32 link = generic(seven);
        .entry k(.param .u32 data) { .reg .u32 %r<6>; .shared .u32 word; .local .u32 own;
        ld.param.u32 %r0, [data]; cvta.to.global.u32 %r0, %r0; ld.global.u32 %r1, [link]; ld.u32 %r1, [%r1];
        cvta.shared.u32 %r2, word; st.u32 [%r2], %r1; cvta.local.u32 %r3, own; ld.shared.u32 %r4, [word];
        st.u32 [%r3], %r4; ld.local.u32 %r5, [own]; add.u32 %r0, %r0, 8; st.global.u32 [%r0 + -4], %r5; }";
    let mut out = [0u32; 2];
    Kernel::new(text, "k").run(grid(1, 1), [array(&mut out)]);
    assert_eq!(out, [0, 7]);
}
