//! The rows of the timeline, and what metadata events say of them.

use std::borrow::Cow;

use foldhash::HashMap;
use tracereel_model::{DeviceId, Event, Id, Kind, Site, keys};
use tracereel_timeline::UNENDED;
use twox_hash::XxHash3_64;

use super::item::Item;

pub const NS_PER_US: u64 = 1000;

/// Any number of tracks can be named after one text, so each takes no more bytes of it than this.
pub const LONGEST_LABEL: usize = 512;

/// `text` as part of a track's name. A hash keeps those that are shortened apart.
pub fn label(text: &str) -> Cow<'_, str> {
    if text.len() <= LONGEST_LABEL {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(LONGEST_LABEL)];
    format!("{start}… {:016x}", XxHash3_64::oneshot(text.as_bytes())).into()
}

/// The uuid of a track's lane. Those of first lanes are small, and processes take the even ones.
pub fn uuid(track: u32, lane: u32) -> u64 {
    let number = u64::from(lane) << u32::BITS | u64::from(track);
    number << 1 | 1
}

/// A row within a process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RowKind {
    Thread(Id),
    /// Async spans whose outermost have one name, or instants that are on no thread.
    Named(String),
    Counter(String),
}

pub struct OutputTrack {
    /// `None` for the instants of the whole trace.
    pub process: Option<Id>,
    pub row: RowKind,
    pub device: Option<DeviceId>,
    pub events: u64,
    /// Whether any of its times is not a whole microsecond.
    pub has_nanoseconds: bool,
    /// How many tracks it takes so that no two slices cross on one.
    pub lanes: u32,
}

impl OutputTrack {
    pub fn is_thread(&self) -> bool {
        matches!(self.row, RowKind::Thread(_))
    }

    /// Counts an item in, after which the track has needed this many lanes.
    #[inline]
    pub fn count(&mut self, item: &Item, lanes: u32) {
        let is_fine = |ns: i64| !ns.unsigned_abs().is_multiple_of(NS_PER_US);
        self.events += 1;
        self.lanes = self.lanes.max(lanes);
        self.has_nanoseconds |= is_fine(item.start) || (item.end != UNENDED && is_fine(item.end));
    }
}

/// What is said of a process or a thread.
#[derive(Default)]
pub struct Caption {
    pub name: Option<String>,
    pub labels: Option<String>,
    pub sort_index: Option<i64>,
    pub rank: Option<i64>,
}

static NO_CAPTION: Caption = Caption {
    name: None,
    labels: None,
    sort_index: None,
    rank: None,
};

#[derive(Default)]
pub struct TrackTable {
    pub tracks: Vec<OutputTrack>,
    numbers: HashMap<(Option<Id>, RowKind), u32>,
    /// By process and, for a thread, thread.
    captions: HashMap<(Id, Option<Id>), Caption>,
}

impl TrackTable {
    /// The track of a site that is no counter. `None` if Perfetto has no equivalent of its kind.
    pub fn track_of(&mut self, site: Site<'_>) -> Option<u32> {
        let kind = site.kind();
        let mut process = Some(site.process());
        let row = if kind.is_instant() {
            match site.fields().get("s").and_then(|scope| scope.as_str()) {
                Some("g") => {
                    process = None;
                    RowKind::Named("Global events".to_owned())
                }
                Some("p") => RowKind::Named("Process events".to_owned()),
                _ => RowKind::Thread(site.thread()),
            }
        } else if kind.is_flow() || matches!(kind, Kind::SPAN | Kind::BEGIN | Kind::END) {
            RowKind::Thread(site.thread())
        } else if kind.is_async() {
            RowKind::Named(label(site.name()).into_owned())
        } else {
            return None;
        };
        Some(self.track(site, process, row))
    }

    pub fn track(&mut self, site: Site<'_>, process: Option<Id>, row: RowKind) -> u32 {
        let number = *self
            .numbers
            .entry((process, row))
            .or_insert_with_key(|(process, row)| {
                self.tracks.push(OutputTrack {
                    process: process.clone(),
                    row: row.clone(),
                    device: None,
                    events: 0,
                    has_nanoseconds: false,
                    lanes: 0,
                });
                self.tracks.len() as u32 - 1
            });
        let track = &mut self.tracks[number as usize];
        if track.device.is_none() && site.activity().is_on_device() {
            track.device = site.device();
        }
        number
    }

    /// Takes in a metadata event. `false` if Perfetto has no place for what it says.
    pub fn learn(&mut self, event: Event<'_>) -> bool {
        let (thread, what) = match event.name().split_once('_') {
            Some(("thread", what)) => (Some(event.thread()), what),
            Some(("process", what)) => (None, what),
            _ => return false,
        };
        let caption = self.captions.entry((event.process(), thread)).or_default();
        let value = event.arg(what);
        let text = value.map(|value| {
            value
                .as_str()
                .map_or_else(|| Id::of(Some(value)).to_string(), str::to_owned)
        });
        let number = value.and_then(|value| value.as_i64());
        match what {
            "name" => caption.name = text,
            "labels" => caption.labels = text,
            "sort_index" => caption.sort_index = number,
            _ if event.name() == keys::PROCESS_RANK => caption.rank = number,
            _ => return false,
        }
        true
    }

    pub fn caption_of_process(&self, process: &Id) -> &Caption {
        self.captions
            .get(&(process.clone(), None))
            .unwrap_or(&NO_CAPTION)
    }

    pub fn caption_of_track(&self, track: &OutputTrack) -> &Caption {
        let (Some(process), RowKind::Thread(thread)) = (&track.process, &track.row) else {
            return &NO_CAPTION;
        };
        self.captions
            .get(&(process.clone(), Some(thread.clone())))
            .unwrap_or(&NO_CAPTION)
    }
}
