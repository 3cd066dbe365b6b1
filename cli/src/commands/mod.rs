//! One module for each command, or pair of commands.

mod archive;
mod convert;
mod diff;
mod edit;
mod filters;
mod info;
mod manual;
mod record;
mod replay;
mod salvage;
mod stats;
mod view;

use tracereel::Result;

use crate::console::{Console, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    Pack(archive::Pack),
    Unpack(archive::Unpack),
    Convert(convert::Convert),
    Info(info::Info),
    Stats(stats::Stats),
    Diff(diff::Diff),
    Cut(edit::Cut),
    Merge(edit::Merge),
    Open(view::Open),
    Verify(salvage::Verify),
    Recover(salvage::Recover),
    Record(record::Record),
    Replay(replay::Replay),
    Completions(manual::Completions),
    Man(manual::Man),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Status> {
        match self {
            Self::Pack(command) => command.run(console),
            Self::Unpack(command) => command.run(console),
            Self::Convert(command) => command.run(console),
            Self::Info(command) => command.run(console),
            Self::Stats(command) => command.run(console),
            Self::Diff(command) => command.run(console),
            Self::Cut(command) => command.run(console),
            Self::Merge(command) => command.run(console),
            Self::Open(command) => command.run(console),
            Self::Verify(command) => command.run(console),
            Self::Recover(command) => command.run(console),
            Self::Record(command) => command.run(console),
            Self::Replay(command) => command.run(console),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
    }
}

/// Readies a command that writes a trace. `None`, after a message, if its format is unknown.
fn output_format(
    console: &Console,
    output: &std::path::Path,
    to: Option<tracereel::Format>,
) -> Option<tracereel::Format> {
    crate::clean_up_on_signals();
    to.or_else(|| tracereel::Format::of(output).inspect_err(|error| _ = console.fail(error)).ok())
}
