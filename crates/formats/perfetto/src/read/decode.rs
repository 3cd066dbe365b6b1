//! Packets to events, with all that they refer to resolved.

use foldhash::HashMap;
use prost::Message;
use tracereel_dialects::facts;
use tracereel_model::Severity;

use super::clocks::Clocks;
use super::event::EventReader;
use super::sequence::PacketSequence;
use super::staging::Staging;
use super::tracks::Tracks;
use super::{metadata, size, untyped};
use crate::protos::TracePacket;

#[derive(Default)]
pub struct Decoder {
    pub tracks: Tracks,
    clocks: Clocks,
    sequences: HashMap<u32, PacketSequence>,
}

impl Decoder {
    /// Adds a packet's events, top-level values and notes to `out`.
    pub fn decode(&mut self, bytes: &[u8], out: &mut Staging) {
        let notes = &mut out.builder.facts.notes;
        if !size::is_decodable(bytes) {
            notes.count(
                Severity::Untyped,
                "packets with more values than an event can hold",
                1,
            );
            return;
        }
        let Ok(mut packet) = TracePacket::decode(bytes) else {
            notes.count(Severity::Damaged, "packets that cannot be understood", 1);
            return;
        };
        untyped::count(bytes, notes);
        for stated in packet
            .chrome_events
            .iter()
            .flat_map(|bundle| &bundle.metadata)
        {
            let property = metadata::property(stated);
            facts::learn(&mut out.builder.facts, &property);
            out.builder.push_property(property);
        }
        out.begin_packet();
        if !self.add_events(&mut packet, out) {
            out.builder.facts.notes.count(
                Severity::Untyped,
                "track events whose earlier packets were lost",
                1,
            );
        }
    }

    /// `false` if the packet has an event that cannot be read, since state was lost.
    fn add_events(&mut self, packet: &mut TracePacket, out: &mut Staging) -> bool {
        let id = packet.trusted_packet_sequence_id();
        let sequence = self.sequences.entry(id).or_default();
        if !sequence.enter(packet) {
            return packet.track_event.is_none();
        }
        self.tracks.announce(
            packet.process_descriptor.as_ref(),
            packet.thread_descriptor.as_ref(),
            out,
        );
        if let Some(track) = &packet.track_descriptor {
            self.tracks
                .announce(track.process.as_ref(), track.thread.as_ref(), out);
        }
        if let Some(snapshot) = &packet.clock_snapshot {
            self.clocks.add(snapshot, id);
            return true;
        }
        let stated_clock = packet
            .timestamp_clock_id
            .or(sequence.defaults.timestamp_clock_id);
        let clock = stated_clock.unwrap_or(self.clocks.trace_clock());
        // A packet without an event moves an incremental clock too.
        let time = packet
            .timestamp
            .map(|timestamp| self.clocks.resolve(clock, id, timestamp));
        let Some(event) = &packet.track_event else {
            return true;
        };
        let Some(time) = sequence.legacy_time_ns(event).or(time) else {
            return false;
        };
        EventReader {
            tracks: &mut self.tracks,
            sequence,
            time,
            out,
        }
        .read(event);
        true
    }
}
