//! Every Kokkos and OMPT callback, described once.
//!
//! The recorder reads a callback's arguments by this table, `record` names them by it, `replay`
//! finds them again by it, and the player turns them back into arguments by it.

mod c_types;
mod keys;
mod lookup;
pub mod position;
mod signature;
mod table;
mod values;

pub use c_types::*;
pub use keys::*;
pub use lookup::*;
pub use signature::*;
pub use table::*;
pub use values::*;
