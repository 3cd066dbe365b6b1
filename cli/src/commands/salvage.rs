//! `verify` and `recover`.

use std::path::PathBuf;

use indicatif::{DecimalBytes, HumanCount};
use tracereel::{Error, ErrorKind, Result, Salvaged};

use crate::console::Console;
use crate::remedy::explain;
use crate::status::Status;

/// Check every byte of captures, and list every fault
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel verify archive/")]
pub struct VerifyArgs {
    /// Captures, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl VerifyArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        let verify = || tracereel::verify_all(&self.paths, &console.job);
        let results = console.with_progress(None::<PathBuf>, verify)?;
        let mut status = Status::Done;
        for fault in results.iter().flat_map(|(_, found)| &found.faults) {
            status = status.worst(console.fail(fault));
        }
        if self.json {
            let reports: Vec<_> = results
                .iter()
                .map(|(file, found)| report(file, found))
                .collect();
            console.print_json(&reports)?;
        } else {
            let sound = results.iter().filter(|(_, found)| found.faults.is_empty());
            console.print(sound.map(|(file, found)| {
                format!(
                    "{}: ok, {} events",
                    file.display(),
                    HumanCount(found.events)
                )
            }))?;
        }
        Ok(status)
    }
}

fn report(file: &std::path::Path, found: &Salvaged) -> serde_json::Value {
    serde_json::json!({
        "file": file.to_string_lossy(),
        "ok": found.faults.is_empty(),
        "chunks": found.chunks,
        "events": found.events,
        "lost_events": found.lost_events,
        "damaged_bytes": found.damaged_bytes,
        "recoverable": found.is_whole,
        "faults": found.faults.iter().map(explain).collect::<Vec<_>>(),
    })
}

/// Mend flipped bits, and copy every intact chunk of a damaged capture into a new one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel recover damaged.reel -o saved.reel")]
pub struct RecoverArgs {
    /// The damaged capture
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The new capture
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl RecoverArgs {
    pub fn run(self, console: &Console) -> Result<Status> {
        if self.json && self.output.as_os_str() == "-" {
            return Err(Error::invalid(
                "the capture would be mixed with the report; name a file with -o",
            ));
        }
        crate::signals::clean_up_on_signals();
        let found = tracereel::recover(&self.input, &self.output, &console.job)?;
        let file = self.input.display();
        for fault in &found.faults {
            console.say(format_args!("{file}: {}", describe(fault)));
        }
        let lost = match found.lost_events {
            Some(events) => format!("{} events are gone", HumanCount(events)),
            None => "the index is gone, so how many events went with it is unknown".to_owned(),
        };
        let events = HumanCount(found.events);
        let damaged = DecimalBytes(found.damaged_bytes);
        console.say(format_args!(
            "{file}: kept {events} events in {} chunks; {damaged} unreadable; {lost}",
            found.chunks
        ));
        if self.json {
            console.print_json(&report(&self.input, &found))?;
        }
        Ok(if found.is_whole {
            Status::Done
        } else {
            Status::Damaged
        })
    }
}

/// A fault, as something that has been dealt with.
fn describe(fault: &Error) -> String {
    match (&fault.kind, fault.offset) {
        (ErrorKind::FlippedBit { bit }, Some(byte)) => {
            format!("mended a flipped bit: bit {bit} of byte {byte}")
        }
        (_, Some(byte)) => format!("damaged from byte {byte}"),
        (_, None) => "its original cannot be restored, so its events may be wrong too".to_owned(),
    }
}
