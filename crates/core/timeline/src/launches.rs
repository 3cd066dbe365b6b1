//! Joins device activities to the calls that launched them.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_dialects::{GridUnit, kineto, rocm, stats_stated_by};
use tracereel_model::{
    ActivityType, Batch, ChunkOutline, Contents, DeviceDirectory, DeviceType, Event, Interner,
    KernelStat, KernelStats, Result, Site, SiteRecord, Summary, Trace,
};

use crate::link::Link;
use crate::scan::SharedTrace;

#[derive(Clone, Copy)]
struct Launch {
    correlation: i64,
    start: i64,
    /// A position in [`Launches::calls`].
    call: u32,
}

/// What a launch call says of its kernel.
struct LaunchCall {
    stats: KernelStats,
    grid_unit: Option<GridUnit>,
}

/// Every launch call of a trace, by correlation id.
///
/// A ROCm kernel's own event does not say what unit its grid is in, and often has no sizes at all.
#[derive(Default)]
pub struct Launches {
    launches: Vec<Launch>,
    calls: Vec<LaunchCall>,
    /// Numbered as the calls are.
    call_keys: Interner,
}

impl Launches {
    /// Reads the launch calls of a trace.
    pub fn of(trace: &dyn Trace) -> Result<Self> {
        let mut found = Self::default();
        for index in 0..trace.outlines().len() {
            let batch = trace.batch(index)?;
            found.add(&batch);
        }
        found.launches.sort_by_key(|launch| launch.correlation);
        Ok(found)
    }

    /// Whether some kernel's stats can depend on its launch call.
    pub fn affect_kernel_stats(summary: &Summary) -> bool {
        let mut devices = summary.streams.keys();
        devices.any(|id| matches!(id.device_type, DeviceType::HIP | DeviceType::UNKNOWN))
    }

    /// Like [`of`](Self::of), but reads nothing unless they [affect](Self::affect_kernel_stats) kernel stats.
    pub fn for_kernel_stats(trace: &dyn Trace) -> Result<Self> {
        if Self::affect_kernel_stats(trace.summary()) {
            Self::of(trace)
        } else {
            Ok(Self::default())
        }
    }

    fn add(&mut self, batch: &Batch) {
        let plan = |site| Some((Link::of_launch_call(site)?, self.number_of_call(site)));
        let plans: Vec<_> = batch.sites().map(plan).collect();
        let rows = &batch.rows;
        for (row, &site) in rows.sites.iter().enumerate() {
            if let Some((link, call)) = plans[site as usize] {
                self.launches.push(Launch {
                    correlation: link.id(rows.slots_of(row)),
                    start: rows.starts[row],
                    call,
                });
            }
        }
    }

    fn number_of_call(&mut self, site: Site<'_>) -> u32 {
        let grid_unit = rocm::grid_unit_of(site);
        let stats = stats_stated_by(site, grid_unit);
        let mut key = Vec::new();
        stats.put_key(&mut key);
        key.extend(grid_unit.map(|unit| unit as u8));
        let (number, is_new) = self.call_keys.intern(&key);
        if is_new {
            self.calls.push(LaunchCall { stats, grid_unit });
        }
        number
    }

    fn find(&self, link: Option<Link>, slots: &[i64]) -> Option<&Launch> {
        let correlation = link?.id(slots);
        let first = self
            .launches
            .partition_point(|launch| launch.correlation < correlation);
        self.launches
            .get(first)
            .filter(|launch| launch.correlation == correlation)
    }

    /// The host's time that an event belongs to: its start, or for a device activity that of its launch.
    ///
    /// `link` is the site's [`Link::of_launched`]. `None` if the trace has launches, but not this one.
    pub fn time_on_host(&self, link: Option<Link>, start_ns: i64, slots: &[i64]) -> Option<i64> {
        if link.is_none() || self.launches.is_empty() {
            return Some(start_ns);
        }
        Some(self.find(link, slots)?.start)
    }

    /// All that the trace says of a kernel: its own event, its launch call and its device.
    pub fn kernel_stats(&self, kernel: Event<'_>, summary: &Summary) -> Option<KernelStats> {
        let launch = self.find(Link::of_launched(*kernel), kernel.slots());
        let call = launch.map(|launch| launch.call);
        self.complete_stats(*kernel, call, summary, &summary.facts.device_directory())
    }

