//! Which row a span goes to.

use tracereel_dialects::data_types_text;
use tracereel_model::{Site, Summary};

use super::groups::{GroupKey, Groups};
use super::options::{GroupBy, StatsOptions};
use super::report::KernelDetail;

/// The number of the row for a site's spans in this step.
pub fn group_of(
    site: Site<'_>,
    step: Option<u64>,
    options: &StatsOptions,
    summary: &Summary,
    groups: &mut Groups,
) -> u32 {
    let type_name = site.slice_type_name();
    let label = match options.by {
        GroupBy::Name => {
            let kernel = options.kernels.then(|| KernelDetail::of(site));
            return groups.number(
                GroupKey {
                    name: site.name(),
                    type_name: Some(type_name),
                    kernel,
                },
                type_name,
            );
        }
        GroupBy::Type => type_name.to_owned(),
        GroupBy::Device => device_label(site, summary),
        GroupBy::Stream => match site.device().and_then(|id| id.instance) {
            Some(stream) => format!("{} stream {stream}", device_label(site, summary)),
            None => device_label(site, summary),
        },
        GroupBy::Rank => summary
            .rank_of(site)
            .map_or("no rank".to_owned(), |rank| format!("rank {rank}")),
        GroupBy::Step => step.map_or("no step".to_owned(), |step| format!("step {step}")),
        GroupBy::Dtype => data_types_text(site).unwrap_or("no dtype".to_owned()),
    };
    groups.number(
        GroupKey {
            name: &label,
            type_name: None,
            kernel: None,
        },
        type_name,
    )
}

fn device_label(site: Site<'_>, summary: &Summary) -> String {
    match (summary.device_of(site), summary.rank_of(site)) {
        (None, _) => "host".to_owned(),
        (Some(id), None) => id.to_string(),
        (Some(id), Some(rank)) => format!("rank {rank} {id}"),
    }
}
