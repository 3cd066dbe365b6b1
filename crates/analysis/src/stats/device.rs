//! Busy and idle time, from a device's activities in order of start.

use foldhash::HashMap;
use tracereel_dialects::Work;
use tracereel_model::{DeviceId, Id, Span, Summary};

use super::report::DeviceStats;

/// The number of parts for which utilisation is given.
const PICTURE_WIDTH: usize = 40;
/// Utilisation is rounded to thousandths.
const UTILISATION_STEPS: f64 = 1000.0;

/// One device of one process.
struct UsedDevice {
    process: Id,
    id: DeviceId,
    span: Span,
    span_without_zeros: Span,
}

/// The devices of a trace that have work, numbered in order of first use.
#[derive(Default)]
pub struct Devices {
    list: Vec<UsedDevice>,
    /// By process and device number.
    numbers: HashMap<(Id, u32), u32>,
}

impl Devices {
    pub fn number(&mut self, process: Id, id: DeviceId) -> u32 {
        *self
            .numbers
            .entry((process, id.device))
            .or_insert_with_key(|(process, _)| {
                self.list.push(UsedDevice {
                    process: process.clone(),
                    id: DeviceId {
                        instance: None,
                        ..id
                    },
                    span: Span::NONE,
                    span_without_zeros: Span::NONE,
                });
                self.list.len() as u32 - 1
            })
    }

    /// Notes when a device has work.
    #[inline]
    pub fn cover(&mut self, number: u32, span: Span) {
        let device = &mut self.list[number as usize];
        device.span = device.span.union(span);
        if span.start_ns != 0 {
            device.span_without_zeros = device.span_without_zeros.union(span);
        }
    }

    /// A sweep for each device, in order of number.
    pub fn into_sweeps(self, summary: &Summary) -> Vec<DeviceSweep> {
        let described = summary.facts.device_directory();
        let zeros_are_lost = summary.lost_timestamps() > 0;
        let sweeps = self.list.into_iter().map(|device| {
            let rank = summary.rank_of_process(&device.process);
            let name = described
                .get(rank, device.id.device)
                .map(|info| info.name.clone());
            DeviceSweep {
                rank,
                id: summary.with_known_type(device.id),
                name: name.filter(|name| !name.is_empty()),
                span: if zeros_are_lost {
                    device.span_without_zeros
                } else {
                    device.span
                },
                compute: Union::EMPTY,
                communication: Union::EMPTY,
                copy: Union::EMPTY,
                compute_or_communication: Union::EMPTY,
                busy: Union::EMPTY,
                busy_by_part: [0; _],
            }
        });
        sweeps.collect()
    }
}

/// The length of a union of stretches that come in order of start.
#[derive(Clone, Copy)]
struct Union {
    length: i64,
    reached: i64,
}

impl Union {
    const EMPTY: Self = Self {
        length: 0,
        reached: i64::MIN,
    };

    /// Tells where the part that is new starts.
    fn add(&mut self, start: i64, end: i64) -> i64 {
        let start = start.max(self.reached);
        self.length = self.length.saturating_add(end.saturating_sub(start).max(0));
        self.reached = self.reached.max(end);
        start
    }
}

pub struct DeviceSweep {
    rank: Option<u32>,
    id: DeviceId,
    name: Option<String>,
    span: Span,
    compute: Union,
    communication: Union,
    copy: Union,
    compute_or_communication: Union,
    busy: Union,
    busy_by_part: [i64; PICTURE_WIDTH],
}

impl DeviceSweep {
    fn part_ns(&self) -> i64 {
        (self.span.duration_ns() / PICTURE_WIDTH as i64).saturating_add(1)
    }

    fn offset_of(&self, time: i64) -> i64 {
        time.saturating_sub(self.span.start_ns)
            .clamp(0, self.span.duration_ns())
    }

    pub fn add(&mut self, work: Work, start: i64, end: i64) {
        let own = match work {
            Work::Compute => &mut self.compute,
            Work::Communication => &mut self.communication,
            Work::Copy => &mut self.copy,
        };
        own.add(start, end);
        if work != Work::Copy {
            self.compute_or_communication.add(start, end);
        }
        let newly_busy_from = self.busy.add(start, end);
        let mut from = self.offset_of(newly_busy_from);
        let to = self.offset_of(end);
        let part_ns = self.part_ns();
        while from < to {
            let part = from / part_ns;
            let next = to.min((part + 1).saturating_mul(part_ns));
            self.busy_by_part[part as usize] += next - from;
            from = next;
        }
    }

    pub fn finish(self) -> DeviceStats {
        let part_ns = self.part_ns() as f64;
        let fraction =
            |busy: i64| (busy as f64 / part_ns * UTILISATION_STEPS).round() / UTILISATION_STEPS;
        DeviceStats {
            rank: self.rank,
            device: self.id.to_string(),
            name: self.name,
            busy_ns: self.busy.length,
            idle_ns: self.span.duration_ns().saturating_sub(self.busy.length),
            compute_ns: self.compute.length,
            communication_ns: self.communication.length,
            copy_ns: self.copy.length,
            exposed_communication_ns: self.compute_or_communication.length - self.compute.length,
            utilisation: self.busy_by_part.map(fraction).into(),
        }
    }
}
