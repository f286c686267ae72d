//! A stack on which generated code runs, and can be left in mid-loop.
//!
//! Only generated code, its arithmetic helpers and the two small functions here run on it. Whatever
//! a kernel asks for is done on the ordinary stack, between two calls of [`Fiber::resume`].

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use crate::codegen::vector::abi::Frame;

pub enum Event {
    Returned,
    Request { site: u32, lanes: u64 },
}

/// A segment's function, and its argument.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: usize,
    pub frame: *mut Frame,
}

pub struct Fiber {
    coroutine: Coroutine<Call, Event, ()>,
    pub stack_bytes: usize,
}

// SAFETY: nothing on the stack refers to a thread: generated code uses no thread-local state.
unsafe impl Send for Fiber {}

impl Fiber {
    pub fn new(stack_bytes: usize) -> std::io::Result<Self> {
        let body = |yielder: &Yielder<Call, Event>, mut call: Call| {
            loop {
                // SAFETY: `resume` requires a segment's function and a frame that is valid for it.
                unsafe {
                    (*call.frame).handler_state = std::ptr::from_ref(yielder).cast();
                    std::mem::transmute::<usize, extern "C" fn(*mut Frame)>(call.function)(
                        call.frame,
                    );
                }
                call = yielder.suspend(Event::Returned);
            }
        };
        Ok(Self {
            coroutine: Coroutine::with_stack(DefaultStack::new(stack_bytes)?, body),
            stack_bytes,
        })
    }

    /// Makes the call, or goes on with it after a request.
    ///
    /// # Safety
    ///
    /// The function is a segment, the frame is laid out for its kernel, and the frame's windows are
    /// valid. After a request, `call` is the same as before, and the request was no trap or fault.
    pub unsafe fn resume(&mut self, call: Call) -> Event {
        match self.coroutine.resume(call) {
            CoroutineResult::Yield(event) => event,
            CoroutineResult::Return(()) => unreachable!("the fiber's loop has no end"),
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: nothing on the stack needs dropping, and generated code cannot be unwound.
        unsafe { self.coroutine.force_reset() }
    }
}

/// Called by generated code.
///
/// # Safety
///
/// The caller runs on the fiber that was given `frame`.
pub unsafe extern "C" fn suspend(frame: *mut Frame, site: u32, lanes: u64) {
    // SAFETY: the fiber stored its yielder there before the call, and that outlives the call.
    let yielder = unsafe { &*(*frame).handler_state.cast::<Yielder<Call, Event>>() };
    yielder.suspend(Event::Request { site, lanes });
}
