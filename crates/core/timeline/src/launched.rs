//! The device activities that were launched within some time.

use foldhash::HashMap;
use roaring::RoaringTreemap;
use tracereel_model::{Batch, ChunkOutline, Result, Site, Span, Summary};

use crate::link::Link;
use crate::scan::Passes;
use crate::slice::Interval;
use crate::tracks::TrackNumbers;

/// How far a device's clock may run behind the host's.
const CLOCK_SLACK_NS: i64 = 1_000_000_000;

/// What some calls launched, and when the devices ran it.
#[derive(Default)]
pub struct Launched {
    correlations: RoaringTreemap,
    /// By track, the time of those activities.
    reach: HashMap<u32, Span>,
}

impl Launched {
    /// Follows the calls that start within the time that `time_of` gives for their site.
    /// `host` must cover all those times; batches before or without it are not read.
    pub fn find(
        passes: &mut Passes,
        tracks: &mut TrackNumbers,
        host: Span,
        time_of: impl Fn(Site<'_>, &Summary) -> Interval,
    ) -> Result<Self> {
        let mut launched = Self::default();
        if passes.summary().streams.is_empty() || host.is_none() {
            return Ok(launched);
        }
        passes.scan(
            |outline| outline.span.touches(host),
            |_, batch, summary| {
                launched.add_calls(batch, |site| time_of(site, summary));
                Ok(())
            },
        )?;
        let later = Span {
            start_ns: host.start_ns.saturating_sub(CLOCK_SLACK_NS),
            ..Span::ALL
        };
        let may_have_them = |outline: &ChunkOutline| {
            outline.contents & ChunkOutline::ON_DEVICE != 0 && outline.span.touches(later)
        };
        passes.scan(may_have_them, |_, batch, _| {
            launched.add_activities(batch, &tracks.of_sites(batch));
            Ok(())
        })?;
        Ok(launched)
    }

    fn add_calls(&mut self, batch: &Batch, time_of: impl Fn(Site<'_>) -> Interval) {
        let plan = |site| Some((Link::of_launch_call(site)?, time_of(site)));
        let plans: Vec<_> = batch.sites().map(plan).collect();
        let rows = &batch.rows;
        for (row, &site) in rows.sites.iter().enumerate() {
            if let Some((link, time)) = &plans[site as usize]
                && time.holds(rows.starts[row])
            {
                self.correlations.insert(link.id(rows.slots_of(row)) as u64);
            }
        }
    }

    fn add_activities(&mut self, batch: &Batch, tracks: &[u32]) {
        let links: Vec<_> = batch.sites().map(Link::of_launched).collect();
        let rows = &batch.rows;
        for (row, &site) in rows.sites.iter().enumerate() {
            let Some(link) = &links[site as usize] else {
                continue;
            };
            // A start of zero is one that the profiler lost.
            if rows.starts[row] != 0 && self.holds(link, rows.slots_of(row)) {
                let reach = self.reach.entry(tracks[site as usize]).or_default();
                *reach = reach.union(rows.span_of(row));
            }
        }
    }

    /// Whether the activity with this link and these slots is one of them.
    #[inline]
    pub fn holds(&self, link: &Link, slots: &[i64]) -> bool {
        self.correlations.contains(link.id(slots) as u64)
    }

    /// Whether any of them is under an annotation on this track.
    pub fn is_under(&self, track: u32, annotation: Span) -> bool {
        // Profilers widen an annotation by a nanosecond at each end, onto its neighbours' activities.
        let start = annotation.start_ns.saturating_add(1);
        let end = annotation.end_ns.saturating_sub(1);
        self.reach
            .get(&track)
            .is_some_and(|reach| start < reach.end_ns && end > reach.start_ns)
    }

    /// The time that they cover.
    pub fn span(&self) -> Span {
        self.reach.values().copied().fold(Span::NONE, Span::union)
    }
}
