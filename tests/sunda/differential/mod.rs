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

fn compare(program: &Program, expected: &[u8]) -> Result<(), String> {
    let run = || {
        let [mut input, mut output] = [Space::Input, Space::Output]
            .map(|space| initial_contents(space, program.bytes(space)));
        let [a, b, c] = program.scalars.map(scalar);
        let kernel = Kernel::new(&print::ptx(program), "random");
        kernel.run(program.grid, [array(&mut input), array(&mut output), a, b, c]);
        output
    };
    let got = catch_unwind(run).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        text.lines().next().unwrap_or_default().to_owned()
    })?;
    let want: Vec<u32> = expected.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut wrong = (0..want.len()).filter(|&word| got[word] != want[word]);
    let Some(word) = wrong.next() else { return Ok(()) };
    let (got, want, more) = (got[word], want[word], wrong.count());
    Err(format!("output word {word} is {got:#x}, not {want:#x}, and {more} more are wrong"))
}
