//! Segments, addresses, initialisers and atomics.

use sunda::device::Grid;

use super::forms::{Ty, types};
use super::{HEADER, check, kernel};
use crate::support::{Kernel, array, grid, random_words, scalar};

#[test]
fn every_type_moves_unaligned_through_every_segment() {
    let bytes: Vec<u8> = bytemuck::cast_slice(&random_words(20)).to_vec();
    for (turn, ty) in types("u8 s8 u16 s16 f16 u32 s32 f32 u64 s64 f64 b128").enumerate() {
        let (length, bank) = (turn % 4 + 1, ["s", "s", "s", "d", "q"][ty.1.ilog2() as usize - 3]);
        let registers: Vec<_> = (0..length).map(|number| format!("${bank}{number}")).collect();
        let (vector, value) = match length {
            1 => (String::new(), registers[0].clone()),
            _ => (format!("_v{length}"), format!("({})", registers.join(", "))),
        };
        let mut body = format!(
            "global_u8 %global[80]; group_u8 %group[80]; private_u8 %private[80]; spill_u8 %spill[80];
             ld{vector}_{ty} {value}, [$d8+5];"
        );
        for segment in ["global", "group", "private", "spill"] {
            body += &format!(
                "st{vector}_{segment}_{ty} {value}, [%{segment}][3];
                 ld{vector}_{segment}_{ty} {value}, [%{segment}][3];"
            );
        }
        let mut data = [&bytes[..], &[0; 80]].concat();
        let kernel = kernel("", &format!("{body} st{vector}_{ty} {value}, [$d8+81];"));
        kernel.run(grid(1, 1), [array(&mut data)]);
        let size = length * ty.1 as usize / 8;
        assert_eq!(data[81..][..size], bytes[5..][..size], "{ty}");
        assert!(data[81 + size..].iter().all(|&byte| byte == 0), "{ty}");
    }
}

#[test]
fn initialisers_give_their_bytes() {
    let declarations = "decl prog readonly_b8 &table[];
        prog align(8) const readonly_b8 &table[] =
            {s8(-2), align(4), f32(0x1.8p1f), u16[](010, 0x20), f16x2(1.5h, -0H0001), f64(.5e1)};
        global_s16 &shorts[2] = s16[](-1, 2); global_u32 &zero; global_u8x4 &one = u8x4(1, 2, 3, 4);";
    let words = [0xfe, 0x4040_0000, 0x0020_0008, 0x3e00_8001, 0, 0x4014_0000];
    let body = "sub_u64 $d0, $d9, $d8; ld_readonly_u32 $s0, [&table][$d0];";
    check(6, declarations, body, |item| words[item as usize]);
    let body = "lda_global_u64 $d0, [&shorts][4]; ld_s16 $s0, [$d0-4]; ld_global_u32 $s1, [&zero];
        ld_global_u8 $s2, [&one][1]; mad_u32 $s0, $s0, $s2, $s1;";
    check(1, declarations, body, |_| -3i32 as u32);
}

#[test]
fn flat_addresses_reach_each_segment() {
    for (segment, bit) in [("group", 2), ("private", 4)] {
        let body = format!(
            "{segment}_u32 %before[3]; {segment}_u32 %words[40]; shl_u32 $s1, $s9, 2;
             lda_{segment}_u32 $s1, [%words][$s1]; stof_{segment}_u64_u32 $d0, $s1; st_u32 $s9, [$d0];
             ftos_{segment}_nonull_u32_u64 $s2, $d0; ld_{segment}_u32 $s0, [$s2];
             segmentp_private_b1_u64 $c0, $d0; cvt_u32_b1 $s3, $c0; mad_u32 $s0, $s0, 2, $s3;
             segmentp_group_b1_u64 $c0, $d0; cvt_u32_b1 $s3, $c0; mad_u32 $s0, $s0, 2, $s3;
             segmentp_global_b1_u64 $c0, $d0; cvt_u32_b1 $s3, $c0; mad_u32 $s0, $s0, 2, $s3;"
        );
        check(40, "", &body, |item| item * 8 + bit);
        let null = format!(
            "nullptr_{segment}_u32 $s1; nullptr_u64 $d1;
             stof_{segment}_u64_u32 $d0, $s1; cmp_eq_b1_u64 $c0, $d0, $d1;
             ftos_{segment}_u32_u64 $s2, $d1; cmp_eq_b1_u32 $c1, $s2, $s1; and_b1 $c0, $c0, $c1;
             segmentp_{segment}_b1_u64 $c1, $d1; and_b1 $c0, $c0, $c1;
             segmentp_global_nonull_b1_u64 $c1, $d8; and_b1 $c0, $c0, $c1; cvt_u32_b1 $s0, $c0;"
        );
        check(1, "", &null, |_| 1);
    }
}

#[test]
fn dynamic_group_memory_follows_the_variables_that_a_kernel_reaches() {
    let declarations = "group_u32 &unused[1000]; group_u8 &first;";
    let body = "group_u64 %second[2]; st_group_u8 1, [&first]; st_group_u64 -1, [%second][8];
        groupbaseptr_u32 $s1; mad_u32 $s1, $s9, 4, $s1; st_group_u32 $s9, [$s1+24]; barrier;
        lda_group_u32 $s0, [%second]; ld_group_u32 $s2, [$s1+20]; add_u32 $s0, $s0, $s2;";
    let mut results = [0u32; 16];
    kernel(declarations, body).run(Grid { shared_bytes: 64, ..grid(1, 16) }, [array(&mut results)]);
    assert_eq!(results, std::array::from_fn(|item| item as u32 + 7));
}

