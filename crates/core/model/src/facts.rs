//! What a trace says about itself.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::Notes;

/// A top-level value of a trace, such as Kineto's `traceName`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    /// Its name.
    pub key: String,
    /// Its value, as strict JSON.
    pub json: String,
}

impl Property {
    /// Roughly what it costs a batch and its chunk, where even a short one takes a stream.
    pub fn size_in_bytes(&self) -> usize {
        const BYTES_PER_STREAM: usize = 256;
        self.key.len() + self.json.len() + BYTES_PER_STREAM
    }
}

/// A device's name and properties.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceInfo {
    /// In a trace of several ranks, the one that the device belongs to.
    pub rank: Option<u32>,
    /// Its [`DeviceId::device`](crate::DeviceId::device).
    pub device: u32,
    /// Its product name.
    pub name: String,
    /// Whole-number properties, under Kineto's names (`warpSize`, `numSms`) where it has one.
    pub properties: BTreeMap<String, i64>,
}

/// Trace-wide facts. Any batch can add to them, the last one included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The format or recorder that the trace first came from.
    pub source: Option<String>,
    /// Nanoseconds to add to every start to get the source's absolute time.
    pub base_time_ns: Option<i64>,
    /// The rank, in a trace of one rank of a distributed job.
    pub rank: Option<u32>,
    /// The devices that the source describes.
    pub devices: Vec<DeviceInfo>,
    /// What was noticed in the source.
    pub notes: Notes,
}

/// Finds devices' descriptions, however many there are.
#[derive(Default)]
pub struct DeviceDirectory<'a> {
    by_rank_and_number: HashMap<(Option<u32>, u32), &'a DeviceInfo>,
    by_number: HashMap<u32, &'a DeviceInfo>,
}

impl<'a> DeviceDirectory<'a> {
    /// The description of a device: that of the given rank, if the trace has several.
    pub fn get(&self, rank: Option<u32>, device: u32) -> Option<&'a DeviceInfo> {
        let of_rank = |rank| self.by_rank_and_number.get(&(rank, device));
        match rank {
            Some(_) => of_rank(rank).or_else(|| of_rank(None)).copied(),
            None => self.by_number.get(&device).copied(),
        }
    }
}

impl Facts {
    /// Indexes the devices. Of several descriptions of one, the first counts.
    pub fn device_directory(&self) -> DeviceDirectory<'_> {
        let mut directory = DeviceDirectory::default();
        for info in &self.devices {
            directory
                .by_rank_and_number
                .entry((info.rank, info.device))
                .or_insert(info);
            directory.by_number.entry(info.device).or_insert(info);
        }
        directory
    }

    /// Adds what a later batch says.
    pub fn absorb(&mut self, later: &Self) {
        if self.source.is_none() {
            self.source.clone_from(&later.source);
        }
        self.base_time_ns = later.base_time_ns.or(self.base_time_ns);
        self.rank = later.rank.or(self.rank);
        self.devices.extend_from_slice(&later.devices);
        self.notes.absorb(&later.notes);
    }
}
