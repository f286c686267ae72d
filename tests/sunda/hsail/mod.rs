//! The HSAIL front end, judged by what kernels compute and by what errors say.

mod brig;
mod calls;
mod convert;
mod diagnostics;
mod float;
mod forms;
mod groups;
mod integer;
mod memory;
mod old;
mod packed;

use crate::support::{Kernel, array, grid};

const HEADER: &str = "module &m:1:0:$full:$large:$default;";
const OLD_HEADER: &str = "version 0:95: $full : $large;";

/// A module whose kernel `k` runs `body`, from line 3, with its one parameter in `$d8`, the
/// work-item's number in `$s9` and the address of that word of the parameter in `$d9`. It stores
/// `$s0` there at the end.
fn module(declarations: &str, body: &str) -> String {
    format!(
        "{declarations} kernel &k(kernarg_u64 %data) {{
ld_kernarg_u64 $d8, [%data]; workitemflatabsid_u32 $s9; cvt_u64_u32 $d9, $s9; mad_u64 $d9, $d9, 4, $d8;
{body}
st_global_u32 $s0, [$d9];
}};"
    )
}

fn kernel(declarations: &str, body: &str) -> Kernel {
    Kernel::new(&module(&format!("{HEADER} {declarations}"), body), "k")
}

/// Runs one work-group, and checks each work-item's `$s0` against `expected` of its number.
#[track_caller]
fn check_kernel(kernel: &Kernel, items: u32, expected: impl Fn(u32) -> u32) {
    let mut results = vec![0u32; items as usize];
    kernel.run(grid(1, items), [array(&mut results)]);
    assert_eq!(results, (0..items).map(expected).collect::<Vec<_>>());
}

#[track_caller]
fn check(items: u32, declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    check_kernel(&kernel(declarations, body), items, expected);
}
