//! `cut`'s filters, as text where the command takes text.

use pyo3::prelude::*;
use tracereel::{Error, Regex, Result, Selection};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Filters {
    step: Option<String>,
    step_name: Option<String>,
    start: Option<String>,
    end: Option<String>,
    types: Vec<String>,
    drop_types: Vec<String>,
    name: Option<String>,
    devices: Vec<u32>,
    ranks: Vec<u32>,
}

impl Filters {
    pub fn parse(self) -> Result<Selection> {
        let pattern =
            |text: &str| Regex::new(text).map_err(|error| Error::invalid(error.to_string()));
        let mut selection = Selection::default();
        selection.steps = self
            .step
            .as_deref()
            .map(Selection::parse_steps)
            .transpose()?;
        selection.step_name = self.step_name;
        selection.from_ns = self
            .start
            .as_deref()
            .map(Selection::parse_time)
            .transpose()?;
        selection.to_ns = self.end.as_deref().map(Selection::parse_time).transpose()?;
        selection.types = self.types;
        selection.drop_types = self.drop_types;
        selection.name = self.name.as_deref().map(pattern).transpose()?;
        selection.devices = self.devices;
        selection.ranks = self.ranks;
        Ok(selection)
    }
}
