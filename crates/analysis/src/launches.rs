//! Joins device activities to the calls that launched them.

use foldhash::HashMap;
use tracereel_model::{
    ActivityType, Batch, DeviceDirectory, DeviceType, Event, KernelStat, KernelStats, Link, Result, Site,
    SiteRecord, Summary, Trace,
};

#[derive(Clone, Copy)]
struct Launch {
    correlation: i64,
    start: i64,
    call: u32,
}

/// What a launch call says of its kernel.
#[derive(Clone, Copy, PartialEq)]
struct Call {
    stats: KernelStats,
    grid_is_in_groups: Option<bool>,
}

/// Every launch call of a trace, by correlation id.
///
/// A ROCm kernel's own event does not say what unit its grid is in, and often has no sizes at all.
#[derive(Default)]
pub struct Launches {
    launches: Vec<Launch>,
    calls: Vec<Call>,
}

impl Call {
    fn of(site: Site<'_>) -> Self {
        let grid_is_in_groups = match site.name() {
            "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel" => Some(false),
            name => (name.starts_with("hip") && name.contains("Launch") && name.contains("Kernel"))
                .then_some(true),
        };
        Self { stats: KernelStats::stated_by(site, grid_is_in_groups), grid_is_in_groups }
    }
}

impl Launches {
    /// Reads the launch calls of a trace.
    pub fn of(trace: &dyn Trace) -> Result<Self> {
        let (mut launches, mut calls) = (Vec::new(), Vec::new());
        let mut numbers = HashMap::default();
        for index in 0..trace.outlines().len() {
            let batch = trace.batch(index)?;
            let plans = batch.sites().map(|site| {
                let link = site.activity().is_runtime_call().then(|| Link::correlation(site))??;
                let call = Call::of(site);
                let number = *numbers
                    .entry(format!("{:?}{:?}", call.stats, call.grid_is_in_groups))
                    .or_insert_with(|| (calls.len() as u32, calls.push(call)).0);
                Some((link, number))
            });
            let plans: Vec<_> = plans.collect();
            launches.extend(batch.rows.sites.iter().enumerate().filter_map(|(row, &site)| {
                plans[site as usize].map(|(link, call)| Launch {
                    correlation: link.id(batch.rows.slots_of(row)),
                    start: batch.rows.starts[row],
                    call,
                })
            }));
        }
        launches.sort_by_key(|launch| launch.correlation);
        Ok(Self { launches, calls })
    }

    /// Like [`of`](Self::of), but reads nothing unless some kernel's stats depend on its launch call.
    pub fn for_kernel_stats(trace: &dyn Trace) -> Result<Self> {
        let is_needed = trace
            .summary()
            .streams
            .keys()
            .any(|id| matches!(id.device_type, DeviceType::HIP | DeviceType::UNKNOWN));
        if is_needed { Self::of(trace) } else { Ok(Self::default()) }
    }

    fn find(&self, correlation: i64) -> Option<&Launch> {
        self.launches
            .get(self.launches.partition_point(|launch| launch.correlation < correlation))
            .filter(|launch| launch.correlation == correlation)
    }

    /// When the call with this correlation id started.
    pub fn start_of(&self, correlation: i64) -> Option<i64> {
        self.find(correlation).map(|launch| launch.start)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.launches.is_empty()
    }

    /// All that the trace says of a kernel: its own event, its launch call and its device.
    pub fn kernel_stats(&self, kernel: Event<'_>, summary: &Summary) -> Option<KernelStats> {
        let call = self.call_of(Link::correlation(*kernel), kernel.slots());
        self.complete_stats(*kernel, call, summary, &summary.facts.device_directory())
    }

    fn call_of(&self, link: Option<Link>, slots: &[i64]) -> Option<u32> {
        Some(self.find(link?.id(slots))?.call)
    }

    fn complete_stats(
        &self,
        site: Site<'_>,
        call: Option<u32>,
        summary: &Summary,
        described: &DeviceDirectory<'_>,
    ) -> Option<KernelStats> {
        let mut stats = *site.kernel()?;
        if let Some(call) = call.map(|call| &self.calls[call as usize]) {
            stats = stats.or(KernelStats::stated_by(site, call.grid_is_in_groups)).or(call.stats);
        }
        let device = site.device().and_then(|id| described.get(summary.rank_of(site), id.device));
        let warp_size = device.and_then(|device| u32::try_from(*device.properties.get("warpSize")?).ok());
        stats.set(KernelStat::WavefrontSize, stats.get(KernelStat::WavefrontSize).or(warp_size));
        Some(stats)
    }

    /// Gives each site of `batch` its full [`kernel_stats`](Self::kernel_stats) and device type,
    /// splitting those whose launches differ.
    pub fn complete(&self, batch: &mut Batch, summary: &Summary) {
        let devices: Vec<_> = batch.sites().map(|site| summary.device_of(site)).collect();
        batch.tables.sites.iter_mut().zip(devices).for_each(|(site, device)| site.device = device);
        let links: Vec<_> = batch
            .sites()
            .map(|site| (site.activity() == ActivityType::KERNEL).then(|| Link::correlation(site)))
            .collect();
        let described = summary.facts.device_directory();
        let mut completed = HashMap::default();
        for row in 0..batch.len() {
            let site = batch.rows.sites[row] as usize;
            let Some(link) = links[site] else { continue };
            let call = self.call_of(link, batch.rows.slots_of(row));
            batch.rows.sites[row] = *completed.entry((site, call)).or_insert_with(|| {
                let stats = self.complete_stats(batch.tables.site(site), call, summary, &described);
                let tables = &mut batch.tables;
                tables.sites.push(SiteRecord {
                    kernel: stats.map(|_| tables.kernels.len() as u32),
                    ..tables.sites[site]
                });
                tables.kernels.extend(stats);
                tables.sites.len() as u32 - 1
            });
        }
        batch.original = None;
    }
}
