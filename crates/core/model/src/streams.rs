//! The streams of a trace's devices.

use std::collections::BTreeMap;
use std::ops::Deref;

use crate::{DeviceId, DeviceType};

/// The number of activities on each device and stream. It dereferences to that map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Streams {
    activities: BTreeMap<DeviceId, u64>,
    /// By device number, the lowest type that any of its activities states.
    known_types: BTreeMap<u32, DeviceType>,
}

impl Streams {
    /// Counts activities in.
    pub fn add(&mut self, id: DeviceId, activities: u64) {
        let count = self.activities.entry(id).or_default();
        *count = count.saturating_add(activities);
        if id.device_type != DeviceType::UNKNOWN {
            let known = self.known_types.entry(id.device).or_insert(id.device_type);
            *known = id.device_type.min(*known);
        }
    }

    /// The type that any activity states for the device with this number.
    pub fn known_type(&self, device: u32) -> Option<DeviceType> {
        self.known_types.get(&device).copied()
    }
}

impl Deref for Streams {
    type Target = BTreeMap<DeviceId, u64>;

    fn deref(&self) -> &Self::Target {
        &self.activities
    }
}
