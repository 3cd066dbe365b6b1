//! From any source to any output format.

use std::path::Path;

use tracereel_analysis::Selection;
use tracereel_model::{Error, Notes, Result};
use tracereel_perfetto::Keep;

use crate::edit::cut;
use crate::input::Input;
use crate::job::Job;
use crate::output::{Encoding, Format, folder_of, write};

/// Converts `input` to `format`, or to the format that the name `output` asks for.
///
/// A folder of ranks becomes a Parquet data set partitioned by rank.
///
/// Tells what was repaired in the input and what the output could not carry.
pub fn convert(input: &Path, output: &Path, format: Option<Format>, job: &Job) -> Result<Notes> {
    let format = Format::chosen(format, output)?;
    if input.is_dir() {
        #[cfg(feature = "parquet")]
        if format.encoding == Encoding::Parquet {
            return crate::data_set::write(input, output, job);
        }
        let cause =
            "a folder converts only to a Parquet data set; merge it to make one trace of it";
        return Err(Error::invalid(cause).in_file(input));
    }
    // Every row needs the rank and base time, which can come last.
    if format.is_table() {
        return cut(input, output, Some(format), &Selection::default(), job);
    }
    write(&[input], output, format, job, || {
        let folder = folder_of(output);
        let opened = Input::open(input, job)?;
        match format.encoding {
            Encoding::Capture => opened.stored_keeping(Keep::Bytes, &folder),
            _ => Ok(opened.read(&folder)?.into_source()),
        }
    })
}
