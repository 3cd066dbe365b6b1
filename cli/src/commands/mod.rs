//! One module for each command, or pair of commands.

mod archive;
mod convert;
mod info;
mod manual;
mod salvage;

use tracereel::Result;

use crate::console::{Console, Status};

#[derive(clap::Subcommand)]
pub enum Command {
    Pack(archive::Pack),
    Unpack(archive::Unpack),
    Convert(convert::Convert),
    Info(info::Info),
    Verify(salvage::Verify),
    Recover(salvage::Recover),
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
            Self::Verify(command) => command.run(console),
            Self::Recover(command) => command.run(console),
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
