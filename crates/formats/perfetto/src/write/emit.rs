//! The second sweep: writes each track's events in time order.
//!
//! Perfetto pairs begins and ends by stack, so slices that cross go to separate lanes. It keeps file order among equal timestamps, so ends go before begins, and longer slices first.

use std::io::Write;

use tracereel_model::bytes::Cursor;
use tracereel_model::{Result, SlotType};
use tracereel_timeline::{Lanes, OpenSlice, Sorted, Timeline, UNENDED};

use super::collect::{Collector, Record, sort, sort_and_program};
use super::flows::FlowMark;
use super::layout::{Row, uuid};
use super::packets::PacketWriter;
use super::payload::{Payload, take_slot};
use super::programs;
use crate::protos::{
    self, Clock, ClockSnapshot, TracePacket, TracePacketDefaults, TrackEventDefaults, field,
};
use crate::wire;

/// A track with this many events gets a sequence of its own, whose times are increments.
const EVENTS_FOR_A_SEQUENCE: u64 = 200;

/// The sequence that packets are being written to.
#[derive(Clone, Copy, Default)]
struct Sequence {
    id: u32,
    /// If it is one track's own: the unit of its increments, and the last time.
    clock: Option<(u64, u64)>,
}

/// Room for whatever has to be read back from a file.
#[derive(Default)]
struct Scratch {
    slots: Vec<u8>,
    program: Vec<u8>,
}

pub struct Emitter<'a, W> {
    pub packets: &'a mut PacketWriter<W>,
    pub collector: &'a mut Collector,
    /// Added to every time, so that none is negative.
    pub shift: u64,
}

