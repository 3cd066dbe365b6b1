//! Every track descriptor of a trace. They are read first, since a track can be described after its use.

use std::io::Read;
use std::sync::Arc;

use foldhash::HashMap;
use prost::Message;
use tracereel_model::{Notes, Result};

use super::size;
use super::staging::text;
use crate::packets::Packets;
use crate::protos::{CounterDescriptor, TrackDescriptor, field};
use crate::wire;

/// Parents are followed no further than this, since they can form a circle.
const DEEPEST_TRACK: usize = 64;

/// A process, and perhaps one of its threads.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    pub process: i64,
    pub thread: Option<i64>,
}

/// What is kept of a track's descriptor, which is several times as large.
struct Described {
    name: Option<Arc<str>>,
    parent: Option<u64>,
    /// Set if it is a process or a thread.
    owner: Option<Owner>,
    counter: Option<Box<CounterDescriptor>>,
}

impl From<TrackDescriptor> for Described {
    fn from(track: TrackDescriptor) -> Self {
        let name = track.name.or(track.static_name).or(track.atrace_name);
        let as_thread = track.thread.map(|thread| Owner {
            process: thread.pid().into(),
            thread: Some(thread.tid()),
        });
        let as_process = track.process.map(|process| Owner {
            process: process.pid().into(),
            thread: None,
        });
        Self {
            name: name.as_deref().map(text),
            parent: track.parent_uuid,
            owner: as_thread.or(as_process),
            counter: track.counter.map(Box::new),
        }
    }
}

#[derive(Default)]
pub struct Descriptors {
    /// Boxed, since a growing table holds every entry three times over.
    described: HashMap<u64, Box<Described>>,
}

impl Descriptors {
    pub fn read(input: impl Read) -> Result<Self> {
        let mut descriptors = Self::default();
        let mut packets = Packets::new(input);
        loop {
            let group = packets.next_group(&mut Notes::default())?;
            let decodable = group.contents().filter(|packet| size::is_decodable(packet));
            for field in decodable.flat_map(wire::fields) {
                if field.number == field::TRACK_DESCRIPTOR
                    && let Ok(track) = TrackDescriptor::decode(field.bytes)
                {
                    descriptors.add(track);
                }
            }
            if group.ending.is_some() {
                return Ok(descriptors);
            }
        }
    }

    fn add(&mut self, track: TrackDescriptor) {
        let uuid = track.uuid();
        let track = Described::from(track);
        // Later descriptors may add a name, but the first decides what the track is.
        if self
            .described
            .get(&uuid)
            .is_none_or(|known| known.name.is_none() && track.name.is_some())
        {
            self.described.insert(uuid, Box::new(track));
        }
    }

    pub fn counter(&self, uuid: u64) -> Option<&CounterDescriptor> {
        self.described.get(&uuid)?.counter.as_deref()
    }

    pub fn name(&self, uuid: u64) -> Option<Arc<str>> {
        self.described.get(&uuid)?.name.clone()
    }

    /// The process that a track is in, and the thread if it is one or is under one.
    pub fn owner(&self, uuid: u64) -> Owner {
        let own = self.described.get(&uuid);
        let ancestry = std::iter::successors(own, |track| self.described.get(&track.parent?));
        ancestry
            .take(DEEPEST_TRACK)
            .find_map(|track| track.owner)
            .unwrap_or_default()
    }

    /// The process or thread that a track is itself, if any.
    pub fn itself(&self, uuid: u64) -> Option<Owner> {
        self.described.get(&uuid)?.owner
    }
}
