//! Ctrl-C and termination.

use crate::status::Status;

/// Makes Ctrl-C and termination remove unfinished outputs before the process ends.
pub fn clean_up_on_signals() {
    // This fails if a signal is ignored, as under `nohup`, and that choice should stand.
    _ = ctrlc::try_set_handler(|| {
        tracereel::discard_unfinished_outputs();
        std::process::exit(Status::Interrupted as i32);
    });
}
