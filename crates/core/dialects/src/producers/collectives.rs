//! The communication libraries: NCCL, RCCL, MSCCL and Gloo, with what PyTorch says of their calls.

use tracereel_json::Style;
use tracereel_model::{ActivityType, Event, Kind, Site};

const COLLECTIVE_NAME: &str = "Collective name";
const GROUP_NAME: &str = "Process Group Name";
const SEQUENCE_NUMBER: &str = "Seq";

/// Whether a site is communication itself, rather than the host's call that enqueues it.
pub fn is_communication(site: Site<'_>) -> bool {
    let name = site.name();
    match site.activity() {
        ActivityType::KERNEL => {
            ["nccl", "rccl", "mscclKernel"]
                .iter()
                .any(|library| name.contains(library))
                || site.args().get(COLLECTIVE_NAME).is_some()
        }
        ActivityType::COLLECTIVE_COMM => true,
        activity => !activity.is_on_device() && name.starts_with("gloo:"),
    }
}

/// Whether a site's events are communication that all ranks of a group leave together.
pub fn is_collective(site: Site<'_>) -> bool {
    if site.kind() != Kind::SPAN || !is_communication(site) {
        return false;
    }
    let stated = site
        .args()
        .get(COLLECTIVE_NAME)
        .and_then(|name| name.as_str());
    let name = stated.unwrap_or(site.name()).to_ascii_lowercase();
    // A send and its receive concern two ranks only, and do not end together.
    let is_pairwise = (name.contains("send") || name.contains("recv")) && !name.contains("all");
    !is_pairwise
}

/// What the collectives of one series have in common on every rank.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Series {
    group: Option<String>,
    name: String,
}

/// The series that a collective belongs to.
pub fn series_of(collective: Event<'_>) -> Series {
    let text = |key| {
        Some(tracereel_json::to_string(
            collective.arg(key)?,
            Style::Compact,
        ))
    };
    Series {
        group: text(GROUP_NAME),
        name: text(COLLECTIVE_NAME).unwrap_or_else(|| collective.name().to_owned()),
    }
}

/// The number that a collective has on every rank of its group.
pub fn sequence_number(collective: Event<'_>) -> Option<i64> {
    collective.arg(SEQUENCE_NUMBER)?.as_i64()
}
