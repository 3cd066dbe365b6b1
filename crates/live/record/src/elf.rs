//! Reads the executables and libraries of the recorded program.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

struct Function {
    /// Where its code is in the file.
    offsets: Range<u64>,
    symbol: String,
}

/// A file's functions, in the order of their code.
#[derive(Default)]
pub struct FunctionTable(Vec<Function>);

impl FunctionTable {
    /// None if the file cannot be read as an object file.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let mut functions = Vec::new();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if symbol.kind() == SymbolKind::Text
                && symbol.size() > 0
                && let Some(start) = offset_of(symbol.address(), file.segments())
                && let Ok(name) = symbol.name()
            {
                functions.push(Function {
                    offsets: start..start.saturating_add(symbol.size()),
                    symbol: name.to_owned(),
                });
            }
        }
        functions.sort_by_key(|function| function.offsets.start);
        Some(Self(functions))
    }

    /// The symbol of the function whose code is at an offset in the file.
    pub fn symbol_at(&self, offset: u64) -> Option<&str> {
        let Self(functions) = self;
        let begun = functions.partition_point(|function| function.offsets.start <= offset);
        let function = functions[..begun].last()?;
        if !function.offsets.contains(&offset) {
            return None;
        }
        Some(&function.symbol)
    }
}

/// Where in a file the bytes of an address are.
fn offset_of<'data>(
    address: u64,
    mut segments: impl Iterator<Item = impl ObjectSegment<'data>>,
) -> Option<u64> {
    segments.find_map(|segment| {
        let within = address.checked_sub(segment.address())?;
        if within >= segment.size() {
            return None;
        }
        let (segment_offset, _) = segment.file_range();
        segment_offset.checked_add(within)
    })
}

/// Whether an executable is linked with a library whose name starts with `library`.
pub fn needs_library(executable: &Path, library: &str) -> bool {
    let needed = needed_libraries(executable).unwrap_or_default();
    needed
        .iter()
        .any(|name| name.starts_with(library.as_bytes()))
}

fn needed_libraries(executable: &Path) -> Option<Vec<Vec<u8>>> {
    let bytes = ReadCache::new(File::open(executable).ok()?);
    let file = ElfFile64::<Endianness, _>::parse(&bytes).ok()?;
    let sections = file.elf_section_table();
    let table = sections.dynamic_table(file.endian(), &bytes).ok()?;
    let mut names = Vec::new();
    for entry in table.iter() {
        if entry.tag == object::elf::DT_NEEDED
            && let Ok(name) = table.string(entry)
        {
            names.push(name.to_vec());
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_between_functions_has_no_symbol() {
        let function = |offsets, symbol: &str| Function {
            offsets,
            symbol: symbol.to_owned(),
        };
        let table = FunctionTable(vec![function(10..20, "first"), function(30..40, "second")]);
        let found = [9, 10, 19, 20, 30, 40].map(|offset| table.symbol_at(offset));
        assert_eq!(
            found,
            [
                None,
                Some("first"),
                Some("first"),
                None,
                Some("second"),
                None
            ]
        );
    }

    #[test]
    #[cfg(target_env = "gnu")]
    fn only_libraries_that_are_linked_are_needed() {
        let own = std::env::current_exe().unwrap();
        assert!(needs_library(&own, "libc.so"));
        assert!(!needs_library(&own, "libgomp"));
        assert!(!needs_library("/dev/null".as_ref(), "libc.so"));
    }
}
