//! The top-level values that state facts about a trace.

use tracereel_json::{Style, parse, to_string};
use tracereel_model::{DeviceInfo, Facts, Packer, Property, Value};

use crate::producers::kineto::{BASE_TIME, DEVICES, DISTRIBUTED};
use crate::reading::whole;

const DEVICE_NUMBER: &str = "id";
const DEVICE_NAME: &str = "name";
/// Not Kineto's: it tells the devices of a merged trace apart.
const DEVICE_RANK: &str = "ofRank";

/// Whether the top-level value with this key states facts.
pub fn states_facts(key: &str) -> bool {
    matches!(key, BASE_TIME | DISTRIBUTED | DEVICES)
}

/// Adds whatever facts a property states.
pub fn learn(facts: &mut Facts, property: &Property) {
    if !states_facts(&property.key) {
        return;
    }
    let mut packer = Packer::default();
    // A number shows that it is whole only by what follows it.
    if parse(format!("{} ", property.json).as_bytes(), &mut packer).is_none() {
        return;
    }
    let value = packer.value();
    match property.key.as_str() {
        BASE_TIME => facts.base_time_ns = value.as_i64(),
        DISTRIBUTED => facts.rank = number(value, "rank"),
        _ => facts.devices.extend(value.items().filter_map(device)),
    }
}

fn number(map: Value<'_>, key: &str) -> Option<u32> {
    whole(map.members().get(key)?)
}

fn device(map: Value<'_>) -> Option<DeviceInfo> {
    let name = map
        .members()
        .get(DEVICE_NAME)
        .and_then(|name| name.as_str());
    let others = map
        .members()
        .filter(|&(key, _)| !matches!(key, DEVICE_NUMBER | DEVICE_NAME | DEVICE_RANK));
    Some(DeviceInfo {
        rank: number(map, DEVICE_RANK),
        device: number(map, DEVICE_NUMBER)?,
        name: name.unwrap_or_default().to_owned(),
        properties: others
            .filter_map(|(key, value)| Some((key.to_owned(), value.as_i64()?)))
            .collect(),
    })
}

/// Properties that state `facts`, less those whose keys are among `stated` already.
pub fn unstated(facts: &Facts, stated: &[String]) -> Vec<Property> {
    let mut properties = Vec::new();
    let mut add = |key: &str, json: String| {
        if stated.iter().all(|stated| stated != key) {
            properties.push(Property {
                key: key.to_owned(),
                json,
            });
        }
    };
    if let Some(base_time_ns) = facts.base_time_ns {
        add(BASE_TIME, base_time_ns.to_string());
    }
    if let Some(rank) = facts.rank {
        add(DISTRIBUTED, format!("{{\"rank\": {rank}}}"));
    }
    if !facts.devices.is_empty() {
        add(DEVICES, describe(&facts.devices));
    }
    properties
}

fn describe(devices: &[DeviceInfo]) -> String {
    let mut packer = Packer::default();
    packer.open_list();
    for device in devices {
        packer.open_map();
        packer.push_member(DEVICE_NUMBER, device.device.into());
        packer.push_member(DEVICE_NAME, device.name.as_str().into());
        if let Some(rank) = device.rank {
            packer.push_member(DEVICE_RANK, rank.into());
        }
        for (key, &value) in &device.properties {
            packer.push_member(key, value.into());
        }
        packer.close();
    }
    packer.close();
    to_string(packer.value(), Style::Spaced)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_survive_being_stated_and_are_not_stated_twice() {
        let properties = [("warpSize".to_owned(), 64)].into();
        let device = DeviceInfo {
            rank: Some(2),
            device: 1,
            name: "MI300".to_owned(),
            properties,
        };
        let facts = Facts {
            base_time_ns: Some(i64::MAX),
            rank: Some(2),
            devices: vec![device],
            ..Facts::default()
        };
        let mut learnt = Facts::default();
        for property in unstated(&facts, &[]) {
            learn(&mut learnt, &property);
        }
        assert_eq!(learnt, facts);
        assert_eq!(unstated(&facts, &[BASE_TIME.to_owned()]).len(), 2);
    }
}
