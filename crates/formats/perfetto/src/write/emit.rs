//! The second sweep: writes each track's events in time order.
//!
//! Perfetto pairs begins and ends by stack, so slices that cross go to separate lanes. It keeps file
//! order among equal timestamps, so ends go before begins, and longer slices first.

use std::io::Write;

use tracereel_model::Result;
use tracereel_model::bytes::Cursor;
use tracereel_timeline::{Lanes, Sorted, UNENDED, take_slot};

use super::blocks::PacketWriter;
use super::collect::Kept;
use super::flows::FlowMark;
use super::item::{Content, Item, as_open_slice};
use super::program;
use super::rows::{NS_PER_US, uuid};
use crate::protos::{
    self, Clock, ClockSnapshot, TracePacket, TracePacketDefaults, TrackEventDefaults, field,
};
use crate::wire;

/// A track with this many events gets a sequence of its own, whose times are increments.
const EVENTS_FOR_A_SEQUENCE: u64 = 200;

/// The clock of a sequence that is one track's own.
#[derive(Clone, Copy)]
struct OwnClock {
    counts_microseconds: bool,
    last_ns: u64,
}

impl OwnClock {
    #[inline]
    fn increment_to(&mut self, ns: u64) -> u64 {
        let step = ns - self.last_ns;
        self.last_ns = ns;
        if self.counts_microseconds {
            step / NS_PER_US
        } else {
            step
        }
    }

    /// Makes a packet define this clock, and make it and `track` its sequence's defaults.
    fn define(self, track: u32, packet: &mut TracePacket) {
        let own_id = protos::SEQUENCE_CLOCKS.start;
        let at_zero = |id| Clock {
            clock_id: Some(id),
            timestamp: Some(0),
            ..Default::default()
        };
        let own = Clock {
            is_incremental: Some(true),
            unit_multiplier_ns: Some(if self.counts_microseconds {
                NS_PER_US
            } else {
                1
            }),
            ..at_zero(own_id)
        };
        packet.clock_snapshot = Some(ClockSnapshot {
            clocks: vec![at_zero(protos::CLOCK_BOOTTIME), own],
            primary_trace_clock: None,
        });
        let defaults = TrackEventDefaults {
            track_uuid: Some(uuid(track, 0)),
            ..Default::default()
        };
        packet.trace_packet_defaults = Some(TracePacketDefaults {
            track_event_defaults: Some(defaults),
            timestamp_clock_id: Some(own_id),
        });
    }
}

/// Where the contents of a packet and of its track event start.
#[derive(Clone, Copy)]
struct OpenEvent {
    packet: usize,
    event: usize,
}

pub struct Emitter<'a, W> {
    packets: &'a mut PacketWriter<W>,
    kept: Kept,
    /// Added to every time, so that none is negative.
    shift: u64,
    track: u32,
    lanes: Lanes,
    /// The sequence that packets are being written to, from 1.
    sequence: u32,
    clock: Option<OwnClock>,
    /// Room for whatever has to be read back from a file.
    slot_scratch: Vec<u8>,
    program_scratch: Vec<u8>,
}

impl<'a, W: Write> Emitter<'a, W> {
    pub fn new(packets: &'a mut PacketWriter<W>, kept: Kept, shift: u64) -> Self {
        Self {
            packets,
            kept,
            shift,
            track: 0,
            lanes: Lanes::default(),
            sequence: 0,
            clock: None,
            slot_scratch: Vec::new(),
            program_scratch: Vec::new(),
        }
    }

    pub fn emit(mut self, items: Sorted<Item>, mut flows: Sorted<FlowMark>) -> Result<()> {
        for (item, ordinal) in items.zip(0..) {
            let item = item?;
            let event_type = match Content::of(&item) {
                Content::Point => continue,
                Content::Slice(_) | Content::SliceAndEnd(_) => protos::TYPE_SLICE_BEGIN,
                Content::Instant(_) => protos::TYPE_INSTANT,
                Content::WholeSample | Content::FloatSample => protos::TYPE_COUNTER,
            };
            if self.sequence == 0 || self.track != item.track {
                self.end_track()?;
                self.begin_track(item.track)?;
            }
            self.end_slices_by(item.start)?;
            let mut lane = 0;
            if event_type == protos::TYPE_SLICE_BEGIN {
                lane = self.lanes.open(as_open_slice(&item, ordinal)).lane;
            }
            self.tell_strings(&item)?;
            let open = self.open_event(item.start, event_type, lane);
            self.put_contents(&item)?;
            while let Some(flow) = flows.next_if(|flow| flow.slice_ordinal == ordinal)? {
                let number = if flow.terminates() {
                    field::TERMINATING_FLOW_IDS
                } else {
                    field::FLOW_IDS
                };
                wire::put_fixed(&mut self.packets.block, number, flow.id());
            }
            self.close_event(open)?;
        }
        self.end_track()
    }

