//! The processor that code is made for, and LLVM's optimiser and code generator for it.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::{LazyLock, Once};

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMModuleRef;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::target::*;
use inkwell::llvm_sys::target_machine::*;
use inkwell::llvm_sys::transforms::pass_builder::*;
use parking_lot::Mutex;

use super::{Error, Module, c_string, check, take_message};

/// How much of an x86-64 host to use. Other hosts are always used in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureLevel {
    /// SSE2 and 16-byte compare-exchange.
    Baseline,
    /// No more than x86-64-v3.
    Avx2,
    Native,
}

/// What code generation may ask about a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Any x86-64.
    Sse2,
    Avx2,
    /// F, VL, DQ and BW.
    Avx512,
    /// A gather instruction that beats a loop over the lanes. AMD's does not.
    FastGather,
    /// Any AArch64.
    Neon,
    /// A fused multiply-add instruction.
    Fma,
    /// Instructions that convert between half and single precision.
    HalfConversion,
    /// Any NVIDIA GPU.
    Ptx,
    /// PTX's `tanh`.
    PtxTanh,
}

/// How hard the code generator tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptLevel {
    None,
    Less,
    Default,
    Aggressive,
}

/// Relocatable machine code, for [`super::Code::load`].
pub struct Object {
    pub(super) bytes: Vec<u8>,
    pub(super) module_id: u64,
}

pub struct Target {
    pub(super) triple: CString,
    pub(super) layout: CString,
    cpu: String,
    /// In LLVM's form: `+avx2,-avx512f`.
    attributes: String,
    features: Vec<Feature>,
    /// A machine is costly to make and serves one thread at a time.
    idle: Mutex<Vec<(OptLevel, Machine)>>,
}

