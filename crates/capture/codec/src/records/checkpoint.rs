//! How far into the original a chunk reaches.

use flatbuffers::{FlatBufferBuilder, WIPOffset};
use tracereel_model::{Checkpoint, Digest, Ending};

use crate::fb;

pub fn store_checkpoint<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    checkpoint: Checkpoint,
) -> WIPOffset<fb::Checkpoint<'a>> {
    let args = fb::CheckpointArgs {
        first_byte: checkpoint.first_byte,
        bytes: checkpoint.digest.bytes,
        xxh3: checkpoint.digest.xxh3,
        ending: match checkpoint.ending {
            None => fb::Ending::NOT_YET,
            Some(Ending::Closed) => fb::Ending::CLOSED,
            Some(Ending::Open) => fb::Ending::OPEN,
        },
        is_exact: checkpoint.is_exact,
        modified_ns: checkpoint.modified_ns,
        reading: checkpoint.reading,
    };
    fb::Checkpoint::create(builder, &args)
}

pub fn load_checkpoint(stored: fb::Checkpoint<'_>) -> Checkpoint {
    Checkpoint {
        first_byte: stored.first_byte(),
        digest: Digest {
            bytes: stored.bytes(),
            xxh3: stored.xxh3(),
        },
        ending: match stored.ending() {
            fb::Ending::NOT_YET => None,
            fb::Ending::CLOSED => Some(Ending::Closed),
            _ => Some(Ending::Open),
        },
        is_exact: stored.is_exact(),
        modified_ns: stored.modified_ns(),
        reading: stored.reading(),
    }
}
