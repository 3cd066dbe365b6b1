//! Writes the bytes that a capture was packed from, checked against their digest.

use std::io::{self, Write};

use tracereel_model::{Batch, Checkpoint, Digester, Error, ErrorKind, Result, Source};
use tracereel_timeline::pump;

/// All of an original that has been written.
pub struct Restored {
    pub events: u64,
    pub checkpoint: Option<Checkpoint>,
}

/// Writes all of the original that `source` holds.
pub fn restore(source: &mut dyn Source, output: &mut (dyn Write + Send)) -> Result<Restored> {
    let mut restorer = Restorer::new(output);
    pump(source, |batch| restorer.add(&batch))?;
    restorer.finish()
}

/// Writes an original batch by batch, and checks what it has written at each checkpoint.
pub struct Restorer<W> {
    output: Digested<W>,
    batches: u64,
    events: u64,
    checkpoint: Option<Checkpoint>,
}

impl<W: Write + Send> Restorer<W> {
    pub fn new(output: W) -> Self {
        Self {
            output: Digested {
                output,
                digester: Digester::default(),
            },
            batches: 0,
            events: 0,
            checkpoint: None,
        }
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let Some(section) = &batch.original else {
            return Err(ErrorKind::NoOriginal.into());
        };
        if section
            .checkpoint
            .is_some_and(|checkpoint| !checkpoint.follows(self.checkpoint.as_ref()))
        {
            return Err(ErrorKind::NoOriginal.into());
        }
        match &*section.name {
            tracereel_chrome::FORMAT => tracereel_chrome::restore(batch, &mut self.output)?,
            tracereel_perfetto::FORMAT => tracereel_perfetto::restore(batch, &mut self.output)?,
            other => {
                return Err(Error::invalid(format!(
                    "this build cannot restore {other:?} files; upgrade tracereel"
                )));
            }
        }
        if section
            .checkpoint
            .is_some_and(|checkpoint| checkpoint.digest != self.output.digester.digest())
        {
            return Err(ErrorKind::WrongOriginal.into());
        }
        self.batches += 1;
        self.events += batch.len() as u64;
        self.checkpoint = section.checkpoint;
        Ok(())
    }

    fn finish(mut self) -> Result<Restored> {
        if self.batches == 0
            || self
                .checkpoint
                .is_some_and(|checkpoint| checkpoint.ending.is_none())
        {
            return Err(ErrorKind::NoOriginal.into());
        }
        self.output.flush()?;
        Ok(Restored {
            events: self.events,
            checkpoint: self.checkpoint,
        })
    }
}

/// Takes the digest of what is written through it.
struct Digested<W> {
    output: W,
    digester: Digester,
}

impl<W: Write> Write for Digested<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.digester.add(bytes);
        self.output.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
