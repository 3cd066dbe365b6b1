//! Kernel stats, each with a bit that tells absent from zero.

use tracereel_model::{KernelStat, KernelStats};

use crate::fb;

// The bits of `present`.
const GLOBAL_SIZE_BIT: usize = 0;
const GROUP_SIZE_BIT: usize = 1;
const OCCUPANCY_BIT: usize = 2;
/// The others follow, in the order of [`STATS`].
const FIRST_STAT_BIT: usize = 3;

/// The generated accessors of one stat.
struct Access {
    get: fn(&fb::KernelStats) -> u32,
    set: fn(&mut fb::KernelStats, u32),
}

const fn access(get: fn(&fb::KernelStats) -> u32, set: fn(&mut fb::KernelStats, u32)) -> Access {
    Access { get, set }
}

/// In the order of [`KernelStat::ALL`].
const STATS: [Access; KernelStat::ALL.len()] = {
    use fb::KernelStats as K;
    [
        access(K::work_dimension, K::set_work_dimension),
        access(K::used_vgprs, K::set_used_vgprs),
        access(K::available_vgprs, K::set_available_vgprs),
        access(K::accumulation_vgprs, K::set_accumulation_vgprs),
        access(K::used_sgprs, K::set_used_sgprs),
        access(K::available_sgprs, K::set_available_sgprs),
        access(K::used_lds_bytes, K::set_used_lds_bytes),
        access(K::available_lds_bytes, K::set_available_lds_bytes),
        access(K::used_stack, K::set_used_stack),
        access(K::available_stack, K::set_available_stack),
        access(K::scratch_registers, K::set_scratch_registers),
        access(K::scratch_bytes, K::set_scratch_bytes),
        access(K::wavefront_size, K::set_wavefront_size),
        access(K::wavefronts_per_simd, K::set_wavefronts_per_simd),
    ]
};

pub fn store_kernel(stats: &KernelStats) -> fb::KernelStats {
    let mut stored = fb::KernelStats::default();
    stored.set_global_size(&stats.global_size.unwrap_or_default());
    stored.set_group_size(&stats.group_size.unwrap_or_default());
    stored.set_occupancy_percent(stats.occupancy_percent.unwrap_or_default());
    let mut present = u32::from(stats.global_size.is_some()) << GLOBAL_SIZE_BIT;
    present |= u32::from(stats.group_size.is_some()) << GROUP_SIZE_BIT;
    present |= u32::from(stats.occupancy_percent.is_some()) << OCCUPANCY_BIT;
    for (index, stat) in KernelStat::ALL.into_iter().enumerate() {
        if let Some(value) = stats.get(stat) {
            (STATS[index].set)(&mut stored, value);
            present |= 1 << (FIRST_STAT_BIT + index);
        }
    }
    stored.set_present(present);
    stored
}

pub fn load_kernel(stored: &fb::KernelStats) -> KernelStats {
    let has = |bit: usize| stored.present() >> bit & 1 == 1;
    let mut stats = KernelStats::default();
    if has(GLOBAL_SIZE_BIT) {
        stats.global_size = Some(std::array::from_fn(|axis| stored.global_size().get(axis)));
    }
    if has(GROUP_SIZE_BIT) {
        stats.group_size = Some(std::array::from_fn(|axis| stored.group_size().get(axis)));
    }
    if has(OCCUPANCY_BIT) {
        stats.occupancy_percent = Some(stored.occupancy_percent());
    }
    for (index, stat) in KernelStat::ALL.into_iter().enumerate() {
        if has(FIRST_STAT_BIT + index) {
            stats.set(stat, Some((STATS[index].get)(stored)));
        }
    }
    stats
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stat_comes_back_alone_even_if_it_is_zero() {
        for stat in KernelStat::ALL {
            for value in [0, 7] {
                let mut stats = KernelStats::default();
                stats.group_size = Some([64, 1, 1]);
                stats.set(stat, Some(value));
                assert_eq!(load_kernel(&store_kernel(&stats)), stats);
            }
        }
    }
}
