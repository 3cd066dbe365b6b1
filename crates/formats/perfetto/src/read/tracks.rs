//! Track descriptors, as processes and threads.
//!
//! A track that is no thread becomes a thread of its process, with a made-up id and the track's name.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::{Packer, Value, ValueId, keys};

use super::descriptors::{Descriptors, Owner};
use super::staging::{Staging, ThreadIds, text};
use crate::RANK_LABEL;
use crate::protos::{ProcessDescriptor, ThreadDescriptor};

/// Above any real thread id, and within what Perfetto's JSON importer takes.
const FIRST_MADE_UP_ID: i64 = 1 << 30;

#[derive(Default)]
pub struct Tracks {
    pub described: Arc<Descriptors>,
    places: HashMap<u64, ThreadIds>,
    made_up: i64,
    /// What was last said of each process and thread, so that repeated descriptors add no events.
    said: HashMap<(&'static str, ThreadIds), Packer>,
    /// By owner and name, the number of each counter track in order of first use, from 1.
    namesakes: HashMap<(Owner, Arc<str>), HashMap<u64, usize>>,
    /// The name that the batch under way has for each counter track, by the name that its event gave.
    counter_names: HashMap<(u64, ValueId), ValueId>,
}

impl Tracks {
    /// Forgets the numbers of the last batch's pool.
    pub fn begin_batch(&mut self) {
        self.counter_names.clear();
    }

    /// Only its name tells a counter from others of its owner, so the second of a name gets ` (2)`.
    pub fn counter_name(
        &mut self,
        uuid: u64,
        event_name: ValueId,
        staging: &mut Staging,
    ) -> ValueId {
        let own_name = self.described.name(uuid);
        let key = (
            uuid,
            if own_name.is_some() {
                ValueId::ABSENT
            } else {
                event_name
            },
        );
        if let Some(&known) = self.counter_names.get(&key) {
            return known;
        }
        let pool = &staging.builder.contents().tables.pool;
        let name = own_name.or_else(|| pool.get(event_name)?.as_str().map(Arc::from));
        let name = name.unwrap_or_else(|| format!("counter {uuid}").into());
        let tracks = self
            .namesakes
            .entry((self.described.owner(uuid), Arc::clone(&name)))
            .or_default();
        let next = tracks.len() + 1;
        let id = match *tracks.entry(uuid).or_insert(next) {
            1 => staging.builder.pool(Value::Text(&name)),
            number => staging
                .builder
                .pool(Value::Text(&format!("{name} ({number})"))),
        };
        self.counter_names.insert(key, id);
        id
    }

    /// Where a track's slices go. The first time, that may take an event to name the place.
    pub fn place(&mut self, uuid: u64, out: &mut Staging) -> ThreadIds {
        if let Some(&place) = self.places.get(&uuid) {
            return place;
        }
        let place = match self.described.itself(uuid) {
            Some(Owner {
                process,
                thread: Some(thread),
            }) => ThreadIds { process, thread },
            _ => {
                let place = ThreadIds {
                    process: self.described.owner(uuid).process,
                    thread: FIRST_MADE_UP_ID + self.made_up,
                };
                self.made_up += 1;
                if let Some(name) = self.described.name(uuid) {
                    out.push_metadata("thread_name", place, "name", Value::Text(&name));
                }
                place
            }
        };
        self.places.insert(uuid, place);
        place
    }

    /// Adds the metadata events that descriptors amount to.
    pub fn announce(
        &mut self,
        process: Option<&ProcessDescriptor>,
        thread: Option<&ThreadDescriptor>,
        out: &mut Staging,
    ) {
        if let Some(process) = process {
            self.announce_process(process, out);
        }
        if let Some(thread) = thread {
            let place = ThreadIds {
                process: thread.pid().into(),
                thread: thread.tid(),
            };
            let name = thread.thread_name.as_deref().map(text);
            self.say(
                "thread_name",
                place,
                "name",
                name.as_deref().map(Value::Text),
                out,
            );
            self.say(
                "thread_sort_index",
                place,
                "sort_index",
                thread.legacy_sort_index.map(Value::from),
                out,
            );
        }
    }

    fn announce_process(&mut self, process: &ProcessDescriptor, out: &mut Staging) {
        let place = ThreadIds {
            process: process.pid().into(),
            thread: 0,
        };
        let name = process.process_name.as_deref().map(text);
        self.say(
            "process_name",
            place,
            "name",
            name.as_deref().map(Value::Text),
            out,
        );
        let labels: Vec<_> = process
            .process_labels
            .iter()
            .map(|label| text(label))
            .collect();
        if !labels.is_empty() {
            self.say(
                "process_labels",
                place,
                "labels",
                Some(Value::Text(&labels.join(","))),
                out,
            );
        }
        self.say(
            "process_sort_index",
            place,
            "sort_index",
            process.legacy_sort_index.map(Value::from),
            out,
        );
        let rank = labels
            .iter()
            .find_map(|label| label.strip_prefix(RANK_LABEL)?.parse::<u32>().ok());
        self.say(
            keys::PROCESS_RANK,
            place,
            "rank",
            rank.map(Value::from),
            out,
        );
    }

    /// Adds a metadata event, if there is a value and it is news.
    fn say(
        &mut self,
        name: &'static str,
        place: ThreadIds,
        key: &str,
        value: Option<Value<'_>>,
        out: &mut Staging,
    ) {
        let Some(value) = value else { return };
        let mut packed = Packer::default();
        packed.push(value);
        let said = self.said.entry((name, place)).or_default();
        if *said != packed {
            *said = packed;
            out.push_metadata(name, place, key, value);
        }
    }
}
