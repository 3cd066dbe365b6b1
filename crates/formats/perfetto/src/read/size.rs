//! Tells whether a packet is safe to decode. Two bytes of protobuf can become a struct of hundreds.

use crate::protos::FIELD_TYPES;
use crate::wire::{self, BYTES};

/// The most values that one packet may decode to.
pub const MOST_VALUES: usize = 1 << 19;
/// The protobuf decoder refuses anything deeper.
const DEEPEST: usize = 100;

/// Whether the fields that are read of a packet have at most [`MOST_VALUES`] values.
pub fn is_decodable(packet: &[u8]) -> bool {
    packet.len() <= MOST_VALUES || spend("TracePacket", packet, 0, MOST_VALUES).is_some()
}

/// Takes the number of values in a message off `room`, if there is enough.
fn spend(message: &str, bytes: &[u8], depth: usize, mut room: usize) -> Option<usize> {
    for field in wire::fields(bytes) {
        let known = FIELD_TYPES
            .iter()
            .find(|&&(owner, number, _)| number == field.number && owner == message);
        let Some(&(_, _, rust_type)) = known else {
            continue;
        };
        room = room.checked_sub(1)?;
        match rust_type.split(['<', '>']).rfind(|word| !word.is_empty()) {
            _ if field.wire_type != BYTES || depth >= DEEPEST => {}
            None | Some("u8") => {}
            // Packed numbers, which can take a byte each.
            Some("u64" | "i64" | "f64") => room = room.checked_sub(field.bytes.len())?,
            Some(inner) => room = spend(inner, field.bytes, depth + 1, room)?,
        }
    }
    Some(room)
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::protos::{DebugAnnotation, TracePacket, TrackEvent};

    fn packet_with(annotation: DebugAnnotation) -> Vec<u8> {
        let track_event = Some(TrackEvent {
            debug_annotations: vec![annotation],
            ..Default::default()
        });
        TracePacket {
            track_event,
            ..Default::default()
        }
        .encode_to_vec()
    }

    #[test]
    fn values_count_but_the_length_of_a_string_does_not() {
        // As protobuf, each `xx` is a field.
        let string_value = Some(b"xx".repeat(2 * MOST_VALUES));
        assert!(is_decodable(&packet_with(DebugAnnotation {
            string_value,
            ..Default::default()
        })));
        let array_values = vec![DebugAnnotation::default(); MOST_VALUES];
        assert!(!is_decodable(&packet_with(DebugAnnotation {
            array_values,
            ..Default::default()
        })));
    }
}