impl Target {
    /// The host, as far as `SUNDA_CPU_FEATURES` (`baseline`, `avx2` or `native`) allows.
    pub fn host() -> Result<&'static Self, Error> {
        static HOST: LazyLock<Result<Target, Error>> = LazyLock::new(|| {
            Target::new(match std::env::var("SUNDA_CPU_FEATURES").unwrap_or_default().as_str() {
                "baseline" => FeatureLevel::Baseline,
                "avx2" => FeatureLevel::Avx2,
                "native" | "" => FeatureLevel::Native,
                other => {
                    let expected = "expected baseline, avx2 or native";
                    return Err(Error(format!("SUNDA_CPU_FEATURES is `{other}`; {expected}")));
                }
            })
        });
        HOST.as_ref().map_err(Clone::clone)
    }

    /// The host, restricted to a level.
    pub fn new(level: FeatureLevel) -> Result<Self, Error> {
        initialize_host();
        // SAFETY: each call hands over a string.
        let [triple, mut cpu, mut attributes] = unsafe {
            [LLVMGetDefaultTargetTriple(), LLVMGetHostCPUName(), LLVMGetHostCPUFeatures()]
                .map(|message| take_message(message))
        };
        if cfg!(target_arch = "x86_64") && level != FeatureLevel::Native {
            let allowed = if level == FeatureLevel::Avx2 { X86_64_V3 } else { "+cx16" };
            let kept = attributes.split(',').filter(|a| allowed.split(',').any(|b| b == *a));
            attributes = kept.collect::<Vec<_>>().join(",");
            let is_v3 = attributes.split(',').count() == X86_64_V3.split(',').count();
            cpu = if is_v3 { "x86-64-v3" } else { "x86-64" }.to_owned();
        }
        let features = host_features(&attributes);
        Self::described(&triple, cpu, attributes, features)
    }

    /// NVIDIA's `sm_<architecture>`, in PTX 8.0. Only [`Target::assembly`] makes code for it.
    pub fn nvptx(architecture: u32) -> Result<Self, Error> {
        static ONCE: Once = Once::new();
        // SAFETY: registration must not race with another, and the host's is over first.
        ONCE.call_once(|| unsafe {
            initialize_host();
            LLVMInitializeNVPTXTargetInfo();
            LLVMInitializeNVPTXTarget();
            LLVMInitializeNVPTXTargetMC();
            LLVMInitializeNVPTXAsmPrinter();
        });
        let mut features = vec![Feature::Ptx, Feature::Fma, Feature::HalfConversion];
        features.extend((architecture >= 75).then_some(Feature::PtxTanh));
        let cpu = format!("sm_{architecture}");
        Self::described("nvptx64-nvidia-cuda", cpu, "+ptx80".to_owned(), features)
    }

    fn described(
        triple: &str,
        cpu: String,
        attributes: String,
        features: Vec<Feature>,
    ) -> Result<Self, Error> {
        let (triple, layout) = (c_string(triple), CString::default());
        let mut target = Self { triple, layout, cpu, attributes, features, idle: Mutex::default() };
        target.layout = target.with_machine(OptLevel::Default, |machine| Ok(machine.layout()))?;
        Ok(target)
    }

    pub fn cpu(&self) -> &str {
        &self.cpu
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The width of the widest vector register.
    pub fn vector_bits(&self) -> u32 {
        match (self.has(Feature::Avx512), self.has(Feature::Avx2)) {
            (true, _) => 512,
            (_, true) => 256,
            _ => 128,
        }
    }

    /// On x86-64, the width of the vector registers that code may use, even where
    /// [`Target::vector_bits`] is less. `None` for AVX-512 with narrow mask registers.
    pub fn register_file(&self) -> Option<u32> {
        let has = |name: &str| self.attributes.split(',').any(|attribute| attribute == name);
        match (has("+avx512f"), has("+avx")) {
            (true, _) => has("+avx512bw").then_some(512),
            (false, avx) => Some(if avx { 256 } else { 128 }),
        }
    }

    /// Runs passes, given as `opt -passes` takes them.
    pub fn optimize(&self, module: &mut Module, pipeline: &str) -> Result<(), Error> {
        let pipeline = c_string(pipeline);
        self.with_machine(OptLevel::Default, |machine| {
            // SAFETY: nothing else borrows the module or the machine.
            unsafe {
                let options = LLVMCreatePassBuilderOptions();
                let error = LLVMRunPasses(module.raw, pipeline.as_ptr(), machine.0, options);
                LLVMDisposePassBuilderOptions(options);
                check(error)
            }
        })?;
        module.check_diagnostics()
    }

    pub fn object(&self, module: Module, level: OptLevel) -> Result<Object, Error> {
        let bytes = self.emit(&module, module.raw, level, LLVMCodeGenFileType::LLVMObjectFile)?;
        Ok(Object { bytes, module_id: module.id })
    }

    pub fn assembly(&self, module: &Module, level: OptLevel) -> Result<String, Error> {
        // SAFETY: the module is live. Its context frees the copy.
        let copy = unsafe { LLVMCloneModule(module.raw) };
        let bytes = self.emit(module, copy, level, LLVMCodeGenFileType::LLVMAssemblyFile)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Code generation rewrites `raw`, which is `module` itself or a copy in its context.
    fn emit(
        &self,
        module: &Module,
        raw: LLVMModuleRef,
        level: OptLevel,
        kind: LLVMCodeGenFileType,
    ) -> Result<Vec<u8>, Error> {
        let bytes = self.with_machine(level, |machine| {
            let (mut message, mut buffer) = (null_mut(), null_mut());
            // SAFETY: nothing else uses the module or the machine. LLVM hands over the message on
            // failure and the buffer on success.
            unsafe {
                if LLVMTargetMachineEmitToMemoryBuffer(
                    machine.0,
                    raw,
                    kind,
                    &mut message,
                    &mut buffer,
                ) != 0
                {
                    return Err(Error(take_message(message)));
                }
                let start = LLVMGetBufferStart(buffer).cast::<u8>();
                let bytes = std::slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
                LLVMDisposeMemoryBuffer(buffer);
                Ok(bytes)
            }
        })?;
        module.check_diagnostics().map(|()| bytes)
    }

    fn with_machine<T>(
        &self,
        level: OptLevel,
        work: impl FnOnce(&Machine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let reused = self.idle.lock().extract_if(.., |(own, _)| *own == level).next();
        let machine =
            reused.map_or_else(|| Machine::new(self, level), |(_, machine)| Ok(machine))?;
        let result = work(&machine);
        self.idle.lock().push((level, machine));
        result
    }
}

const X86_64_V3: &str =
    "+cx16,+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe";

fn host_features(attributes: &str) -> Vec<Feature> {
    if cfg!(target_arch = "aarch64") {
        return vec![Feature::Neon, Feature::Fma, Feature::HalfConversion];
    }
    let needs: [(Feature, &[&str]); 5] = [
        (Feature::Sse2, &[]),
        (Feature::Avx2, &["+avx2"]),
        (Feature::Fma, &["+fma"]),
        (Feature::HalfConversion, &["+f16c"]),
        (Feature::Avx512, &["+avx512f", "+avx512vl", "+avx512dq", "+avx512bw"]),
    ];
    let present = |name: &&str| attributes.split(',').any(|attribute| attribute == *name);
    // Only AMD has SSE4a.
    let gathers = (present(&"+avx2") && !present(&"+sse4a")).then_some(Feature::FastGather);
    needs
        .iter()
        .filter(|(_, names)| names.iter().all(present))
        .map(|need| need.0)
        .chain(gathers)
        .collect()
}

/// These passes cost up to a quarter of the time to compile a kernel, and gain it nothing. The
/// options are global, but this copy of LLVM is Sunda's own.
const OPTIONS: &[&CStr] = &[
    c"sunda",
    c"-disable-lsr",
    c"-disable-postra-machine-sink",
    c"-fast-isel=false",
    #[cfg(target_arch = "x86_64")]
    c"-x86-machine-combiner=false",
];

pub(super) fn initialize_host() {
    static ONCE: Once = Once::new();
    // SAFETY: registration has no precondition but that it does not race with itself.
    ONCE.call_once(|| unsafe {
        let options = OPTIONS.iter().map(|option| option.as_ptr()).collect::<Vec<_>>();
        LLVMParseCommandLineOptions(options.len() as i32, options.as_ptr(), c"".as_ptr());
        #[cfg(target_arch = "x86_64")]
        {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
        }
        #[cfg(target_arch = "aarch64")]
        {
            LLVMInitializeAArch64TargetInfo();
            LLVMInitializeAArch64Target();
            LLVMInitializeAArch64TargetMC();
            LLVMInitializeAArch64AsmPrinter();
        }
    });
}

struct Machine(LLVMTargetMachineRef);

// SAFETY: a target machine belongs to no thread or context.
unsafe impl Send for Machine {}

impl Machine {
    fn new(target: &Target, level: OptLevel) -> Result<Self, Error> {
        let level = match level {
            OptLevel::None => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
            OptLevel::Less => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
            OptLevel::Default => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            OptLevel::Aggressive => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        };
        let (cpu, attributes) = (c_string(&target.cpu), c_string(&target.attributes));
        let (mut backend, mut message) = (null_mut(), null_mut());
        // SAFETY: the strings outlive the calls, and LLVM hands over the message on failure.
        unsafe {
            if LLVMGetTargetFromTriple(target.triple.as_ptr(), &mut backend, &mut message) != 0 {
                return Err(Error(take_message(message)));
            }
            Ok(Self(LLVMCreateTargetMachine(
                backend,
                target.triple.as_ptr(),
                cpu.as_ptr(),
                attributes.as_ptr(),
                level,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelSmall,
            )))
        }
    }

    fn layout(&self) -> CString {
        // SAFETY: the layout and its text are handed over, and freed here.
        unsafe {
            let layout = LLVMCreateTargetDataLayout(self.0);
            let text = take_message(LLVMCopyStringRepOfTargetData(layout));
            LLVMDisposeTargetData(layout);
            c_string(&text)
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: `self` owns the machine.
        unsafe { LLVMDisposeTargetMachine(self.0) }
    }
}
