//! Sorts one trace's spans, and sweeps them for self time and busy time.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use tracereel_model::{ActivityType, Batch, DeviceId, Id, Kind, Link, Result, Site, Span, Summary};
use tracereel_timeline::{Bracket, Brackets, Lanes, OpenSlice, Slice, Sorter, UNENDED};

use super::device::{DeviceSweep, is_communication, work_of};
use super::groups::Groups;
use super::{DeviceStats, GroupBy, KernelDetail, StatsOptions};
use crate::Launches;
use crate::cut::steps::Steps;
use crate::scan::TrackNumbers;

// A record's track is a thread's or stream's number, or one of these.
/// Plus the number of a device, whose streams are swept together. The tag is then the sort of work.
const DEVICE: u32 = 1 << 31;
const ASYNC: u32 = DEVICE - 1;

// A record's tag is a group's number, plus these.
const KERNEL: u32 = 1 << 31;
const ON_DEVICE: u32 = 1 << 30;
const COLLECTIVE: u32 = 1 << 29;
const UNSELECTED: u32 = COLLECTIVE - 1;

type Record = Slice<[u8; 0]>;

/// What a first pass has told of the trace.
#[derive(Default)]
pub struct Context<'a> {
    pub summary: Option<&'a Summary>,
    pub launches: Launches,
    pub steps: Steps,
}

#[derive(Default)]
pub struct Found {
    pub spans: u64,
    pub devices: Vec<DeviceStats>,
    pub ranks: BTreeMap<u32, [i64; 2]>,
    pub lost_timestamps: u64,
    pub inflated: u64,
    pub unended: u64,
    pub summary: Summary,
}

struct Plan {
    track: u32,
    tag: u32,
    bracket: Option<Bracket>,
    /// The number of its device, and its sort of work there.
    work: Option<(u32, u32)>,
}

pub struct Spans<'a> {
    options: &'a StatsOptions,
    context: Context<'a>,
    summary: Summary,
    records: Sorter<Record>,
    brackets: Brackets<[u8; 0]>,
    tracks: TrackNumbers,
    /// The process of each of the host's tracks.
    processes: HashMap<u32, Id>,
    /// Each device's process, id, and time with and without the activities at zero.
    devices: Vec<(Id, DeviceId, [Span; 2])>,
    /// Positions in `devices`, by process and device number.
    device_numbers: HashMap<(Id, u32), u32>,
}

impl<'a> Spans<'a> {
    pub fn new(options: &'a StatsOptions, context: Context<'a>, folder: &Path) -> Self {
        let (summary, tracks, processes, devices) = Default::default();
        Self {
            options,
            context,
            summary,
            records: Sorter::new(folder),
            brackets: Brackets::new(folder),
            tracks,
            processes,
            devices,
            device_numbers: HashMap::default(),
        }
    }

    fn group(&self, site: Site<'_>, step: Option<u64>, groups: &mut Groups) -> u32 {
        let summary = self.context.summary.unwrap_or(&self.summary);
        let rank = || summary.rank_of(site).map(|rank| format!("rank {rank}"));
        let device = || {
            summary
                .device_of(site)
                .map(|id| (rank().map_or(id.to_string(), |rank| format!("{rank} {id}")), id.instance))
        };
        let label = match self.options.by {
            GroupBy::Name | GroupBy::Type => None,
            GroupBy::Device => Some(device().map_or("host".to_owned(), |(device, _)| device)),
            GroupBy::Stream => Some(device().map_or("host".to_owned(), |(device, stream)| {
                stream.map_or(device.clone(), |stream| format!("{device} stream {stream}"))
            })),
            GroupBy::Rank => Some(rank().unwrap_or("no rank".to_owned())),
            GroupBy::Step => Some(step.map_or("no step".to_owned(), |step| format!("step {step}"))),
            GroupBy::Dtype => Some(site.data_types_text().unwrap_or("no dtype".to_owned())),
        };
        let name = label.as_deref().unwrap_or(if self.options.by == GroupBy::Type {
            site.type_name()
        } else {
            site.name()
        });
        let kernel =
            (self.options.kernels && self.options.by == GroupBy::Name).then(|| KernelDetail::of(site));
        groups.number(name, site.type_name(), label.is_none(), kernel)
    }

