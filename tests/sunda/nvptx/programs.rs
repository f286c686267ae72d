//! What only a translation can get wrong.

use std::sync::{Arc, LazyLock};

use sunda::codegen::nvptx::{self, Hidden, Ptx};
use sunda::cpu::CpuDevice;
use sunda::device::{FaultKind, on_compiler_thread};
use sunda::ir::{self, Trap};
use sunda::{hsail, ptx};

use super::round_trip::{RoundTrip, translate};
use crate::support::{Kernel, array, grid, scalar};

const WIDE: &str = ".version 8.3\n.target sm_90\n.address_size 64\n";
const NARROW: &str = ".version 4.0\n.target sm_30\n.address_size 32\n";

fn kernel(header: &str, text: &str) -> Kernel {
    static GPU: LazyLock<RoundTrip> =
        LazyLock::new(|| RoundTrip { cpu: Arc::new(CpuDevice::new(1)), capability: 75 });
    Kernel::on(&*GPU, &format!("{header}{text}"), "k")
}

fn parse(header: &str, text: &str) -> Arc<dyn ir::Module> {
    on_compiler_thread(|| ptx::parse(format!("{header}{text}").into())).unwrap().unwrap()
}

fn translated(header: &str, text: &str) -> Ptx {
    translate(&*parse(header, text), 90).unwrap().1
}

#[test]
fn the_header_suits_the_gpu_and_the_first_driver_of_cuda_12() {
    let module = parse(WIDE, ".entry k() {}");
    for (capability, target) in [(50, 50), (61, 61), (88, 87), (90, 90), (121, 90)] {
        let text = translate(&*module, capability).unwrap().1.text;
        assert!(text.contains(&format!(".version 8.0\n.target sm_{target}\n")), "{text}");
    }
    let error = nvptx::compile(&*module, &[], 35).err().unwrap();
    assert_eq!(error.message, "expected a GPU of sm_50 or later, found sm_35");
}

#[test]
fn warp_instructions_without_a_mask_take_the_active_lanes() {
    let text = ".entry k(.param .u32 out) {
        .reg .b32 t, p, x, y; .reg .pred odd, low;
        mov.u32 t, %tid.x; and.b32 x, t, 1; setp.ne.u32 odd, x, 0; setp.lt.u32 low, t, 8;
        @!odd ret;
        vote.ballot.b32 x, low; shfl.bfly.b32 y, t, 2, 31; mad.lo.u32 x, y, 256, x;
        ld.param.u32 p, [out]; mad.lo.u32 p, t, 4, p; st.global.u32 [p], x;
    }";
    let mut out = [0u32; 20];
    kernel(NARROW, text).run(grid(1, 20), [array(&mut out)]);
    let expected = |t: usize| if t % 2 == 1 { (t as u32 ^ 2) << 8 | 0xaa } else { 0 };
    assert_eq!(out, std::array::from_fn(expected));
}

#[test]
fn parameters_keep_their_offsets() {
    let text = ".entry k(.param .u8 a, .param .align 32 .b8 b[4], .param .align 1 .b8 c[3],
            .param .align 1 .b8 d[2], .param .f64 e, .param .u64 out, .param .u16 f) {
        .reg .b64 p, x;
        ld.param.u64 p, [out];
        ld.param.u8 x, [a]; st.u64 [p], x;
        ld.param.u32 x, [b]; st.u64 [p + 8], x;
        ld.param.u8 x, [c + 2]; st.u64 [p + 16], x;
        ld.param.u8 x, [d + 1]; st.u64 [p + 24], x;
        cvta.param.u64 x, e; ld.u64 x, [x]; st.u64 [p + 32], x;
        ld.param.u16 x, [f]; st.u64 [p + 40], x;
        trap;
    }";
    let mut out = [0u64; 6];
    let [a, b, c, d, e, f] = [1, 2, 3 << 16, 4 << 8, 5u64, 6].map(scalar);
    let fault = kernel(WIDE, text).fault(grid(1, 1), [a, b, c, d, e, array(&mut out), f]);
    assert_eq!((fault.kind, out), (FaultKind::Trap(Trap::Requested), [1, 2, 3, 4, 5, 6]));
}

#[test]
fn variables_may_point_at_each_other() {
    for (header, u) in [(WIDE, "u64"), (NARROW, "u32")] {
        // The padding takes the constants past what a GPU's constant memory holds.
        for padding in [16, 100_000] {
            let text = format!(
                ".const .b8 padding[{padding}];
                .const .u32 numbers[2] = {{7, 8}};
                .global .{u} own[3] = {{generic(own), generic(numbers) + 4, numbers}};
                .const .{u} back = generic(own);
                .entry k(.param .{u} out) {{
                    .reg .{u} p, q, x, y; .reg .u32 v;
                    ld.param.{u} p, [out]; ld.const.{u} q, [back]; ld.{u} q, [q];
                    ld.{u} x, [q + {0}]; ld.u32 v, [x]; st.u32 [p], v;
                    ld.global.{u} y, [q + 2 * {0}]; ld.const.u32 v, [y]; st.u32 [p + 4], v;
                }}",
                if header == WIDE { 8 } else { 4 }
            );
            let mut out = [0u32; 2];
            kernel(header, &text).run(grid(1, 1), [array(&mut out)]);
            assert_eq!(out, [8, 7], "{text}");
        }
    }
}

