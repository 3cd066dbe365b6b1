//! The real binary, run as a user would run it.

mod answers;
mod archive;
mod cases;
mod damage;
mod edit;
mod folders;
mod formats;
#[cfg(target_os = "linux")]
mod hardening;
mod packets;
mod removal;
mod repairs;
mod scale;
mod snapshots;
mod stats;
mod support;
mod view;
