//! `open`.

use std::io::IsTerminal;
use std::path::PathBuf;

use tracereel::{Result, Viewing};

use crate::console::Console;
use crate::status::Status;

/// Show any trace in the Perfetto UI
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel open trace.json.reel")]
pub struct OpenArgs {
    /// Any trace
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A self-hosted UI
    #[arg(long, value_name = "URL", default_value = "https://ui.perfetto.dev")]
    ui: String,
    /// Only print the link, as when standard output is not a terminal
    #[arg(long)]
    no_browser: bool,
}

impl OpenArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let viewing = console.with_progress([&self.input], || {
            Viewing::new(&self.input, &self.ui, &console.job)
        })?;
        let status = console.notes(&self.input, &viewing.notes);
        console.print([&viewing.link])?;
        if self.no_browser
            || !std::io::stdout().is_terminal()
            || open::that_detached(&viewing.link).is_err()
        {
            console.say("open that link; from another machine, first forward the port with `ssh -L 9001:127.0.0.1:9001`");
        }
        viewing.serve().map(|()| status)
    }
}
