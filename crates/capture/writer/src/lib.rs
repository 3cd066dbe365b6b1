//! Writes tracereel captures.
//!
//! ```
//! use tracereel_writer::{NewEvent, Writer};
//!
//! let mut writer = Writer::new(Vec::new())?; // Or a file, or a pipe.
//! for step in 0..1_000 {
//!     let start_ns = step * 5_000;
//!     writer.write(&NewEvent::span("solve", start_ns, 4_200).on(1, 1).arg("step", step))?;
//!     writer.write(&NewEvent::counter("residual", start_ns, 1.0 / (step + 1) as f64).on(1, 1))?;
//! }
//! let capture: Vec<u8> = writer.finish()?;
//! # assert!(capture.len() < 10_000);
//! # Ok::<(), tracereel_writer::Error>(())
//! ```
//!
//! An event that was read can be written too. This keeps the events of a millisecond or more:
//!
//! ```
//! # use tracereel_reader::Capture;
//! # use tracereel_writer::{NewEvent, Writer};
//! # let mut writer = Writer::new(Vec::new())?;
//! # writer.write(&NewEvent::span("short", 0, 10))?;
//! # writer.write(&NewEvent::span("long", 10, 2_000_000))?;
//! # let capture = Capture::from_bytes(writer.finish()?)?;
//! let mut writer = Writer::new(Vec::new())?;
//! *writer.facts_mut() = capture.summary().facts.clone();
//! for batch in capture.batches() {
//!     for event in batch?.events() {
//!         if event.duration_ns() >= Some(1_000_000) {
//!             writer.write(&event)?;
//!         }
//!     }
//! }
//! let filtered = Capture::from_bytes(writer.finish()?)?;
//! assert_eq!(filtered.summary().events(), 1);
//! # Ok::<(), tracereel_writer::Error>(())
//! ```

use std::io::Write;

use tracereel_builder::{BatchBuilder, summarise};
use tracereel_codec::frame::{self, Frame};
use tracereel_codec::{ChunkEntry, Index, encode_chunk};
pub use tracereel_model as model;
use tracereel_model::{Batch, ChunkOutline, ErrorKind, Event, Facts, Notes, Sink, Summary};
pub use tracereel_model::{Error, NewEvent, Result};

const WRITER: &str = concat!("tracereel ", env!("CARGO_PKG_VERSION"));

/// An event that a [`Writer`] takes: a [`NewEvent`], or an [`Event`] that was read.
pub trait Writable {
    #[doc(hidden)]
    fn add_to(&self, builder: &mut BatchBuilder);
}

impl Writable for NewEvent<'_> {
    fn add_to(&self, builder: &mut BatchBuilder) {
        builder.push(self);
    }
}

impl Writable for Event<'_> {
    fn add_to(&self, builder: &mut BatchBuilder) {
        builder.copy_event(*self);
    }
}

impl<T: Writable> Writable for &T {
    fn add_to(&self, builder: &mut BatchBuilder) {
        (**self).add_to(builder);
    }
}

/// Appends events to a capture. It never seeks, so any [`Write`] will do.
///
/// Call [`finish`](Self::finish) at the end. A capture without its index opens only with `recover`.
pub struct Writer<W> {
    output: W,
    offset: u64,
    index: Index,
    pending: BatchBuilder,
    is_usable: bool,
}

impl<W: Write> Writer<W> {
    /// Starts a capture.
    pub fn new(output: W) -> Result<Self> {
        let mut writer = Self {
            output,
            offset: 0,
            index: Index::default(),
            pending: BatchBuilder::default(),
            is_usable: true,
        };
        writer.index.summary.writer = Some(WRITER.to_owned());
        writer.put(&frame::header())?;
        Ok(writer)
    }

    /// Adds an event. Events need not come in time order.
    ///
    /// # Errors
    /// Fails if the output does. Earlier chunks stay valid; later writes are refused.
    pub fn write(&mut self, event: &impl Writable) -> Result<()> {
        event.add_to(&mut self.pending);
        if self.pending.is_full() {
            self.seal()
        } else {
            Ok(())
        }
    }

