//! The functions that the tool has registered.

use std::collections::HashMap;

use crate::callbacks::{self, MOST_FIXED_PARAMETERS, SET_ALWAYS, SET_ERROR, SET_NEVER, Signature};

/// The highest id that OMPT gives a callback.
const LAST_CALLBACK: u16 = callbacks::ERROR;

/// `ompt_finalize_t`
pub type Finalize = unsafe extern "C" fn(data: *mut u64);

/// `ompt_callback_t`: a function that takes up to eleven integers and pointers.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ToolCallback(
    unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64),
);

impl ToolCallback {
    /// # Safety
    /// `words` starts with valid arguments for the callback that this was registered for.
    #[inline]
    pub unsafe fn call(self, words: &[u64; MOST_FIXED_PARAMETERS]) {
        let Self(function) = self;
        // SAFETY: the caller's promise. In every C convention for which the player is built, the
        // caller clears the stack, so a callback ignores spare arguments.
        unsafe {
            function(
                words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7],
                words[8], words[9], words[10],
            );
        }
    }
}

/// The tool's finalizer, with its argument.
pub struct Finalizer {
    function: Option<Finalize>,
    data_address: usize,
}

impl Finalizer {
    /// # Safety
    /// Both are from the entry points of a tool that has been initialized.
    pub unsafe fn new(function: Option<Finalize>, data: *mut u64) -> Self {
        Self {
            function,
            data_address: data as usize,
        }
    }

    pub fn run(self) {
        if let Some(finalize) = self.function {
            // SAFETY: the promise made to `new`. Taking `self` makes this the only call.
            unsafe { finalize(self.data_address as *mut u64) };
        }
    }
}

pub struct Registry {
    /// By id.
    callbacks: [Option<ToolCallback>; LAST_CALLBACK as usize + 1],
    /// What the recorded runtime promised for each callback. Empty if the trace does not say.
    pub set_results: HashMap<u64, u64>,
    /// Kept until it is run.
    pub finalizer: Option<Finalizer>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            callbacks: [None; _],
            set_results: HashMap::new(),
            finalizer: None,
        }
    }
}

impl Registry {
    pub fn callback(&self, id: u16) -> Option<ToolCallback> {
        *self.callbacks.get(usize::from(id))?
    }

    /// Registers a callback or removes one, and answers as the recorded runtime did.
    pub fn set_callback(&mut self, id: u16, callback: Option<ToolCallback>) -> u64 {
        if !(1..=LAST_CALLBACK).contains(&id) {
            return SET_ERROR;
        }
        self.callbacks[usize::from(id)] = callback;
        match self.set_results.get(&id.into()) {
            Some(&result) => result,
            None if self.set_results.is_empty() && Signature::of(id).is_some() => SET_ALWAYS,
            None => SET_NEVER,
        }
    }

    pub fn remove_callbacks(&mut self) {
        self.callbacks.fill(None);
    }
}
