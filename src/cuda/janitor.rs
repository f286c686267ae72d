//! Frees and unloads on another thread. The driver may first wait for every running kernel, and
//! one that never ends must not hang whoever closes something else.

use std::collections::VecDeque;
use std::thread;

use parking_lot::Mutex;

type Chore = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Janitor {
    chores: Mutex<VecDeque<Chore>>,
    /// Held while chores are being done.
    duty: Mutex<()>,
}

impl Janitor {
    pub fn defer(&'static self, chore: impl FnOnce() + Send + 'static) {
        let mut chores = self.chores.lock();
        chores.push_back(Box::new(chore));
        let is_first = chores.len() == 1;
        drop(chores);
        let helper = thread::Builder::new().name("sunda-janitor".into());
        if is_first && helper.spawn(|| self.catch_up()).is_err() {
            self.catch_up();
        }
    }

    /// Returns once all that was deferred has been done.
    pub fn catch_up(&self) {
        let _on_duty = self.duty.lock();
        std::iter::from_fn(|| self.chores.lock().pop_front()).for_each(|chore| chore());
    }
}
