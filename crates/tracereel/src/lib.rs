//! Opens any performance trace, and packs, converts, cuts, merges and analyses it.
//!
//! Inputs are recognised by content. Outputs appear whole or not at all. Work runs on rayon's
//! current thread pool.
//!
//! ```
//! use tracereel::{Input, Job};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/traces/transformer.json.gz");
//! let mut longest = 0;
//! for batch in Input::open(path, &Job::default())?.source()? {
//!     longest = batch?.events().filter_map(|event| event.duration_ns()).fold(longest, i64::max);
//! }
//! assert!(longest > 0);
//! # Ok::<(), tracereel::Error>(())
//! ```
//!
//! # Features
//!
//! All are on by default. A program that needs none builds no Parquet, SQLite or shim.
//!
//! | Feature | Adds |
//! |---|---|
//! | `live` | `record` and `replay` |
//! | `parquet` | Parquet output, and Arrow rows in [`table`] |
//! | `sqlite` | Reading the databases of rocprofv3 and Nsight Systems |

mod archive;
mod convert;
#[cfg(feature = "parquet")]
mod data_set;
mod edit;
mod folder;
mod info;
mod input;
mod job;
mod merge;
mod output;
#[cfg(feature = "live")]
pub mod replay;
mod serve;
mod stats;
mod tasks;

pub use archive::{
    Archived, PackOptions, PassedOver, Plan, PlanOutcome, Salvaged, Task, pack, recover, unpack,
    verify, verify_all,
};
pub use convert::convert;
pub use edit::{cut, read};
pub use info::{DeviceUse, Info, OriginalInfo, info};
pub use input::{Input, InputFormat};
pub use job::Job;
pub use merge::merge;
pub use output::{Format, TerminalSafe, discard_unfinished_outputs, is_terminal_control};
pub use serve::Viewing;
pub use stats::stats;
pub use tracereel_analysis::{
    Align, Change, DeviceStats, Diff, DiffRow, GroupBy, KernelDetail, Regex, Selection, Stats,
    StatsOptions, StatsRow, Straggler, diff,
};
pub use tracereel_model as model;
pub use tracereel_model::{Error, ErrorKind, NewEvent, Result};
pub use tracereel_reader::{Capture, StreamReader};
#[cfg(feature = "live")]
pub use tracereel_record as record;
pub use tracereel_table as table;
pub use tracereel_timeline::Launches;
pub use tracereel_writer::Writer;
