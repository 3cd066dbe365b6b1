//! What a merge does to each rank, and how a cut undoes it.

mod edit;
mod ids;
mod note;
mod unmerge;

pub use edit::{Direction, ProcessEdit, RankEdit};
pub use ids::{IdField, id_fields};
pub use note::{PROCESS_NAME, PROCESS_SORT_INDEX, ProcessNote};
pub use unmerge::Unmerge;
