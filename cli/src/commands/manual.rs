use std::io::{self, Write};
use std::path::PathBuf;

use clap::CommandFactory;
use tracereel::{Error, Result};

use crate::Cli;
use crate::console::Status;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(tracereel completions bash)")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "tracereel", &mut script);
        io::stdout().write_all(&script)?;
        Ok(Status::Done)
    }
}

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel man | man -l -")]
pub struct Man {
    /// A folder to write every page into
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<Status> {
        match self.output {
            Some(folder) => clap_mangen::generate_to(Cli::command(), &folder)
                .map_err(|error| Error::from(error).in_file(folder))?,
            None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
        }
        Ok(Status::Done)
    }
}
