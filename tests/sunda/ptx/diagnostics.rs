//! What errors say, and where they point.

use sunda::device::on_compiler_thread;
use sunda::ir::{self, Location};
use sunda::ptx::parse;

use super::{HEADER, module};

/// Parses a module and lowers all its kernels.
pub fn compile(text: &str) -> Result<(), ir::CompileError> {
    let module = parse(text.into())?;
    for name in module.kernel_names() {
        let kernel = module.lower(&name)?;
        ir::verify_kernel(&kernel).unwrap_or_else(|error| panic!("{error} in {text}"));
    }
    Ok(())
}

/// Each case has a `»` where the error must point.
fn check(wrap: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    for &(source, message) in cases {
        let marked = wrap(source);
        let error = compile(&marked.replace('»', "")).expect_err(source);
        assert_eq!(
            (error.message.as_str(), Some(error.span.0 as usize)),
            (message, marked.find('»')),
            "{source}"
        );
    }
}

#[test]
fn malformed_modules() {
    check(
        str::to_owned,
        &[
            ("»", "expected `.version`, found the end of the text"),
            ("»__global__ void f() {}", "expected `.version`, found `__global__`"),
            (".version »8 .target sm_80", "expected a version such as 8.0, found `8`"),
            (".version 8.0 .target »debug", "expected a target such as sm_80"),
        ],
    );
    check(
        |items| format!("{HEADER}{items}"),
        &[
            ("»ret;", "expected a kernel, a function, a variable or a directive, found `ret`"),
            (
                "»/* open",
                "expected a kernel, a function, a variable or a directive, found a comment that never ends",
            ),
            (
                ".entry k() { ret; »",
                "expected an instruction, a declaration or `}`, found the end of the text",
            ),
            (".entry k() { ret »}", "expected `;`, found `}`"),
            (".entry k(.param .u32 a ».param .u32 b) {}", "expected `,` or `)`, found `.param`"),
            (".entry k() {} .entry »k() {}", "`k` is defined twice"),
            (
                ".func f(.reg .u32 a); .func »f(.reg .u64 a) {}",
                "`f` does not match its earlier declaration",
            ),
            (".global .u32 a; .const .u32 »a;", "`a` is declared twice"),
            (".global ».u33 a;", "expected a variable's type, found `.u33`"),
            (".global .align »3 .b8 a;", "expected an alignment that is a power of two, found 3"),
            (".global .u32 a[2] = {1, 2, »3};", "too many initial values for `a`"),
            (".global .u32 a = »1.5;", "expected a .u32 value"),
            (".global .u32 a = 1 »/ 0;", "division by zero in a constant"),
            (
                ".global .u64 a = »99999999999999999999;",
                "expected a number, found `99999999999999999999`",
            ),
            (".global .u64 a = »b;", "`b` is not a declared variable or function"),
            (".shared .u32 »a = 1;", "only .global and .const variables take an initialiser"),
            (".shared .u32 »a[];", "`a` needs a length or an initialiser"),
        ],
    );
}

