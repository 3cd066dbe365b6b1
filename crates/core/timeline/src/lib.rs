//! The one resolved view of a trace. Sources state what their bytes say; only this crate works out
//! what that means together:
//!
//! | Question | Ask |
//! |---|---|
//! | In what order did things happen? | [`Sorter`], [`TimeOrder`] |
//! | Which end closes this begin? | [`Brackets`], or for a stream in time order [`OpenBegins`] |
//! | What is this slice inside? | [`Lanes`] |
//! | Which slices does this arrow join? | [`Binder`] |
//! | Which call launched this kernel? | [`Launches`], [`Launched`] |
//! | Which step is this in? | [`Steps`] |
//!
//! Answers depend on keys and times, never on where a batch ends. What does not fit in memory is
//! spilled to unnamed files in a folder that the caller names.

mod arrows;
mod join;
mod lanes;
mod launched;
mod launches;
mod link;
mod order;
mod pairing;
mod payload;
mod scan;
mod slice;
mod sorter;
mod steps;
#[cfg(test)]
mod testing;
mod tracks;

pub use arrows::{ArrowEnd, Binder, Bound, Connection, Point};
pub use join::{Fate, JoinSurvey, Joiner};
pub use lanes::{Enclosing, Family, Inside, Lanes, OpenSlice, Placed};
pub use launched::Launched;
pub use launches::{Launches, with_complete_kernels};
pub use link::Link;
pub use order::TimeOrder;
pub use pairing::{Bracket, Brackets, OpenBegins, Pair, SliceName};
pub use payload::{Payload, Payloads, put_slots, take_slot};
pub use scan::{InMemory, Passes, Position, ReadTwice, SharedTrace, pump};
pub use slice::{Interval, Slice, UNENDED};
pub use sorter::{Sorted, Sorter};
pub use steps::{Step, StepMark, Steps};
pub use tracks::TrackNumbers;
