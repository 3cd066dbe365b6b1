//! What the commands that write a trace do first.

use std::path::Path;

use tracereel::Format;

use crate::console::Console;

/// Readies a command that writes a trace. `None`, after a message, if its format is unknown.
pub fn output_format(console: &Console, output: &Path, named: Option<Format>) -> Option<Format> {
    crate::signals::clean_up_on_signals();
    match named.map_or_else(|| Format::of(output), Ok) {
        Ok(format) => Some(format),
        Err(error) => {
            console.fail(&error);
            None
        }
    }
}
