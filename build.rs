//! Links what LLVM needs statically, so that the library runs wherever the C library does.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each archive, and the name under which `llvm-sys` or Rust asks for it as a shared library.
/// `llvm-sys` asks for libxml2 too, which nothing reaches.
const ARCHIVES: [(&str, &str); 4] = [
    ("libstdc++.a", "libstdc++.a"),
    ("libgcc_eh.a", "libgcc_s.a"),
    ("libz.a", "libz.a"),
    ("libzstd.a", "libzstd.a"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    let llvm = PathBuf::from(env::var("LLVM_SYS_221_PREFIX")?);
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);

    // `./dev` fetches this compiler. Its libraries ask for no more than glibc 2.28.
    let portable = Some(root.join(".tools/gcc/bin/cc")).filter(|compiler| compiler.exists());
    if let Some(compiler) = &portable {
        let sysroot = ask(compiler, "-print-sysroot")?;
        println!("cargo::rustc-link-arg-cdylib=--sysroot={}", sysroot.display());
        println!("cargo::rustc-link-arg-cdylib=-L{}/usr/lib64", sysroot.display());
    }
    let compiler = portable.unwrap_or("cc".into());

    // The linker searches this folder first, and finds no shared library in it to prefer.
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    for (name, alias) in ARCHIVES {
        fs::copy(find_archive(&llvm, &compiler, name)?, folder.join(alias))?;
    }
    println!("cargo::rustc-link-search=native={}", folder.display());

    // The JVM unloads a library with its class loader, although its threads may still run.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");

    // The C compiler drives the linker, so it takes a source file there too.
    let source = root.join("src/jvm/no_destructors.c");
    println!("cargo::rerun-if-changed={}", source.display());
    println!("cargo::rustc-link-arg={}", source.display());
    Ok(())
}

/// Looks beside LLVM, then where `compiler` and the system's own do.
fn find_archive(llvm: &Path, compiler: &Path, name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let question = format!("-print-file-name={name}");
    [llvm.join("lib").join(name), ask(compiler, &question)?, ask("cc".as_ref(), &question)?]
        .into_iter()
        .find(|path| path.is_file())
        .ok_or_else(|| format!("{name} is not installed; `./dev jar` sets up the tools").into())
}

fn ask(compiler: &Path, question: &str) -> Result<PathBuf, Box<dyn Error>> {
    let answer = Command::new(compiler).arg(question).output()?.stdout;
    Ok(String::from_utf8(answer)?.trim().into())
}
