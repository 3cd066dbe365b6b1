//! Makes kernels and their enqueue calls of what the OpenCL layer sends.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tracereel_model::{DeviceId, DeviceInfo, DeviceType, KernelStat, KernelStats, Kind, NewEvent};
use tracereel_shims::wire::{self, UNKNOWN, WireRecord, dispatch, enqueue, queue};

use super::open_batch::OpenBatch;
use crate::caller::Caller;

/// Queues are shown as threads, numbered past any that Linux gives out.
const FIRST_QUEUE_THREAD: u32 = 1 << 23;
/// Kineto's name for the arrow from a launch to its kernel, which viewers know.
const LAUNCH_FLOW: &str = "ac2g";
const CORRELATION_KEY: &str = "correlation";
/// `CL_SUCCESS`
const SUCCESS: i32 = 0;

struct OpenClDevice {
    handle: u64,
    local_memory_bytes: u64,
    /// What turns its clock's reading into ours.
    clock_offset_ns: Option<i64>,
}

#[derive(Clone, Copy)]
struct OpenClQueue {
    device: u32,
    /// Counts all of the process's queues.
    number: u32,
}

#[derive(Default)]
pub struct OpenClState {
    devices: Vec<OpenClDevice>,
    /// By handle. A driver gives the handle of a released queue to a new one.
    queues: HashMap<u64, OpenClQueue>,
    queues_made: u32,
    /// Kernels that were enqueued, and whose times have not come.
    pub untimed_kernels: u64,
}

impl OpenClState {
    pub fn take(
        &mut self,
        caller: Caller,
        record: WireRecord<'_>,
        origin_ns: i64,
        batch: &mut OpenBatch,
    ) {
        match record.id() {
            wire::OPENCL_QUEUE => self.add_queue(caller.process, record, batch),
            wire::OPENCL_ENQUEUE => self.add_enqueue_call(caller, record, origin_ns, batch),
            // A kernel that failed has no times.
            wire::OPENCL_DISPATCH if record.get(dispatch::ENDED) != UNKNOWN => {
                self.add_kernel(caller.process, record, origin_ns, batch);
            }
            _ => {}
        }
    }

    fn add_queue(&mut self, process: u32, record: WireRecord<'_>, batch: &mut OpenBatch) {
        let device = self.device_of_queue(record, batch);
        let number = self.queues_made;
        self.queues_made += 1;
        let handle = record.get(queue::QUEUE);
        self.queues.insert(handle, OpenClQueue { device, number });
        let name = format!("OpenCL device {device} queue {number}");
        let event = NewEvent::metadata("thread_name")
            .arg("name", name.as_str())
            .on(process, FIRST_QUEUE_THREAD + number);
        batch.push_event(&event);
    }

    /// The number of a new queue's device, which is described if it is new too.
    fn device_of_queue(&mut self, record: WireRecord<'_>, batch: &mut OpenBatch) -> u32 {
        let handle = record.get(queue::DEVICE);
        if let Some(known) = self
            .devices
            .iter()
            .position(|device| device.handle == handle)
        {
            return known as u32;
        }
        let device = self.devices.len() as u32;
        self.devices.push(OpenClDevice {
            handle,
            local_memory_bytes: record.get(queue::LOCAL_MEMORY),
            clock_offset_ns: None,
        });
        batch.facts().devices.push(DeviceInfo {
            rank: None,
            device,
            name: record.lossy_text(queue::DEVICE_NAME),
            properties: device_properties(record),
        });
        device
    }

    fn add_enqueue_call(
        &mut self,
        caller: Caller,
        record: WireRecord<'_>,
        origin_ns: i64,
        batch: &mut OpenBatch,
    ) {
        let function = record.lossy_text(enqueue::FUNCTION);
        let start_ns = (record.get(enqueue::BEGAN) as i64).wrapping_sub(origin_ns);
        let duration_ns = ns_between(record, enqueue::BEGAN, enqueue::ENDED);
        let correlation = record.get(enqueue::CORRELATION);
        let call = NewEvent::span(&function, start_ns, duration_ns)
            .category("opencl_runtime")
            .on(caller.process, caller.thread)
            .arg(CORRELATION_KEY, correlation);
        let status = record.get(enqueue::STATUS) as i32;
        if status != SUCCESS {
            batch.push_event(&call.arg("error", status));
            return;
        }
        self.untimed_kernels += 1;
        let flow = NewEvent::flow(Kind::FLOW_START, LAUNCH_FLOW, start_ns, correlation);
        batch.push_event(&call);
        batch.push_event(&flow.on(caller.process, caller.thread));
    }

