//! `printf`, `assert`, traps and the heap.

use std::process::Command;

use sunda::device::FaultKind;
use sunda::ir::Trap;

use crate::support::{Kernel, array, grid, scalar};

fn kernel(name: &str) -> Kernel {
    Kernel::new(include_str!("../kernels/services.ptx"), name)
}

#[test]
fn printf_returns_the_number_of_its_arguments() {
    let mut results = [-7; 4];
    kernel("print").run(grid(1, 4), [array(&mut results)]);
    assert_eq!(results, [-7, 4, -7, 4]);
}

/// Runs the test above in a process of its own, to see its standard output.
#[test]
fn printf_writes_a_line_for_each_active_thread() {
    let mut tests = Command::new(std::env::current_exe().unwrap());
    let output = tests.args(["--nocapture", "printf_returns"]).output().unwrap().stdout;
    let expected =
        "thread 1: größe   0.25 -1099511627776%\nthread 3: größe   0.75 -1099511627776%\n";
    let output = String::from_utf8_lossy(&output);
    assert!(output.contains(expected), "{output}");
}

#[test]
fn a_failed_assertion_names_its_source_and_thread() {
    let kernel = kernel("check");
    kernel.run(grid(3, 50), [scalar(150u32)]);
    let fault = kernel.fault(grid(3, 50), [scalar(137u32)]);
    assert_eq!((fault.block, fault.thread), ([2, 0, 0], [37, 0, 0]));
    let FaultKind::Assertion { message, file, line, function } = fault.kind else {
        panic!("{fault:?}")
    };
    assert_eq!((&*message, &*file, line), ("global_id() != forbidden", "services.cu", 12));
    assert!(function.contains("check"), "{function}");
}

#[test]
fn a_trap_names_its_thread() {
    let kernel = kernel("trap");
    kernel.run(grid(3, 50), [scalar(150u32)]);
    let fault = kernel.fault(grid(3, 50), [scalar(99u32)]);
    assert_eq!(kernel.line_of(&fault), "trap;");
    assert_eq!(
        (fault.kind, fault.block, fault.thread),
        (FaultKind::Trap(Trap::Requested), [1, 0, 0], [49, 0, 0])
    );
}

#[test]
fn allocations_pass_between_threads_and_are_reused() {
    // All blocks together ask for more than the 8 MiB that CUDA's heap has.
    let mut sums = vec![0u32; 600 * 100];
    kernel("exchange_allocations").run(grid(600, 100), [array(&mut sums)]);
    let expected = |id: u32| (0..=(id + 1) % 100).map(|i| i + id / 100).sum::<u32>();
    assert!(sums.into_iter().eq((0..600 * 100).map(expected)));
}

#[test]
fn malloc_gives_null_when_it_cannot_serve() {
    let kernel = kernel("allocate");
    for bytes in [1 << 50, u64::MAX] {
        let mut pointer = [1u64];
        kernel.run(grid(1, 1), [scalar(bytes), array(&mut pointer)]);
        assert_eq!(pointer, [0]);
    }
}

#[test]
fn an_allocation_outlives_its_launch_and_is_freed_once() {
    let (allocate, mut pointer) = (kernel("allocate"), [0u64]);
    let release = allocate.sibling("release");
    release.run(grid(1, 1), [array(&mut pointer)]);
    allocate.run(grid(1, 1), [scalar(100u32), array(&mut pointer)]);
    assert!(pointer[0] != 0 && pointer[0] % 16 == 0);
    let fault = release.fault(grid(1, 1), [array(&mut [pointer[0] + 4])]);
    assert_eq!(fault.kind, FaultKind::BadFree(pointer[0] + 4));
    assert_eq!(
        release.fault(grid(1, 2), [array(&mut pointer)]).kind,
        FaultKind::BadFree(pointer[0])
    );
}
