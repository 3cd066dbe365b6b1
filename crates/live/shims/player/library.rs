//! The dynamic loader.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::outcome::fail;

/// A symbol that is missing stops the replay at its start, not in the middle.
const RTLD_NOW: c_int = 2;
/// Tools load plugins that call back into them.
const RTLD_GLOBAL: c_int = 0x100;
const RTLD_NEXT: usize = usize::MAX;

// SAFETY: these are the C library's signatures.
unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

/// A loaded library. It is never closed.
pub struct Library {
    handle: *mut c_void,
}

impl Library {
    /// Whichever library after the player is the first to define a name.
    pub const AFTER_PLAYER: Self = Self {
        handle: RTLD_NEXT as *mut c_void,
    };

    /// Loads a tool, or gives up.
    ///
    /// # Safety
    /// The library's constructors are run. Whatever it exports under the names of Kokkos Tools or
    /// OMPT must keep to that interface.
    pub unsafe fn open(path: &CStr) -> Self {
        // SAFETY: the caller's promise.
        let handle = unsafe { dlopen(path.as_ptr(), RTLD_NOW | RTLD_GLOBAL) };
        if handle.is_null() {
            // SAFETY: right after a failure, `dlerror` gives a C string.
            let cause = unsafe { CStr::from_ptr(dlerror()) };
            fail(&format!("cannot load it: {}", cause.to_string_lossy()));
        }
        Self { handle }
    }

    /// Whether it has a symbol of this name.
    pub fn exports(&self, name: &CStr) -> bool {
        !self.address_of(name).is_null()
    }

    /// The function of this name, if there is one.
    ///
    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let address = self.address_of(name);
        if address.is_null() {
            return None;
        }
        // SAFETY: the caller's promise.
        Some(unsafe { std::mem::transmute_copy(&address) })
    }

    fn address_of(&self, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is `RTLD_NEXT`, or that of a library that is still open.
        unsafe { dlsym(self.handle, name.as_ptr()) }
    }
}
