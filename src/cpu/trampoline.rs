//! The entry through which generated code makes its requests.
//!
//! On x86-64 it saves every register, so that the rare paths which call it do not make LLVM keep
//! the hot path's vectors on the stack.

use super::fiber;
use crate::codegen::llvm::Target;
use crate::codegen::vector::abi::RequestHandler;

#[cfg(not(target_arch = "x86_64"))]
pub fn handler(_: &Target) -> RequestHandler {
    RequestHandler { address: fiber::suspend as *const (), preserves_registers: false }
}

#[cfg(target_arch = "x86_64")]
pub fn handler(target: &Target) -> RequestHandler {
    /// Defines a function that stores registers with `$save`, calls, and loads them with `$load`.
    macro_rules! preserving {
        ($name:ident, $bytes:literal, [$($save:literal),*], [$($load:literal),*]) => {
            // SAFETY: it passes its arguments on untouched, aligns the stack for the call, and
            // leaves every register but the flags as it found it.
            #[unsafe(naked)]
            unsafe extern "C" fn $name() {
                std::arch::naked_asm!(
                    ".irp r, rbp,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11", "push \\r", ".endr",
                    "mov rbp, rsp",
                    concat!("sub rsp, ", $bytes),
                    "and rsp, -64",
                    $($save,)*
                    "call {suspend}",
                    $($load,)*
                    "mov rsp, rbp",
                    ".irp r, r11,r10,r9,r8,rdi,rsi,rdx,rcx,rax,rbp", "pop \\r", ".endr",
                    "ret",
                    suspend = sym fiber::suspend,
                )
            }
        };
    }
    preserving!(
        sse,
        256,
        [".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movaps [rsp + 16*\\n], xmm\\n", ".endr"],
        [".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movaps xmm\\n, [rsp + 16*\\n]", ".endr"]
    );
    preserving!(
        avx,
        512,
        [
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
            "vmovaps [rsp + 32*\\n], ymm\\n",
            ".endr",
            "vzeroupper"
        ],
        [
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
            "vmovaps ymm\\n, [rsp + 32*\\n]",
            ".endr"
        ]
    );
    preserving!(
        avx512,
        2112,
        [
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "vmovaps [rsp + 64*\\n], zmm\\n",
            ".endr",
            ".irp n, 0,1,2,3,4,5,6,7",
            "kmovq [rsp + 2048 + 8*\\n], k\\n",
            ".endr",
            "vzeroupper"
        ],
        [
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "vmovaps zmm\\n, [rsp + 64*\\n]",
            ".endr",
            ".irp n, 0,1,2,3,4,5,6,7",
            "kmovq k\\n, [rsp + 2048 + 8*\\n]",
            ".endr"
        ]
    );
    let (address, preserves_registers) = match target.register_file() {
        Some(128) => (sse as *const (), true),
        Some(256) => (avx as *const (), true),
        Some(512) => (avx512 as *const (), true),
        _ => (fiber::suspend as *const (), false),
    };
    RequestHandler { address, preserves_registers }
}
