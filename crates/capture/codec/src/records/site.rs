//! The parts of a site: its stem, its device and the fields of its layout.

use tracereel_model::{
    ActivityType, DeviceId, DeviceType, Field, Holds, Kind, SiteRecord, Track, ValueId,
};

use crate::fb;

pub fn store_device(id: Option<DeviceId>) -> fb::DeviceId {
    let mut stored = fb::DeviceId::default();
    if let Some(id) = id {
        stored.set_present(true);
        stored.set_device_type(fb::DeviceType(id.device_type.0));
        stored.set_device(id.device);
        stored.set_has_instance(id.instance.is_some());
        stored.set_instance(id.instance.unwrap_or(0));
    }
    stored
}

pub fn load_device(id: &fb::DeviceId) -> Option<DeviceId> {
    if !id.present() {
        return None;
    }
    Some(DeviceId {
        device_type: DeviceType(id.device_type().0),
        device: id.device(),
        instance: id.has_instance().then_some(id.instance()),
    })
}

pub fn store_field(field: &Field) -> fb::Field {
    let holds = Holds::ALL
        .iter()
        .position(|&holds| holds == field.holds)
        .expect("every kind is listed");
    fb::Field::new(field.key.0, field.depth, fb::Holds(holds as u8))
}

pub fn load_field(field: &fb::Field) -> Option<Field> {
    Some(Field {
        key: ValueId(field.key()),
        depth: field.depth(),
        holds: *Holds::ALL.get(usize::from(field.holds().0))?,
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

#[cfg(test)]
mod tests {
    use tracereel_model::{Activation, DataType, Quantisation, ompt};

    use super::*;

    #[test]
    fn the_model_and_the_schema_name_the_same_values() {
        macro_rules! same {
            ($($model:ty => $schema:ident,)*) => {$(
                let mut model = Vec::new();
                for (value, name) in <$model>::KNOWN.iter() {
                    model.push((value.0, name.to_uppercase()));
                }
                model.sort();
                let mut schema = Vec::new();
                for value in fb::$schema::ENUM_VALUES {
                    schema.push((value.0, value.variant_name().unwrap().to_owned()));
                }
                assert_eq!(model, schema);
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
