//! `info`.

use std::path::PathBuf;

use indicatif::{DecimalBytes, HumanCount};
use tracereel::Result;
use tracereel::model::{Severity, number_ranges};

use crate::console::Console;
use crate::status::Status;
use crate::units::duration;

/// Show a trace's events by type, span, ranks, devices, steps and size
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel info trace.json.reel")]
pub struct InfoArgs {
    /// Any trace
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl InfoArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let info =
            console.with_progress([&self.input], || tracereel::info(&self.input, &console.job))?;
        if self.json {
            console.print_json(&info)?;
        } else {
            console.print(describe(&info))?;
        }
        let is_damaged = info
            .notes
            .iter()
            .any(|note| note.severity == Severity::Damaged);
        Ok(if is_damaged {
            Status::Damaged
        } else {
            Status::Done
        })
    }
}

fn describe(info: &tracereel::Info) -> Vec<String> {
    let source = info.source.as_deref().unwrap_or("events");
    let format = match (info.is_capture, info.has_original) {
        (false, _) => source.to_owned(),
        (true, true) => format!("capture of {source}, with its original bytes"),
        (true, false) => format!("capture of {source}"),
    };
    let mut lines = vec![
        format!("format   {format}"),
        format!("size     {}", DecimalBytes(info.bytes)),
    ];
    if let Some(original) = info.original.as_ref().filter(|_| info.is_capture) {
        let exactness = if original.is_exact {
            "exact"
        } else {
            "equivalent, not identical"
        };
        lines.push(format!(
            "original {}, {exactness}, XXH3 {}",
            DecimalBytes(original.bytes),
            original.xxh3
        ));
        lines.extend(
            original
                .modified
                .iter()
                .map(|time| format!("modified {time}")),
        );
    }
    if let Some(writer) = &info.writer {
        lines.push(format!("writer   {writer}"));
    }
    if let Some(span) = info.span_ns {
        lines.push(format!("span     {}", duration(span)));
    }
    if !info.ranks.is_empty() {
        let ranks = number_ranges(info.ranks.iter().map(|&rank| rank.into()));
        lines.push(format!("ranks    {ranks}"));
    }
    if !info.steps.is_empty() {
        lines.push(format!(
            "steps    {}",
            number_ranges(info.steps.iter().copied())
        ));
    }
    for device in &info.devices {
        let name = device
            .name
            .as_ref()
            .map_or(String::new(), |name| format!(" ({name})"));
        let streams = number_ranges(device.streams.iter().map(|&stream| stream.into()));
        lines.push(format!(
            "device   {}{name}: {} activities, streams {streams}",
            device.id,
            HumanCount(device.activities)
        ));
    }
    lines.push(format!("events   {}", HumanCount(info.events)));
    let mut types: Vec<_> = info.types.iter().collect();
    types.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
    for (name, &count) in types {
        lines.push(format!("{:>15}  {name}", HumanCount(count).to_string()));
    }
    lines.extend(info.notes.iter().map(ToString::to_string));
    lines
}
