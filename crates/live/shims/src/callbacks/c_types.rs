//! The C structures that callbacks take.

use std::mem::MaybeUninit;

/// Kokkos has 64 bytes for a space's name, and copies at most this many into them.
const SPACE_NAME_BYTES: usize = 63;

/// Kokkos's name for a memory space, which it passes by value.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SpaceHandle {
    name: [u8; SPACE_NAME_BYTES],
    /// Kokkos leaves it unset.
    last_byte: MaybeUninit<u8>,
}

impl SpaceHandle {
    /// A handle that holds as much of `name` as fits, as a C string.
    #[inline]
    pub fn new(name: &[u8]) -> Self {
        let mut space = Self {
            name: [0; SPACE_NAME_BYTES],
            last_byte: MaybeUninit::new(0),
        };
        let bytes = name.len().min(SPACE_NAME_BYTES);
        space.name[..bytes].copy_from_slice(&name[..bytes]);
        space
    }

    /// The space's name.
    pub fn name(&self) -> &[u8] {
        let end = self.name.iter().position(|&byte| byte == 0);
        &self.name[..end.unwrap_or(SPACE_NAME_BYTES)]
    }
}

/// `ompt_frame_t`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TaskFrame {
    /// The frame in which the runtime called the task's code.
    pub exit: u64,
    /// The frame in which the task's code called the runtime.
    pub enter: u64,
    /// What `exit` points to.
    pub exit_flags: i32,
    /// What `enter` points to.
    pub enter_flags: i32,
}

/// `ompt_dispatch_chunk_t`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DispatchChunk {
    /// Its first iteration.
    pub start: u64,
    /// Its number of iterations.
    pub iterations: u64,
}

/// `ompt_dependence_t`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TaskDependence {
    /// An address, or an iteration for the kinds `source` and `sink`.
    pub variable: u64,
    /// An `ompt_dependence_type_t`.
    pub kind: i32,
}
