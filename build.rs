//! Links what LLVM needs statically, so that the library runs wherever the C library does.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `llvm-sys` asks for these as shared libraries. It asks for libxml2 too, which nothing reaches.
const ARCHIVES: [&str; 3] = ["libstdc++.a", "libz.a", "libzstd.a"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let llvm = PathBuf::from(env::var("LLVM_SYS_221_PREFIX")?);

    // The linker searches this folder first, and finds no shared library in it to prefer.
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for name in ARCHIVES {
        fs::copy(find_archive(&llvm, name)?, folder.join(name))?;
    }
    println!("cargo::rustc-link-search=native={}", folder.display());

    // The JVM unloads a library with its class loader, although its threads may still run.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");

    // The C compiler drives the linker, so it takes a source file there too.
    let source = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("src/jvm/no_destructors.c");
    println!("cargo::rerun-if-changed={}", source.display());
    println!("cargo::rustc-link-arg={}", source.display());
    Ok(())
}

/// Looks beside LLVM, then where the C compiler does.
fn find_archive(llvm: &Path, name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let answer = Command::new("cc").arg(format!("-print-file-name={name}")).output()?.stdout;
    [llvm.join("lib").join(name), String::from_utf8(answer)?.trim().into()]
        .into_iter()
        .find(|path| path.is_file())
        .ok_or_else(|| format!("{name} is not installed; `./dev jar` sets up the tools").into())
}