    /// Trace-wide facts to be written with the next chunk: base time, rank and devices.
    pub fn facts_mut(&mut self) -> &mut Facts {
        &mut self.pending.facts
    }

    /// Adds a batch, as a chunk of its own, or as several if it is too large for one.
    ///
    /// # Errors
    /// Fails if the output does, or if the batch is past a chunk's limits and cannot be divided.
    /// Earlier chunks stay valid; later writes are refused.
    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        self.seal()?;
        let appended = self.put_chunks(batch);
        self.is_usable &= appended.is_ok();
        appended
    }

    fn put_chunks(&mut self, batch: &Batch) -> Result<()> {
        // Only its source can divide a batch's part of an original.
        let can_divide = batch.len() > 1 && batch.original.is_none();
        let payload = match encode_chunk(batch) {
            Err(Error {
                kind: ErrorKind::Limit { .. },
                ..
            }) if can_divide => return self.put_halves(batch),
            encoded => encoded?,
        };
        let offset = self.offset;
        let outline = summarise(&mut self.index.summary, batch);
        self.put_frame(Some(outline), &payload)?;
        self.index.chunks.push(ChunkEntry { offset, outline });
        Ok(())
    }

    fn put_halves(&mut self, batch: &Batch) -> Result<()> {
        let middle = batch.len() / 2;
        let mut half = BatchBuilder::default();
        half.facts = batch.facts.clone();
        for property in &batch.properties {
            half.push_property(property.clone());
        }
        half.copy_rows(batch, 0..middle);
        self.put_chunks(&half.take())?;
        half.copy_rows(batch, middle..batch.len());
        self.put_chunks(&half.take())
    }

    /// Ends the open chunk and flushes the output.
    ///
    /// Events written so far can be recovered if this process is then killed. Small chunks compress
    /// poorly, so call this on a timer, not after each event.
    pub fn flush(&mut self) -> Result<()> {
        self.seal()?;
        Ok(self.output.flush()?)
    }

    /// Counts and ranges over the chunks written so far.
    pub fn summary(&self) -> &Summary {
        &self.index.summary
    }

    /// Writes the index and gives the output back. `Drop` could not report a full disk, so it does neither.
    pub fn finish(mut self) -> Result<W> {
        self.write_index()?;
        Ok(self.output)
    }

    fn write_index(&mut self) -> Result<()> {
        self.seal()?;
        let offset = self.offset;
        self.put_frame(None, &self.index.encode()?)?;
        self.put(&frame::footer(offset))?;
        self.is_usable = false;
        Ok(self.output.flush()?)
    }

    fn seal(&mut self) -> Result<()> {
        if self.pending.says_nothing() {
            return Ok(());
        }
        let batch = self.pending.take();
        self.append(&batch)
    }

    fn put_frame(&mut self, outline: Option<ChunkOutline>, payload: &[u8]) -> Result<()> {
        self.put(&Frame::new(outline, self.index.chunks.len() as u32, payload).to_bytes())?;
        self.put(payload)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        if !self.is_usable {
            return Err(Error::invalid(
                "the capture is finished, or an earlier write to it failed",
            ));
        }
        // A write that fails may have written any part of its bytes.
        self.is_usable = false;
        self.output.write_all(bytes)?;
        self.offset += bytes.len() as u64;
        self.is_usable = true;
        Ok(())
    }
}

impl<W: Write + Send> Sink for Writer<W> {
    fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        self.append(batch)
    }

    fn close(&mut self) -> Result<Notes> {
        self.write_index().map(|()| Notes::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_more_is_written_once_the_output_has_failed() {
        let mut room = [0; 64];
        let mut writer = Writer::new(&mut room[..]).unwrap();
        writer.write(&NewEvent::span("a", 0, 1)).unwrap();
        assert!(matches!(writer.flush().unwrap_err().kind, ErrorKind::Io(_)));
        assert!(matches!(
            writer.finish().unwrap_err().kind,
            ErrorKind::Invalid(_)
        ));
    }
}