    fn device_number(&mut self, process: Id, id: DeviceId) -> u32 {
        *self.device_numbers.entry((process, id.device)).or_insert_with_key(|(process, _)| {
            self.devices.push((process.clone(), DeviceId { instance: None, ..id }, [Span::NONE; 2]));
            self.devices.len() as u32 - 1
        })
    }

    fn plan(&mut self, site: Site<'_>, track: u32, groups: &mut Groups) -> Option<Plan> {
        let (bracket, activity) = (Bracket::of(site), site.activity());
        let is_selected = self.options.selection.admits(site)
            && (!self.options.kernels || activity == ActivityType::KERNEL);
        (site.layout().has_start && (bracket.is_some() || site.kind() == Kind::SPAN && is_selected))
            .then_some(())?;
        let work = work_of(site).zip(site.device()).filter(|_| bracket.is_none());
        let work = work.map(|(work, id)| (self.device_number(site.process(), id), work));
        if !activity.is_on_device() {
            self.processes.entry(track).or_insert_with(|| site.process());
        }
        let flags = [
            (activity == ActivityType::KERNEL, KERNEL),
            (activity.is_on_device(), ON_DEVICE),
            (is_communication(site), COLLECTIVE),
        ];
        let flags: u32 = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).sum();
        let is_end = site.kind() == Kind::END || site.kind().is_async_end();
        let group = if is_selected && !is_end { self.group(site, None, groups) } else { UNSELECTED };
        Some(Plan {
            track: if site.kind().is_async() { ASYNC } else { track },
            tag: flags | group,
            bracket,
            work,
        })
    }

    /// The step that an event starts in; for a device activity, the one that launched it.
    fn step_of(&self, batch: &Batch, row: usize) -> Option<u64> {
        let event = batch.event(row);
        let is_launched = event.activity().is_on_device() && !self.context.launches.is_empty();
        let link = is_launched.then(|| Link::correlation(*event)).flatten();
        let time =
            link.map_or(event.start_ns(), |link| self.context.launches.start_of(link.id(event.slots())))?;
        let steps = self.context.steps.get(&self.context.summary?.rank_of(*event))?;
        steps[..steps.partition_point(|step| step.start <= time)]
            .last()
            .filter(|step| time < step.end)
            .map(|step| step.number)
    }

    pub fn add(&mut self, mut batch: Batch, groups: &mut Groups) -> Result<()> {
        match self.context.summary {
            Some(summary) if self.options.kernels => self.context.launches.complete(&mut batch, summary),
            Some(_) => {}
            None => _ = self.summary.add(&batch),
        }
        let tracks = self.tracks.of_sites(&batch);
        let plans: Vec<_> =
            batch.sites().zip(tracks).map(|(site, track)| self.plan(site, track, groups)).collect();
        let (rows, mut stepped) = (&batch.rows, HashMap::default());
        for (row, &site) in rows.sites.iter().enumerate() {
            let Some(Plan { track, tag, bracket, work }) = &plans[site as usize] else { continue };
            let (start, end) = (rows.starts[row], rows.starts[row].saturating_add(rows.durations[row]));
            let mut record = Slice { track: *track, tag: *tag, start, end, payload: [] };
            if self.options.by == GroupBy::Step && tag & UNSELECTED != UNSELECTED {
                let step = self.step_of(&batch, row);
                record.tag = tag & !UNSELECTED
                    | *stepped
                        .entry((site, step))
                        .or_insert_with(|| self.group(*batch.event(row), step, groups));
            }
            match bracket {
                Some(bracket) => self.brackets.push(bracket, rows.slots_of(row), record)?,
                None => self.records.push(record)?,
            }
            if let &Some((device, work)) = work {
                let spans = &mut self.devices[device as usize].2[..1 + usize::from(start != 0)];
                spans.iter_mut().for_each(|span| *span = span.union(Span::of(start, rows.durations[row])));
                self.records.push(Slice { track: DEVICE | device, tag: work, ..record })?;
            }
        }
        Ok(())
    }

    pub fn sweep(mut self, groups: &mut Groups) -> Result<Found> {
        let mut found = Found::default();
        self.brackets.pair(|begin, _| match (begin.tag & UNSELECTED, begin.end) {
            (UNSELECTED, _) => Ok(()),
            (_, UNENDED) => {
                found.unended += 1;
                Ok(())
            }
            _ => self.records.push(begin),
        })?;
        let summary = self.context.summary.unwrap_or(&self.summary);
        let rank_of = |process: &Id| summary.process_ranks.get(process).copied().or(summary.facts.rank);
        let zeros_are_lost = summary.lost_timestamps() > 0;
        let mut sweeps: Vec<_> = self
            .devices
            .iter()
            .map(|device| DeviceSweep::new(device.2[usize::from(zeros_are_lost)]))
            .collect();
        let (mut lanes, mut track, mut last_inflated) = (Lanes::default(), None, None);
        // By track, the time in collectives and the time in other outermost spans.
        let mut track_times: Vec<(u32, [i64; 2])> = Vec::new();
        for (record, ordinal) in self.records.finish()?.zip(0..) {
            let Slice { track: own_track, tag, start, end, .. } = record?;
            let is_lost = zeros_are_lost && start == 0;
            if own_track & DEVICE != 0 {
                (!is_lost).then(|| sweeps[(own_track ^ DEVICE) as usize].add(tag, start, end));
                continue;
            }
            if track.replace(own_track) != Some(own_track) {
                lanes = Lanes::default();
                track_times.push((own_track, [0; 2]));
            }
            let parent = (own_track != ASYNC && !is_lost)
                .then(|| lanes.open(OpenSlice { start, end, ordinal, tag }, true).1)
                .flatten();
            if let Some(parent) = parent.filter(|parent| parent.tag & tag & KERNEL != 0 && end > start) {
                found.inflated += u64::from(last_inflated.replace(parent.ordinal) != Some(parent.ordinal));
            }
            // A kernel is never part of another, whatever their times say.
            let parent = parent.filter(|parent| parent.tag & KERNEL == 0);
            groups.add(
                tag & UNSELECTED,
                end.saturating_sub(start),
                parent.map(|parent| parent.tag & UNSELECTED),
            )?;
            (found.spans, found.lost_timestamps) =
                (found.spans + 1, found.lost_timestamps + u64::from(is_lost));
            if let Some((_, times)) = track_times
                .last_mut()
                .filter(|_| tag & ON_DEVICE == 0 && (tag & COLLECTIVE != 0 || parent.is_none()))
            {
                let time = &mut times[usize::from(tag & COLLECTIVE == 0)];
                *time = time.saturating_add(end.saturating_sub(start));
            }
        }

        let described = summary.facts.device_directory();
        for (sweep, (process, id, _)) in sweeps.into_iter().zip(&self.devices) {
            let rank = rank_of(process);
            let name =
                described.get(rank, id.device).map(|info| info.name.clone()).filter(|name| !name.is_empty());
            found.devices.push(sweep.finish(DeviceStats {
                rank,
                device: summary.with_known_type(*id).to_string(),
                name,
                ..DeviceStats::default()
            }));
        }
        let on_devices =
            found.devices.iter().map(|device| (device.rank, [device.communication_ns, device.busy_ns]));
        let on_hosts = track_times
            .iter()
            .filter(|_| found.devices.is_empty())
            .map(|(track, times)| (self.processes.get(track).and_then(rank_of), *times));
        for (rank, times) in on_devices.chain(on_hosts).filter_map(|(rank, times)| Some((rank?, times))) {
            let total = found.ranks.entry(rank).or_default();
            *total = [0, 1].map(|index| total[index].saturating_add(times[index]));
        }
        Ok(Found { summary: self.summary, ..found })
    }
}
