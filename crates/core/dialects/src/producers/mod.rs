//! One file for each producer.

pub mod aiter;
pub mod collectives;
pub mod kineto;
pub mod kokkos;
pub mod merged;
pub mod mtia;
pub mod rocm;
pub mod xpu;
