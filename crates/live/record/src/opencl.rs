//! Makes kernels and their enqueue calls of what the OpenCL layer sends.

use foldhash::HashMap;
use tracereel_model::{DeviceId, DeviceInfo, DeviceType, KernelStat, KernelStats, Kind, NewEvent};
use tracereel_shims::wire::{self, WireRecord, dispatch};

use crate::chunk::{Chunk, text_of};
use crate::rings::Source;

/// Queues are shown as threads, numbered past any that Linux gives out.
const FIRST_QUEUE_THREAD: u32 = 1 << 23;
const FLOW: &str = "ac2g";
const CORRELATION: &str = "correlation";

struct Device {
    handle: u64,
    local_memory: u64,
    /// What turns its clock's reading into ours.
    offset_ns: Option<i64>,
}

#[derive(Default)]
pub struct OpenCl {
    devices: Vec<Device>,
    /// By handle: a queue's device and its own number.
    queues: HashMap<u64, (usize, u32)>,
    queues_made: u32,
    /// Kernels that were enqueued, and whose times have not come.
    pub untimed: u64,
}

impl OpenCl {
    pub fn take(&mut self, source: Source, record: WireRecord<'_>, origin_ns: i64, chunk: &mut Chunk) {
        match record.id() {
            wire::OPENCL_QUEUE => self.add_queue(source, record, chunk),
            wire::OPENCL_ENQUEUE => {
                let [start_ns, end_ns] =
                    [0, 1].map(|index| (record.get(index) as i64).wrapping_sub(origin_ns));
                let (name, correlation, status) = (text_of(record, 4), record.get(2), record.get(3) as i32);
                let call =
                    NewEvent::span(&name, start_ns, end_ns.wrapping_sub(start_ns)).category("opencl_runtime");
                let call =
                    call.arg(CORRELATION, correlation).optional_arg("error", (status != 0).then_some(status));
                chunk.push(&call.on(source.process, source.thread));
                if status == 0 {
                    self.untimed += 1;
                    let flow = NewEvent::flow(Kind::FLOW_START, FLOW, start_ns, correlation);
                    chunk.push(&flow.on(source.process, source.thread));
                }
            }
            wire::OPENCL_DISPATCH if record.get(dispatch::QUEUED + 3) != u64::MAX => {
                self.untimed = self.untimed.saturating_sub(1);
                self.add_kernel(source, record, origin_ns, chunk);
            }
            _ => {}
        }
    }

    fn add_queue(&mut self, source: Source, record: WireRecord<'_>, chunk: &mut Chunk) {
        let handle = record.get(1);
        let device = self.devices.iter().position(|device| device.handle == handle).unwrap_or_else(|| {
            let properties = ["numSms", "sharedMemPerBlock", "maxThreadsPerBlock"].into_iter().zip(2..);
            let properties = properties
                .filter_map(|(key, index)| Some((key.to_owned(), record.get(index).try_into().ok()?)));
            let (device, name) = (self.devices.len() as u32, text_of(record, 5));
            chunk.facts().devices.push(DeviceInfo {
                rank: None,
                device,
                name,
                properties: properties.collect(),
            });
            self.devices.push(Device { handle, local_memory: record.get(3), offset_ns: None });
            self.devices.len() - 1
        });
        let queue = self.queues_made;
        self.queues_made += 1;
        self.queues.insert(record.get(0), (device, queue));
        let name =
            NewEvent::metadata("thread_name").arg("name", &*format!("OpenCL device {device} queue {queue}"));
        chunk.push(&name.on(source.process, FIRST_QUEUE_THREAD + queue));
    }

    fn add_kernel(&mut self, source: Source, record: WireRecord<'_>, origin_ns: i64, chunk: &mut Chunk) {
        // A queue from an extension's own function passes no layer.
        let Some(&(number, queue)) = self.queues.get(&record.get(dispatch::QUEUE)) else {
            self.untimed += 1;
            return;
        };
        let device = &mut self.devices[number];
        let [queued, submitted, started, ended] =
            [0, 1, 2, 3].map(|index| record.get(dispatch::QUEUED + index) as i64);
        // A device's clock has any origin, and drifts. But each kernel was queued during its enqueue call.
        let [least, most] =
            [0, 1].map(|index| (record.get(dispatch::CALL_BEGAN + index) as i64).wrapping_sub(queued));
        let offset_ns = *device.offset_ns.insert(device.offset_ns.unwrap_or(least).min(most).max(least));
        let start_ns = started.wrapping_add(offset_ns).wrapping_sub(origin_ns);

        let known = |index| Some(record.get(index)).filter(|&value| value != u64::MAX);
        let triple = |first| Some([known(first)?, known(first + 1)?, known(first + 2)?]);
        let mut stats = KernelStats::default();
        stats.global_size = triple(dispatch::GLOBAL_SIZE);
        stats.group_size = triple(dispatch::GROUP_SIZE).map(|sizes| sizes.map(|size| size as u32));
        for (stat, value) in [
            (KernelStat::WorkDimension, record.get(dispatch::DIMENSIONS)),
            (KernelStat::UsedLdsBytes, record.get(dispatch::LOCAL_MEMORY)),
            (KernelStat::AvailableLdsBytes, device.local_memory),
            (KernelStat::ScratchBytes, record.get(dispatch::PRIVATE_MEMORY)),
        ] {
            stats.set(stat, value.try_into().ok());
        }
        let (name, correlation) = (text_of(record, dispatch::NAME), record.get(dispatch::CORRELATION));
        let kernel = NewEvent::span(&name, start_ns, ended.wrapping_sub(started))
            .device(DeviceId {
                device_type: DeviceType::OPENCL,
                device: number as u32,
                instance: Some(queue),
            })
            .kernel(&stats)
            .arg(CORRELATION, correlation)
            .arg("sequence id", record.get(dispatch::SEQUENCE))
            .arg("enqueuing thread", record.get(dispatch::THREAD))
            .optional_arg("preferred group multiple", known(dispatch::PREFERRED_MULTIPLE))
            .arg("queued ns", submitted.wrapping_sub(queued))
            .arg("submitted ns", started.wrapping_sub(submitted));
        for event in [kernel, NewEvent::flow(Kind::FLOW_END, FLOW, start_ns, correlation)] {
            chunk.push(&event.on(source.process, FIRST_QUEUE_THREAD + queue));
        }
    }
}
