//! What `stats` is asked for.

use std::str::FromStr;

use tracereel_model::{Error, Result};

use crate::selection::Selection;

/// What `stats` is to report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StatsOptions {
    /// What the rows stand for.
    pub by: GroupBy,
    /// Whether to list kernels alone, with a row for each launch configuration.
    pub kernels: bool,
    /// Which events count.
    pub selection: Selection,
}

/// What the rows of the table stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the thing that it names")]
#[non_exhaustive]
pub enum GroupBy {
    #[default]
    Name,
    Type,
    Device,
    Stream,
    Rank,
    Step,
    Dtype,
}

impl FromStr for GroupBy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "name" => Self::Name,
            "type" => Self::Type,
            "device" => Self::Device,
            "stream" => Self::Stream,
            "rank" => Self::Rank,
            "step" => Self::Step,
            "dtype" => Self::Dtype,
            _ => {
                return Err(Error::invalid(
                    "group by name, type, device, stream, rank, step or dtype",
                ));
            }
        })
    }
}
