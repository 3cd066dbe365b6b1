//! The thread that encodes and writes one capture, so that the collector can go on reading.

use std::io;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use tracereel_model::{Batch, Error, Result};
use tracereel_writer::Writer;

use super::reservation::Reservation;
use crate::events::OpenBatch;

/// How a run went, which decides whether a capture without events is worth writing.
#[derive(Clone, Copy)]
pub enum RunEnd {
    NeverStarted,
    Exited,
}

enum WriterMessage {
    Batch(Box<OpenBatch>),
    End(RunEnd),
}

pub struct WriterThread {
    sender: SyncSender<WriterMessage>,
    /// Gives the number of events.
    thread: io::Result<JoinHandle<Result<u64>>>,
}

impl WriterThread {
    /// If there is no reservation or no thread, `finish` tells why.
    pub fn start(reservation: io::Result<Reservation>) -> Self {
        // With no queue, a slow disk holds up the program instead of filling memory.
        let (sender, messages) = sync_channel(0);
        let thread = reservation.and_then(|reservation| {
            std::thread::Builder::new().spawn(move || write(reservation, &messages))
        });
        Self { sender, thread }
    }

    /// If writing has failed the batch is dropped, and `finish` tells why.
    pub fn send(&self, batch: OpenBatch) {
        _ = self.sender.send(WriterMessage::Batch(Box::new(batch)));
    }

    /// Completes the capture, and tells its number of events.
    pub fn finish(self, end: RunEnd) -> Result<u64> {
        _ = self.sender.send(WriterMessage::End(end));
        drop(self.sender);
        match self.thread?.join() {
            Ok(written) => written,
            Err(_) => Err(Error::invalid("the thread that wrote it failed")),
        }
    }
}

fn write(reservation: Reservation, messages: &Receiver<WriterMessage>) -> Result<u64> {
    // Encoding stays on this thread: the other cores are the program's.
    let _pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build()
        .map_err(|error| Error::invalid(error.to_string()))?;

    // The file is not touched before the first event.
    let mut waiting: Vec<Batch> = Vec::new();
    while waiting.iter().all(|batch| batch.is_empty()) {
        match messages.recv() {
            Ok(WriterMessage::Batch(batch)) => waiting.push(batch.into_batch()),
            Ok(WriterMessage::End(RunEnd::Exited)) if reservation.is_occupied() => {
                let cause = "left as it was, since there were no events to replace it with";
                return Err(Error::invalid(cause));
            }
            Ok(WriterMessage::End(RunEnd::Exited)) => break,
            Ok(WriterMessage::End(RunEnd::NeverStarted)) | Err(_) => {
                reservation.abandon();
                return Ok(0);
            }
        }
    }

    let mut writer = Writer::new(reservation.open()?)?;
    for batch in waiting {
        writer.append(&batch)?;
    }
    while let Ok(WriterMessage::Batch(batch)) = messages.recv() {
        writer.append(&batch.into_batch())?;
    }
    let events = writer.summary().events();
    writer.finish()?;
    Ok(events)
}
