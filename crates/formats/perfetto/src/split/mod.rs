//! Keeps the bytes of packets without storing again what their typed events say. `schema/FORMAT.md` specifies it.
//!
//! A packet that made or ended an event is told as the last packet of the same site, with a rule for
//! each field: it is the same, or it is the event's time, or one of its slots. All else goes to columns.

mod columns;
mod expect;
mod paths;
mod put_together;
mod rules;
mod take_apart;
mod tokens;

pub use expect::PacketRows;
pub use put_together::restore;
pub use take_apart::split;
