//! Busy and idle time, from a device's activities in order of start.

use tracereel_model::{ActivityType, Site, Span};

use super::DeviceStats;

const PICTURE_WIDTH: usize = 40;

pub const COMPUTE: u32 = 0;
pub const COMMUNICATION: u32 = 1;
pub const COPY: u32 = 2;

/// Whether a site is a collective itself, rather than the host's call that enqueues one.
pub fn is_communication(site: Site<'_>) -> bool {
    let name = site.name();
    match site.activity() {
        ActivityType::KERNEL => {
            ["nccl", "rccl", "mscclKernel"].iter().any(|library| name.contains(library))
                || site.args().get("Collective name").is_some()
        }
        ActivityType::COLLECTIVE_COMM => true,
        activity => !activity.is_on_device() && name.starts_with("gloo:"),
    }
}

/// What sort of work a site keeps its device busy with.
pub fn work_of(site: Site<'_>) -> Option<u32> {
    match site.activity() {
        activity if !activity.is_device_work() => None,
        ActivityType::GPU_MEMCPY | ActivityType::GPU_MEMSET => Some(COPY),
        ActivityType::MTIA_CCP_EVENTS if site.name().starts_with("dma") => Some(COPY),
        _ => Some(if is_communication(site) { COMMUNICATION } else { COMPUTE }),
    }
}

/// The length of a union of stretches that come in order of start.
#[derive(Clone, Copy)]
struct Union {
    length: i64,
    reached: i64,
}

impl Union {
    /// Tells where the part that is new starts.
    fn add(&mut self, start: i64, end: i64) -> i64 {
        let start = start.max(self.reached);
        self.length = self.length.saturating_add(end.saturating_sub(start).max(0));
        self.reached = self.reached.max(end);
        start
    }
}

pub struct DeviceSweep {
    span: Span,
    /// One for each sort of work, then compute and communication together, then everything.
    unions: [Union; 5],
    busy_by_part: [i64; PICTURE_WIDTH],
}

impl DeviceSweep {
    pub fn new(span: Span) -> Self {
        Self { span, unions: [Union { length: 0, reached: i64::MIN }; _], busy_by_part: [0; _] }
    }

    fn part_ns(&self) -> i64 {
        (self.span.duration_ns() / PICTURE_WIDTH as i64).saturating_add(1)
    }

    pub fn add(&mut self, work: u32, start: i64, end: i64) {
        self.unions[work as usize].add(start, end);
        if work != COPY {
            self.unions[3].add(start, end);
        }
        let offset = |time: i64| time.saturating_sub(self.span.start_ns).clamp(0, self.span.duration_ns());
        let (mut from, to, part_ns) = (offset(self.unions[4].add(start, end)), offset(end), self.part_ns());
        while from < to {
            let part = from / part_ns;
            let next = to.min((part + 1).saturating_mul(part_ns));
            self.busy_by_part[part as usize] += next - from;
            from = next;
        }
    }

    pub fn finish(self, identity: DeviceStats) -> DeviceStats {
        let [compute_ns, communication_ns, copy_ns, either, busy_ns] = self.unions.map(|union| union.length);
        let utilisation = self
            .busy_by_part
            .iter()
            .map(|&busy| (busy as f64 / self.part_ns() as f64 * 1e3).round() / 1e3)
            .collect();
        let idle_ns = self.span.duration_ns().saturating_sub(busy_ns);
        DeviceStats {
            busy_ns,
            idle_ns,
            compute_ns,
            communication_ns,
            copy_ns,
            exposed_communication_ns: either - compute_ns,
            utilisation,
            ..identity
        }
    }
}
