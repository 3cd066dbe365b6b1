//! `completions` and `man`.

use std::io::{self, Write};
use std::path::PathBuf;

use tracereel::{Error, Result};

use crate::status::Status;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(tracereel completions bash)")]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn run(self, mut whole: clap::Command) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut whole, "tracereel", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel man | man -l -")]
pub struct ManArgs {
    /// A folder to write every page into
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

impl ManArgs {
    pub fn run(self, whole: clap::Command) -> Result<Status> {
        match self.output {
            Some(folder) => clap_mangen::generate_to(whole, &folder)
                .map_err(|error| Error::from(error).in_file(folder))?,
            None => clap_mangen::Man::new(whole).render(&mut io::stdout())?,
        }
        Ok(Status::Done)
    }
}
