//! The top-level values that state facts about the trace.

use tracereel_json::parse;
use tracereel_model::{DeviceInfo, Facts, Packer, Property, Value};

pub const BASE_TIME: &str = "baseTimeNanoseconds";
pub const DISTRIBUTED: &str = "distributedInfo";
pub const DEVICES: &str = "deviceProperties";

pub fn learn(facts: &mut Facts, Property { key, json }: &Property) {
    let mut packer = Packer::default();
    if ![BASE_TIME, DISTRIBUTED, DEVICES].contains(&&**key)
        || parse(format!("{json} ").as_bytes(), &mut packer).is_none()
    {
        return;
    }
    let value = packer.value();
    match &**key {
        BASE_TIME => facts.base_time_ns = value.as_i64(),
        DISTRIBUTED => facts.rank = number(value, "rank"),
        _ => facts.devices.extend(value.items().filter_map(device)),
    }
}

fn number(map: Value<'_>, key: &str) -> Option<u32> {
    map.members().get(key)?.as_i64()?.try_into().ok()
}

fn device(map: Value<'_>) -> Option<DeviceInfo> {
    let properties = map.members().filter(|&(key, _)| !matches!(key, "id" | "name" | "ofRank"));
    Some(DeviceInfo {
        rank: number(map, "ofRank"),
        device: number(map, "id")?,
        name: map.members().get("name").and_then(|name| name.as_str()).unwrap_or_default().to_owned(),
        properties: properties.filter_map(|(key, value)| Some((key.to_owned(), value.as_i64()?))).collect(),
    })
}
