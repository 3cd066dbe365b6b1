//! The texts that calls refer to by number.

use std::ffi::{CStr, CString};

#[derive(Default)]
pub struct TextTable(Vec<CString>);

impl TextTable {
    /// The text with this number; none for [`NO_TEXT`](crate::wire::NO_TEXT).
    #[inline]
    pub fn get(&self, number: u64) -> Option<&CStr> {
        self.0.get(number as usize).map(CString::as_c_str)
    }

    /// Gives a number a text, less the zero bytes that a C string cannot hold.
    pub fn define(&mut self, number: usize, mut text: Vec<u8>) {
        text.retain(|&byte| byte != 0);
        if self.0.len() <= number {
            self.0.resize(number + 1, CString::default());
        }
        self.0[number] = CString::new(text).unwrap_or_default();
    }
}