#[test]
fn malformed_instructions() {
    let declarations =
        ".func f(.reg .u32 x) {} .extern .func absent(); .const .u32 c; .global .texref picture;";
    check(
        |body| module(declarations, body),
        &[
            ("»frob.u32 t;", "expected an instruction, found `frob`"),
            ("add.u32 t, t »t;", "expected `,` or `;`, found `t`"),
            ("»add.u32 t, t;", "this `add` takes 3 operands, found 2"),
            ("add.u32 t, t, »%r100;", "`%r100` is not declared"),
            ("add.u32 t, t, »data;", "expected a .u32 operand, found a .b64 register"),
            (".reg .f32 x; add.u32 »x, t, t;", "expected a .u32 operand, found a .f32 register"),
            ("add.u32 t, t, »1.5;", "this constant cannot be a .u32 operand"),
            ("add.f32 t, t, »1;", "expected a .f32 operand, found an integer"),
            ("mov.u32 »%tid.x, t;", "expected a register that can be written"),
            ("mov.u32 t, »%tid;", "`%tid` needs .x, .y or .z"),
            ("mov.u32 t, »t.x;", "`t` has no component `.x`"),
            ("@»t ret;", "expected a .pred operand, found a .b32 register"),
            ("add».ftz.u32 t, t, t;", "this `add` does not take `.ftz`"),
            ("add.rn».rz.f32 t, t, t;", "this `add` does not take `.rz`"),
            ("popc».u32 t, t;", "expected .b32 or .b64 for this `popc`, found `.u32`"),
            ("»mul.u32 t, t, t;", "`mul` needs .lo, .hi or .wide here"),
            ("»cvt.s32.f32 t, t;", "`cvt` needs .rni, .rzi, .rmi or .rpi here"),
            ("ld.u32 t, »data;", "expected an address in brackets"),
            ("ld.v4.u32 »{t, t}, [data];", "expected a vector of 4 elements, found 2"),
            ("ld.shared.u32 t, [»c];", "this variable is in another state space"),
            (
                "st.param.u64 »[pointer], 0;",
                "a kernel's parameters and .const variables are read-only",
            ),
            (
                ".param .b32 x; st.param.b32 »[x + 4], t;",
                "4 bytes at offset 4 are outside this parameter of 4 bytes",
            ),
            ("{ inner: } bra »inner;", "there is no label `inner` here"),
            ("again: »again:", "`again` is declared twice"),
            ("bar.sync »16;", "expected a barrier number below 16"),
            ("call »f;", "the function has 1 argument, but the call has 0"),
            ("call f, (»data);", "expected 4 bytes, as the function declares"),
            ("call »absent;", "`absent` has no body in this module"),
            (
                "»call data, ();",
                "an indirect call needs a prototype or a list of targets as its last operand",
            ),
            (
                "mov.u64 data, »picture;",
                "`picture` is not supported: it needs textures or surfaces",
            ),
            (
                "»barrier.cluster.wait;",
                "`barrier.cluster` is not supported: it needs thread block clusters",
            ),
        ],
    );
}

#[test]
fn limits_are_stated() {
    check(
        |body| module("", body),
        &[
            (".reg .b32 x<»99999999>;", "expected a count of at most 16777216, found `99999999`"),
            (".global .b64 »x[1 << 32][1 << 32];", "`x` is larger than 4294967296 bytes"),
            (
                ".global .b8 x[2][1 << 30] = {{1}, {»2}};",
                "the initialisers are larger than 268435456 bytes",
            ),
            (".local .b8 »x[600000];", "the function has more than 524288 bytes of local memory"),
            (".param .b8 »x[40000];", "the parameters are larger than 32768 bytes"),
        ],
    );
    for (start, opening) in [
        ("", "{"),
        ("mov.u32 t, ", "("),
        ("mov.u32 t, ", "-"),
        ("mov.u32 t, ", "1 ? "),
        ("ld.u32 t, ", "["),
        (".local .b8 x", "[1]"),
    ] {
        let text = module("", &format!("{start}{};", opening.repeat(100_000)));
        let error = on_compiler_thread(|| compile(&text)).unwrap().unwrap_err();
        assert_eq!(error.message, "nested more than 128 deep");
    }
}

#[test]
fn locations_count_characters_and_any_line_ending() {
    let text = "\u{feff}één\r\ntwo\rdrie ü!\nfour";
    let locate = |needle| {
        let Location { line, column, text, .. } =
            Location::in_text(text, ir::Span(text.find(needle).unwrap() as u32));
        format!("{line}:{column} {text}")
    };
    assert_eq!(["n", "w", "!", "f"].map(locate), ["1:3 één", "2:2 two", "3:7 drie ü!", "4:1 four"]);
    assert_eq!(Location::in_text(text, ir::Span(u32::MAX)).line, 4);
}

/// Whatever the text, the result is an error or IR that verifies.
#[test]
fn damaged_instructions_never_panic() {
    let examples = super::coverage::examples();
    let split = |text: &'static str| {
        text.split_inclusive([' ', ',', '.', '[', ']', '{', '}', '|']).collect::<Vec<_>>()
    };
    let pieces: Vec<_> = examples.iter().flat_map(|example| split(example)).collect();
    let mut random = fastrand::Rng::with_seed(3);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let mut damaged = split(examples[random.usize(..examples.len())]);
        let (at, other) = (random.usize(..damaged.len()), pieces[random.usize(..pieces.len())]);
        match random.u8(..4) {
            0 => _ = damaged.remove(at),
            1 => damaged.insert(at, other),
            _ => damaged[at] = other,
        }
        accepted += u32::from(compile(&super::coverage::with_example(&damaged.concat())).is_ok());
    }
    assert!((100..5000).contains(&accepted), "{accepted}");
}
