//! What a site is and where it ran: its activity type, device and kernel stats.

use tracereel_model::{
    ActivityType, DeviceId, DeviceType, KernelStat, KernelStats, Site, SiteRecord, Tables, Value,
    ValueId, keys,
};

use crate::producers::{kineto, kokkos, merged, mtia, rocm, xpu};
use crate::reading::{GridUnit, whole};

/// Whether the number under `key` belongs with the site. Others are taken to vary, since a
/// constant slot costs almost nothing while a varying constant costs a site for each event.
pub fn describes_site(key: &str) -> bool {
    matches!(
        key,
        keys::DEVICE_TYPE | keys::DEVICE | keys::STREAM | KernelStats::OCCUPANCY
    ) || KernelStat::from_key(key).is_some()
        || kineto::describes_site(key)
}

/// Adds a site, with the activity type, device and kernel stats that its own event states. Tells its number.
pub fn add_site(tables: &mut Tables, mut record: SiteRecord, constants: &[ValueId]) -> u32 {
    record.activity = activity_of(tables.pool.text(record.category));
    let number = tables.push_site(record, constants, None);
    let index = number as usize;
    let site = tables.site(index);
    let device = device_of(site);
    if record.activity == ActivityType::KERNEL {
        let is_cuda = device.is_some_and(|id| id.device_type == DeviceType::CUDA);
        let stats = stats_stated_by(site, is_cuda.then_some(GridUnit::Groups));
        tables.sites[index].kernel = Some(tables.push_kernel(stats));
    }
    tables.sites[index].device = device;
    number
}

fn activity_of(category: &str) -> ActivityType {
    ActivityType::from_name(category)
        .or_else(|| kineto::activity_of(category))
        .or_else(|| mtia::activity_of(category))
        .or_else(|| kokkos::activity_of(category))
        .unwrap_or(ActivityType::OTHER)
}

fn device_of(site: Site<'_>) -> Option<DeviceId> {
    let args = site.args();
    let type_argument = args.get(keys::DEVICE_TYPE);
    if !site.activity().is_on_device() && type_argument.is_none() {
        return None;
    }
    let stated_type = type_argument.and_then(device_type_named);
    let instance = match args.get(keys::STREAM) {
        Some(stream) => whole(stream),
        None if stated_type.is_some() => None,
        None => kineto::stream_of_track(site),
    };
    if let Some(noted) = merged::noted_device(site) {
        return Some(DeviceId {
            instance,
            ..merged::device_named(noted)?
        });
    }
    let device_type = stated_type
        .or_else(|| mtia::device_type_of(site))
        .or_else(|| xpu::device_type_of(site))
        .or_else(|| kineto::device_type_of(site))
        .or_else(|| rocm::device_type_of(site))
        .unwrap_or(DeviceType::UNKNOWN);
    let device = stated_device(site).or_else(|| kineto::device_of_track(site))?;
    Some(DeviceId {
        device_type,
        device,
        instance,
    })
}

fn stated_device(site: Site<'_>) -> Option<u32> {
    whole(site.args().get(keys::DEVICE)?)
}

/// Whether a site's device would be another if its process had another id.
pub fn device_follows_process(site: Site<'_>) -> bool {
    let has_device = site.activity().is_on_device() || site.args().get(keys::DEVICE_TYPE).is_some();
    has_device && stated_device(site).is_none() && merged::noted_device(site).is_none()
}

fn device_type_named(value: Value<'_>) -> Option<DeviceType> {
    value
        .as_str()
        .and_then(DeviceType::from_name)
        .or_else(|| whole(value).map(DeviceType))
}

/// The stats that the arguments of `site`, a kernel or its launch call, state.
///
/// A grid whose unit is unknown is ignored.
pub fn stats_stated_by(site: Site<'_>, unit: Option<GridUnit>) -> KernelStats {
    let mut stats = KernelStats::default();
    let mut grid = None;
    for (key, value) in site.args() {
        match key {
            kineto::GRID => grid = triple(value),
            KernelStats::GLOBAL_SIZE => stats.global_size = triple(value),
            KernelStats::GROUP_SIZE => stats.group_size = triple(value),
            KernelStats::OCCUPANCY => {
                stats.occupancy_percent = value.as_f64().map(|percent| percent as f32);
            }
            _ => {
                if let Some(stat) = KernelStat::from_key(key) {
                    stats.set(stat, whole(value));
                }
            }
        }
    }
    if stats.global_size.is_none() {
        stats.global_size = grid.and_then(|grid| in_work_items(grid, unit?, stats.group_size));
    }
    stats
}

fn in_work_items(grid: [u64; 3], unit: GridUnit, group_size: Option<[u32; 3]>) -> Option<[u64; 3]> {
    if unit == GridUnit::WorkItems {
        return Some(grid);
    }
    let group_size = group_size?;
    Some(std::array::from_fn(|axis| {
        grid[axis].saturating_mul(group_size[axis].into())
    }))
}

/// A size in up to three dimensions, with 1 in those that it lacks.
fn triple<T: TryFrom<i64> + From<u8>>(value: Value<'_>) -> Option<[T; 3]> {
    let mut items = value.items();
    let first = whole(items.next()?)?;
    let mut next_axis = || items.next().map_or(Some(1.into()), whole);
    Some([first, next_axis()?, next_axis()?])
}

#[cfg(test)]
mod tests {
    use crate::testing::tables_of;

    fn device(category: &str, args: &str) -> Option<String> {
        let id = tables_of(category, "a", args).site(0).device()?;
        Some(format!("{id} stream {}", id.instance?))
    }

    #[test]
    fn a_device_comes_from_the_arguments_or_else_the_track() {
        assert_eq!(
            device("Kernel", r#"{"device": 0, "stream": 9, "context": 1}"#).unwrap(),
            "cuda:0 stream 9"
        );
        assert_eq!(
            device("kernel", r#"{"kind": "Dispatch"}"#).unwrap(),
            "hip:2 stream 7"
        );
        assert_eq!(
            device("gpu_user_annotation", "{}").unwrap(),
            "device:2 stream 7"
        );
        assert_eq!(device("cpu_op", r#"{"device": 0}"#), None);
    }

    #[test]
    fn what_a_merge_noted_outranks_the_track() {
        assert_eq!(
            device("gpu_user_annotation", r#"{"merged device": "hip:0"}"#).unwrap(),
            "hip:0 stream 7"
        );
        assert_eq!(
            device("gpu_user_annotation", r#"{"merged device": null}"#),
            None
        );
    }

    #[test]
    fn a_grid_counts_only_if_its_unit_is_known() {
        let size = |args| {
            tables_of("kernel", "k", args)
                .site(0)
                .kernel()
                .unwrap()
                .global_size
        };
        assert_eq!(
            size(r#"{"grid": [4, 2], "block": [32], "context": 1}"#),
            Some([128, 2, 1])
        );
        assert_eq!(
            size(r#"{"grid": [4, 2], "block": [32], "kind": "Dispatch"}"#),
            None
        );
    }
}
