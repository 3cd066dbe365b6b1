//! The program in which a tool is replayed: `tracereel-replay kokkos|ompt LIBRARY [ARGUMENT...]`.
//!
//! It reads records from standard input and makes each call on the thread that stands for the recorded
//! one. Only the thread that holds the stage runs, so the order across threads is kept too.
#![allow(unsafe_code, reason = "all of it is a C interface")]

#[path = "../src/callbacks.rs"]
#[expect(dead_code, reason = "shared with the other side")]
mod callbacks;
#[cfg(target_os = "linux")]
mod clock;
#[cfg(target_os = "linux")]
mod inquiry;
#[cfg(target_os = "linux")]
mod kokkos;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod ompt;
#[cfg(target_os = "linux")]
mod stage;
#[path = "../src/wire.rs"]
#[expect(dead_code, reason = "shared with the other side")]
mod wire;

fn main() {
    #[cfg(target_os = "linux")]
    stage::run();
}
