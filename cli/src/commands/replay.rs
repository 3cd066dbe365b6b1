//! `replay`.

use std::ffi::OsString;
use std::path::PathBuf;

use tracereel::Result;
use tracereel::model::Id;
use tracereel::replay::{self, Interface, Tool};

use crate::console::Console;
use crate::status::Status;

/// Feed a trace to a Kokkos tool, an OMPT tool or a pipe
///
/// A tool is called as the runtime called it, and its clock shows the recorded times. With no tool,
/// events go to standard output as NDJSON, in time order.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("tool").conflicts_with("speed"),
    after_help = "Examples:
  tracereel replay run.reel --kokkos-tool libkp_space_time_stack.so
  EZTRACE_TRACE=ompt tracereel replay run.reel --ompt-tool libeztrace-ompt.so
  tracereel replay trace.json.gz --speed 0.1 | jq .name"
)]
pub struct ReplayArgs {
    /// Any trace. An OMPT tool takes only a recording
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A Kokkos Tools library
    #[arg(long, value_name = "LIB", group = "tool")]
    kokkos_tool: Option<PathBuf>,
    /// An OMPT library
    #[arg(long, value_name = "LIB", group = "tool")]
    ompt_tool: Option<PathBuf>,
    /// An argument for the Kokkos tool's own parser. Repeat it for more
    #[arg(
        long,
        value_name = "ARG",
        requires = "kokkos_tool",
        allow_hyphen_values = true
    )]
    tool_arg: Vec<OsString>,
    /// The one process to give the tool [default: of a recording, the first]
    #[arg(long, value_name = "PID", requires = "tool")]
    process: Option<String>,
    /// Give each event out when it is due, at X times the recorded pace [default: at once]
    #[arg(long, value_name = "X", value_parser = speed)]
    speed: Option<f64>,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&speed| speed > 0.0)
        .ok_or("it must be a number above 0")
}

impl ReplayArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        crate::signals::clean_up_on_signals();
        let mut tool = match (self.kokkos_tool, self.ompt_tool) {
            (Some(library), _) => Tool::new(Interface::Kokkos, library),
            (None, Some(library)) => Tool::new(Interface::Ompt, library),
            (None, None) => {
                let notes = replay::as_rows(&self.input, "-".as_ref(), self.speed, &console.job)?;
                return Ok(console.notes(&self.input, &notes));
            }
        };
        tool.arguments = self.tool_arg;
        tool.process = self.process.map(|process| Id::of(Some((*process).into())));
        let replayed = replay::into_tool(&self.input, &tool, &console.job)?;
        let status = console.notes(&self.input, &replayed.notes);
        if replayed.has_other_processes() && tool.process.is_none() {
            console.say("choose another process with --process");
        }
        Ok(status)
    }
}