    fn add_kernel(
        &mut self,
        process: u32,
        record: WireRecord<'_>,
        origin_ns: i64,
        batch: &mut OpenBatch,
    ) {
        // A queue from an extension's own function passes no layer, so its kernels stay untimed.
        let Some(&queue) = self.queues.get(&record.get(dispatch::QUEUE)) else {
            return;
        };
        self.untimed_kernels = self.untimed_kernels.saturating_sub(1);
        let device = &mut self.devices[queue.device as usize];
        let start_ns = device.host_start_ns(record).wrapping_sub(origin_ns);
        let duration_ns = ns_between(record, dispatch::STARTED, dispatch::ENDED);
        let name = record.lossy_text(dispatch::NAME);
        let correlation = record.get(dispatch::CORRELATION);
        let kernel = NewEvent::span(&name, start_ns, duration_ns)
            .device(DeviceId {
                device_type: DeviceType::OPENCL,
                device: queue.device,
                instance: Some(queue.number),
            })
            .kernel(&kernel_stats(record, device))
            .arg(CORRELATION_KEY, correlation)
            .arg("sequence id", record.get(dispatch::SEQUENCE))
            .arg("enqueuing thread", record.get(dispatch::THREAD))
            .optional_arg(
                "preferred group multiple",
                known(record, dispatch::PREFERRED_MULTIPLE),
            )
            .arg(
                "queued ns",
                ns_between(record, dispatch::QUEUED, dispatch::SUBMITTED),
            )
            .arg(
                "submitted ns",
                ns_between(record, dispatch::SUBMITTED, dispatch::STARTED),
            );
        let flow = NewEvent::flow(Kind::FLOW_END, LAUNCH_FLOW, start_ns, correlation);
        let thread = FIRST_QUEUE_THREAD + queue.number;
        batch.push_event(&kernel.on(process, thread));
        batch.push_event(&flow.on(process, thread));
    }
}

impl OpenClDevice {
    /// When a kernel started, by the host's clock.
    ///
    /// A device's clock has any origin, and drifts. But each kernel was queued during its enqueue
    /// call, so the offset moves only as far as that demands.
    fn host_start_ns(&mut self, kernel: WireRecord<'_>) -> i64 {
        let least_ns = ns_between(kernel, dispatch::QUEUED, dispatch::CALL_BEGAN);
        let most_ns = ns_between(kernel, dispatch::QUEUED, dispatch::CALL_ENDED);
        let last_ns = self.clock_offset_ns.unwrap_or(least_ns);
        // `clamp` would panic on a damaged record whose call ends before it begins.
        let offset_ns = last_ns.min(most_ns).max(least_ns);
        self.clock_offset_ns = Some(offset_ns);
        (kernel.get(dispatch::STARTED) as i64).wrapping_add(offset_ns)
    }
}

/// Under the keys that Kineto gives a GPU's.
fn device_properties(record: WireRecord<'_>) -> BTreeMap<String, i64> {
    let mut properties = BTreeMap::new();
    let mut state = |key: &str, index| {
        if let Ok(value) = i64::try_from(record.get(index)) {
            properties.insert(key.to_owned(), value);
        }
    };
    state("numSms", queue::COMPUTE_UNITS);
    state("sharedMemPerBlock", queue::LOCAL_MEMORY);
    state("maxThreadsPerBlock", queue::LARGEST_GROUP);
    properties
}

fn kernel_stats(kernel: WireRecord<'_>, device: &OpenClDevice) -> KernelStats {
    let mut stats = KernelStats::default();
    stats.global_size = known_sizes(kernel, dispatch::GLOBAL_SIZE);
    let group_size = known_sizes(kernel, dispatch::GROUP_SIZE);
    stats.group_size = group_size.map(|sizes| sizes.map(|size| size as u32));
    let mut state = |stat, value: u64| stats.set(stat, value.try_into().ok());
    state(KernelStat::WorkDimension, kernel.get(dispatch::DIMENSIONS));
    state(KernelStat::UsedLdsBytes, kernel.get(dispatch::LOCAL_MEMORY));
    state(KernelStat::AvailableLdsBytes, device.local_memory_bytes);
    state(
        KernelStat::ScratchBytes,
        kernel.get(dispatch::PRIVATE_MEMORY),
    );
    stats
}

/// The time from one parameter to another.
fn ns_between(record: WireRecord<'_>, from: usize, to: usize) -> i64 {
    record.get(to).wrapping_sub(record.get(from)) as i64
}

fn known(record: WireRecord<'_>, index: usize) -> Option<u64> {
    Some(record.get(index)).filter(|&value| value != UNKNOWN)
}

fn known_sizes(record: WireRecord<'_>, first: usize) -> Option<[u64; 3]> {
    Some([
        known(record, first)?,
        known(record, first + 1)?,
        known(record, first + 2)?,
    ])
}
