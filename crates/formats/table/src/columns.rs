//! The columns of the table, and each site's part of them.

use tracereel_dialects::{aiter, data_types_text, kineto};
use tracereel_json::{TemplateBuilder, print_text};
use tracereel_model::{ActivityType, Id, KernelStat, Site, SlotType, Summary, Value, keys};

/// What a column holds for all events of a site.
pub enum SiteCell {
    Text(String),
    Int(i64),
    Float(f64),
}

#[derive(Clone, Copy)]
pub enum TableColumn {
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

pub const COLUMNS: [(&str, TableColumn); 39] = [
    (
        "rank",
        TableColumn::Int(|site, summary| summary.rank_of(site).map(i64::from)),
    ),
    (
        "process",
        TableColumn::Text(|site, _| id_text(site.process())),
    ),
    (
        "thread",
        TableColumn::Text(|site, _| id_text(site.thread())),
    ),
    (
        "kind",
        TableColumn::Text(|site, _| Some(site.kind().to_string())),
    ),
    (
        "type",
        TableColumn::Text(|site, _| Some(site.type_name().to_owned())),
    ),
    (
        "category",
        TableColumn::Text(|site, _| non_empty(site.category())),
    ),
    (
        "name",
        TableColumn::Text(|site, _| Some(site.name().to_owned())),
    ),
    ("start_ns", TableColumn::Start),
    ("duration_ns", TableColumn::Duration),
    (
        "device_type",
        TableColumn::Text(|site, summary| Some(summary.device_of(site)?.device_type.to_string())),
    ),
    (
        "device",
        TableColumn::Int(|site, _| Some(site.device()?.device.into())),
    ),
    (
        "stream",
        TableColumn::Int(|site, _| site.device()?.instance.map(i64::from)),
    ),
    ("correlation", TableColumn::Correlation),
    ("global_size_x", TableColumn::GlobalSize(0)),
    ("global_size_y", TableColumn::GlobalSize(1)),
    ("global_size_z", TableColumn::GlobalSize(2)),
    ("group_size_x", TableColumn::GroupSize(0)),
    ("group_size_y", TableColumn::GroupSize(1)),
    ("group_size_z", TableColumn::GroupSize(2)),
    ("occupancy_percent", TableColumn::Occupancy),
    (
        "work_dimension",
        TableColumn::Stat(KernelStat::WorkDimension),
    ),
    ("used_vgprs", TableColumn::Stat(KernelStat::UsedVgprs)),
    (
        "available_vgprs",
        TableColumn::Stat(KernelStat::AvailableVgprs),
    ),
    (
        "accumulation_vgprs",
        TableColumn::Stat(KernelStat::AccumulationVgprs),
    ),
    ("used_sgprs", TableColumn::Stat(KernelStat::UsedSgprs)),
    (
        "available_sgprs",
        TableColumn::Stat(KernelStat::AvailableSgprs),
    ),
    (
        "used_lds_bytes",
        TableColumn::Stat(KernelStat::UsedLdsBytes),
    ),
    (
        "available_lds_bytes",
        TableColumn::Stat(KernelStat::AvailableLdsBytes),
    ),
    ("used_stack", TableColumn::Stat(KernelStat::UsedStack)),
    (
        "available_stack",
        TableColumn::Stat(KernelStat::AvailableStack),
    ),
    (
        "scratch_registers",
        TableColumn::Stat(KernelStat::ScratchRegisters),
    ),
    ("scratch_bytes", TableColumn::Stat(KernelStat::ScratchBytes)),
    (
        "wavefront_size",
        TableColumn::Stat(KernelStat::WavefrontSize),
    ),
    (
        "wavefronts_per_simd",
        TableColumn::Stat(KernelStat::WavefrontsPerSimd),
    ),
    ("dtype", TableColumn::Text(|site, _| data_types(site))),
    (
        "quantisation",
        TableColumn::Text(|site, _| Some(aiter::quantisation(site)?.to_string())),
    ),
    (
        "activation",
        TableColumn::Text(|site, _| Some(aiter::activation(site)?.to_string())),
    ),
    ("args", TableColumn::Args),
    ("attributes", TableColumn::Attributes),
];

impl TableColumn {
    /// The cell of a column that is the same for all events of a site.
    pub fn cell(self, site: Site<'_>, summary: &Summary) -> Option<SiteCell> {
        Some(match self {
            Self::Text(text) => SiteCell::Text(text(site, summary)?),
            Self::Int(number) => SiteCell::Int(number(site, summary)?),
            Self::GlobalSize(axis) => {
                SiteCell::Int(site.kernel()?.global_size?[axis].try_into().ok()?)
            }
            Self::GroupSize(axis) => SiteCell::Int(site.kernel()?.group_size?[axis].into()),
            Self::Stat(stat) => SiteCell::Int(site.kernel()?.get(stat)?.into()),
            // By way of its text, so that 12.3 does not become 12.300000190734863.
            Self::Occupancy => {
                SiteCell::Float(site.kernel()?.occupancy_percent?.to_string().parse().ok()?)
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
