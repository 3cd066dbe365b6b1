//! Counts what a packet holds beyond the fields that are read.

use tracereel_model::{Notes, Severity};

use crate::protos::{self, field};
use crate::wire;

/// What the fields of a `TracePacket` with these numbers hold.
const KINDS_OF_PACKET: [(&[u32], &str); 9] = [
    (&[1], "ftrace packets"),
    (&[2, 9], "process packets"),
    (&[7], "system statistics packets"),
    (&[37, 54, 56, 66, 73], "profile and sample packets"),
    (&[38, 40], "battery and power packets"),
    (&[39], "Android log packets"),
    (&[52, 53, 62, 63, 65, 71], "GPU packets"),
    (&[76], "frame timeline packets"),
    // The tracing service's own configuration, statistics and markers.
    (&[33, 34, 35, 36, 45, 46, 69, 89], "bookkeeping packets"),
];

pub fn count(packet: &[u8], notes: &mut Notes) {
    for field in wire::fields(packet).filter(|field| field.wire_type == wire::BYTES) {
        match field.number {
            field::TRACK_EVENT => {
                if has_unread_fields(field.bytes) {
                    notes.count(
                        Severity::Untyped,
                        "producer-specific fields of track events",
                        1,
                    );
                }
            }
            field::COMPRESSED_PACKETS | field::ZSTD_COMPRESSED_PACKETS => {
                notes.count(
                    Severity::Damaged,
                    "compressed packets that cannot be opened",
                    1,
                );
            }
            number => {
                if let Some(kind) = unread_kind(number) {
                    notes.count(Severity::Untyped, kind, 1);
                }
            }
        }
    }
}

fn unread_kind(number: u32) -> Option<&'static str> {
    match KINDS_OF_PACKET
        .iter()
        .find(|(numbers, _)| numbers.contains(&number))
    {
        Some(&(_, kind)) => Some(kind),
        None if is_read("TracePacket", number) => None,
        None => Some("other packets"),
    }
}

fn has_unread_fields(track_event: &[u8]) -> bool {
    // The commonest are named only to save searching for them.
    let is_usual = |number| {
        matches!(
            number,
            field::DEBUG_ANNOTATIONS | field::LEGACY_EVENT | field::CATEGORIES | field::NAME
        )
    };
    wire::fields(track_event).any(|field| {
        field.wire_type == wire::BYTES
            && !is_usual(field.number)
            && !is_read("TrackEvent", field.number)
    })
}

fn is_read(message: &str, number: u32) -> bool {
    protos::FIELD_TYPES
        .iter()
        .any(|&(owner, known, _)| known == number && owner == message)
}
