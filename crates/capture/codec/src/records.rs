//! Model types to and from their FlatBuffers forms.

use flatbuffers::{
    FlatBufferBuilder, Follow, ForwardsUOffset, InvalidFlatbuffer, Vector, Verifiable,
    VerifierOptions, WIPOffset,
};
use tracereel_model::{
    ActivityType, Checkpoint, DeviceId, DeviceInfo, DeviceType, Digest, Ending, Error, Facts,
    Field, Holds, KernelStat, KernelStats, Kind, Note, Notes, Result, Severity, SiteRecord,
    SlotType, Span, Track, ValueId, limits,
};

use crate::fb;

const HOLDS: [Holds; 8] = [
    Holds::Map,
    Holds::Constant,
    Holds::Slot(SlotType::Int),
    Holds::Slot(SlotType::Uint),
    Holds::Slot(SlotType::Float),
    Holds::Slot(SlotType::Decimal),
    Holds::Slot(SlotType::Hex),
    Holds::Slot(SlotType::Digits),
];
const SEVERITIES: [Severity; 5] = [
    Severity::Remark,
    Severity::Repaired,
    Severity::Untyped,
    Severity::LeftOut,
    Severity::Damaged,
];

/// Verifies a buffer and gives its root table.
pub fn root<'a, T: Follow<'a> + Verifiable + 'a>(bytes: &'a [u8]) -> Result<T::Inner> {
    // The size alone bounds the work, so the number of tables needs no limit of its own.
    let options = VerifierOptions {
        max_apparent_size: limits::CHUNK_BYTES,
        max_tables: usize::MAX,
        ..VerifierOptions::default()
    };
    flatbuffers::root_with_opts::<T>(&options, bytes).map_err(|error| match error {
        InvalidFlatbuffer::ApparentSizeTooLarge => {
            Error::limit("the size of a chunk's tables in bytes", limits::CHUNK_BYTES)
        }
        _ => Error::corrupt("malformed FlatBuffer"),
    })
}

/// The items of a vector that may be absent.
pub fn items<'a, T: Follow<'a> + 'a>(
    vector: Option<Vector<'a, T>>,
) -> impl Iterator<Item = T::Inner> {
    vector.into_iter().flatten()
}

pub fn store_strings<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    strings: impl Iterator<Item = impl AsRef<str>>,
) -> Option<WIPOffset<Vector<'a, ForwardsUOffset<&'a str>>>> {
    let offsets: Vec<_> = strings
        .map(|string| builder.create_string(string.as_ref()))
        .collect();
    Some(builder.create_vector(&offsets))
}

pub fn store_span(span: Span) -> fb::Span {
    fb::Span::new(span.start_ns, span.end_ns)
}

pub fn load_span(span: &fb::Span) -> Span {
    Span {
        start_ns: span.start_ns(),
        end_ns: span.end_ns(),
    }
}

pub fn store_device(id: Option<DeviceId>) -> fb::DeviceId {
    id.map_or_else(
        fb::DeviceId::default,
        |DeviceId {
             device_type,
             device,
             instance,
         }| {
            fb::DeviceId::new(
                fb::DeviceType(device_type.0),
                true,
                instance.is_some(),
                device,
                instance.unwrap_or(0),
            )
        },
    )
}

pub fn load_device(id: &fb::DeviceId) -> Option<DeviceId> {
    let instance = id.has_instance().then(|| id.instance());
    id.present().then(|| DeviceId {
        device_type: DeviceType(id.device_type().0),
        device: id.device(),
        instance,
    })
}

pub fn store_field(field: &Field) -> fb::Field {
    let holds = HOLDS
        .iter()
        .position(|&holds| holds == field.holds)
        .expect("every kind is listed");
    fb::Field::new(field.key.0, field.depth, fb::Holds(holds as u8))
}

pub fn load_field(field: &fb::Field) -> Option<Field> {
    Some(Field {
        key: ValueId(field.key()),
        depth: field.depth(),
        holds: *HOLDS.get(usize::from(field.holds().0))?,
    })
}

pub fn store_stem(stem: &SiteRecord, lane: u32, first_predictor: u32) -> fb::Stem {
    fb::Stem::new(
        fb::Kind(stem.kind.0),
        stem.kernel.is_some(),
        fb::ActivityType(stem.activity.0),
        stem.category.0,
        &fb::Track::new(stem.track.process.0, stem.track.thread.0),
        &store_device(stem.device),
        stem.layout,
        lane,
        first_predictor,
    )
}

pub fn load_stem(stem: &fb::Stem) -> SiteRecord {
    SiteRecord {
        kind: Kind(stem.kind().0),
        activity: ActivityType(stem.activity().0),
        category: ValueId(stem.category()),
        track: Track {
            process: ValueId(stem.track().process()),
            thread: ValueId(stem.track().thread()),
        },
        layout: stem.layout(),
        device: load_device(stem.device()),
        kernel: stem.has_kernel_stats().then_some(0),
        ..SiteRecord::default()
    }
}

type StatAccess = (fn(&fb::KernelStats) -> u32, fn(&mut fb::KernelStats, u32));

/// In the order of [`KernelStat::ALL`].
const STATS: [StatAccess; KernelStat::ALL.len()] = {
    use fb::KernelStats as K;
    [
        (K::work_dimension, K::set_work_dimension),
        (K::used_vgprs, K::set_used_vgprs),
        (K::available_vgprs, K::set_available_vgprs),
        (K::accumulation_vgprs, K::set_accumulation_vgprs),
        (K::used_sgprs, K::set_used_sgprs),
        (K::available_sgprs, K::set_available_sgprs),
        (K::used_lds_bytes, K::set_used_lds_bytes),
        (K::available_lds_bytes, K::set_available_lds_bytes),
        (K::used_stack, K::set_used_stack),
        (K::available_stack, K::set_available_stack),
        (K::scratch_registers, K::set_scratch_registers),
        (K::scratch_bytes, K::set_scratch_bytes),
        (K::wavefront_size, K::set_wavefront_size),
        (K::wavefronts_per_simd, K::set_wavefronts_per_simd),
    ]
};

