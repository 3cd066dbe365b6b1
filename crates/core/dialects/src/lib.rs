//! What the names and keys of each producer mean. No other crate knows them.
//!
//! Each producer has a file, in `producers`. The files beside this one ask them in turn:
//! [`add_site`] for what a site is and where it ran, and the others for facts, work and precision.
//! Every answer holds for a whole site, so callers ask once for each.

mod description;
pub mod facts;
mod precision;
mod producers;
mod reading;
#[cfg(test)]
mod testing;
mod work;

pub use description::{add_site, describes_site, device_follows_process, stats_stated_by};
pub use precision::{data_types, data_types_text};
pub use producers::{aiter, collectives, kineto, kokkos, merged, rocm};
pub use reading::GridUnit;
pub use work::{CopyDirection, Work, copy_direction, work_of};
