//! What the parser accepts, and what it makes of it.

use std::fmt::Write;

use sunda::ir::{ParameterType, Space};
use sunda::ptx::parse;

use super::{HEADER, check_threads, module};
use crate::support::{Kernel, array, grid};

#[test]
fn constant_expressions_follow_c() {
    let integers: [(&str, i64); 14] = [
        ("017 + 0x1F + 0b101 + 9U", 60),
        ("1 + 2 * 3 << 1", 14),
        ("10 - 4 - 3", 3),
        ("-7 / 2", -3),
        ("-8 / 2U", i64::MAX - 3),
        ("17 % 5", 2),
        ("-8 >> 1", -4),
        ("(.u64)-8 >> 61", 7),
        ("-1 < 1", 1),
        ("-1 < 1U", 0),
        ("6 & 3 | 8 ^ 1", 11),
        ("!0 + ~0", 0),
        ("0 ? 1 : 2 > 1 && 1.5 != 2.0 ? 5 : 6", 5),
        ("0xffffffffffffffff", -1),
    ];
    let floats = [
        ("1.5e+2", 150.0f64),
        (".25", 0.25),
        ("3. / 2.0 - 1E-1", 1.4),
        ("-0d3FF8000000000000", -1.5),
        ("0F3FC00000", 1.5),
    ];
    let integers = integers.map(|(text, value)| ("u64", text, value as u64));
    let cases =
        [&integers[..], &floats.map(|(text, value)| ("f64", text, value.to_bits()))].concat();
    let mut body = String::new();
    for (index, (ty, text, _)) in cases.iter().enumerate() {
        writeln!(body, "st.{ty} [data + 8 * {index}], {text};").unwrap();
    }
    let mut results = vec![0u64; cases.len()];
    Kernel::new(&module("", &body), "k").run(grid(1, 1), [array(&mut results)]);
    assert_eq!(results, cases.iter().map(|case| case.2).collect::<Vec<_>>());
}

#[test]
fn blocks_scope_registers_and_labels() {
    let body = "mov.u32 %r1, 1; .reg .u32 x1<3>; mov.u32 x12, 4;
        { .reg .u32 %r<2>; mov.u32 %r1, 2; bra skip; mov.u32 %r1, 9; skip: mov.u32 %r2, %r1; }
        { bra skip; mov.u32 %r2, 9; skip: bra out; } mov.u32 %r1, 9;
        out: mad.lo.u32 %r0, %r1, 10, %r2; mad.lo.u32 %r0, %r0, 10, x12;";
    check_threads(1, "", body, |_| 124);
}

#[test]
fn files_as_editors_save_them() {
    let clean = module("// größe\n/* 三 */", "\tadd.u32 %r0, t, 5; // fünf\n\tst.u32 [mine], %r0;");
    let saved = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("{clean}\0"),
    ];
    for text in saved {
        let mut out = [0u32; 2];
        Kernel::new(&text, "k").run(grid(1, 2), [array(&mut out)]);
        assert_eq!(out, [5, 6]);
    }
}

#[test]
fn the_first_targets_flush_subnormals() {
    let text = ".version 1.4 .target sm_10, map_f64_to_f32 .reg .u32 %ra<4>; .local .u32 spill;
        @@DWARF .section .debug_info, \"\", @progbits
        .entry k(.param .u64 p) { .reg .u64 a; .reg .f32 x; .reg .u16 h; ld.param.u64 a, [p]; mov.u16 h, %ntid.x;
        cvt.u32.u16 %ra1, h; st.local.u32 [spill], %ra1; ld.local.f32 x, [spill];
        mad.f32 x, x, 0f7f000000, 0f3f800000; st.global.f32 [a], x; }";
    let mut out = [0f32];
    Kernel::new(text, "k").run(grid(1, 1), [array(&mut out)]);
    assert_eq!(out, [1.0]);
}

#[test]
fn kernels_describe_their_parameters_and_blocks() {
    let text = format!(
        "{HEADER}.entry later(); .entry first(.param .u8 a, .param .f64 b, .param .b32 c,
        .param .u64 .ptr .shared .align 64 d, .param .align 16 .b8 e[20]) .reqntid 8, 4 .maxnreg 16 {{ }}
        .entry later() .maxntid 16, 4, 2 .pragma \"nounroll\"; {{ }}"
    );
    let module = parse(text.into()).unwrap();
    assert_eq!(module.kernel_names(), ["first", "later"]);
    let first = module.lower("first").unwrap();
    let layout: Vec<_> = first.parameters.iter().map(|p| (p.ty, p.offset, p.size)).collect();
    use ParameterType::{Aggregate, Bits, Float, Integer, Pointer};
    assert_eq!(
        layout,
        [
            (Integer, 0, 1),
            (Float, 8, 8),
            (Bits, 16, 4),
            (Pointer(Space::Shared), 24, 8),
            (Aggregate, 32, 20)
        ]
    );
    assert_eq!(
        (first.required_block, module.lower("later").unwrap().max_threads),
        (Some([8, 4, 1]), Some(128))
    );
}

#[test]
fn only_what_a_kernel_uses_is_lowered() {
    let declarations =
        ".global .texref picture; .func unused() { nonsense [1 2]; } .func used() { }
        .entry textured() { .reg .b32 r<4>; tex.1d.v4.u32.s32 {r0, r1, r2, r3}, [picture, {r0}]; }
        .section .debug_info { .b32 .debug_abbrev + 4 start: .b8 1, 2 }";
    let text =
        module(declarations, ".reg .b32 many<16000000>; mov.b32 many15999999, 1; call used;");
    let module = parse(text.into()).unwrap();
    let kernel = module.lower("k").unwrap();
    assert_eq!(
        kernel.functions.values().map(|function| &function.name).collect::<Vec<_>>(),
        ["used"]
    );
    assert_eq!(kernel.entry.variables.len(), 4);
    assert!(module.lower("textured").is_err());
}

#[test]
fn a_fault_names_the_line_it_was_compiled_from() {
    let body = ".loc 1 7 1\nadd.u32 t, t, 1;\n.loc 2 31 5, function_name $name + 2, inlined_at 1 8 1\ntrap;\n.loc 1 9 1\nret;";
    let text =
        module(".file 1 \"a.cu\", 0, 0", body) + r#".file 2 "C:\\src" "gr\303\266\303\237e.h""#;
    let fault = Kernel::new(&text, "k").fault(grid(1, 1), [array(&mut [0u32])]);
    let location = parse(text.into()).unwrap().locate(fault.span);
    assert_eq!((location.line, location.text.as_str()), (11, "trap;"));
    assert_eq!(location.origin, Some((r"C:\src/größe.h".to_owned(), 31)));
}
