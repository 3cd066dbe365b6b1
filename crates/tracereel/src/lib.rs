//! Opens any performance trace, and packs, converts, cuts, merges and analyses it.
//!
//! Inputs are recognised by content. Outputs appear whole or not at all. Work runs on rayon's
//! current thread pool.
//!
//! ```
//! use tracereel::{Input, Job};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/traces/transformer.json.gz");
//! let mut source = Input::open(path, &Job::default())?.source()?;
//! let mut longest = 0;
//! while let Some(batch) = source.next_batch()? {
//!     longest = batch.events().filter_map(|event| event.duration_ns()).fold(longest, i64::max);
//! }
//! assert!(longest > 0);
//! # Ok::<(), tracereel::Error>(())
//! ```

mod content;
mod convert;
mod data_set;
mod distinct;
mod edit;
mod files;
mod folder;
mod info;
mod input;
mod job;
mod namesakes;
mod output;
mod pack;
mod passed_over;
mod removal;
pub mod replay;
mod salvage;
mod serve;
mod snapshot;
mod spool;
mod stats;
mod terminal;
mod unpack;

pub use convert::{Format, convert};
pub use edit::{cut, merge, read};
pub use files::{Task, plan_pack, plan_unpack, run_tasks, unless_other_json};
pub use folder::traces_under;
pub use info::{DeviceUse, Info, OriginalInfo, info};
pub use input::{Input, InputFormat};
pub use job::Job;
pub use output::discard_unfinished_outputs;
pub use pack::pack;
pub use passed_over::PassedOver;
pub use salvage::{Salvaged, recover, verify};
pub use serve::Viewing;
pub use stats::stats;
pub use terminal::{TerminalSafe, is_terminal_control};
pub use tracereel_analysis::{
    Align, Change, DeviceStats, Diff, DiffRow, GroupBy, KernelDetail, Launches, Regex, Selection, Stats,
    StatsOptions, StatsRow, Straggler, diff,
};
pub use tracereel_model as model;
pub use tracereel_model::{Error, ErrorKind, Result};
pub use tracereel_reader::{Capture, StreamReader};
pub use tracereel_record as record;
pub use tracereel_table as table;
pub use tracereel_writer::Writer;
pub use unpack::{Archived, unpack};
