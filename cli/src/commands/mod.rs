//! One module for each command, or pair of commands.

mod archive;
mod convert;
mod diff;
mod edit;
mod filters;
mod info;
mod manual;
mod output;
mod record;
mod replay;
mod salvage;
mod stats;
mod stats_report;
mod view;

use tracereel::Result;

use crate::console::Console;
use crate::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    Pack(archive::PackArgs),
    Unpack(archive::UnpackArgs),
    Convert(convert::ConvertArgs),
    Info(info::InfoArgs),
    Stats(stats::StatsArgs),
    Diff(diff::DiffArgs),
    Cut(edit::CutArgs),
    Merge(edit::MergeArgs),
    Open(view::OpenArgs),
    Verify(salvage::VerifyArgs),
    Recover(salvage::RecoverArgs),
    Record(record::RecordArgs),
    Replay(replay::ReplayArgs),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    /// `whole` describes the whole command line, for the commands that print it.
    pub fn run(self, console: &Console, whole: fn() -> clap::Command) -> Result<Status> {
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
            Self::Completions(command) => command.run(whole()),
            Self::Man(command) => command.run(whole()),
        }
    }
}
