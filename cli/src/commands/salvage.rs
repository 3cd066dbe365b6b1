use std::path::PathBuf;

use indicatif::{DecimalBytes, HumanCount};
use tracereel::{Error, ErrorKind, InputFormat, Result, Salvaged};

use crate::console::{Console, Status};

/// Check every byte of captures, and list every fault
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel verify archive/")]
pub struct Verify {
    /// Captures, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self, console: &Console) -> Result<Status> {
        let files = self
            .paths
            .iter()
            .map(|path| tracereel::traces_under(path, |format| format == InputFormat::Capture));
        let files = files.collect::<Result<Vec<_>>>()?.concat();
        let verify = |file: &PathBuf| {
            tracereel::verify(file, &console.job)
                .unwrap_or_else(|error| Salvaged { faults: vec![error], ..Salvaged::default() })
        };
        let results = console.with_progress(None::<PathBuf>, || tracereel::run_tasks(&files, verify));
        let faults = results.iter().flat_map(|found| &found.faults);
        let status = faults.fold(Status::Done, |_, fault| console.fail(fault));
        let results = files.iter().zip(&results);
        if self.json {
            console.print_json(&results.map(|(file, found)| report(file, found)).collect::<Vec<_>>())?;
        } else {
            let sound = results.filter(|(_, found)| found.faults.is_empty());
            console.print(sound.map(|(file, found)| {
                format!("{}: ok, {} events", file.display(), HumanCount(found.events))
            }))?;
        }
        Ok(status)
    }
}

fn report(file: &std::path::Path, found: &Salvaged) -> serde_json::Value {
    serde_json::json!({
        "file": file.to_string_lossy(), "ok": found.faults.is_empty(), "chunks": found.chunks, "events": found.events,
        "lost_events": found.lost_events, "damaged_bytes": found.damaged_bytes, "recoverable": found.is_whole,
        "faults": found.faults.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

/// Mend flipped bits, and copy every intact chunk of a damaged capture into a new one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tracereel recover damaged.reel -o saved.reel")]
pub struct Recover {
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

impl Recover {
    pub fn run(self, console: &Console) -> Result<Status> {
        if self.json && self.output.as_os_str() == "-" {
            return Err(Error::invalid("the capture would be mixed with the report; name a file with -o"));
        }
        crate::clean_up_on_signals();
        let found = tracereel::recover(&self.input, &self.output, &console.job)?;
        let file = self.input.display();
        for fault in &found.faults {
            console.say(format_args!("{file}: {}", describe(fault)));
        }
        let lost = match found.lost_events {
            Some(events) => format!("{} events are gone", HumanCount(events)),
            None => "the index is gone, so how many events went with it is unknown".to_owned(),
        };
        let (events, damaged) = (HumanCount(found.events), DecimalBytes(found.damaged_bytes));
        console.say(format_args!(
            "{file}: kept {events} events in {} chunks; {damaged} unreadable; {lost}",
            found.chunks
        ));
        if self.json {
            console.print_json(&report(&self.input, &found))?;
        }
        Ok(if found.is_whole { Status::Done } else { Status::Damaged })
    }
}

/// A fault, less the advice to run `recover`.
fn describe(fault: &Error) -> String {
    match (&fault.kind, fault.offset) {
        (ErrorKind::FlippedBit { bit }, Some(byte)) => {
            format!("mended a flipped bit: bit {bit} of byte {byte}")
        }
        (_, Some(byte)) => format!("damaged from byte {byte}"),
        (_, None) => "its original cannot be restored, so its events may be wrong too".to_owned(),
    }
}
