//! Model types to and from their FlatBuffers forms.

mod buffer;
mod checkpoint;
mod facts;
mod kernel;
mod site;
mod span;

pub use buffer::{items, root, store_strings};
pub use checkpoint::{load_checkpoint, store_checkpoint};
pub use facts::{load_facts, store_facts};
pub use kernel::{load_kernel, store_kernel};
pub use site::{load_device, load_field, load_stem, store_device, store_field, store_stem};
pub use span::{load_span, store_span};
