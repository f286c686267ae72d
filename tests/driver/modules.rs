//! Compiling PTX, and launching it.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::{env, slice};

use parking_lot::Mutex;
use sunda::device::{
    Arguments, Device, DeviceError, Grid, Kernel, NoHostMemory, Program, Progress,
    on_compiler_thread,
};
use sunda::ir::{self, CompileError, Space};
use sunda::passes::vectorize::SharedLayout;
use sunda::{passes, ptx};

use crate::memory::ON_DEVICE;
use crate::{
    CPU, DEFAULT_SHARED_BYTES, INVALID_VALUE, MAX_SHARED_BYTES, Table, require, streams, version,
};

const INVALID_PTX: u32 = 218;
const UNSUPPORTED_PTX_VERSION: u32 = 222;
const NOT_FOUND: u32 = 500;

/// Sunda cannot lower a kernel with this directive, and a GPU can. For a kernel that makes no use
/// of its cluster, leaving it out changes nothing.
const PAIRED_BLOCKS: &str = ".reqnctapercluster 2";

static MODULES: Table<Module> = Table::new();
static FUNCTIONS: Table<Function> = Table::new();

#[derive(Clone)]
struct Compiled {
    source: Arc<dyn ir::Module>,
    kernels: Vec<Arc<ir::Kernel>>,
}

struct Module {
    compiled: Compiled,
    program: Arc<dyn Program>,
    /// The addresses of the variables that have been asked for.
    variables: Mutex<BTreeMap<String, u64>>,
}

struct Function {
    module: Weak<Module>,
    ir: Arc<ir::Kernel>,
    code: Arc<dyn Kernel>,
    static_shared: u32,
    max_dynamic_shared: AtomicU32,
}

/// Fails with a status and a log.
fn compile(text: &str) -> Result<Compiled, (u32, String)> {
    let refuse = |offset: usize, problem: &str| {
        let line = text[..offset].matches('\n').count() + 1;
        (INVALID_PTX, format!("ptxas application ptx input, line {line}; error   : {problem}"))
    };
    let isa =
        text.lines().find_map(|line| line.trim().strip_prefix(".version")?.trim().parse().ok());
    let newest = (version() / 1000 - 4) as f32 + (version() % 1000 / 10) as f32 / 10.0;
    if isa.is_some_and(|isa: f32| isa > newest + 0.01) {
        return Err((UNSUPPORTED_PTX_VERSION, "ptxas fatal   : Unsupported .version".into()));
    }
    let bare_shuffle = ["shfl.up", "shfl.down", "shfl.bfly", "shfl.idx"];
    let retired = bare_shuffle.iter().filter(|_| isa >= Some(6.4)).chain(&[".address_size 32"]);
    if let Some(offset) = retired.filter_map(|word| text.find(word)).min() {
        return Err(refuse(offset, "Not supported on this target"));
    } else if let Some(offset) = text.find(|c: char| !c.is_ascii()) {
        return Err(refuse(offset, "Unexpected non-ASCII character"));
    }
    assemble(text).map_err(|log| (INVALID_PTX, log))?;

    let text = text.replace(PAIRED_BLOCKS, &" ".repeat(PAIRED_BLOCKS.len()));
    let lower_all = || {
        let source = ptx::parse(text.into())?;
        let lower = |name: String| {
            let mut kernel = source.lower(&name)?;
            passes::prepare(&mut kernel);
            Ok(Arc::new(kernel))
        };
        let kernels = source.kernel_names().into_iter().map(lower).collect::<Result<_, _>>()?;
        Ok(Compiled { source, kernels })
    };
    let outcome: Result<_, CompileError> = on_compiler_thread(lower_all).expect("a thread");
    outcome.map_err(|error| refuse(error.span.0 as usize, &error.message))
}

