//! Reads the command line and loads the tool.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;

use crate::clock;
use crate::input::CallStream;
use crate::kokkos::KokkosTool;
use crate::library::Library;
use crate::ompt::OmptTool;
use crate::outcome::fail;
use crate::stage::{self, LoadedTool};
use crate::wire;

/// Replays standard input into the tool that the command line names.
pub fn run() {
    let arguments: Vec<_> = std::env::args_os()
        .filter_map(|argument| CString::new(argument.into_vec()).ok())
        .collect();
    let [player, interface, path, tool_arguments @ ..] = &arguments[..] else {
        fail("this program is run by `tracereel replay`");
    };
    let mut input = CallStream::new(std::io::stdin());
    match input.next() {
        // Tools read the clock in their constructors.
        Some(first) if first.id() == wire::LOAD_TOOL => clock::start(first.time_ns()),
        _ => return,
    }
    // SAFETY: running this library as a tool is what the user asked for.
    let library = unsafe { Library::open(path) };
    let tool = if interface.to_bytes() == b"ompt" {
        LoadedTool::Ompt(OmptTool::new(&library))
    } else {
        let mut command_line = vec![player.clone()];
        command_line.extend_from_slice(tool_arguments);
        LoadedTool::Kokkos(Box::new(KokkosTool::new(&library, command_line)))
    };
    stage::perform(input, tool);
}
