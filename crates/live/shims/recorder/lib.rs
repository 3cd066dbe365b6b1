//! The library that a recorded program's runtimes load as their tool.
//!
//! It only copies calls into shared memory. Nothing here may panic or wait for a collector that is
//! gone.
#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "it is a C interface over shared memory")]

#[path = "../common/c_pointers.rs"]
mod c_pointers;
#[path = "../src/callbacks/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the other side")]
mod callbacks;
mod channel;
mod code_map;
#[path = "../src/environment.rs"]
mod environment;
mod kokkos;
mod ompt;
mod opencl;
#[path = "../src/ring.rs"]
mod ring;
mod ring_writer;
mod session;
mod shared_words;
mod system;
#[path = "../src/wire/mod.rs"]
#[expect(dead_code, reason = "shared with the other side")]
mod wire;
