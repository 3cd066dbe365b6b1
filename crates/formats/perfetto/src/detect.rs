//! Recognises a Perfetto trace, which has no magic number.

use tracereel_model::bytes::Cursor;

use crate::packets::PACKET_TAG;
use crate::protos::field;
use crate::wire::{self, BYTES, VARINT, take_field};

/// How much of a file is searched for a byte that text would not have.
const SEARCHED_BYTES: usize = 1024;

/// Whether a file that starts with `head` is a Perfetto trace.
pub fn looks_like_perfetto(head: &[u8]) -> bool {
    // A packet's tag is a line feed, with which text can start too.
    let is_binary = head
        .iter()
        .take(SEARCHED_BYTES)
        .any(|byte| !(b'\t'..=b'~').contains(byte));
    is_binary && starts_with_packet(head)
}

fn starts_with_packet(head: &[u8]) -> bool {
    let [PACKET_TAG, after_tag @ ..] = head else {
        return false;
    };
    let mut rest = Cursor(head);
    if let Some(packet) = take_field(&mut rest) {
        let is_followed_by_packet = rest.0.first().is_none_or(|&next| next == PACKET_TAG);
        return wire::is_message(packet.bytes)
            && has_packet_fields(packet.bytes)
            && is_followed_by_packet;
    }
    let mut contents = Cursor(after_tag);
    let is_longer_than_head = contents.index() > Some(head.len());
    is_longer_than_head
        && !head.trim_ascii_start().starts_with(b"{")
        && has_packet_fields(contents.0)
}

/// Whether the lowest-numbered fields have a `TracePacket`'s types. Other protobufs, such as
/// XPlanes and pprof profiles, also start with a repeated field 1, but differ there.
fn has_packet_fields(packet: &[u8]) -> bool {
    wire::fields(packet).all(|field| match field.number {
        field::TRUSTED_UID | field::TIMESTAMP | field::SEQUENCE_ID | field::SEQUENCE_FLAGS => {
            field.wire_type == VARINT
        }
        ..field::SEQUENCE_FLAGS => field.wire_type == BYTES && wire::is_message(field.bytes),
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_is_told_from_text_and_from_other_protobufs() {
        assert!(looks_like_perfetto(b"\n\x02\x40\x01"));
        assert!(!looks_like_perfetto(b"\n{\"traceEvents\": []}"));
        assert!(!looks_like_perfetto(b"\n\x02\x08\x01"));
    }
}