#[test]
fn kernel_arguments_have_addresses() {
    let text = format!(
        "{HEADER} kernel &k(kernarg_u8 %a, align(16) kernarg_u16 %b[4], kernarg_u64 %out) {{
            ld_kernarg_u64 $d0, [%out]; workitemabsid_u64 $d1, 0; shl_u64 $d1, $d1, 1; add_u64 $d0, $d0, $d1;
            ld_kernarg_u16 $s0, [%b][$d1];
            lda_kernarg_u64 $d2, [%b][2]; ld_kernarg_u16 $s1, [$d2]; add_u32 $s0, $s0, $s1;
            kernargbaseptr_u64 $d2; ld_kernarg_u8 $s1, [$d2]; add_u32 $s0, $s0, $s1;
            st_global_u16 $s0, [$d0]; }};"
    );
    let mut results = [0u16; 4];
    let arguments = [scalar(100u8), scalar(0x0004_0003_0020_0001u64), array(&mut results)];
    Kernel::new(&text, "k").run(grid(1, 4), arguments);
    assert_eq!(results, [133, 164, 135, 136]);
}

#[test]
fn the_small_model_has_32_bit_pointers() {
    let text = "module &m:1:0:$base:$small:$near; global_u32 &table[2] = u32[](10, 20);
        kernel &k(kernarg_u32 %out) {
            group_u32 %words[4]; workitemabsid_u32 $s1, 0; shl_u32 $s1, $s1, 2;
            and_b32 $s2, $s1, 4; lda_global_u32 $s2, [&table][$s2]; ld_u32 $s0, [$s2];
            lda_group_u32 $s2, [%words][$s1]; stof_group_u32_u32 $s2, $s2; st_u32 $s0, [$s2];
            ld_group_u32 $s0, [%words][$s1];
            ld_kernarg_u32 $s2, [%out]; add_u32 $s2, $s2, $s1; add_u32 $s2, $s2, 8;
            st_global_u32 $s0, [$s2-8]; };";
    let mut results = [0u32; 4];
    Kernel::new(text, "k").run(grid(1, 4), [array(&mut results)]);
    assert_eq!(results, [10, 20, 10, 20]);
}

#[test]
fn atomics_of_every_type() {
    type Reference = fn(i128, i128) -> i128;
    let operations: [(&str, &str, Reference); 13] = [
        ("add", "us", |old, x| old + x),
        ("sub", "us", |old, x| old - x),
        ("min", "us", i128::min),
        ("max", "us", i128::max),
        ("and", "b", |old, x| old & x),
        ("or", "b", |old, x| old | x),
        ("xor", "b", |old, x| old ^ x),
        ("exch", "b", |_, x| x),
        ("st", "b", |_, x| x),
        ("ld", "b", |old, _| old),
        ("cas", "b", |old, x| if old == x { 77 } else { old }),
        ("wrapinc", "u", |old, x| if old >= x { 0 } else { old + 1 }),
        ("wrapdec", "u", |old, x| if old == 0 || old > x { x } else { old - 1 }),
    ];
    let pairs = [(0i64, 5i64), (5, 5), (3, 5), (-2, 5), (5, -2), (1 << 40, 6)];
    let mut orders = ["rlx_wave", "scacq_wg", "screl_agent", "scar_system"].into_iter().cycle();
    for (name, letters, reference) in operations {
        for ty in letters.chars().flat_map(|letter| [Ty(letter, 32, 1), Ty(letter, 64, 1)]) {
            let (bank, plain, order) =
                (if ty.1 == 32 { "$s" } else { "$d" }, ty.1, orders.next().unwrap());
            let instruction = |place: &str, address: &str| match name {
                "st" => format!("atomicnoret_st{place}_screl_system_{ty} {address}, {bank}2;"),
                "ld" => format!("atomic_ld{place}_scacq_system_{ty} {bank}1, {address};"),
                "cas" => format!("atomic_cas{place}_{order}_{ty} {bank}1, {address}, {bank}2, 77;"),
                _ => format!("atomic_{name}{place}_{order}_{ty} {bank}1, {address}, {bank}2;"),
            };
            let body = format!(
                "group_u64 %cells[6]; shl_u32 $s5, $s9, 3; cvt_u64_u32 $d5, $s9; mad_u64 $d5, $d5, 32, $d8;
                 ld_u{plain} {bank}1, [$d5]; ld_u{plain} {bank}2, [$d5+8];
                 st_group_u{plain} {bank}1, [%cells][$s5]; {} memfence_scar_system; {}
                 st_u{plain} {bank}1, [$d5+16];
                 ld_group_u{plain} {bank}1, [%cells][$s5]; st_u{plain} {bank}1, [$d5+24]; ret;",
                instruction("_group", "[%cells][$s5]"),
                instruction(if ty.1 == 32 { "_global" } else { "" }, "[$d5]"),
            );
            let mut rows = pairs.map(|(old, x)| [old, x, 0, 0]);
            kernel("", &body).run(grid(1, 6), [array(&mut rows)]);
            let number = |bits: i64| ty.number(bits as u128);
            for ((old, x), row) in pairs.into_iter().zip(rows) {
                let new = number(reference(number(old), number(x)) as i64);
                assert_eq!(row.map(number), [new, number(x), number(old), new], "{name}_{ty}");
            }
        }
    }
}
