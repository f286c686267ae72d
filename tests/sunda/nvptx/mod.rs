//! The translation to PTX. NVIDIA's assembler must take it, and on the CPU it must do what the
//! original does.

mod programs;
pub mod ptxas;
mod round_trip;

use std::process::{Command, Stdio};
use std::sync::Arc;

use sunda::cpu::CpuDevice;
use sunda::device::Device;

use self::round_trip::RoundTrip;

/// With this set to a compute capability, all device tests run translated programs.
const SETTING: &str = "SUNDA_ROUND_TRIP";

/// These ask for what a translation does not keep: the lines of the CPU's own faults, and
/// 128-bit atomics.
const UNTRANSLATABLE: [&str; 2] = ["cannot_complete", "integer_atomics"];

pub fn is_in_use() -> bool {
    std::env::var_os(SETTING).is_some()
}

pub fn device(cpu: CpuDevice) -> Arc<dyn Device> {
    let cpu = Arc::new(cpu);
    match std::env::var(SETTING) {
        Ok(capability) => Arc::new(RoundTrip { cpu, capability: capability.parse().unwrap() }),
        Err(_) => cpu,
    }
}

/// Runs other tests of this binary again, in a process with the setting.
fn pass_translated(capability: u32, filters: &[&str]) {
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(filters).args(UNTRANSLATABLE.iter().flat_map(|name| ["--skip", name]));
    tests.env(SETTING, capability.to_string()).env("SUNDA_FUZZ_COUNT", "20");
    let output = tests.stderr(Stdio::null()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    for filter in filters {
        assert!(report.contains(filter), "no test is named {filter}");
    }
}

#[test]
fn whole_programs_survive() {
    pass_translated(
        120,
        &["control::", "synchronization::", "services::", "differential::", "reaches_every_space"],
    );
}

#[test]
fn instructions_survive() {
    pass_translated(
        86,
        &[
            "ptx::calls",
            "ptx::memory",
            "ptx::warp",
            "ptx::convert::from_integers",
            "ptx::float::singles",
            "ptx::float::approximations",
        ],
    );
}

#[test]
fn hsail_survives() {
    pass_translated(90, &["hsail::calls", "hsail::groups", "hsail::memory", "hsail::old"]);
}

#[test]
fn old_gpus_get_loops_for_the_instructions_they_lack() {
    pass_translated(52, &["ptx::warp", "ptx::memory::float_atomics", "ptx::float::approximations"]);
}
