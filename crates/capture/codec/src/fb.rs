//! The types that `flatc` makes from `schema/`, under a short name.

pub use crate::generated::tracereel::*;
