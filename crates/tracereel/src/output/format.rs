//! The formats that can be written.

use std::path::Path;
use std::str::FromStr;

use tracereel_model::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Capture,
    Chrome,
    Perfetto,
    Parquet,
    Ndjson,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

/// An output format, parsed from its file name extension: `reel`, `json`, `pftrace`, `parquet` or `ndjson`,
/// with `.gz` or `.zst` where they apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub(crate) encoding: Encoding,
    pub(crate) compression: Compression,
}

const FORMATS: &str =
    "reel, json, pftrace, parquet or ndjson; json and ndjson also take .gz or .zst";

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let lower = name.to_ascii_lowercase();
        let (rest, compression) = match lower.rsplit_once('.') {
            Some((rest, "gz")) => (rest, Compression::Gzip),
            Some((rest, "zst")) => (rest, Compression::Zstd),
            _ => (&*lower, Compression::None),
        };
        let encoding = match (rest.rsplit('.').next().unwrap_or(rest), compression) {
            ("reel", Compression::None) => Encoding::Capture,
            ("pftrace" | "perfetto" | "perfetto-trace", Compression::None | Compression::Gzip) => {
                Encoding::Perfetto
            }
            ("parquet", Compression::None) => Encoding::Parquet,
            ("ndjson" | "jsonl", _) => Encoding::Ndjson,
            ("json" | "chrome", _) => Encoding::Chrome,
            _ => {
                return Err(Error::invalid(format!(
                    "the output format is unknown; name it, by extension or option, as {FORMATS}"
                )));
            }
        };
        Ok(Self {
            encoding,
            compression,
        })
    }
}

impl Format {
    pub(crate) fn is_table(self) -> bool {
        matches!(self.encoding, Encoding::Parquet | Encoding::Ndjson)
    }

    /// The format that is `named`, or else the one that the output's name asks for.
    pub(crate) fn chosen(named: Option<Self>, output: &Path) -> Result<Self> {
        named.map_or_else(|| Self::of(output), Ok)
    }

    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Result<Self> {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .parse()
            .map_err(|error: Error| error.in_file(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_asks_for_its_last_extension_and_any_compression_that_suits_it() {
        let format = Format::of(Path::new("run.pt.trace.JSON.gz")).unwrap();
        assert_eq!(
            (format.encoding, format.compression),
            (Encoding::Chrome, Compression::Gzip)
        );
        assert!("reel.gz".parse::<Format>().is_err());
    }
}
