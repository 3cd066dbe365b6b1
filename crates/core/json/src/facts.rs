//! The top-level values that state facts about the trace.

use tracereel_model::{DeviceInfo, Facts, Packer, Property, Value};

use crate::{Style, parse, to_string};

const BASE_TIME: &str = "baseTimeNanoseconds";
/// The property that holds the rank.
pub const DISTRIBUTED: &str = "distributedInfo";
const DEVICES: &str = "deviceProperties";

/// Adds whatever facts a property states, under Kineto's names.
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

/// Properties that state `facts`, less those whose keys are among `stated` already.
pub fn unstated(facts: &Facts, stated: &[String]) -> Vec<Property> {
    let mut described = Packer::default();
    described.open_list();
    facts.devices.iter().for_each(|device| pack_device(&mut described, device));
    described.close();
    let properties = [
        (BASE_TIME, facts.base_time_ns.map(|ns| ns.to_string())),
        (DISTRIBUTED, facts.rank.map(|rank| format!("{{\"rank\": {rank}}}"))),
        (DEVICES, facts.devices.first().map(|_| to_string(described.value(), Style::Spaced))),
    ];
    let unstated = properties.into_iter().filter(|(key, _)| stated.iter().all(|stated| stated != key));
    unstated.filter_map(|(key, json)| Some(Property { key: key.to_owned(), json: json? })).collect()
}

fn pack_device(packer: &mut Packer, device: &DeviceInfo) {
    let identity = [("id", Value::from(device.device)), ("name", device.name.as_str().into())];
    let properties = device.properties.iter().map(|(key, &value)| (key.as_str(), Value::Int(value)));
    packer.open_map();
    for (key, value) in
        identity.into_iter().chain(device.rank.map(|rank| ("ofRank", rank.into()))).chain(properties)
    {
        packer.push(key.into());
        packer.push(value);
    }
    packer.close();
}
