//! Verifies FlatBuffers, and reads and writes their vectors.

use flatbuffers::{
    FlatBufferBuilder, Follow, ForwardsUOffset, InvalidFlatbuffer, Vector, Verifiable,
    VerifierOptions, WIPOffset,
};
use tracereel_model::{Error, Result, limits};

/// Verifies a buffer and gives its root table.
pub fn root<'a, T: Follow<'a> + Verifiable + 'a>(bytes: &'a [u8]) -> Result<T::Inner> {
    // The size alone bounds the work, so the number of tables needs no limit of its own.
    let options = VerifierOptions {
        max_apparent_size: limits::CHUNK_BYTES,
        max_tables: usize::MAX,
        ..VerifierOptions::default()
    };
    flatbuffers::root_with_opts::<T>(&options, bytes).map_err(|error| match error {
        InvalidFlatbuffer::ApparentSizeTooLarge => {
            Error::limit("the size of a chunk's tables in bytes", limits::CHUNK_BYTES)
        }
        _ => Error::corrupt("malformed FlatBuffer"),
    })
}

/// The items of a vector that may be absent.
pub fn items<'a, T: Follow<'a> + 'a>(
    vector: Option<Vector<'a, T>>,
) -> impl Iterator<Item = T::Inner> {
    vector.into_iter().flatten()
}

pub fn store_strings<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    strings: impl Iterator<Item = impl AsRef<str>>,
) -> Option<WIPOffset<Vector<'a, ForwardsUOffset<&'a str>>>> {
    let offsets: Vec<_> = strings
        .map(|string| builder.create_string(string.as_ref()))
        .collect();
    Some(builder.create_vector(&offsets))
}