pub fn store_kernel(stats: &KernelStats) -> fb::KernelStats {
    let mut stored = fb::KernelStats::default();
    stored.set_global_size(&stats.global_size.unwrap_or_default());
    stored.set_group_size(&stats.group_size.unwrap_or_default());
    stored.set_occupancy_percent(stats.occupancy_percent.unwrap_or_default());
    for (stat, (_, set)) in KernelStat::ALL.into_iter().zip(STATS) {
        set(&mut stored, stats.get(stat).unwrap_or_default());
    }
    let present = [
        stats.global_size.is_some(),
        stats.group_size.is_some(),
        stats.occupancy_percent.is_some(),
    ];
    let present = present
        .into_iter()
        .chain(KernelStat::ALL.map(|stat| stats.get(stat).is_some()));
    stored.set_present(
        present
            .enumerate()
            .map(|(bit, present)| u32::from(present) << bit)
            .sum(),
    );
    stored
}

pub fn load_kernel(stored: &fb::KernelStats) -> KernelStats {
    let has = |bit: usize| stored.present() >> bit & 1 == 1;
    let mut stats = KernelStats::default();
    stats.global_size = has(0).then(|| std::array::from_fn(|axis| stored.global_size().get(axis)));
    stats.group_size = has(1).then(|| std::array::from_fn(|axis| stored.group_size().get(axis)));
    stats.occupancy_percent = has(2).then(|| stored.occupancy_percent());
    for (index, (stat, (get, _))) in KernelStat::ALL.into_iter().zip(STATS).enumerate() {
        stats.set(stat, has(3 + index).then(|| get(stored)));
    }
    stats
}

pub fn store_facts<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    facts: &Facts,
) -> WIPOffset<fb::Facts<'a>> {
    let devices = facts.devices.iter().map(|info| {
        let args = fb::DeviceInfoArgs {
            rank: info.rank,
            device: info.device,
            name: Some(builder.create_shared_string(&info.name)),
            property_names: {
                let names: Vec<_> = info
                    .properties
                    .keys()
                    .map(|name| builder.create_shared_string(name))
                    .collect();
                Some(builder.create_vector(&names))
            },
            property_values: Some(
                builder.create_vector_from_iter(info.properties.values().copied()),
            ),
        };
        fb::DeviceInfo::create(builder, &args)
    });
    let devices: Vec<_> = devices.collect();
    let notes = facts.notes.0.iter().map(|note| {
        let args = fb::NoteArgs {
            severity: fb::Severity(note.severity as u8),
            text: Some(builder.create_string(&note.text)),
            count: note.count,
            first_offset: note.first_offset,
        };
        fb::Note::create(builder, &args)
    });
    let notes: Vec<_> = notes.collect();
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

pub fn store_checkpoint<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    checkpoint: Checkpoint,
) -> WIPOffset<fb::Checkpoint<'a>> {
    let args = fb::CheckpointArgs {
        first_byte: checkpoint.first_byte,
        bytes: checkpoint.digest.bytes,
        xxh3: checkpoint.digest.xxh3,
        ending: match checkpoint.ending {
            None => fb::Ending::NOT_YET,
            Some(Ending::Closed) => fb::Ending::CLOSED,
            Some(Ending::Open) => fb::Ending::OPEN,
        },
        is_exact: checkpoint.is_exact,
        modified_ns: checkpoint.modified_ns,
        reading: checkpoint.reading,
    };
    fb::Checkpoint::create(builder, &args)
}

pub fn load_checkpoint(stored: fb::Checkpoint<'_>) -> Checkpoint {
    Checkpoint {
        first_byte: stored.first_byte(),
        digest: Digest {
            bytes: stored.bytes(),
            xxh3: stored.xxh3(),
        },
        ending: match stored.ending() {
            fb::Ending::NOT_YET => None,
            fb::Ending::CLOSED => Some(Ending::Closed),
            _ => Some(Ending::Open),
        },
        is_exact: stored.is_exact(),
        modified_ns: stored.modified_ns(),
        reading: stored.reading(),
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::{Activation, DataType, Quantisation, ompt};

    use super::*;

    #[test]
    fn the_model_and_the_schema_name_the_same_values() {
        macro_rules! same {
            ($($model:ty => $schema:ident,)*) => {$(
                let mut model: Vec<_> = <$model>::KNOWN.iter().map(|(value, name)| (value.0, name.to_uppercase())).collect();
                model.sort();
                let schema = fb::$schema::ENUM_VALUES.iter().map(|value| (value.0, value.variant_name().unwrap().to_owned()));
                assert_eq!(model, schema.collect::<Vec<_>>());
            )*};
        }
        same! {
            Kind => Kind, ActivityType => ActivityType, DeviceType => DeviceType, DataType => DataType,
            Activation => Activation, Quantisation => Quantisation, ompt::SetResult => OmptSetResult,
            ompt::ThreadKind => OmptThreadKind, ompt::Endpoint => OmptEndpoint, ompt::Dispatch => OmptDispatch,
            ompt::SyncRegion => OmptSyncRegion, ompt::TargetDataOp => OmptTargetDataOp, ompt::Work => OmptWork,
            ompt::TaskStatus => OmptTaskStatus, ompt::Mutex => OmptMutex, ompt::Target => OmptTarget,
            ompt::Dependence => OmptDependence, ompt::TaskKind => OmptTaskKind, ompt::Callback => OmptCallback,
        }
    }
}
