//! What a trace means, worked out in the plainest way. It shares no code with the product.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// An event of Chrome JSON. Times are whole microseconds.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Event {
    pub ph: String,
    pub name: String,
    pub cat: String,
    pub pid: i64,
    pub tid: i64,
    pub ts: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dur: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bp: Option<String>,
    pub args: Arguments,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Arguments {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation: Option<i64>,
}

impl Event {
    fn track(&self) -> Track {
        Track {
            process: self.pid,
            thread: self.tid,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Track {
    process: i64,
    thread: i64,
}

/// A slice as every format and command must keep it. Ids and tracks may be renumbered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shown {
    pub start: i64,
    pub end: i64,
    pub name: String,
    pub category: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arrow {
    pub from: Shown,
    pub to: Shown,
}

/// What a viewer would draw, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Picture {
    pub slices: Vec<Shown>,
    pub arrows: Vec<Arrow>,
}

impl Picture {
    /// Both pictures in one.
    pub fn beside(mut self, other: Self) -> Self {
        self.slices.extend(other.slices);
        self.arrows.extend(other.arrows);
        self.slices.sort();
        self.arrows.sort();
        self
    }
}

/// A row of `stats`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub count: u64,
    pub total: i64,
    pub self_time: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    pub shown: Shown,
    track: Track,
    correlation: Option<i64>,
}

impl Slice {
    fn duration(&self) -> i64 {
        self.shown.end - self.shown.start
    }

    fn is_kernel(&self) -> bool {
        self.shown.category == "kernel"
    }

    fn is_launch(&self) -> bool {
        self.shown.category == "cuda_runtime"
    }

    fn step_number(&self) -> Option<u64> {
        self.shown.name.strip_prefix("ProfilerStep#")?.parse().ok()
    }

    fn holds(&self, time: i64) -> bool {
        self.shown.start <= time && time < self.shown.end
    }

    fn encloses(&self, other: &Self) -> bool {
        self.shown.start <= other.shown.start && other.shown.end <= self.shown.end
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.shown.start < other.shown.end && other.shown.start < self.shown.end
    }
}

pub struct Model {
    events: Vec<Event>,
    slices: Vec<Slice>,
}

impl Model {
    pub fn of(events: &[Event]) -> Self {
        let mut slices = Vec::new();
        for event in events {
            let end = match &*event.ph {
                "X" => event.ts + event.dur.expect("a span has a duration"),
                "B" => end_of(event, events),
                _ => continue,
            };
            let shown = Shown {
                start: event.ts,
                end,
                name: event.name.clone(),
                category: event.cat.clone(),
            };
            slices.push(Slice {
                shown,
                track: event.track(),
                correlation: event.args.correlation,
            });
        }
        Self {
            events: events.to_vec(),
            slices,
        }
    }

    /// The shortest other slice of its track that encloses it.
    fn parent_of(&self, child: &Slice) -> Option<&Slice> {
        let is_around =
            |slice: &&Slice| slice.track == child.track && slice.encloses(child) && *slice != child;
        self.slices
            .iter()
            .filter(is_around)
            .min_by_key(|slice| slice.duration())
    }

    /// The shortest slice of its track that is open at an end of an arrow.
    fn slice_under(&self, point: &Event) -> &Slice {
        let open = self
            .slices
            .iter()
            .filter(|slice| slice.track == point.track() && slice.holds(point.ts));
        open.min_by_key(|slice| slice.duration())
            .expect("each end of an arrow is on a slice")
    }

    fn launch_of(&self, kernel: &Slice) -> &Slice {
        let is_its_launch =
            |slice: &&Slice| slice.is_launch() && slice.correlation == kernel.correlation;
        self.slices
            .iter()
            .find(is_its_launch)
            .expect("each kernel has a launch")
    }

    /// The step in which a slice starts or, for a kernel, in which its launch does.
    pub fn step_of(&self, slice: &Slice) -> Option<u64> {
        let start = if slice.is_kernel() {
            self.launch_of(slice).shown.start
        } else {
            slice.shown.start
        };
        self.slices
            .iter()
            .filter(|step| step.holds(start))
            .find_map(Slice::step_number)
    }

    pub fn steps(&self) -> Vec<u64> {
        self.slices.iter().filter_map(Slice::step_number).collect()
    }

    /// Counts, total times and self times, under the names that `row_of` gives. Recursion counts once.
    pub fn totals(&self, row_of: impl Fn(&Slice) -> String) -> BTreeMap<String, Totals> {
        let mut rows = BTreeMap::<String, Totals>::new();
        for slice in &self.slices {
            let children = self
                .slices
                .iter()
                .filter(|child| self.parent_of(child) == Some(slice));
            let row = rows.entry(row_of(slice)).or_default();
            row.count += 1;
            let mut ancestors =
                std::iter::successors(self.parent_of(slice), |inner| self.parent_of(inner));
            if ancestors.all(|ancestor| row_of(ancestor) != row_of(slice)) {
                row.total += slice.duration();
            }
            row.self_time += slice.duration() - children.map(Slice::duration).sum::<i64>();
        }
        rows
    }

    pub fn picture(&self) -> Picture {
        self.picture_of(|_| true)
    }

    /// What a step holds: the host's slices that overlap it, and the kernels that it launched.
    pub fn picture_of_step(&self, number: u64) -> Picture {
        let step = self
            .slices
            .iter()
            .find(|slice| slice.step_number() == Some(number))
            .expect("it is a step");
        self.picture_of(|slice| {
            if slice.is_kernel() {
                self.step_of(slice) == Some(number)
            } else if slice.is_launch() {
                self.step_of(slice) == Some(number) || slice.encloses(step)
            } else {
                slice.overlaps(step)
            }
        })
    }

    /// The slices that are kept, and the arrows between them.
    fn picture_of(&self, is_kept: impl Fn(&Slice) -> bool) -> Picture {
        let mut picture = Picture::default();
        picture.slices.extend(
            self.slices
                .iter()
                .filter(|slice| is_kept(slice))
                .map(|slice| slice.shown.clone()),
        );
        // Perfetto's last link of a chain need not say that it is the last.
        for end in self
            .events
            .iter()
            .filter(|event| event.ph == "f" || event.ph == "t")
        {
            for start in self
                .events
                .iter()
                .filter(|event| event.ph == "s" && event.id == end.id)
            {
                let from = self.slice_under(start);
                let to = self.slice_under(end);
                if is_kept(from) && is_kept(to) {
                    picture.arrows.push(Arrow {
                        from: from.shown.clone(),
                        to: to.shown.clone(),
                    });
                }
            }
        }
        picture.slices.sort();
        picture.arrows.sort();
        picture
    }
}

/// The first time after a begin at which its track has had as many ends as begins since.
fn end_of(begin: &Event, events: &[Event]) -> i64 {
    let later: Vec<_> = events
        .iter()
        .filter(|event| event.track() == begin.track() && event.ts >= begin.ts)
        .collect();
    let count_until = |phase: &str, time: i64| {
        later
            .iter()
            .filter(|event| event.ph == phase && event.ts <= time)
            .count()
    };
    let times = later.iter().map(|event| event.ts);
    times
        .filter(|&time| count_until("E", time) == count_until("B", time))
        .min()
        .expect("each begin has an end")
}
