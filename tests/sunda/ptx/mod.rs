//! The PTX front end, judged by what kernels compute and by what errors say.

mod bits;
mod calls;
mod convert;
mod coverage;
mod diagnostics;
mod float;
mod formats;
mod forms;
mod integer;
mod matrix;
mod memory;
mod syntax;
mod video;
mod warp;

use crate::support::{Kernel, array, grid};

const HEADER: &str = ".version 9.2\n.target sm_90\n.address_size 64\n";

/// A module whose kernel `k` runs `body` with its one parameter in `data`, the thread's number in
/// `t` and the address of that word of `data` in `mine`. It may use `%p`, `%h`, `%r` and `%d`
/// registers, of 1, 16, 32 and 64 bits.
fn module(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}
.entry k(.param .u64 pointer) {{
.reg .pred %p<16>; .reg .b16 %h<16>; .reg .b32 %r<100>, t; .reg .b64 %d<100>, data, mine;
ld.param.u64 data, [pointer]; mov.u32 t, %tid.x; mad.wide.u32 mine, t, 4, data;
{body}
}}"
    )
}

/// Runs one block of a [`module`], and gives what each thread leaves in `%r0`.
#[track_caller]
fn per_thread(threads: u32, declarations: &str, body: &str) -> Vec<u32> {
    let text = module(declarations, &format!("{body}\nst.u32 [mine], %r0;"));
    let mut results = vec![0; threads as usize];
    Kernel::new(&text, "k").run(grid(1, threads), [array(&mut results)]);
    results
}

/// Checks each thread's `%r0` against `expected` of its number.
#[track_caller]
fn check_threads(threads: u32, declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let expected: Vec<_> = (0..threads).map(expected).collect();
    assert_eq!(per_thread(threads, declarations, body), expected, "{body}");
}
