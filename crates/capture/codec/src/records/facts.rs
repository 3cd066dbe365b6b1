//! The facts about a trace: its source, rank, devices and notes.

use flatbuffers::{FlatBufferBuilder, WIPOffset};
use tracereel_model::{DeviceInfo, Facts, Note, Notes, Severity};

use super::buffer::items;
use crate::fb;

/// In the order of [`fb::Severity`].
const SEVERITIES: [Severity; 5] = [
    Severity::Remark,
    Severity::Repaired,
    Severity::Untyped,
    Severity::LeftOut,
    Severity::Damaged,
];

fn store_device_info<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    info: &DeviceInfo,
) -> WIPOffset<fb::DeviceInfo<'a>> {
    // The devices of one machine mostly repeat each other's strings.
    let name = builder.create_shared_string(&info.name);
    let property_names: Vec<_> = info
        .properties
        .keys()
        .map(|name| builder.create_shared_string(name))
        .collect();
    let args = fb::DeviceInfoArgs {
        rank: info.rank,
        device: info.device,
        name: Some(name),
        property_names: Some(builder.create_vector(&property_names)),
        property_values: Some(builder.create_vector_from_iter(info.properties.values().copied())),
    };
    fb::DeviceInfo::create(builder, &args)
}

fn store_note<'a>(builder: &mut FlatBufferBuilder<'a>, note: &Note) -> WIPOffset<fb::Note<'a>> {
    let args = fb::NoteArgs {
        severity: fb::Severity(note.severity as u8),
        text: Some(builder.create_string(&note.text)),
        count: note.count,
        first_offset: note.first_offset,
    };
    fb::Note::create(builder, &args)
}

pub fn store_facts<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    facts: &Facts,
) -> WIPOffset<fb::Facts<'a>> {
    let devices: Vec<_> = facts
        .devices
        .iter()
        .map(|info| store_device_info(builder, info))
        .collect();
    let notes: Vec<_> = facts
        .notes
        .0
        .iter()
        .map(|note| store_note(builder, note))
        .collect();
    let args = fb::FactsArgs {
        source: facts
            .source
            .as_deref()
            .map(|source| builder.create_string(source)),
        base_time_ns: facts.base_time_ns,
        rank: facts.rank,
        devices: Some(builder.create_vector(&devices)),
        notes: Some(builder.create_vector(&notes)),
    };
    fb::Facts::create(builder, &args)
}

pub fn load_facts(facts: Option<fb::Facts<'_>>) -> Facts {
    let Some(facts) = facts else {
        return Facts::default();
    };
    let devices = items(facts.devices()).map(|info| DeviceInfo {
        rank: info.rank(),
        device: info.device(),
        name: info.name().unwrap_or_default().to_owned(),
        properties: items(info.property_names())
            .map(str::to_owned)
            .zip(items(info.property_values()))
            .collect(),
    });
    let notes = items(facts.notes()).map(|note| Note {
        severity: SEVERITIES
            .get(usize::from(note.severity().0))
            .copied()
            .unwrap_or(Severity::Remark),
        text: note.text().unwrap_or_default().to_owned(),
        count: note.count(),
        first_offset: note.first_offset(),
    });
    Facts {
        source: facts.source().map(str::to_owned),
        base_time_ns: facts.base_time_ns(),
        rank: facts.rank(),
        devices: devices.collect(),
        notes: Notes(notes.collect()),
    }
}
