//! Recognises a format by a file's first bytes.

/// The formats that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputFormat {
    /// A tracereel capture.
    Capture,
    /// Chrome trace JSON.
    Chrome,
    /// A Perfetto protobuf trace.
    Perfetto,
    /// CSV from rocprofv3, RCP or CodeXL.
    AmdCsv,
    /// A rocpd or Nsight Systems database.
    Sqlite,
}

impl InputFormat {
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        if tracereel_reader::looks_like_capture(head) {
            Some(Self::Capture)
        } else if tracereel_perfetto::looks_like_perfetto(head) {
            Some(Self::Perfetto)
        } else if tracereel_chrome::looks_like_json(head) {
            Some(Self::Chrome)
        } else if tracereel_vendor::looks_like_database(head) {
            Some(Self::Sqlite)
        } else if tracereel_vendor::csv::recognises(head) {
            Some(Self::AmdCsv)
        } else {
            None
        }
    }

    /// Whether a capture can give such a file back.
    pub(crate) fn can_be_packed(self) -> bool {
        matches!(self, Self::Chrome | Self::Perfetto)
    }
}
