//! The in-memory model of a trace, shared by every source and sink.
//!
//! A profile repeats itself, so a [`Batch`] holds each distinct combination of kind, name,
//! category, track and constant arguments once, as a [`Site`], and keeps per event only a site
//! number, two times and the few numbers that vary. Work is done once per site wherever it can be.
//!
//! This crate is data alone: it knows no producer and no format.

mod batch;
pub mod bytes;
mod contents;
mod decimal;
mod device;
mod error;
mod facts;
mod interner;
pub mod keys;
pub mod limits;
mod new_event;
mod notes;
pub mod ompt;
mod open_enum;
mod original;
mod packer;
mod pool;
mod ports;
mod rows;
mod span;
mod streams;
mod summary;
mod tables;
mod value;
mod view;
mod vocabulary;
mod window;

pub use batch::Batch;
pub use contents::Contents;
pub use decimal::Decimal;
pub use device::{DeviceId, KernelStat, KernelStats};
pub use error::{Error, ErrorKind, NotATrace, Obstacle, Result};
pub use facts::{DeviceDirectory, DeviceInfo, Facts, Property};
pub use interner::Interner;
pub use new_event::{Argument, NewEvent};
pub use notes::{Note, Notes, Severity};
pub use original::{Checkpoint, Digest, Digester, Ending, Section};
pub use packer::Packer;
pub use pool::{Pool, ValueId};
pub use ports::{Sink, Source, Trace};
pub use rows::Rows;
pub use span::Span;
pub use streams::Streams;
pub use summary::{AtZero, ChunkOutline, Summary, number_ranges};
pub use tables::{Field, Holds, Layout, SiteRecord, SlotType, Tables, Track};
pub use value::{Items, Members, Value};
pub use view::{Event, Id, Site};
pub use vocabulary::{Activation, ActivityType, DataType, DeviceType, Kind, Quantisation, Symbol};
pub use window::{Copies, Window};
