//! CUDA C to PTX through NVRTC, NVIDIA's compiler library, which is loaded if it is installed.

mod library;

use std::ffi::CString;
use std::path::Path;

use once_cell::sync::OnceCell;

use self::library::Nvrtc;
use crate::ir::Location;

/// The source that is compiled, or a header that it may include.
pub struct File {
    pub name: String,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "compiling CUDA C needs NVRTC, but {0}. Install NVIDIA's CUDA Toolkit, or NVRTC alone with \
         `conda create -p FOLDER -c conda-forge cuda-nvrtc` and start Java with \
         -Dsunda.nvrtc=FOLDER; or compile ahead with `nvcc -ptx` and load the PTX"
    )]
    Absent(String),
    /// A failure that has no place in the source, such as an unknown option.
    #[error("{0}")]
    Request(String),
    #[error("{message}")]
    Source { message: String, location: Location },
}

#[derive(Clone, Copy)]
pub struct Compiler(&'static Nvrtc);

impl Compiler {
    /// Looks in `place`, or else where NVRTC is usually installed, until it is first found.
    pub fn find(place: Option<&Path>) -> Result<Self, Failure> {
        static FOUND: OnceCell<Nvrtc> = OnceCell::new();
        FOUND.get_or_try_init(|| Nvrtc::find(place)).map(Self).map_err(Failure::Absent)
    }

    /// Compiles the first file for a compute capability such as 86, or else for NVRTC's default.
    /// Needs a deep stack.
    pub fn compile(
        self,
        files: &[File],
        options: &[String],
        capability: Option<u32>,
    ) -> Result<String, Failure> {
        let names = c_strings(files.iter().map(|file| &*file.name))?;
        let texts = c_strings(files.iter().map(|file| without_marks(&file.text)))?;
        let options = [options, &self.own_options(options, capability)].concat();
        log::debug!("compiling {} with {} {options:?}", files[0].name, self.0.file.display());
        let (ptx, log) = self.0.run(&names, &texts, &c_strings(options.iter().map(|it| &**it))?);
        log.lines().for_each(|line| log::debug!("  {line}"));
        let ptx = ptx.ok_or_else(|| explain(&log, files))?;
        // NVRTC takes the files to lie in the working folder.
        let folder = std::env::current_dir().unwrap_or_default();
        Ok(files.iter().fold(ptx, |ptx, File { name, .. }| {
            ptx.replace(&format!("\"{}\"", folder.join(name).display()), &format!("\"{name}\""))
        }))
    }

    fn own_options(self, given: &[String], capability: Option<u32>) -> Vec<String> {
        let mut options = vec!["--generate-line-info".to_owned()];
        // Its cache would start NVIDIA's driver, even for the CPU, and crashes on some that it finds.
        if self.0.version >= (12, 9) {
            options.push("--no-cache".into());
        }
        let is_target = |it: &String| it.starts_with("-arch") || it.starts_with("--gpu-arch");
        if let Some(most) = capability.filter(|_| !given.iter().any(is_target)) {
            let best = self.0.capabilities.iter().filter(|&&own| own as u32 <= most).max();
            options.extend(best.map(|best| format!("--gpu-architecture=compute_{best}")));
        }
        // The toolkit's headers, such as `cuda_fp16.h`, if they are installed beside it.
        let file = self.0.file.canonicalize().unwrap_or_default();
        let headers = file.ancestors().nth(2).map(|root| root.join("include"));
        if let Some(headers) = headers.filter(|folder| folder.join("cuda_fp16.h").exists()) {
            let folders = [headers.join("cccl"), headers];
            options.extend(folders.map(|folder| format!("--include-path={}", folder.display())));
        }
        options
    }
}

fn without_marks(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_end_matches('\0')
}

fn c_strings<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Vec<CString>, Failure> {
    let refuse = |_| Failure::Request("CUDA C, its names and its options cannot hold a NUL".into());
    texts.map(|text| CString::new(text).map_err(refuse)).collect()
}

/// Finds the first error of a log such as `k.cu(3): error: ...`, after which NVRTC shows the line
/// and a caret, both indented by two spaces.
fn explain(log: &str, files: &[File]) -> Failure {
    let first = log.trim().split("\n\n").enumerate().find_map(|(index, entry)| {
        let (place, message) = entry.lines().find_map(|line| {
            line.split_once("): error: ").or_else(|| line.split_once("): catastrophic error: "))
        })?;
        let (name, line) = place.rsplit_once('(')?;
        let line: u32 = line.parse().ok()?;
        let file = files.iter().find(|file| file.name == name);
        let index_of_line = line.checked_sub(1)? as usize;
        let text = file.and_then(|file| without_marks(&file.text).lines().nth(index_of_line));
        let text = text.unwrap_or_default();
        let caret = entry.lines().find(|it| it.trim() == "^").and_then(|it| it.find('^'));
        let before = &text[..text.floor_char_boundary(caret.unwrap_or(0).saturating_sub(2))];
        let column = before.chars().count() as u32 + 1;
        let location = Location { line, column, text: text.into(), origin: None };
        Some((index, format!("in {name}: {message}"), location))
    });
    let Some((index, mut message, location)) = first else {
        return Failure::Request(format!("NVRTC made no PTX: {}", log.trim()));
    };
    let later = log.trim().split("\n\n").skip(index + 1).flat_map(str::lines);
    match later.filter(|line| line.contains("): error: ")).count() {
        0 => {}
        more => message += &format!(" (and {more} more, which the trace shows)"),
    }
    Failure::Source { message, location }
}
