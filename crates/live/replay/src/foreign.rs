//! What the events of a trace that Kokkos did not make stand for, to a Kokkos tool.

use tracereel_dialects::{copy_direction, kineto};
use tracereel_model::{ActivityType, DeviceId, DeviceType, Kind, Site, Summary, Value};
use tracereel_shims::callbacks::*;

use crate::plan::{Call, Texts, Word, packed};

/// Tools know memory spaces by these names, and some abort on any other.
const HOST: &str = "Host";

const UNKNOWN_DEVICE: DeviceId = DeviceId {
    device_type: DeviceType::UNKNOWN,
    device: 0,
    instance: None,
};

/// What a site's events become.
pub enum Meaning {
    /// Work on a device. It overlaps other work, which tools do not expect, so it ends as soon as it begins.
    DeviceWork(Call),
    Region(Call),
    /// An allocation, or a deallocation if its bytes are negative.
    Memory(Call),
}

pub struct Foreign<'a> {
    summary: &'a Summary,
    /// Whether the trace has nothing better to offer than its plain spans.
    takes_all_spans: bool,
    /// The type of the trace's devices.
    gpu: Option<DeviceType>,
}

impl<'a> Foreign<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let has = |activity: ActivityType| {
            activity
                .name()
                .is_some_and(|name| summary.types.contains_key(name))
        };
        let gpu = summary
            .streams
            .keys()
            .map(|id| id.device_type)
            .find(|&it| it != DeviceType::UNKNOWN);
        Self {
            summary,
            gpu,
            takes_all_spans: !has(ActivityType::USER_ANNOTATION) && !has(ActivityType::KERNEL),
        }
    }

    pub fn meaning(&self, site: Site<'_>, texts: Texts<'_>) -> Option<Meaning> {
        let mut text = |text: &str| Word::Constant(texts(text));
        let number = |value: Value<'_>| Word::of(value, Type::Wide);
        let device = self.summary.device_of(site);
        if let Some(change) = kineto::memory_change(site) {
            // PyTorch calls a ROCm device CUDA, so the trace's activities decide.
            let space = if change.is_on_host {
                HOST
            } else {
                space_of(self.gpu)
            };
            let words = vec![
                text(space),
                text(site.name()),
                number(change.address)?,
                number(change.bytes)?,
            ];
            return Some(Meaning::Memory(Call::new(ALLOCATE, words)));
        }
        match (site.kind(), site.activity()) {
            (Kind::SPAN, ActivityType::GPU_MEMCPY) => {
                let direction = copy_direction(site);
                let device_space = space_of(device.map(|id| id.device_type));
                let from = if direction.is_from_host {
                    HOST
                } else {
                    device_space
                };
                let to = if direction.is_to_host {
                    HOST
                } else {
                    device_space
                };
                let label = text(site.name());
                let zero = Word::Constant(0);
                let bytes = site.args().get(kineto::COPY_BYTES).and_then(number);
                let words = vec![
                    text(to),
                    label,
                    zero,
                    text(from),
                    label,
                    zero,
                    bytes.unwrap_or(zero),
                ];
                Some(Meaning::DeviceWork(Call::new(BEGIN_DEEP_COPY, words)))
            }
            (Kind::SPAN, activity) if activity.is_device_work() => {
                let id = Word::Constant(packed(device.unwrap_or(UNKNOWN_DEVICE)));
                Some(Meaning::DeviceWork(Call::new(
                    BEGIN_FOR,
                    vec![text(site.name()), id, Word::Handle],
                )))
            }
            (Kind::SPAN | Kind::BEGIN, activity)
                if self.takes_all_spans || activity == ActivityType::USER_ANNOTATION =>
            {
                Some(Meaning::Region(Call::new(
                    PUSH_REGION,
                    vec![text(site.name())],
                )))
            }
            _ => None,
        }
    }
}

fn space_of(device_type: Option<DeviceType>) -> &'static str {
    match device_type {
        Some(DeviceType::HIP) => "HIP",
        Some(DeviceType::SYCL) => "SYCLDeviceUSM",
        Some(DeviceType::OPENMP_TARGET) => "OpenMPTargetSpace",
        _ => "Cuda",
    }
}
