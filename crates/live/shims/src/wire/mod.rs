//! The records in which calls travel: from the recorder through a ring, and to the player through a
//! pipe.
//!
//! ```text
//! word 0    id (16 bits), number of parameters (16), length of the record in words (32)
//! word 1    time in nanoseconds
//! then      one word for each parameter
//! then      the bytes of each text, padded to whole words
//! ```
//! A text's parameter holds its length in bytes (32 bits) and its first word's position in the
//! record (32).

mod layout;
mod messages;

pub use layout::*;
pub use messages::*;
