//! Gathers events into batches, and batches into a summary, with what `dialects` says of each site.
//!
//! ```
//! use tracereel_builder::BatchBuilder;
//! use tracereel_model::{NewEvent, Value};
//!
//! let mut builder = BatchBuilder::default();
//! builder.push(&NewEvent::span("load", 1_000, 3_000).on(1, 1).arg("bytes", 4096));
//! let batch = builder.take();
//! let event = batch.event(0);
//! assert_eq!((event.name(), event.end_ns()), ("load", Some(4_000)));
//! assert_eq!(event.arg("bytes"), Some(Value::Int(4096)));
//! ```

mod builder;
mod fields;
mod new_events;
mod pooled;
mod site_index;
mod summarise;
mod values;

pub use builder::BatchBuilder;
pub use pooled::{PooledEvent, PooledField};
pub use site_index::SiteIndex;
pub use summarise::summarise;
