//! The parts of Chrome's JSON events that Perfetto carries in a `LegacyEvent`.

use tracereel_model::{Kind, Packer, Value};

use super::sequence::NS_PER_US;
use super::staging::{Decoded, Staging};
use crate::protos::LegacyEvent;

// The bits of `flow_direction`.
const FLOW_IN: i32 = 1;
const FLOW_OUT: i32 = 2;

// The values of `instant_event_scope`.
const SCOPE_GLOBAL: i32 = 1;
const SCOPE_PROCESS: i32 = 2;
const SCOPE_THREAD: i32 = 3;

/// The kind of an event whose phase is a character that JSON can hold as it is.
pub fn kind(legacy: &LegacyEvent) -> Option<Kind> {
    let phase = u8::try_from(legacy.phase?).ok()?;
    (b'#'..=b'~').contains(&phase).then_some(Kind(phase))
}

pub fn add(legacy: &LegacyEvent, event: &mut Decoded, staging: &mut Staging) {
    if let Some(process) = legacy.pid_override {
        event.place.process = process.into();
    }
    if let Some(thread) = legacy.tid_override {
        event.place.thread = thread.into();
    }
    event.duration = legacy.duration_us.map(|us| us.wrapping_mul(NS_PER_US));
    event.thread_duration = legacy.thread_duration_us;
    let scope = legacy.id_scope.as_deref().map(String::from_utf8_lossy);
    let scoped_id = scoped_id(legacy);
    let flows = |bit: i32| (legacy.flow_direction() & bit != 0).then_some(Value::Bool(true));
    let attributes = [
        ("id", legacy.unscoped_id.map(Value::Hex)),
        ("id2", scoped_id.as_ref().map(Packer::value)),
        ("scope", scope.as_deref().map(Value::Text)),
        ("bind_id", legacy.bind_id.map(Value::Hex)),
        ("flow_in", flows(FLOW_IN)),
        ("flow_out", flows(FLOW_OUT)),
        ("bp", legacy.bind_to_enclosing().then_some("e".into())),
        ("s", instant_scope(legacy).map(Value::Text)),
    ];
    for (key, value) in attributes {
        if let Some(value) = value {
            staging.add_attribute(event, key, value);
        }
    }
}

fn scoped_id(legacy: &LegacyEvent) -> Option<Packer> {
    let (key, id) = match legacy.local_id {
        Some(id) => ("local", id),
        None => ("global", legacy.global_id?),
    };
    let mut map = Packer::default();
    map.open_map();
    map.push_member(key, Value::Hex(id));
    map.close();
    Some(map)
}

fn instant_scope(legacy: &LegacyEvent) -> Option<&'static str> {
    match legacy.instant_event_scope() {
        SCOPE_GLOBAL => Some("g"),
        SCOPE_PROCESS => Some("p"),
        SCOPE_THREAD => Some("t"),
        _ => None,
    }
}