impl<W: Write> Emitter<'_, W> {
    pub fn emit(&mut self, records: Timeline<Payload>, mut flows: Sorted<FlowMark>) -> Result<()> {
        let (mut lanes, mut current, mut sequence) = (Lanes::default(), None, Sequence::default());
        let (mut next_flow, mut scratch) = (flows.next().transpose()?, Scratch::default());
        for (record, ordinal) in records.zip(0..) {
            let record = record?;
            let (sort, program) = sort_and_program(&record);
            if sort == sort::POINT {
                continue;
            }
            if current != Some(record.track) {
                current
                    .into_iter()
                    .try_for_each(|track| self.close(&mut lanes, UNENDED - 1, track, &mut sequence))?;
                (lanes, current, sequence) =
                    (Lanes::default(), Some(record.track), self.begin_track(record.track, sequence)?);
            }
            self.close(&mut lanes, record.start, record.track, &mut sequence)?;
            let may_nest = matches!(self.collector.layout.tracks[record.track as usize].row, Row::Thread(_));
            let end = if sort == sort::INSTANT || sort == sort::SAMPLE { None } else { Some(record.end) };
            let lane = end.map_or(0, |end| {
                lanes.open(OpenSlice { start: record.start, end, ordinal, tag: 0 }, may_nest).0
            });
            let event_type = match sort {
                sort::SAMPLE => protos::TYPE_COUNTER,
                sort::INSTANT => protos::TYPE_INSTANT,
                _ => protos::TYPE_SLICE_BEGIN,
            };
            if sort != sort::SAMPLE {
                self.tell_strings(&record, program, sequence, &mut scratch)?;
            }
            let open = self.open_event(&mut sequence, record.start, event_type, record.track, lane);
            self.put_contents(&record, &mut scratch)?;
            while let Some(flow) = next_flow.filter(|flow| flow.slice == ordinal) {
                let number =
                    if flow.id_and_end & 1 == 1 { field::TERMINATING_FLOW_IDS } else { field::FLOW_IDS };
                wire::put_fixed(&mut self.packets.block, number, flow.id_and_end >> 1);
                next_flow = flows.next().transpose()?;
            }
            self.close_event(open)?;
        }
        current.into_iter().try_for_each(|track| self.close(&mut lanes, UNENDED - 1, track, &mut sequence))
    }

    fn begin_track(&mut self, number: u32, previous: Sequence) -> Result<Sequence> {
        let track = &self.collector.layout.tracks[number as usize];
        let is_own = track.events >= EVENTS_FOR_A_SEQUENCE;
        if !is_own && previous.id > 0 && previous.clock.is_none() {
            return Ok(previous);
        }
        let unit = if track.has_nanoseconds || !self.shift.is_multiple_of(1000) { 1 } else { 1000 };
        let sequence = Sequence { id: previous.id + 1, clock: is_own.then_some((unit, 0)) };
        let mut packet = TracePacket {
            trusted_packet_sequence_id: Some(sequence.id),
            sequence_flags: Some(protos::STATE_CLEARED),
            ..Default::default()
        };
        if is_own {
            let own = protos::SEQUENCE_CLOCKS.start;
            let at_zero = |id| Clock { clock_id: Some(id), timestamp: Some(0), ..Default::default() };
            let clocks = vec![
                at_zero(protos::CLOCK_BOOTTIME),
                Clock { is_incremental: Some(true), unit_multiplier_ns: Some(unit), ..at_zero(own) },
            ];
            let track_event_defaults =
                Some(TrackEventDefaults { track_uuid: Some(uuid(number, 0)), ..Default::default() });
            packet.clock_snapshot = Some(ClockSnapshot { clocks, primary_trace_clock: None });
            packet.trace_packet_defaults =
                Some(TracePacketDefaults { track_event_defaults, timestamp_clock_id: Some(own) });
        }
        self.packets.write(&packet).map(|()| sequence)
    }

    /// Interns the strings that a record is about to use.
    #[inline]
    fn tell_strings(
        &mut self,
        record: &Record,
        program: u32,
        sequence: Sequence,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let mut end_program = None;
        if sort_and_program(record).0 == sort::SLICE_AND_END {
            let payload = record.payload;
            let mut slots = Cursor(self.collector.payloads.load(&payload, &mut scratch.slots)?);
            programs::run(
                self.collector.programs.load(program, &mut scratch.program)?.code,
                || take_slot(&mut slots),
                &mut Vec::new(),
            );
            end_program = Some(take_slot(&mut slots) as u32);
        }
        for program in [program].into_iter().chain(end_program) {
            if let interned_data @ Some(_) = self.collector.programs.untold(program, sequence.id)? {
                let (trusted_packet_sequence_id, sequence_flags) =
                    (Some(sequence.id), Some(protos::NEEDS_STATE));
                self.packets.write(&TracePacket {
                    interned_data,
                    trusted_packet_sequence_id,
                    sequence_flags,
                    ..Default::default()
                })?;
            }
        }
        Ok(())
    }

    #[inline]
    fn put_contents(&mut self, record: &Record, scratch: &mut Scratch) -> Result<()> {
        let (out, payload, (sort, program)) =
            (&mut self.packets.block, record.payload, sort_and_program(record));
        if sort == sort::SAMPLE {
            let [bits, ..]: [u64; 4] = bytemuck::cast(payload);
            if program == SlotType::Int as u32 {
                wire::put_number(out, field::COUNTER_VALUE, bits)
            } else {
                wire::put_fixed(out, field::DOUBLE_COUNTER_VALUE, bits)
            }
            return Ok(());
        }
        let own = self.collector.programs.load(program, &mut scratch.program)?;
        let mut slots = Cursor(self.collector.payloads.load(&payload, &mut scratch.slots)?);
        out.extend_from_slice(own.identity);
        programs::run(own.code, || take_slot(&mut slots), out);
        if sort == sort::SLICE_AND_END {
            programs::run(
                self.collector.programs.load(take_slot(&mut slots) as u32, &mut scratch.program)?.code,
                || take_slot(&mut slots),
                out,
            );
        }
        Ok(())
    }

    #[inline]
    fn close(&mut self, lanes: &mut Lanes, by: i64, track: u32, sequence: &mut Sequence) -> Result<()> {
        while let Some((end, lane)) = lanes.close_by(by) {
            let open = self.open_event(sequence, end, protos::TYPE_SLICE_END, track, lane);
            self.close_event(open)?;
        }
        Ok(())
    }

    /// Starts a packet and its track event, and tells where their contents start.
    #[inline(always)]
    fn open_event(
        &mut self,
        sequence: &mut Sequence,
        time: i64,
        event_type: i32,
        track: u32,
        lane: u32,
    ) -> [usize; 2] {
        let (out, time) = (&mut self.packets.block, (time as u64).wrapping_add(self.shift));
        let packet = wire::open(out, field::PACKET);
        let timestamp = match &mut sequence.clock {
            Some((1, last)) => time - std::mem::replace(last, time),
            Some((_, last)) => (time - std::mem::replace(last, time)) / 1000,
            None => time,
        };
        wire::put_number(out, field::TIMESTAMP, timestamp);
        wire::put_number(out, field::SEQUENCE_ID, sequence.id.into());
        wire::put_number(out, field::SEQUENCE_FLAGS, protos::NEEDS_STATE.into());
        let event = wire::open(out, field::TRACK_EVENT);
        wire::put_number(out, field::TYPE, event_type as u64);
        if lane > 0 || sequence.clock.is_none() {
            wire::put_number(out, field::TRACK_UUID, uuid(track, lane));
        }
        [packet, event]
    }

    #[inline(always)]
    fn close_event(&mut self, [packet, event]: [usize; 2]) -> Result<()> {
        wire::close(&mut self.packets.block, event, 0);
        wire::close(&mut self.packets.block, packet, 0);
        self.packets.end_packet()
    }
}
