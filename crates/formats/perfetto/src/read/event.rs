//! One track event, as the events that it stands for.

use std::sync::Arc;

use tracereel_model::{Kind, Value, ValueId, keys};

use super::counters::{self, Sample};
use super::legacy;
use super::sequence::PacketSequence;
use super::staging::{Decoded, Recipe, Staging, ThreadIds, text};
use super::tracks::Tracks;
use crate::protos::{self, TrackEvent};

pub struct EventReader<'a> {
    pub tracks: &'a mut Tracks,
    pub sequence: &'a mut PacketSequence,
    pub time: i64,
    pub out: &'a mut Staging,
}

impl EventReader<'_> {
    pub fn read(mut self, event: &TrackEvent) {
        let legacy_kind = event.legacy_event.as_ref().and_then(legacy::kind);
        // An async event names track 0 when its id alone decides where it goes.
        let stated_track = event
            .track_uuid
            .filter(|&uuid| uuid != 0 || !legacy_kind.is_some_and(Kind::is_async));
        let track = stated_track.or(self
            .sequence
            .event_defaults()
            .and_then(|defaults| defaults.track_uuid));
        let name = self.name(event);
        let kind = match (legacy_kind, event.r#type()) {
            (Some(kind), _) => kind,
            (None, protos::TYPE_SLICE_BEGIN) => Kind::BEGIN,
            (None, protos::TYPE_SLICE_END) => Kind::END,
            (None, protos::TYPE_COUNTER) => {
                let sample =
                    counters::own_sample(event, track.unwrap_or(0), self.tracks, self.sequence);
                return self.push_sample(&sample, name);
            }
            (None, _) => Kind::INSTANT,
        };
        let place = match (track, self.sequence.thread) {
            (None, Some(thread)) => thread,
            _ => self.tracks.place(track.unwrap_or(0), self.out),
        };
        let mut decoded = Decoded::new(kind, place, Some(self.time));
        decoded.name = name;
        decoded.category = self.category(event);
        for annotation in &event.debug_annotations {
            self.sequence
                .interned
                .add_fields(annotation, 1, self.out, &mut decoded.args);
        }
        if let Some(legacy) = &event.legacy_event {
            legacy::add(legacy, &mut decoded, self.out);
        }
        let samples = counters::extra_samples(event, self.tracks, self.sequence);
        let legacy_thread_time = self.sequence.legacy_thread_time(event);
        decoded.thread_time = samples
            .iter()
            .rev()
            .find_map(Sample::thread_time_us)
            .or(legacy_thread_time);
        self.out.push(&decoded);
        for sample in &samples {
            self.push_sample(sample, ValueId::ABSENT);
        }
        self.push_flows(event, kind, decoded.place);
    }

    /// Which of a chain's links is its start depends on the whole trace, so each is given as a step.
    fn push_flows(&mut self, event: &TrackEvent, own_kind: Kind, place: ThreadIds) {
        let going_on = event.flow_ids.iter().chain(&event.flow_ids_old);
        let ending = event
            .terminating_flow_ids
            .iter()
            .chain(&event.terminating_flow_ids_old);
        let steps = going_on.map(|&id| (Kind::FLOW_STEP, id));
        for (kind, id) in steps.chain(ending.map(|&id| (Kind::FLOW_END, id))) {
            let mut flow = Decoded::new(kind, place, Some(self.time));
            flow.name = self.out.builder.pool(keys::CHAIN.into());
            flow.category = flow.name;
            self.out.add_attribute(&mut flow, "id", id.into());
            if kind == Kind::FLOW_END {
                self.out.add_attribute(&mut flow, "bp", "e".into());
            }
            if own_kind == Kind::END {
                self.out.add_attribute(&mut flow, keys::ON_END, true.into());
            }
            self.out.push(&flow);
        }
    }

    fn push_sample(&mut self, sample: &Sample, event_name: ValueId) {
        if sample.is_thread_clock {
            return;
        }
        let owner = self.tracks.described.owner(sample.track);
        let place = ThreadIds {
            process: owner.process,
            thread: owner.thread.unwrap_or(0),
        };
        let mut event = Decoded::new(Kind::COUNTER, place, Some(self.time));
        event.name = self.tracks.counter_name(sample.track, event_name, self.out);
        // Chrome's counters belong to a process, so those of its threads need an id to stay apart.
        if let Some(thread) = owner.thread {
            self.out
                .add_attribute(&mut event, "id", Value::Digits(thread));
        }
        self.out.add_argument(&mut event, "value", sample.value);
        self.out.push(&event);
    }

    fn name(&mut self, event: &TrackEvent) -> ValueId {
        let iid = event.name_iid.or(event
            .legacy_event
            .as_ref()
            .and_then(|legacy| legacy.name_iid));
        match (
            iid.and_then(|iid| self.sequence.interned.names.get(&iid)),
            &event.name,
        ) {
            (Some(name), _) => self.out.pool_shared(name),
            (None, Some(name)) => self.out.pool_bytes(name),
            (None, None) => ValueId::ABSENT,
        }
    }

    /// An event's categories, with commas between them.
    fn category(&mut self, event: &TrackEvent) -> ValueId {
        let known = &self.sequence.interned.categories;
        let interned: Vec<&Arc<str>> = event
            .category_iids
            .iter()
            .filter_map(|iid| known.get(iid))
            .collect();
        match (&*interned, &*event.categories) {
            ([], []) => return ValueId::ABSENT,
            ([only], []) => return self.out.pool_shared(only),
            ([], [only]) => return self.out.pool_bytes(only),
            _ => {}
        }
        let spelt: Vec<_> = event
            .categories
            .iter()
            .map(|category| text(category))
            .collect();
        // With no list around its parts, this is no annotation's recipe.
        let mut recipe = Recipe::default();
        for category in &interned {
            self.out.refer_to(category, &mut recipe);
        }
        for category in &spelt {
            recipe.packer.push(Value::Text(category));
        }
        let all: Vec<&str> = interned
            .into_iter()
            .chain(&spelt)
            .map(|category| &**category)
            .collect();
        self.out
            .pool_composed(recipe, |packer| packer.push(Value::Text(&all.join(","))))
            .unwrap_or_default()
    }
}
