//! What the events of a trace that Kokkos did not make stand for, to a Kokkos tool.

use tracereel_model::{ActivityType, DeviceType, Kind, Site, Summary, Value};
use tracereel_shims::callbacks::*;

use crate::plan::{Call, Texts, Word, packed};

/// Tools know memory spaces by these names, and some abort on any other.
const HOST: &str = "Host";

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
        let has =
            |activity: ActivityType| activity.name().is_some_and(|name| summary.types.contains_key(name));
        let gpu = summary.streams.keys().map(|id| id.device_type).find(|&it| it != DeviceType::UNKNOWN);
        Self {
            summary,
            gpu,
            takes_all_spans: !has(ActivityType::USER_ANNOTATION) && !has(ActivityType::KERNEL),
        }
    }

    pub fn meaning(&self, site: Site<'_>, texts: Texts<'_>) -> Option<Meaning> {
        let mut text = |text: &str| Word::Constant(texts(text));
        let number = |key| site.args().get(key).and_then(|value| Word::of(value, Type::Wide));
        let device = self.summary.device_of(site);
        Some(match (site.kind(), site.activity()) {
            (Kind::SPAN, ActivityType::GPU_MEMCPY) => {
                let space = space_of(device.map(|id| id.device_type));
                let (from, to) = match direction(site) {
                    (true, true) => (HOST, HOST),
                    (true, false) => (HOST, space),
                    (false, true) => (space, HOST),
                    (false, false) => (space, space),
                };
                let (label, none) = (text(site.name()), Word::Constant(0));
                let words =
                    vec![text(to), label, none, text(from), label, none, number("bytes").unwrap_or(none)];
                Meaning::DeviceWork(Call::new(BEGIN_DEEP_COPY, words))
            }
            (Kind::SPAN, activity) if activity.is_device_work() => {
                let id = Word::Constant(device.map_or(u64::from(DeviceType::UNKNOWN.0) << 24, packed));
                Meaning::DeviceWork(Call::new(BEGIN_FOR, vec![text(site.name()), id, Word::Handle]))
            }
            (Kind::SPAN | Kind::BEGIN, activity)
                if self.takes_all_spans || activity == ActivityType::USER_ANNOTATION =>
            {
                Meaning::Region(Call::new(PUSH_REGION, vec![text(site.name())]))
            }
            (kind, _) if kind.is_instant() && site.name() == "[memory]" => {
                // PyTorch numbers the CPU 0, and calls a ROCm device CUDA.
                let is_host = matches!(site.args().get("Device Type"), Some(Value::Int(0)) | None);
                let space = if is_host { HOST } else { space_of(self.gpu) };
                let words = vec![text(space), text(site.name()), number("Addr")?, number("Bytes")?];
                Meaning::Memory(Call::new(ALLOCATE, words))
            }
            _ => return None,
        })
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

/// Whether a copy is from the host, and whether it is to the host.
fn direction(site: Site<'_>) -> (bool, bool) {
    let kind = site.args().get("kind").and_then(|kind| kind.as_str()).unwrap_or_default();
    let says =
        |spellings: [&str; 4]| spellings.iter().any(|it| site.name().contains(it) || kind.contains(it));
    (says(["Hto", "H2", "HostTo", "HOST_TO"]), says(["toH", "2H", "ToHost", "TO_HOST"]))
}
