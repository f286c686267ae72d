//! Shows a kernel's code at each stage of its compilation.

use std::cell::RefCell;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::llvm::Error;

/// Keeps a file's name within what file systems allow.
const NAME_CHARACTERS: usize = 100;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

thread_local! {
    static CAPTURED: RefCell<Option<String>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Ir,
    Llvm,
    Assembly,
    Ptx,
}

/// From now on, every compilation leaves its files in `folder`.
pub fn start(folder: PathBuf) -> io::Result<()> {
    fs::create_dir_all(&folder)?;
    FOLDER.get_or_init(|| folder);
    Ok(())
}

/// Gives the assembly of all that `compile` compiles on this thread.
pub fn capture_assembly<T, E>(compile: impl FnOnce() -> Result<T, E>) -> Result<String, E> {
    CAPTURED.set(Some(String::new()));
    let outcome = compile();
    let assembly = CAPTURED.take().unwrap_or_default();
    outcome.map(|_| assembly)
}

/// The files of one compilation.
pub struct Dump {
    stem: Option<PathBuf>,
}

impl Dump {
    /// `name` is only asked for if there is a folder to dump into.
    pub fn new(name: impl FnOnce() -> String) -> Self {
        static NUMBER: AtomicU32 = AtomicU32::new(1);
        let stem = FOLDER.get().map(|folder| {
            let name: String = (name().chars().take(NAME_CHARACTERS))
                .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
                .collect();
            let number = NUMBER.fetch_add(1, Ordering::Relaxed);
            folder.join(format!("{}-{number:03}-{name}", std::process::id()))
        });
        Self { stem }
    }

    /// Adds to a stage's file. `text` is only asked for if someone is looking.
    pub fn add(
        &self,
        stage: Stage,
        text: impl FnOnce() -> Result<String, Error>,
    ) -> Result<(), Error> {
        let is_captured = stage == Stage::Assembly && CAPTURED.with_borrow(Option::is_some);
        if self.stem.is_none() && !is_captured {
            return Ok(());
        }
        let text = text()?;
        if is_captured {
            CAPTURED.with_borrow_mut(|captured| captured.get_or_insert_default().push_str(&text));
        }
        if let Some(stem) = &self.stem {
            let path = stem.with_extension(stage.extension());
            let file = OpenOptions::new().create(true).append(true).open(&path);
            if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
                // A full disk is no reason to refuse a kernel.
                _ = writeln!(io::stderr(), "[sunda] could not write {}: {error}", path.display());
            }
        }
        Ok(())
    }
}

impl Stage {
    fn extension(self) -> &'static str {
        match self {
            Self::Ir => "ir",
            Self::Llvm => "ll",
            Self::Assembly => "s",
            Self::Ptx => "ptx",
        }
    }
}
