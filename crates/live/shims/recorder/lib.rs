//! The library that a recorded program's runtimes load as their tool.
//!
//! It only copies calls into shared memory. Nothing here may panic or wait for a collector that is gone.
#![cfg(target_os = "linux")]
#![expect(unsafe_code, reason = "all of it is a C interface")]

#[path = "../src/callbacks.rs"]
#[expect(dead_code, reason = "shared with the other side")]
mod callbacks;
mod channel;
mod kokkos;
mod ompt;
mod opencl;
#[path = "../src/ring.rs"]
mod ring;
#[path = "../src/wire.rs"]
#[expect(dead_code, reason = "shared with the other side")]
mod wire;