fn assemble(text: &str) -> Result<(), String> {
    let Some(ptxas) = env::var_os("STAND_IN_PTXAS") else { return Ok(()) };
    let mut child = Command::new(ptxas)
        .args(["-arch=sm_90", "-O0", "-o", "/dev/null", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("NVIDIA's assembler");
    child.stdin.take().expect("a pipe").write_all(text.as_bytes()).expect("a pipe");
    let output = child.wait_with_output().expect("NVIDIA's assembler");
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

fn run(code: Arc<dyn Kernel>, grid: Grid, arguments: Arguments) -> Result<(), DeviceError> {
    let mut launch = code.launch(grid, arguments)?;
    while launch.advance(&mut NoHostMemory)? == Progress::Unfinished {}
    Ok(())
}

export! {
    fn cuModuleLoadDataEx(
        module: *mut usize,
        image: *const c_char,
        count: u32,
        options: *const u32,
        values: *mut usize,
    ) {
        static CACHE: Mutex<BTreeMap<String, Compiled>> = Mutex::new(BTreeMap::new());
        let text = CStr::from_ptr(image).to_string_lossy();
        let cached = CACHE.lock().get(&*text).cloned();
        let compiled = cached.map_or_else(|| compile(&text), Ok).map_err(|(status, log)| {
            let value = |option| {
                (0..count as usize).find(|&i| *options.add(i) == option).map(|i| values.add(i))
            };
            if let (Some(buffer), Some(size)) = (value(5), value(6)) {
                *size = log.len().min(*size - 1);
                (*buffer as *mut u8).copy_from(log.as_ptr(), *size);
                *(*buffer as *mut u8).add(*size) = 0;
            }
            status
        })?;
        CACHE.lock().insert(text.into(), compiled.clone());
        streams::synchronize_all()?;
        let program = CPU.load(compiled.source.clone()).or(Err(INVALID_PTX))?;
        MODULES.create(module, Module { compiled, program, variables: Mutex::default() })
    }

    fn cuModuleUnload(module: usize) {
        let module =
            Arc::into_inner(MODULES.destroy(module)?).expect("a module with no queued work");
        module.variables.into_inner().into_values().for_each(|address| _ = ON_DEVICE.free(address));
        FUNCTIONS.0.lock().retain(|_, (_, function)| function.module.strong_count() > 0);
        streams::synchronize_all()
    }

    fn cuModuleGetFunction(function: *mut usize, module: usize, name: *const c_char) {
        let (module, name) = (MODULES.get(module)?, CStr::from_ptr(name).to_string_lossy());
        let ir =
            module.compiled.kernels.iter().find(|kernel| kernel.name == name).ok_or(NOT_FOUND)?;
        streams::synchronize_all()?;
        let static_shared =
            SharedLayout::new(ir, module.compiled.source.globals()).static_bytes as u32;
        FUNCTIONS.create(
            function,
            Function {
                module: Arc::downgrade(&module),
                ir: ir.clone(),
                code: module.program.clone().kernel(ir.clone()).or(Err(INVALID_PTX))?,
                static_shared,
                max_dynamic_shared: DEFAULT_SHARED_BYTES
                    .checked_sub(static_shared)
                    .ok_or(INVALID_PTX)?
                    .into(),
            },
        )
    }

    fn cuModuleGetGlobal_v2(
        address: *mut u64,
        bytes: *mut u64,
        module: usize,
        name: *const c_char,
    ) {
        // On the CPU, every module has its constants at the same address.
        static SPARE_ADDRESS: AtomicU64 = AtomicU64::new(1 << 63);
        let (module, name) = (MODULES.get(module)?, CStr::from_ptr(name).to_string_lossy());
        let (id, global) = module
            .compiled
            .source
            .globals()
            .iter()
            .find(|(_, it)| it.name == name)
            .ok_or(NOT_FOUND)?;
        let (memory, mut variables) =
            (module.program.variable(id).ok_or(NOT_FOUND)?, module.variables.lock());
        if !variables.contains_key(&*name) {
            let start = match global.space {
                Space::Constant => SPARE_ADDRESS.fetch_add(1 << 32, SeqCst),
                _ => memory.address(),
            };
            ON_DEVICE.insert(start, memory.clone())?;
            variables.insert(name.to_string(), start);
        }
        (*address, *bytes) = (variables[&*name], memory.bytes());
        Ok(())
    }

    fn cuFuncGetAttribute(value: *mut u32, attribute: u32, function: usize) {
        let function = FUNCTIONS.get(function)?;
        *value = match attribute {
            0 => function.ir.max_threads.unwrap_or(Grid::MAX_THREADS),
            1 => function.static_shared,
            _ => return Err(INVALID_VALUE),
        };
        Ok(())
    }

    fn cuFuncSetAttribute(function: usize, attribute: u32, value: u32) {
        let function = FUNCTIONS.get(function)?;
        require(
            attribute == 8 && value <= MAX_SHARED_BYTES - function.static_shared,
            INVALID_VALUE,
        )?;
        function.max_dynamic_shared.store(value, SeqCst);
        Ok(())
    }

    fn cuLaunchKernel(
        function: usize,
        x: u32,
        y: u32,
        z: u32,
        width: u32,
        height: u32,
        depth: u32,
        shared_bytes: u32,
        stream: usize,
        places: *const *const u8,
        extra: usize,
    ) {
        let (function, grid) = (
            FUNCTIONS.get(function)?,
            Grid { blocks: [x, y, z], block: [width, height, depth], shared_bytes },
        );
        let fits = grid.check().is_ok() && grid.block_count() > 0 && depth <= 64;
        require(
            fits && extra == 0 && shared_bytes <= function.max_dynamic_shared.load(SeqCst),
            INVALID_VALUE,
        )?;
        let (mut arguments, mut memory) = (Arguments::default(), Vec::new());
        for (index, parameter) in function.ir.parameters.iter().enumerate() {
            let value = slice::from_raw_parts(*places.add(index), parameter.size as usize);
            arguments.bytes.resize(parameter.offset as usize, 0);
            arguments.bytes.extend_from_slice(value);
            memory.extend(
                value.try_into().ok().and_then(|word| ON_DEVICE.find(u64::from_le_bytes(word), 0)),
            );
        }
        let (code, module) = (function.code.clone(), function.module.upgrade());
        streams::queue(stream, move || {
            let _in_use = (&module, &memory);
            run(code.clone(), grid, arguments.clone())
        })
    }
}