    fn complete_stats(
        &self,
        site: Site<'_>,
        call: Option<u32>,
        summary: &Summary,
        described: &DeviceDirectory<'_>,
    ) -> Option<KernelStats> {
        let mut stats = *site.kernel()?;
        if let Some(call) = call {
            let call = &self.calls[call as usize];
            stats = stats
                .or(stats_stated_by(site, call.grid_unit))
                .or(call.stats);
        }
        if stats.get(KernelStat::WavefrontSize).is_none() {
            let device = site
                .device()
                .and_then(|id| described.get(summary.rank_of(site), id.device));
            let warp_size = device.and_then(|device| device.properties.get(kineto::WARP_SIZE));
            stats.set(
                KernelStat::WavefrontSize,
                warp_size.and_then(|&size| size.try_into().ok()),
            );
        }
        Some(stats)
    }

    /// Gives each site of `batch` its full [`kernel_stats`](Self::kernel_stats) and device type,
    /// splitting those whose launches differ.
    pub fn complete(&self, batch: Batch, summary: &Summary) -> Result<Batch> {
        batch.edited(|contents| {
            for site in &mut contents.tables.sites {
                site.device = site.device.map(|id| summary.with_known_type(id));
            }
            self.complete_kernels(contents, summary);
        })
    }

    fn complete_kernels(&self, contents: &mut Contents, summary: &Summary) {
        let links: Vec<_> = contents.sites().map(Link::of_launched).collect();
        let described = summary.facts.device_directory();
        let Contents { tables, rows } = contents;
        let mut completed = HashMap::default();
        for row in 0..rows.len() {
            let site = rows.sites[row] as usize;
            if tables.sites[site].activity != ActivityType::KERNEL {
                continue;
            }
            let call = self
                .find(links[site], rows.slots_of(row))
                .map(|launch| launch.call);
            rows.sites[row] = *completed.entry((site, call)).or_insert_with(|| {
                let stats = self.complete_stats(tables.site(site), call, summary, &described);
                let kernel = stats.map(|stats| tables.push_kernel(stats));
                tables.sites.push(SiteRecord {
                    kernel,
                    ..tables.sites[site]
                });
                tables.sites.len() as u32 - 1
            });
        }
    }
}

/// The trace with every batch [completed](Launches::complete).
pub fn with_complete_kernels(trace: SharedTrace) -> Result<SharedTrace> {
    if trace.summary().streams.is_empty() {
        return Ok(trace);
    }
    let launches = Launches::for_kernel_stats(&*trace)?;
    Ok(Arc::new(Completed { trace, launches }))
}

struct Completed {
    trace: SharedTrace,
    launches: Launches,
}

impl Trace for Completed {
    fn summary(&self) -> &Summary {
        self.trace.summary()
    }

    fn outlines(&self) -> Vec<ChunkOutline> {
        self.trace.outlines()
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        let batch = Arc::unwrap_or_clone(self.trace.batch(index)?);
        self.launches.complete(batch, self.summary()).map(Arc::new)
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::{NewEvent, Packer};

    use super::*;
    use crate::testing::trace_of;

    #[test]
    fn a_rocm_kernel_has_the_size_and_time_of_a_launch_in_a_later_batch() {
        let kernel = NewEvent::span("gemm", 50, 5)
            .category("kernel")
            .on(0, 1)
            .arg("kind", "Dispatch")
            .arg("correlation", 9);
        let grid = Packer::list([4, 1, 1]);
        let block = Packer::list([64, 1, 1]);
        let call = NewEvent::span("hipLaunchKernel", 10, 2)
            .category("cuda_runtime")
            .arg("correlation", 9)
            .arg("grid", grid.value())
            .arg("block", block.value());
        let trace = trace_of(&[kernel, call]);
        let launches = Launches::of(&*trace).unwrap();
        let batch = with_complete_kernels(trace).unwrap().batch(0).unwrap();
        let kernel = batch.event(0);
        assert_eq!(kernel.kernel().unwrap().global_size, Some([256, 1, 1]));
        let link = Link::of_launched(*kernel);
        assert_eq!(launches.time_on_host(link, 50, kernel.slots()), Some(10));
        assert_eq!(launches.time_on_host(link, 50, &[8]), None);
    }
}
