//! Finds the function that holds a return address.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use cpp_demangle::DemangleOptions;
use foldhash::HashMap;
use tracereel_shims::wire::{WireRecord, mapping};

use crate::elf::FunctionTable;

/// Starts the names of the functions of LLVM's OpenMP runtime.
const RUNTIME_PREFIX: &str = "__kmp";
/// Starts the symbols of C++ functions.
const MANGLED_PREFIX: &str = "_Z";

/// A file's code in a process's memory.
struct CodeMapping {
    addresses: Range<u64>,
    file_offset: u64,
    path: PathBuf,
}

#[derive(Default)]
pub struct Symbols {
    mappings: Vec<CodeMapping>,
    files: HashMap<PathBuf, FunctionTable>,
    /// By return address.
    found: HashMap<u64, Option<Arc<str>>>,
}

impl Symbols {
    pub fn add_mapping(&mut self, record: WireRecord<'_>) {
        let addresses = record.get(mapping::START)..record.get(mapping::END);
        // Every thread reports it, and a library can be loaded where another was.
        self.mappings.retain(|known| {
            known.addresses.end <= addresses.start || addresses.end <= known.addresses.start
        });
        let path = record.text(mapping::PATH).unwrap_or_default();
        self.mappings.push(CodeMapping {
            addresses,
            file_offset: record.get(mapping::FILE_OFFSET),
            path: OsString::from_vec(path).into(),
        });
    }

    pub fn function_at(&mut self, return_address: u64) -> Option<Arc<str>> {
        if let Some(known) = self.found.get(&return_address) {
            return known.clone();
        }
        let function = self.look_up(return_address).map(Arc::from);
        self.found.insert(return_address, function.clone());
        function
    }

    fn look_up(&mut self, return_address: u64) -> Option<String> {
        // A call can be its function's last instruction.
        let address = return_address.checked_sub(1)?;
        let mapping = self
            .mappings
            .iter()
            .find(|mapping| mapping.addresses.contains(&address))?;
        let offset = (address - mapping.addresses.start).wrapping_add(mapping.file_offset);
        let functions = self
            .files
            .entry(mapping.path.clone())
            .or_insert_with_key(|path| FunctionTable::read(path).unwrap_or_default());
        name_in_source(functions.symbol_at(offset)?)
    }
}

/// What the programmer called the function that a symbol is, or is part of.
fn name_in_source(symbol: &str) -> Option<String> {
    // Compilers call a region's body `solve._omp_fn.0`, `solve.omp_outlined` or `.omp_outlined.`.
    let name = symbol.split('.').next()?;
    // A construct at the very end of a body returns into the runtime.
    if name.is_empty() || name.starts_with(RUNTIME_PREFIX) {
        return None;
    }
    Some(demangled(name).unwrap_or_else(|| name.to_owned()))
}

fn demangled(name: &str) -> Option<String> {
    // A C function called `f` would come out as the type `float`.
    if !name.starts_with(MANGLED_PREFIX) {
        return None;
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    let symbol = cpp_demangle::Symbol::new(name).ok()?;
    symbol.demangle_with_options(&options).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regions_body_is_named_after_the_function_around_it() {
        assert_eq!(name_in_source("solve._omp_fn.0").unwrap(), "solve");
        assert_eq!(
            name_in_source("_ZN4grid5solveEi.omp_outlined").unwrap(),
            "grid::solve"
        );
        assert_eq!(name_in_source("f").unwrap(), "f");
        assert_eq!(name_in_source(".omp_outlined."), None);
        assert_eq!(name_in_source("__kmp_invoke_microtask"), None);
    }
}
