//! What the analysis of a kernel's parameters finds.

use sunda::passes::usage::{Usage, summarize};
use sunda::{passes, ptx};

fn usage(body: &str) -> Usage {
    let text = format!(
        ".version 8.0
        .target sm_80
        .address_size 64
        .extern .shared .b8 dynamic[];
        .func (.reg .b64 last) skip(.reg .b64 first, .reg .b32 n) {{
            .reg .pred done;
            mov.b64 last, first; setp.eq.s32 done, n, 0; @done ret;
            add.s64 last, first, 4; sub.s32 n, n, 1; call (last), skip, (last, n); ret;
        }}
        .visible .entry k(.param .b64 p, .param .b64 q, .param .b32 x) {{
            .reg .b64 %p, %q; .reg .b32 %x, %v; .reg .pred %c;
            ld.param.b64 %p, [p]; ld.param.b64 %q, [q]; ld.param.b32 %x, [x];
            {body}
        }}"
    );
    let module = ptx::parse(text.into()).unwrap();
    let mut kernel = module.lower("k").unwrap();
    passes::prepare(&mut kernel);
    summarize(&kernel, module.globals())
}

#[test]
fn writes_are_traced_to_their_parameters() {
    for (body, written) in [
        ("ld.b32 %v, [%p+4]; st.b32 [%q], %v;", [false, true]),
        ("ld.b64 %p, [%p]; st.b32 [%p], 1;", [false, false]),
        ("setp.eq.s32 %c, %x, 0; selp.b64 %p, %p, %q, %c; red.add.u32 [%p], 1;", [true, true]),
        ("L: st.b32 [%p], 1; add.s64 %p, %p, 4; setp.ne.s64 %c, %p, %q; @%c bra L;", [true, false]),
        ("call (%p), skip, (%p, %x); ld.b32 %v, [%q]; st.b32 [%p], %v;", [true, false]),
        ("st.b64 [%q], %p;", [true, true]),
    ] {
        let parameters = usage(body).parameters;
        assert_eq!([parameters[0].written, parameters[1].written], written, "{body}");
        assert!(parameters[0].address || body.starts_with("st.b64"), "{body}");
    }
}

#[test]
fn arithmetic_tells_floats_from_integers() {
    for (instruction, expected) in [
        ("add.f32 %x, %x, 0f3f800000", (true, false)),
        ("cvt.rn.f32.s32 %x, %x", (false, true)),
        ("mov.b32 %x, %x", (false, false)),
    ] {
        let x = usage(&format!("{instruction}; st.b32 [%p], %x;")).parameters[2];
        assert_eq!((x.float, x.integer), expected, "{instruction}");
    }
}

#[test]
fn ids_and_dynamic_shared_memory_are_noticed() {
    for (source, expected) in [
        ("%tid.x", (false, false, false)),
        ("%ctaid.x", (true, false, false)),
        ("%tid.z", (false, true, false)),
        ("dynamic", (false, false, true)),
    ] {
        let found = usage(&format!("mov.u32 %v, {source}; st.b32 [%p], %v;"));
        assert_eq!(
            (found.reads_block_id, found.reads_y_or_z_id, found.uses_dynamic_shared),
            expected
        );
    }
}
