//! The two pieces of native code behind `record` and `replay`, and what they agree on with the
//! rest.
//!
//! - The **recorder** is a shared library that Kokkos, an OpenMP runtime or the OpenCL loader
//!   loads. It copies each callback into a [`ring`] in shared memory.
//! - The **player** is a program that loads a tool, supplies its clock, and makes the calls that it
//!   reads from standard input.
//!
//! Neither has dependencies. Both are compiled by the build script and embedded here.

pub mod callbacks;
mod embedded;
pub mod environment;
pub mod ring;
// Apart from their modules, which both shims compile too.
#[cfg(test)]
mod tests;
pub mod wire;

pub use embedded::{PLAYER, RECORDER, Shim, private_folder};
