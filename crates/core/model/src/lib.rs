//! The in-memory model of a trace, shared by every source and sink.
//!
//! A profile repeats itself, so a [`Batch`] holds each distinct combination of kind, name,
//! category, track and constant arguments once, as a [`Site`], and keeps per event only a site
//! number, two times and the few numbers that vary. Work is done once per site wherever it can be.
//!
//! ```
//! use tracereel_model::{BatchBuilder, NewEvent, Value};
//!
//! let mut builder = BatchBuilder::default();
//! builder.push(&NewEvent::span("load", 1_000, 3_000).on(1, 1).arg("bytes", 4096));
//! let batch = builder.take();
//! let event = batch.event(0);
//! assert_eq!((event.name(), event.end_ns()), ("load", Some(4_000)));
//! assert_eq!(event.arg("bytes"), Some(Value::Int(4096)));
//! ```

mod batch;
mod builder;
pub mod bytes;
mod device;
mod error;
mod facts;
mod interner;
pub mod limits;
mod link;
mod new_event;
pub mod ompt;
mod open_enum;
mod original;
mod precision;
mod streams;
mod summary;
mod tables;
mod value;
mod view;
mod vocabulary;
mod window;

pub use batch::{Batch, Rows, Sink, Source, Trace, pump};
pub use builder::{BatchBuilder, PooledEvent, PooledField};
pub use device::{DeviceId, KernelStat, KernelStats};
pub use error::{Error, ErrorKind, Result};
pub use facts::{DeviceDirectory, DeviceInfo, Facts, Note, Notes, Property, Severity};
pub use interner::Interner;
pub use link::Link;
pub use new_event::NewEvent;
pub use original::{Checkpoint, Digest, Digester, Ending, Section};
pub use streams::Streams;
pub use summary::{ChunkOutline, PROCESS_RANK, Span, Summary, number_ranges, step_number};
pub use tables::{Field, Holds, Layout, SiteRecord, SlotType, Tables, Track};
pub use value::{Decimal, Items, Members, Packer, Pool, Value, ValueId};
pub use view::{Event, Id, Site};
pub use vocabulary::{Activation, ActivityType, DataType, DeviceType, Kind, Quantisation, Symbol};
pub use window::{Copies, Window};
