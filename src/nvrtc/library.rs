//! Finding NVRTC, and its C interface.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{env, ptr};

use libloading::Library;

/// Newest first.
const FILES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];
const ROOT_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"];
const TOOLKIT: &str = "/usr/local/cuda";

const SUCCESS: c_int = 0;

type Handle = *mut c_void;
type Texts = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Handle, *mut c_char) -> c_int;

pub struct Nvrtc {
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, GetText),
    ptx: (GetSize, GetText),
    pub file: PathBuf,
    pub version: (c_int, c_int),
    /// The compute capabilities that it compiles for, as in 86.
    pub capabilities: Vec<c_int>,
}

impl Nvrtc {
    /// Looks only in `place`, a file or a folder, if that is given. Fails with what was tried.
    pub fn find(place: Option<&Path>) -> Result<Self, String> {
        let within = |root: PathBuf| [root.join("lib64"), root.join("lib"), root];
        let folders: Vec<_> = match place {
            // SAFETY: the user says that this is NVRTC.
            Some(file) if !file.is_dir() => return unsafe { Self::open(file) }.map_err(reason),
            Some(folder) => within(folder.into()).into(),
            None => {
                let roots = ROOT_VARIABLES.into_iter().filter_map(env::var_os).map(PathBuf::from);
                let roots = roots.filter(|root| root.is_absolute()).chain([TOOLKIT.into()]);
                // A bare name leaves the search to the system's loader.
                roots.flat_map(within).chain([PathBuf::new()]).collect()
            }
        };
        let mut failure = match place {
            Some(folder) => format!("{} has no {}", folder.display(), FILES.join(" or ")),
            None => format!(
                "there is no {} under ${}, under {TOOLKIT} or on the system's library path",
                FILES.join(" or "),
                ROOT_VARIABLES.join(", $")
            ),
        };
        for file in folders.iter().flat_map(|folder| FILES.map(|name| folder.join(name))) {
            // SAFETY: the file has NVRTC's name.
            match unsafe { Self::open(&file) } {
                Ok(nvrtc) => return Ok(nvrtc),
                Err(error) if file.exists() => failure = reason(error),
                Err(_) => {}
            }
        }
        Err(failure)
    }

    /// # Safety
    ///
    /// `file` is NVRTC, if it is a library at all.
    unsafe fn open(file: &Path) -> Result<Self, libloading::Error> {
        type TwoNumbers = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        type Numbers = unsafe extern "C" fn(*mut c_int) -> c_int;
        // SAFETY: the types are those of `nvrtc.h`, each pointer is to as many numbers as its
        // function stores, and the libraries are never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(file)?));
            let (mut major, mut minor, mut count) = (0, 0, 0);
            library.get::<TwoNumbers>("nvrtcVersion")?(&mut major, &mut minor);
            library.get::<Numbers>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut capabilities = vec![0; count as usize];
            library.get::<Numbers>("nvrtcGetSupportedArchs")?(capabilities.as_mut_ptr());
            // NVRTC asks for its other half by name alone, which fails off the library path.
            let builtins = file.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
            std::mem::forget(Library::new(builtins));
            Ok(Self {
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
                file: file.into(),
                version: (major, minor),
                capabilities,
            })
        }
    }

    /// The PTX, unless compiling failed, and the log. The first file is the one that is compiled.
    pub fn run(
        &self,
        names: &[CString],
        texts: &[CString],
        options: &[CString],
    ) -> (Option<String>, String) {
        assert!(names.len() == texts.len() && !names.is_empty());
        let [names, texts, options] = [names, texts, options]
            .map(|strings| strings.iter().map(|it| it.as_ptr()).collect::<Vec<_>>());
        let (mut program, headers) = (ptr::null_mut(), names.len() as c_int - 1);
        // SAFETY: the strings outlive the program, each list is as long as its count, and each
        // text is read into as many bytes as NVRTC asks for.
        unsafe {
            let (header_texts, header_names) = (texts[1..].as_ptr(), names[1..].as_ptr());
            if (self.create)(&mut program, texts[0], names[0], headers, header_texts, header_names)
                != SUCCESS
            {
                return (None, "NVRTC could not start on the source".into());
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let read = |(get_size, get_text): (GetSize, GetText)| {
                let mut size = 0;
                (get_size(program, &mut size) == SUCCESS && size > 0).then_some(())?;
                let mut bytes = vec![0_u8; size];
                get_text(program, bytes.as_mut_ptr().cast());
                Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned())
            };
            let ptx = (status == SUCCESS).then(|| read(self.ptx)).flatten();
            let log = read(self.log).unwrap_or_default();
            (self.destroy)(&mut program);
            (ptx, log)
        }
    }
}

fn reason(error: libloading::Error) -> String {
    std::error::Error::source(&error).unwrap_or(&error).to_string()
}
