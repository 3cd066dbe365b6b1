//! Finds the function that holds a return address.

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cpp_demangle::DemangleOptions;
use foldhash::HashMap;
use object::{Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};
use tracereel_shims::wire::WireRecord;

/// A file's functions, by their place in the file.
type Functions = Vec<(Range<u64>, String)>;

struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    path: PathBuf,
}

#[derive(Default)]
pub struct Symbols {
    mappings: Vec<Mapping>,
    files: HashMap<PathBuf, Functions>,
    found: HashMap<u64, Option<Arc<str>>>,
}

impl Symbols {
    pub fn add_mapping(&mut self, record: WireRecord<'_>) {
        let path = OsString::from_vec(record.text(3).unwrap_or_default()).into();
        let addresses = record.get(0)..record.get(1);
        // Every thread reports it, and a library can be loaded where another was.
        self.mappings
            .retain(|known| known.addresses.end <= addresses.start || addresses.end <= known.addresses.start);
        self.mappings.push(Mapping { addresses, offset: record.get(2), path });
    }

    pub fn function_at(&mut self, return_address: u64) -> Option<Arc<str>> {
        let find = || {
            // A call can be its function's last instruction.
            let address = return_address.checked_sub(1)?;
            let mapping = self.mappings.iter().find(|mapping| mapping.addresses.contains(&address))?;
            let offset = (address - mapping.addresses.start).wrapping_add(mapping.offset);
            let functions = self
                .files
                .entry(mapping.path.clone())
                .or_insert_with_key(|path| functions_in(path).unwrap_or_default());
            let (place, name) =
                functions[..functions.partition_point(|(place, _)| place.start <= offset)].last()?;
            // Compilers call a region's body `solve._omp_fn.0`, `solve.omp_outlined` or `.omp_outlined.`,
            // and a construct at the very end of a body returns into the runtime.
            let name =
                name.split('.').next().filter(|name| !name.is_empty() && !name.starts_with("__kmp"))?;
            place.contains(&offset).then(|| demangled(name).into())
        };
        self.found.entry(return_address).or_insert_with(find).clone()
    }
}

fn functions_in(path: &Path) -> Option<Functions> {
    let bytes = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&bytes).ok()?;
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let symbols = symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let mut functions: Functions = symbols
        .filter_map(|symbol| {
            let start = file.segments().find_map(|segment| {
                let within =
                    symbol.address().checked_sub(segment.address()).filter(|&at| at < segment.size())?;
                segment.file_range().0.checked_add(within)
            })?;
            Some((start..start.saturating_add(symbol.size()), symbol.name().ok()?.to_owned()))
        })
        .collect();
    functions.sort_by_key(|(place, _)| place.start);
    Some(functions)
}

fn demangled(name: &str) -> String {
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let options = DemangleOptions::new().no_params().no_return_type();
    symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()).unwrap_or_else(|| name.to_owned())
}

/// Whether an executable is linked with a library whose name starts with `library`.
pub fn needs_library(executable: &Path, library: &str) -> bool {
    let needs = || {
        let bytes = ReadCache::new(File::open(executable).ok()?);
        let file = object::read::elf::ElfFile64::<object::Endianness, _>::parse(&bytes).ok()?;
        let table = file.elf_section_table().dynamic_table(file.endian(), &bytes).ok()?;
        let mut needed = table.iter().filter(|entry| entry.tag == object::elf::DT_NEEDED);
        Some(needed.any(|entry| table.string(entry).is_ok_and(|name| name.starts_with(library.as_bytes()))))
    };
    needs() == Some(true)
}
