//! NVIDIA's assembler, which `./dev test` installs.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use parking_lot::Mutex;

const PTXAS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/ptxas/bin/ptxas");

/// Panics unless the assembler takes the text. Says so once if it is not installed.
pub fn assemble(text: &str) {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_installed = Path::new(PTXAS).exists();
    let mut seen = SEEN.lock();
    if !is_installed && seen.is_empty() {
        // Unlike `eprintln!`, this is shown when the test passes.
        let notice = format!("skipped NVIDIA's assembler: there is no {PTXAS}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    let is_new = seen.insert(text.to_owned());
    drop(seen);
    if !(is_installed && is_new) {
        return;
    }
    let mut child = Command::new(PTXAS)
        .args([
            "-arch=sm_90",
            "-O0",
            "-o",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/unused.cubin"),
            "-",
        ])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{text}", String::from_utf8_lossy(&output.stderr));
}
