//! Random programs, run by Sunda as PTX and by an evaluator as trees.
//!
//! The generator need not be careful: the evaluator finds each statement that races, leaves its
//! buffer or synchronises where threads have diverged, and those are deleted.
//!
//! `SUNDA_FUZZ_COUNT` and `SUNDA_FUZZ_SEED` set the number of programs and the first seed. A wrong
//! program is shrunk, printed, and saved under `target/tmp`.

mod evaluate;
mod generate;
mod memory;
mod print;
mod program;
mod shrink;

use std::panic::catch_unwind;
use std::path::Path;

use sunda::device::{DeviceError, FaultKind};

use self::evaluate::Buffers;
use self::program::{Program, Space, initial_contents};
use crate::support::{Kernel, array, scalar};

/// The run ends once this many programs have been wrong.
const MOST_FAILURES: usize = 5;

#[test]
fn random_programs_agree_with_the_evaluator() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count): (u64, u64) =
        (setting("SUNDA_FUZZ_SEED", 0), setting("SUNDA_FUZZ_COUNT", 150));
    let failures: Vec<String> =
        (first..first + count).filter_map(check).take(MOST_FAILURES).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Describes the failure, if the seed's program fails.
fn check(seed: u64) -> Option<String> {
    // With `--nocapture` this names the program that brings the process down.
    eprint!("{seed} ");
    let mut program = generate::program(seed);
    let expected = evaluate::repair(&mut program);
    let mut problem = compare(&program, &expected).err()?;
    shrink::shrink(&mut program, |smaller| {
        let expected = evaluate::run(smaller).ok();
        let failure = expected.and_then(|expected| compare(smaller, &expected).err());
        failure.map(|found| problem = found).is_some()
    });
    let text = format!("// {problem}\n{}", print::ptx(&program));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.ptx"));
    std::fs::write(&path, &text).unwrap();
    eprintln!("\nseed {seed}:\n{text}");
    Some(format!("seed {seed} ({}): {problem}", path.display()))
}

/// Buffers that end at the last byte used must give the right output, and a byte less must fault.
fn compare(program: &Program, expected: &Buffers) -> Result<(), String> {
    let run = || {
        let kernel = Kernel::new(&print::ptx(program), "random");
        let lengths = expected.each_ref().map(Vec::len);
        let output = launch(&kernel, program, lengths).map_err(|error| match error {
            DeviceError::Fault(fault) => format!("{fault:?} at `{}`", kernel.line_of(&fault)),
            other => other.to_string(),
        })?;
        let mut wrong = (0..output.len()).filter(|&byte| output[byte] != expected[1][byte]);
        if let Some(byte) = wrong.next() {
            let (got, want, more) = (output[byte], expected[1][byte], wrong.count());
            return Err(format!(
                "output byte {byte} is {got:#x}, not {want:#x}; {more} more are wrong"
            ));
        }
        // A translation drops unused loads, and with them their faults.
        for short in (0..2).filter(|&buffer| lengths[buffer] > 0 && !crate::nvptx::is_in_use()) {
            let mut lengths = lengths;
            lengths[short] -= 1;
            match launch(&kernel, program, lengths) {
                Err(DeviceError::Fault(fault)) if matches!(&fault.kind, FaultKind::Memory(m) if m.parameter == Some(short as u32)) =>
                    {}
                other => {
                    return Err(format!("buffers of {lengths:?} bytes gave {:?}", other.err()));
                }
            }
        }
        Ok(())
    };
    catch_unwind(run).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(text.lines().next().unwrap_or_default().to_owned())
    })
}

/// Gives the output.
fn launch(kernel: &Kernel, program: &Program, lengths: [usize; 2]) -> Result<Vec<u8>, DeviceError> {
    let initial =
        [Space::Input, Space::Output].map(|space| initial_contents(space, program.bytes(space)));
    let mut words = initial.clone();
    let [input, output] = words.each_mut().map(|words| bytemuck::cast_slice_mut::<u32, u8>(words));
    let (output, beyond) = output.split_at_mut(lengths[1]);
    let [a, b, c] = program.scalars.map(scalar);
    let outcome =
        kernel.try_run(program.grid, [array(&mut input[..lengths[0]]), array(output), a, b, c]);
    assert!(bytemuck::cast_slice(&initial[1]).ends_with(beyond), "a store passed the output's end");
    outcome.map(|()| output.to_vec())
}