#[test]
fn kernels_share_their_modules_variables() {
    let text = ".global .u32 count = 5;
        .entry k() { red.global.add.u32 [count], 1; }
        .entry read(.param .u32 out) { .reg .u32 p, v; ld.param.u32 p, [out]; ld.u32 v, [count]; st.u32 [p], v; }";
    let (add, mut out) = (kernel(NARROW, text), [0u32]);
    add.run(grid(2, 50), []);
    add.sibling("read").run(grid(1, 1), [array(&mut out)]);
    assert_eq!(out, [105]);
}

#[test]
fn integer_atomics_of_every_width_keep_their_meaning() {
    let cases: [(&str, u64); 9] = [
        ("cas.b16 h, [p], 0xfff6, 3", !0xffff | 3),
        ("cas.b64 d, [p], -10, 3", 3),
        ("exch.b32 r, [p], 3", !0xffff_ffff | 3),
        ("inc.u32 r, [p], 3", !0xffff_ffff),
        ("dec.u32 r, [p], 3", !0xffff_ffff | 3),
        ("min.u64 d, [p], 3", 3),
        ("max.s64 d, [p], 3", 3),
        ("and.b64 d, [p], 3", 2),
        ("xor.b64 d, [p], -1", 9),
    ];
    let body: String =
        cases.iter().map(|(form, _)| format!("atom.{form}; add.u64 p, p, 8;")).collect();
    let text = format!(
        ".entry k(.param .u64 out) {{ .reg .b16 h; .reg .b32 r; .reg .b64 d, p; ld.param.u64 p, [out]; {body} }}"
    );
    let mut out = cases.map(|_| -10i64 as u64);
    kernel(WIDE, &text).run(grid(1, 1), [array(&mut out)]);
    assert_eq!(out, cases.map(|case| case.1));
}

#[test]
fn a_refused_kernel_leaves_the_others() {
    let text = ".entry first() { trap; }
        .entry wide(.param .u64 at) { .reg .b64 p; .reg .b128 x; ld.param.u64 p, [at]; atom.exch.b128 x, [p], x; }
        .entry long(.param .b8 bytes[5000]) {}
        .entry last() {}";
    let entries = translated(WIDE, text).entries;
    let outcomes: Vec<_> =
        entries.iter().map(|e| e.as_ref().map(|e| &*e.hidden).map_err(|e| &*e.message)).collect();
    let expected: [Result<&[_], _>; 4] = [
        Ok(&[Hidden::Status]),
        Err("a GPU cannot run a 128-bit atomic operation in a translated program"),
        Err("a GPU cannot run this kernel with over 4096 bytes of parameters"),
        Ok(&[]),
    ];
    assert_eq!(outcomes, expected);
}

/// LLVM would end the process if it saw where these pointers lead.
#[test]
fn accesses_that_a_space_lacks_are_left_to_the_gpu() {
    for (header, u) in [(WIDE, "u64"), (NARROW, "u32")] {
        let text = format!(
            ".const .u64 fixed;
            .entry k(.param .u64 value) {{
                .local .u64 own; .reg .{u} p; .reg .b64 x;
                cvta.const.{u} p, fixed; st.u64 [p], 1; atom.add.u64 x, [p], 1;
                cvta.local.{u} p, own; atom.cas.b64 x, [p], x, 2; atom.max.u64 x, [p], x;
            }}"
        );
        assert!(translated(header, &text).entries[0].is_ok());
    }
}

#[test]
fn printf_with_32_bit_pointers_takes_numbers_only() {
    let program = |format: &str| {
        let bytes: Vec<_> = format.bytes().map(|byte| byte.to_string()).collect();
        format!(
            ".extern .func (.param .b32 r) vprintf(.param .b32 f, .param .b32 a);
            .global .b8 format[32] = {{{}}};
            .entry k(.param .u32 out) {{
                .local .align 16 .b8 values[16]; .reg .b32 x; .param .b32 f, a, r;
                st.local.v2.u64 [values], {{0, 0}};
                cvta.global.u32 x, format; st.param.b32 [f], x;
                cvta.local.u32 x, values; st.param.b32 [a], x;
                call (r), vprintf, (f, a);
                .reg .b32 p; ld.param.u32 p, [out]; ld.param.b32 x, [r]; st.u32 [p], x;
            }}",
            bytes.join(", ")
        )
    };
    let mut arguments = [0u32];
    kernel(NARROW, &program("%.0lld%.0d")).run(grid(1, 1), [array(&mut arguments)]);
    assert_eq!(arguments, [2]);
    assert!(translated(NARROW, &program("100%%sure")).entries[0].is_ok());
    for format in ["%-8s", "%d %p", "%lu"] {
        let error = translated(NARROW, &program(format)).entries.remove(0).unwrap_err();
        assert!(error.message.contains("printf with 32-bit pointers"), "{format}: {error}");
    }
}

#[test]
fn an_access_that_may_be_misaligned_has_a_path_for_when_it_is_not() {
    let text = "module &m:1:0:$full:$large:$default;
        prog kernel &k(kernarg_u64 %at) {
            ld_kernarg_u64 $d0, [%at]; ld_global_u32 $s0, [$d0]; st_global_u32 $s0, [$d0 + 4];
        };";
    let module = on_compiler_thread(|| hsail::parse(text.into())).unwrap().unwrap();
    let text = translate(&*module, 90).unwrap().1.text;
    for instruction in
        ["ld.global.b32", "st.global.b32", "ld.volatile.global.b8", "st.volatile.global.b8"]
    {
        assert!(text.contains(instruction), "no {instruction} in {text}");
    }
}
