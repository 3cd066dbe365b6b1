//! What the packets of one sequence leave for those after them.

use foldhash::HashMap;

use super::annotations::Interned;
use super::staging::ThreadIds;
use crate::protos::{
    self, ThreadDescriptor, TracePacket, TracePacketDefaults, TrackEvent, TrackEventDefaults,
};

pub const NS_PER_US: i64 = 1000;

#[derive(Default)]
pub struct PacketSequence {
    /// Whether its state has been cleared, and no packet has been lost since.
    is_valid: bool,
    pub interned: Interned,
    pub defaults: TracePacketDefaults,
    /// The totals of incremental counters, by track.
    pub counters: HashMap<u64, i64>,
    pub float_counters: HashMap<u64, f64>,
    /// What producers used before tracks and clocks: one thread, and deltas in microseconds.
    pub thread: Option<ThreadIds>,
    reference_us: i64,
    reference_thread_us: i64,
}

impl PacketSequence {
    /// Takes in the state that a packet brings. `false` if the packet needs state that was lost.
    pub fn enter(&mut self, packet: &mut TracePacket) -> bool {
        if packet.incremental_state_cleared()
            || packet.sequence_flags() & protos::STATE_CLEARED != 0
        {
            *self = Self {
                is_valid: true,
                thread: self.thread,
                ..Self::default()
            };
        } else if packet.previous_packet_dropped() {
            self.is_valid = false;
        }
        if packet.sequence_flags() & protos::NEEDS_STATE != 0 && !self.is_valid {
            return false;
        }
        if let Some(defaults) = packet.trace_packet_defaults.take() {
            self.defaults = defaults;
        }
        if let Some(data) = &packet.interned_data {
            self.interned.add(data);
        }
        if let Some(thread) = &packet.thread_descriptor {
            self.set_thread(thread);
        }
        true
    }

    fn set_thread(&mut self, thread: &ThreadDescriptor) {
        self.thread = Some(ThreadIds {
            process: thread.pid().into(),
            thread: thread.tid(),
        });
        self.reference_us = thread.reference_timestamp_us();
        self.reference_thread_us = thread.reference_thread_time_us();
    }

    pub fn event_defaults(&self) -> Option<&TrackEventDefaults> {
        self.defaults.track_event_defaults.as_ref()
    }

    /// The time that an event states itself, as old producers' do.
    pub fn legacy_time_ns(&mut self, event: &TrackEvent) -> Option<i64> {
        let us = advance(&mut self.reference_us, event.timestamp_delta_us)
            .or(event.timestamp_absolute_us)?;
        Some(us.wrapping_mul(NS_PER_US))
    }

    /// The thread's own time that such an event states, in microseconds.
    pub fn legacy_thread_time(&mut self, event: &TrackEvent) -> Option<i64> {
        advance(&mut self.reference_thread_us, event.thread_time_delta_us)
            .or(event.thread_time_absolute_us)
    }
}

fn advance(reference: &mut i64, delta: Option<i64>) -> Option<i64> {
    *reference = reference.wrapping_add(delta?);
    Some(*reference)
}
