//! The columns of the table, and each site's part of them.

use tracereel_dialects::{aiter, data_types_text, kineto};
use tracereel_json::{TemplateBuilder, print_text};
use tracereel_model::{ActivityType, Id, KernelStat, Site, SlotType, Summary, Value, keys};

/// What a column holds for all events of a site.
pub enum Cell {
    Text(String),
    Int(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
pub enum Column {
    Text(fn(Site<'_>, &Summary) -> Option<String>),
    Int(fn(Site<'_>, &Summary) -> Option<i64>),
    GlobalSize(usize),
    GroupSize(usize),
    Stat(KernelStat),
    Occupancy,
    Start,
    Duration,
    Correlation,
    /// The arguments, or the other fields, as a JSON object.
    Args,
    Attributes,
}

fn id_text(id: Id) -> Option<String> {
    (id != Id::Absent).then(|| id.to_string())
}

fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn data_types(site: Site<'_>) -> Option<String> {
    // A file's name can look like a type's.
    if site.activity() == ActivityType::PYTHON_FUNCTION {
        None
    } else {
        data_types_text(site)
    }
}

pub const COLUMNS: [(&str, Column); 39] = [
    (
        "rank",
        Column::Int(|site, summary| summary.rank_of(site).map(i64::from)),
    ),
    ("process", Column::Text(|site, _| id_text(site.process()))),
    ("thread", Column::Text(|site, _| id_text(site.thread()))),
    (
        "kind",
        Column::Text(|site, _| Some(site.kind().to_string())),
    ),
    (
        "type",
        Column::Text(|site, _| Some(site.type_name().to_owned())),
    ),
    (
        "category",
        Column::Text(|site, _| non_empty(site.category())),
    ),
    ("name", Column::Text(|site, _| Some(site.name().to_owned()))),
    ("start_ns", Column::Start),
    ("duration_ns", Column::Duration),
    (
        "device_type",
        Column::Text(|site, summary| Some(summary.device_of(site)?.device_type.to_string())),
    ),
    (
        "device",
        Column::Int(|site, _| Some(site.device()?.device.into())),
    ),
    (
        "stream",
        Column::Int(|site, _| site.device()?.instance.map(i64::from)),
    ),
    ("correlation", Column::Correlation),
    ("global_size_x", Column::GlobalSize(0)),
    ("global_size_y", Column::GlobalSize(1)),
    ("global_size_z", Column::GlobalSize(2)),
    ("group_size_x", Column::GroupSize(0)),
    ("group_size_y", Column::GroupSize(1)),
    ("group_size_z", Column::GroupSize(2)),
    ("occupancy_percent", Column::Occupancy),
    ("work_dimension", Column::Stat(KernelStat::WorkDimension)),
    ("used_vgprs", Column::Stat(KernelStat::UsedVgprs)),
    ("available_vgprs", Column::Stat(KernelStat::AvailableVgprs)),
    (
        "accumulation_vgprs",
        Column::Stat(KernelStat::AccumulationVgprs),
    ),
    ("used_sgprs", Column::Stat(KernelStat::UsedSgprs)),
    ("available_sgprs", Column::Stat(KernelStat::AvailableSgprs)),
    ("used_lds_bytes", Column::Stat(KernelStat::UsedLdsBytes)),
    (
        "available_lds_bytes",
        Column::Stat(KernelStat::AvailableLdsBytes),
    ),
    ("used_stack", Column::Stat(KernelStat::UsedStack)),
    ("available_stack", Column::Stat(KernelStat::AvailableStack)),
    (
        "scratch_registers",
        Column::Stat(KernelStat::ScratchRegisters),
    ),
    ("scratch_bytes", Column::Stat(KernelStat::ScratchBytes)),
    ("wavefront_size", Column::Stat(KernelStat::WavefrontSize)),
    (
        "wavefronts_per_simd",
        Column::Stat(KernelStat::WavefrontsPerSimd),
    ),
    ("dtype", Column::Text(|site, _| data_types(site))),
    (
        "quantisation",
        Column::Text(|site, _| Some(aiter::quantisation(site)?.to_string())),
    ),
    (
        "activation",
        Column::Text(|site, _| Some(aiter::activation(site)?.to_string())),
    ),
    ("args", Column::Args),
    ("attributes", Column::Attributes),
];

impl Column {
    /// The cell of a column that is the same for all events of a site.
    pub fn cell(self, site: Site<'_>, summary: &Summary) -> Option<Cell> {
        Some(match self {
            Self::Text(text) => Cell::Text(text(site, summary)?),
            Self::Int(number) => Cell::Int(number(site, summary)?),
            Self::GlobalSize(axis) => Cell::Int(site.kernel()?.global_size?[axis].try_into().ok()?),
            Self::GroupSize(axis) => Cell::Int(site.kernel()?.group_size?[axis].into()),
            Self::Stat(stat) => Cell::Int(site.kernel()?.get(stat)?.into()),
            // By way of its text, so that 12.3 does not become 12.300000190734863.
            Self::Occupancy => {
                Cell::Float(site.kernel()?.occupancy_percent?.to_string().parse().ok()?)
            }
            _ => return None,
        })
    }

    /// The members of a JSON column, if there are any.
    pub fn members(self, site: Site<'_>) -> Option<Vec<(&str, Value<'_>)>> {
        let members: Vec<_> = match self {
            Self::Args => site.args().collect(),
            _ => site
                .fields()
                .filter(|&(key, value)| key != keys::ARGS || !matches!(value, Value::Map(_)))
                .collect(),
        };
        (!members.is_empty()).then_some(members)
    }
}

/// The correlation id of a site's events, if it is a whole number: [`Value::Int`] or [`Value::Varying`].
pub fn correlation(site: Site<'_>) -> Option<Value<'static>> {
    match kineto::correlation(site)? {
        Value::Varying(slot, SlotType::Int | SlotType::Digits) => {
            Some(Value::Varying(slot, SlotType::Int))
        }
        constant => constant.as_i64().map(Value::Int),
    }
}

/// Appends a JSON object to the template under way.
pub fn add_object(templates: &mut TemplateBuilder, members: Vec<(&str, Value<'_>)>) {
    for (index, (key, value)) in members.into_iter().enumerate() {
        templates.text().push(if index == 0 { b'{' } else { b',' });
        print_text(templates.text(), key);
        templates.text().push(b':');
        templates.value(value);
    }
    templates.text().push(b'}');
}
