//! The variables that make a program's runtimes load the recorder.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use tracereel_model::{Error, Notes, Result};
use tracereel_shims::environment::{FOLDERS_VARIABLE, NO_FENCE_VARIABLE};

use crate::options::Options;

/// The variables that name a tool. Kokkos reads the second before 3.7, and aborts if the two
/// differ.
const TOOL_VARIABLES: [&str; 3] = [
    "KOKKOS_TOOLS_LIBS",
    "KOKKOS_PROFILE_LIBRARY",
    "OMP_TOOL_LIBRARIES",
];
const LAYERS_VARIABLE: &str = "OPENCL_LAYERS";
/// OpenMP and OpenCL split their lists of libraries at the first, and Kokkos at the second.
const LIST_SEPARATORS: &[u8] = b":;";

/// A variable as the program would get it. An empty one counts as none.
pub fn variable(program: &Command, name: &str) -> Option<OsString> {
    let value = match program.get_envs().find(|&(key, _)| key == name) {
        Some((_, own_value)) => own_value.map(OsString::from),
        None => std::env::var_os(name),
    };
    value.filter(|value| !value.is_empty())
}

/// Has the program load the recorder at `library`, which is to make its rings in `folders`.
pub fn prepare(
    program: &mut Command,
    library: &Path,
    folders: &[&Path],
    options: &Options,
    notes: &mut Notes,
) -> Result<()> {
    let library_bytes = library.as_os_str().as_encoded_bytes();
    if library_bytes
        .iter()
        .any(|byte| LIST_SEPARATORS.contains(byte))
    {
        let cause = "runtimes split paths at : and ;, so set TMPDIR to a folder without them";
        return Err(Error::invalid(cause).in_file(library));
    }
    for name in TOOL_VARIABLES {
        if variable(program, name).is_some() {
            notes.remark(&format!(
                "the recorder took the place of the tool in {name}; replay into that tool"
            ));
        }
        program.env(name, library);
    }
    program.env("OMP_TOOL", "enabled");

    // Unlike tools, layers can be stacked.
    let mut layers = Vec::from_iter(variable(program, LAYERS_VARIABLE));
    layers.push(library.into());
    program.env(LAYERS_VARIABLE, layers.join(":".as_ref()));

    let folders: Vec<_> = folders.iter().map(|folder| folder.as_os_str()).collect();
    program.env(FOLDERS_VARIABLE, folders.join(":".as_ref()));
    if options.no_fence {
        program.env(NO_FENCE_VARIABLE, "1");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prepare_with(program: &mut Command, library: &str) -> Result<Notes> {
        let mut notes = Notes::default();
        let folders = [Path::new("/a"), Path::new("/b")];
        prepare(
            program,
            library.as_ref(),
            &folders,
            &Options::default(),
            &mut notes,
        )?;
        Ok(notes)
    }

    #[test]
    fn a_tool_is_replaced_with_a_remark_and_a_layer_is_kept() {
        let mut program = Command::new("solver");
        program.env("OMP_TOOL_LIBRARIES", "tool.so");
        program.env(LAYERS_VARIABLE, "layer.so");
        let notes = prepare_with(&mut program, "/a/recorder.so").unwrap();
        assert!(
            notes
                .0
                .iter()
                .any(|note| note.text.contains("OMP_TOOL_LIBRARIES"))
        );
        let value = |name| variable(&program, name).unwrap();
        assert_eq!(value("OMP_TOOL_LIBRARIES"), "/a/recorder.so");
        assert_eq!(value(LAYERS_VARIABLE), "layer.so:/a/recorder.so");
        assert_eq!(value(FOLDERS_VARIABLE), "/a:/b");
    }

    #[test]
    fn a_path_that_runtimes_would_split_is_refused() {
        for library in ["/a:b/recorder.so", "/a;b/recorder.so"] {
            let error = prepare_with(&mut Command::new("solver"), library).unwrap_err();
            assert!(error.to_string().contains("TMPDIR"), "{error}");
        }
    }
}
