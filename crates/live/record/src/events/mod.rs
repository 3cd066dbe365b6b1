//! Makes events of one process's records.
//!
//! A [`Process`] pairs calls as they come, and keeps them as they are in an [`OpenBatch`]. Naming
//! them is left to the thread that writes the capture, and is done once for each site.

mod call_event;
mod devices;
mod kokkos;
mod names;
mod open_batch;
mod opencl;
mod openmp;
mod process;
mod row;
mod scopes;
mod sites;
mod symbols;
#[cfg(test)]
mod tests;

pub use open_batch::OpenBatch;
pub use process::Process;
