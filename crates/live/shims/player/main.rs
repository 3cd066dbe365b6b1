//! The program in which a tool is replayed: `tracereel-replay kokkos|ompt LIBRARY [ARGUMENT...]`.
//!
//! It reads records from standard input and makes each call on the thread that stands for the
//! recorded one. Only the thread that holds the stage runs, so the order across threads is kept
//! too.
#![allow(unsafe_code, reason = "it is a C interface")]

#[cfg(target_os = "linux")]
#[path = "../common/c_pointers.rs"]
mod c_pointers;
#[path = "../src/callbacks/mod.rs"]
#[expect(dead_code, unused_imports, reason = "shared with the other side")]
mod callbacks;
#[cfg(target_os = "linux")]
mod clock;
#[cfg(target_os = "linux")]
mod input;
#[cfg(target_os = "linux")]
mod kokkos;
#[cfg(target_os = "linux")]
mod library;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod ompt;
#[cfg(target_os = "linux")]
mod outcome;
#[cfg(target_os = "linux")]
mod stage;
#[cfg(target_os = "linux")]
mod start;
#[cfg(target_os = "linux")]
mod texts;
#[path = "../src/wire/mod.rs"]
#[expect(dead_code, reason = "shared with the other side")]
mod wire;

fn main() {
    #[cfg(target_os = "linux")]
    start::run();
}
