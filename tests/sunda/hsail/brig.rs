//! BRIG, whole and damaged. `sample.brig` is `HSAILasm sample.hsail -o sample.brig`.

use sunda::hsail::{self, DamagedBrig};

use super::check_kernel;
use super::diagnostics::{SAMPLE, compile};
use crate::support::{Kernel, array, grid};

const BRIG: &[u8] = include_bytes!("../../kernels/sample.brig");

fn disassemble(file: &[u8]) -> Result<String, DamagedBrig> {
    hsail::disassemble(file, hsail::find_brig(file).unwrap())
}

#[test]
fn it_lowers_as_its_text_does() {
    let lowered = |text: &str| {
        let module = hsail::parse(text.into()).unwrap();
        let kernels = module.kernel_names().into_iter().map(|name| module.lower(&name).unwrap());
        let variables = module.globals().values().map(|it| (it.size, it.align, it.initial.clone()));
        let kernels =
            kernels.map(|kernel| (kernel.to_string(), kernel.parameters, kernel.max_threads));
        (kernels.collect::<Vec<_>>(), variables.collect::<Vec<_>>())
    };
    let listing = disassemble(BRIG).unwrap();
    assert_eq!(lowered(&listing), lowered(SAMPLE));
    check_kernel(&Kernel::new(&listing, "squares"), 40, |item| item * item + 1);
}

#[test]
fn it_is_found_in_elf() {
    let wrapped = [&b"\x7fELF"[..], &[0; 60], BRIG, &[0; 100]].concat();
    assert_eq!(
        disassemble(&wrapped).unwrap().lines().count(),
        disassemble(BRIG).unwrap().lines().count()
    );
    assert_eq!(hsail::find_brig(b"// HSA BRIG is mentioned here"), None);
}

#[test]
fn a_fault_shows_the_instruction_and_its_position() {
    let kernel = Kernel::new(&disassemble(BRIG).unwrap(), "squares");
    let line = kernel.line_of(&kernel.fault(grid(1, 2), [array(&mut [0u32])]));
    let (instruction, position) = line.split_once(" // byte ").unwrap();
    assert_eq!(instruction, "st_global_align(4)_u32 $s0, [$d0+0];");
    // The entry's kind is that of a memory instruction.
    assert_eq!(BRIG[position.parse::<usize>().unwrap() + 2..][..2], [0x08, 0x20]);
}

#[test]
fn a_truncated_file_says_where_it_ends() {
    for length in 8..BRIG.len() {
        assert_eq!(disassemble(&BRIG[..length]).unwrap_err().offset, length);
    }
}

#[test]
fn damage_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for at in (8..BRIG.len()).step_by(2) {
        let mut damaged = BRIG.to_vec();
        damaged[at] = rng.choice([0, 0xff, BRIG[at] ^ 1, BRIG[at].wrapping_add(4)]).unwrap();
        match disassemble(&damaged) {
            Ok(listing) => refused += usize::from(compile(&listing).is_err()),
            Err(error) => {
                assert!(error.offset <= BRIG.len(), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > BRIG.len() / 6, "{refused}");
}
