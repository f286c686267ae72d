//! What errors say, and where they point.

use sunda::ir::{CompileError, Location};
use sunda::{hsail, ir};

use super::{HEADER, check_kernel, module};
use crate::support::Kernel;

pub const SAMPLE: &str = include_str!("../../kernels/sample.hsail");

/// Lowers every kernel.
pub fn compile(text: &str) -> Result<(), CompileError> {
    let module = hsail::parse(text.into())?;
    for name in module.kernel_names() {
        ir::verify_kernel(&module.lower(&name)?).unwrap();
    }
    Ok(())
}

/// `«` marks the position.
#[track_caller]
fn check_error(marked: &str, message: &str) {
    let error = compile(&marked.replace('«', "")).expect_err(marked);
    assert!(error.message.contains(message), "{marked}: {error}");
    assert_eq!(Some(error.span.0 as usize), marked.find('«'), "{marked}: {error}");
}

#[test]
fn mistakes_in_instructions() {
    let declarations = format!(
        "{HEADER} decl prog function &absent()(); decl prog global_u32 &elsewhere; global_u32 &g;
         global_u8 &huge[0x100000001]; function &f()(arg_u64 %x) {{ }};"
    );
    for (body, message) in [
        ("«addd_u32 $s0, 1, 2;", "`addd` is not an instruction"),
        ("«brn @a; @a:", "`brn` is not an instruction in this version"),
        ("rem_«f32 $s0, $s0, $s0;", "among u32 u64 s32 s64; found f32"),
        ("cvt_u32_«s32 $s0, $s0;", "found s32"),
        ("add_«sat_u32 $s0, 1, 2;", "`_sat` does not apply"),
        ("«add_u8x4 $s0, $s0, $s0;", "needs one of _pp, _ps, _sp, _ss"),
        ("«atomic_add_global_u32 $s0, [$d0], 1;", "needs one of _rlx"),
        ("«add_u32 $s0, 1;", "takes 3 operands, not 2"),
        ("add_u32 $s0, «$d0, 1;", "expected a `$s` register for type u32, found `$d0`"),
        ("add_u32 «1, 2, 3;", "expected a register to write"),
        ("add_f32 $s0, $s0, «1.0;", "constant of type f32, found one of type f64"),
        ("mov_b1 «$c128, 0;", "past the last register, `$c127`"),
        ("mov_u64 $d0, «18446744073709551616;", "expected a number"),
        ("mov_u32 $s0, 1 «ret;", "expected `,` or `;`, found `ret`"),
        ("workitemid_u32 $s0, «3;", "from 0 to 2"),
        ("ld_v2_u32 «$s0, [$d0];", "expected 2 operands in parentheses"),
        ("ld_«align(3)_u32 $s0, [$d0];", "power of two"),
        ("«st_readonly_u32 1, [$d0];", "does not apply to the readonly segment"),
        ("ld_group_u32 $s0, «[&g];", "`&g` is in the global segment, not group"),
        ("ld_global_u32 $s0, «[&h];", "`&h` is not a declared variable"),
        ("ld_global_u32 $s0, «[&elsewhere];", "`&elsewhere` is declared, but this module does not"),
        ("ld_global_u8 $s0, «[&huge];", "`&huge` is larger than the limit"),
        ("private_u8 «%big[1000000];", "bytes of local memory"),
        ("private_u8 %x; private_u8 «%x;", "`%x` is defined twice"),
        ("br «@nowhere;", "`@nowhere` is not a label"),
        ("@a: «@a:", "`@a` is defined twice"),
        ("{ «{ } }", "expected an instruction or `}`"),
        ("{ call «&absent()(); }", "`&absent` is declared, but"),
        ("{ arg_u32 %x; call «&f()(%x); }", "differ in number or size"),
        ("«/* never closed", "a comment that is never closed"),
    ] {
        check_error(&module(&declarations, body), message);
    }
}

#[test]
fn mistakes_in_declarations() {
    check_error("«kernel &k() { };", "expected `module`");
    check_error("module &m:«2:0:$full:$large:$default;", "HSAIL 2.0 is not supported");
    for (text, message) in [
        ("global_u32 «&x[3] = u32[](1, 2);", "has 12 bytes, but is given 8"),
        ("global_u32 «&x[];", "needs a length"),
        ("group_u32 «&x = 1;", "takes an initialiser"),
        ("global_u32 &x; function «&x()() { };", "does not match its earlier declaration"),
        ("kernel &k() { }; kernel «&k() { };", "defined twice"),
        ("kernel &k(«arg_u32 %x) { };", "in the kernarg segment"),
        ("kernel &k(kernarg_u8 «%x[40000]) { };", "32768 bytes at most"),
        ("kernel &k() { ret;«", "found the end of the module"),
    ] {
        check_error(&format!("{HEADER} {text}"), message);
    }
}

#[test]
fn a_missing_feature_stops_only_the_kernels_that_use_it() {
    for (body, feature) in [
        ("rdimage_v4_1d_f32_roimg_f32 ($s0, $s1, $s2, $s3), $d0, $d1, $s0;", "images"),
        ("ld_global_samp $d0, [&s];", "images and samplers"),
        ("signal_ld_rlx_b64_sig64 $d0, $d0;", "signals"),
        ("ldqueuereadindex_global_rlx_u64 $d0, [$d0];", "queues"),
        ("enabledetectexceptions 1;", "hardware exceptions"),
        ("getdetectexcept_u32 $s0;", "hardware exceptions"),
    ] {
        let declarations = format!(
            r#"{HEADER} extension "IMAGE"; alloc(agent) global_samp &s = samp(coord = normalized);
               kernel &other() {{ «{body} }};"#
        );
        let text = module(&declarations, "enablebreakexceptions 0;");
        check_error(&text, &format!("is not supported: it needs {feature}"));
        hsail::parse(text.replace('«', "").into()).unwrap().lower("k").unwrap();
    }
}

#[test]
fn a_location_names_the_original_source() {
    let text = module(HEADER, "loc 7 2 \"a.cl\"; nop; loc 9;\n  oops;");
    let module = hsail::parse(text.into()).unwrap();
    let location = module.locate(module.lower("k").unwrap_err().span);
    let origin = Some(("a.cl".into(), 9));
    assert_eq!(location, Location { line: 4, column: 3, text: "  oops;".into(), origin });
}

#[test]
fn a_file_as_editors_save_it() {
    let text = module(&format!("\u{feff}/* é */ // ü\n{HEADER}"), "\tmov_u32\t$s0, 5; // ☃");
    check_kernel(&Kernel::new(&(text.replace('\n', "\r\n") + "\0"), "k"), 1, |_| 5);
}

#[test]
fn mangled_text_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: Vec<_> = SAMPLE.split_inclusive([' ', '_', ',', ';', '(', '[', '.']).collect();
    let mut refused = 0;
    for _ in 0..3000 {
        let mut mangled = words.clone();
        let (at, other) = (rng.usize(..words.len()), words[rng.usize(..words.len())]);
        match rng.u8(..8) {
            0 => mangled.truncate(at),
            1 => mangled[at] = "",
            2 => {
                mangled[at] = rng.choice(["-1", "0x1p", "1e99999999999", "0.e-", "é", "$"]).unwrap()
            }
            _ => mangled[at] = other,
        }
        let text = mangled.concat();
        if let Err(error) = compile(&text) {
            assert!(error.span.0 as usize <= text.len());
            refused += 1;
        }
    }
    assert!(refused > 1500, "{refused}");
}