    fn begin_track(&mut self, number: u32) -> Result<()> {
        self.track = number;
        let track = &self.kept.rows.tracks[number as usize];
        let needs_own = track.events >= EVENTS_FOR_A_SEQUENCE;
        let is_on_shared_sequence = self.sequence > 0 && self.clock.is_none();
        if is_on_shared_sequence && !needs_own {
            return Ok(());
        }
        self.sequence += 1;
        let counts_microseconds = !track.has_nanoseconds && self.shift.is_multiple_of(NS_PER_US);
        self.clock = needs_own.then_some(OwnClock {
            counts_microseconds,
            last_ns: 0,
        });
        let mut packet = TracePacket {
            trusted_packet_sequence_id: Some(self.sequence),
            sequence_flags: Some(protos::STATE_CLEARED),
            ..Default::default()
        };
        if let Some(clock) = self.clock {
            clock.define(number, &mut packet);
        }
        self.packets.write(&packet)
    }

    fn end_track(&mut self) -> Result<()> {
        // A slice that never ended stays open.
        self.end_slices_by(UNENDED - 1)?;
        self.lanes.clear();
        Ok(())
    }

    /// Interns the strings that an item is about to use.
    #[inline]
    fn tell_strings(&mut self, item: &Item) -> Result<()> {
        let content = Content::of(item);
        let Some(own) = content.program() else {
            return Ok(());
        };
        self.tell_strings_of(own)?;
        if let Content::SliceAndEnd(_) = content {
            // The end's program comes after the begin's slots, so those have to be stepped over.
            let mut slots = Cursor(
                self.kept
                    .payloads
                    .load(&item.payload.payload, &mut self.slot_scratch)?,
            );
            let code = self
                .kept
                .programs
                .load(own, &mut self.program_scratch)?
                .code;
            program::run(code, &mut slots, &mut Vec::new());
            let of_end = take_slot(&mut slots) as u32;
            self.tell_strings_of(of_end)?;
        }
        Ok(())
    }

    #[inline]
    fn tell_strings_of(&mut self, program: u32) -> Result<()> {
        let Some(strings) = self.kept.programs.untold(program, self.sequence)? else {
            return Ok(());
        };
        self.packets.write(&TracePacket {
            interned_data: Some(strings),
            trusted_packet_sequence_id: Some(self.sequence),
            sequence_flags: Some(protos::NEEDS_STATE),
            ..Default::default()
        })
    }

    #[inline]
    fn put_contents(&mut self, item: &Item) -> Result<()> {
        let out = &mut self.packets.block;
        let payload = &item.payload.payload;
        let content = Content::of(item);
        let Some(own) = content.program() else {
            match content {
                Content::WholeSample => {
                    wire::put_number(out, field::COUNTER_VALUE, payload.value());
                }
                _ => wire::put_fixed(out, field::DOUBLE_COUNTER_VALUE, payload.value()),
            }
            return Ok(());
        };
        let own = self.kept.programs.load(own, &mut self.program_scratch)?;
        let mut slots = Cursor(self.kept.payloads.load(payload, &mut self.slot_scratch)?);
        out.extend_from_slice(own.identity);
        program::run(own.code, &mut slots, out);
        if let Content::SliceAndEnd(_) = content {
            let of_end = self
                .kept
                .programs
                .load(take_slot(&mut slots) as u32, &mut self.program_scratch)?;
            program::run(of_end.code, &mut slots, out);
        }
        Ok(())
    }

    #[inline]
    fn end_slices_by(&mut self, time: i64) -> Result<()> {
        while let Some((end, lane)) = self.lanes.close_by(time) {
            let open = self.open_event(end, protos::TYPE_SLICE_END, lane);
            self.close_event(open)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn open_event(&mut self, time: i64, event_type: i32, lane: u32) -> OpenEvent {
        let mut timestamp = (time as u64).wrapping_add(self.shift);
        if let Some(clock) = &mut self.clock {
            timestamp = clock.increment_to(timestamp);
        }
        let out = &mut self.packets.block;
        let packet = wire::open(out, field::PACKET);
        wire::put_number(out, field::TIMESTAMP, timestamp);
        wire::put_number(out, field::SEQUENCE_ID, self.sequence.into());
        wire::put_number(out, field::SEQUENCE_FLAGS, protos::NEEDS_STATE.into());
        let event = wire::open(out, field::TRACK_EVENT);
        wire::put_number(out, field::TYPE, event_type as u64);
        let is_on_default_track = lane == 0 && self.clock.is_some();
        if !is_on_default_track {
            wire::put_number(out, field::TRACK_UUID, uuid(self.track, lane));
        }
        OpenEvent { packet, event }
    }

    #[inline(always)]
    fn close_event(&mut self, open: OpenEvent) -> Result<()> {
        wire::close(&mut self.packets.block, open.event);
        wire::close(&mut self.packets.block, open.packet);
        self.packets.end_packet()
    }
}
