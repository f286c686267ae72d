//! Alignment, bounds in every space, and modules with 32-bit pointers.

use sunda::device::{FaultKind, MemoryFault, MemoryProblem};

use crate::support::{Kernel, array, grid, scalar};

/// Thread `t` runs `access` on `[%address]`, which is `start + t * stride` bytes into a space of
/// 1,024 bytes.
fn accessor(space: &str, generic: bool, access: &str) -> Kernel {
    let base = if space == "global" {
        "ld.param.u64 %address, [buffer]"
    } else {
        "mov.u64 %address, memory"
    };
    let declaration = match space {
        "global" => String::new(),
        _ => format!(".{space} .align 16 .b8 memory[1024];"),
    };
    let (outside, inside) =
        if space == "local" { ("", &*declaration) } else { (&*declaration, "") };
    let (conversion, access) = match generic {
        true => (format!("cvta.{space}.u64 %address, %address;"), access.to_owned()),
        false => (String::new(), access.replacen('.', &format!(".{space}."), 1)),
    };
    let text = format!(
        ".version 8.0
        .target sm_80
        .address_size 64
        {outside}
        .visible .entry k(.param .u64 buffer, .param .s32 start, .param .s32 stride) {{
            .reg .b32 %r<4>; .reg .b64 %address, %d; {inside}
            ld.param.s32 %r0, [start]; ld.param.s32 %r1, [stride]; mov.u32 %r2, %tid.x;
            mad.lo.s32 %r3, %r2, %r1, %r0; cvt.s64.s32 %d, %r3;
            {base}; {conversion} add.s64 %address, %address, %d;
            {access};
            ld.param.u64 %d, [buffer]; st.global.u32 [%d], %r0;
        }}"
    );
    Kernel::new(&text, "k")
}

/// The faulting thread and what it did, if any thread faults.
fn outcome(kernel: &Kernel, threads: u32, start: i32, stride: i32) -> Option<(u32, MemoryFault)> {
    let mut buffer = [0u32; 256];
    let arguments = [array(&mut buffer), scalar(start as u32), scalar(stride as u32)];
    let sunda::device::DeviceError::Fault(fault) =
        kernel.try_run(grid(1, threads), arguments).err()?
    else {
        panic!("the launch was refused")
    };
    assert!(kernel.line_of(&fault).contains("[%address]"), "{}", kernel.line_of(&fault));
    let FaultKind::Memory(memory) = fault.kind else { panic!("{fault:?}") };
    Some((fault.thread[0], memory))
}

/// Each access with its size, in every space that allows it, by name and by generic address.
fn accessors() -> impl Iterator<Item = (String, Kernel, i32)> {
    let accesses = [
        ("ld.u16 %r0, [%address]", 2, "global shared local const"),
        ("st.u32 [%address], %r2", 4, "global shared local"),
        ("ld.v4.u32 {%r0, %r1, %r2, %r3}, [%address]", 16, "global shared local const"),
        ("atom.add.u64 %d, [%address], 1", 8, "global shared"),
    ];
    accesses.into_iter().flat_map(|(access, size, spaces)| {
        spaces.split(' ').flat_map(|space| [(space, false), (space, true)]).map(
            move |(space, generic)| {
                (
                    format!("`{access}` in {space}, generic: {generic}"),
                    accessor(space, generic, access),
                    size,
                )
            },
        )
    })
}

#[test]
fn a_misaligned_access_faults() {
    for (name, kernel, size) in accessors() {
        let misaligned = MemoryProblem::Misaligned { align: size as u32 };
        assert_eq!(outcome(&kernel, 40, size, size), None, "{name}");
        for (start, stride, thread) in [(size / 2, size, 0), (1, 0, 0), (0, size + size / 2, 1)] {
            let (culprit, fault) = outcome(&kernel, 32, start, stride).expect(&name);
            assert_eq!((culprit, fault.problem), (thread, misaligned), "{name}");
        }
    }
}

#[test]
fn an_access_outside_its_space_faults() {
    for (name, kernel, size) in accessors() {
        assert_eq!(outcome(&kernel, 20, 1024 - 20 * size, size), None, "{name}");
        for start in [-size, 1 << 24] {
            assert!(outcome(&kernel, 20, start, size).is_some(), "{name}, from {start}");
        }
        if name.contains("global") {
            let (culprit, fault) = outcome(&kernel, 21, 1024 - 20 * size, size).expect(&name);
            let beyond = MemoryProblem::OutOfBounds { length: 1024 };
            assert_eq!((culprit, fault.problem, fault.offset), (20, beyond, 1024), "{name}");
        }
    }
}

/// Reverses each block's words through shared and local memory, and adds a module variable.
const NARROW: &str = "
    .version 6.0
    .target sm_50
    .address_size 32
    .global .u32 bias = 1000;
    .global .u32 pointer = generic(bias);
    .func (.reg .u32 value) fetch(.reg .u32 address) { ld.u32 value, [address]; ret; }
    .visible .entry reverse(.param .u32 input, .param .u32 output) {
        .shared .u32 tile[40];
        .local .u32 cell;
        .reg .u32 t, offset, p, v, w;
        mov.u32 t, %tid.x; mov.u32 offset, %ctaid.x;
        mad.lo.u32 offset, offset, 40, t; shl.b32 offset, offset, 2;
        ld.param.u32 p, [input]; add.u32 p, p, offset; call (v), fetch, (p);
        mov.u32 p, tile; mad.lo.u32 p, t, 4, p; st.shared.u32 [p], v;
        bar.sync 0;
        cvta.shared.u32 p, tile; mad.lo.s32 p, t, -4, p; ld.u32 v, [p+156];
        st.local.u32 [cell], v; cvta.local.u32 p, cell; call (v), fetch, (p);
        ld.global.u32 p, [pointer]; call (w), fetch, (p); add.u32 v, v, w;
        ld.param.u32 p, [output]; cvta.to.global.u32 p, p; add.u32 p, p, offset;
        st.global.u32 [p], v;
    }";

#[test]
fn a_module_with_32_bit_pointers_reaches_every_space() {
    let (mut input, mut output) = ((0..120).collect::<Vec<u32>>(), [0u32; 120]);
    Kernel::new(NARROW, "reverse").run(grid(3, 40), [array(&mut input), array(&mut output)]);
    assert_eq!(output, std::array::from_fn(|id| (1000 + id / 40 * 40 + 39 - id % 40) as u32));
}

#[test]
fn a_module_with_32_bit_pointers_is_bounds_checked() {
    let arguments = &mut ([0u32; 120], [0u32; 119]);
    let fault = Kernel::new(NARROW, "reverse")
        .fault(grid(3, 40), [array(&mut arguments.0), array(&mut arguments.1)]);
    let FaultKind::Memory(memory) = fault.kind else { panic!("{fault:?}") };
    assert_eq!((memory.parameter, memory.offset, memory.write), (Some(1), 476, true));
}
