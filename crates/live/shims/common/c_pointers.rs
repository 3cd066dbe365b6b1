//! Pointer arguments of the C functions that the shims export.
//!
//! Rust code cannot make these from a raw pointer: only a C caller can, and its interface promises
//! that they are valid during the call. So a function that takes one is safe.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

/// A `const char *` that is null or a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CText<'call> {
    pointer: *const c_char,
    call: PhantomData<&'call CStr>,
}

impl<'call> CText<'call> {
    /// Its bytes; none for a null pointer.
    #[inline(always)]
    pub fn bytes(self) -> Option<&'call [u8]> {
        if self.pointer.is_null() {
            return None;
        }
        // SAFETY: the C caller passed a C string that lasts for the call.
        Some(unsafe { CStr::from_ptr(self.pointer) }.to_bytes())
    }
}

/// A pointer through which the caller wants an answer, or null if it wants none.
///
/// It is no `&mut T`, because the place may be uninitialised, and callers pass one scratch variable
/// for several answers.
#[repr(transparent)]
pub struct Answer<'call, T> {
    place: *mut T,
    call: PhantomData<&'call mut T>,
}

impl<T> Answer<'_, T> {
    /// Gives the answer, if it is wanted.
    #[inline(always)]
    pub fn give(self, value: T) {
        if !self.place.is_null() {
            // SAFETY: the C caller passed a place for a `T` that lasts for the call.
            unsafe { self.place.write(value) };
        }
    }
}
