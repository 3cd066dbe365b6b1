//! The metadata event in which a merged trace keeps what one process was before.

use tracereel_model::{Event, Id, NewEvent, Packer, Value, keys};

pub const PROCESS_NAME: &str = "process_name";
pub const PROCESS_SORT_INDEX: &str = "process_sort_index";

const RANK: &str = "rank";
const ID: &str = "process";
const NAME: &str = "process name";
const SORT_INDEX: &str = "process sort index";
const UNSIGNED_IDS: &str = "unsigned ids";
pub const ID_OFFSET: &str = "id offset";

#[derive(Clone, Default)]
pub struct ProcessNote {
    pub rank: u32,
    /// Its id as it was spelt, or nothing if it had none.
    pub id: Packer,
    pub name: Option<String>,
    pub sort_index: Option<i64>,
    /// What was added to the ids that link its events.
    pub id_offset: i64,
    /// Whether any of those was above `i64::MAX`, and none negative.
    pub has_unsigned_ids: bool,
}

impl ProcessNote {
    /// What a merge puts before the names of a rank's processes.
    pub fn name_prefix(rank: u32) -> String {
        format!("rank {rank}: ")
    }

    /// The event for the process that now has this number.
    pub fn to_event(&self, number: i64) -> NewEvent<'static> {
        NewEvent::metadata(keys::PROCESS_RANK)
            .on(number, 0)
            .arg(RANK, self.rank)
            .optional_arg(ID, self.id.values().next())
            .optional_arg(NAME, self.name.as_deref())
            .optional_arg(SORT_INDEX, self.sort_index)
            .arg(ID_OFFSET, self.id_offset)
            .optional_arg(UNSIGNED_IDS, self.has_unsigned_ids.then_some(true))
    }

    /// `None` for an event that gives a rank and no more, as one that has been through Perfetto does.
    pub fn of(event: Event<'_>) -> Option<Self> {
        let number = |key| event.arg(key).as_ref().and_then(Value::as_i64);
        let mut id = Packer::default();
        if let Some(value) = event.arg(ID) {
            id.push(value);
        }
        Some(Self {
            rank: number(RANK)?.try_into().ok()?,
            id,
            name: event.arg(NAME).map(|name| Id::of(Some(name)).to_string()),
            sort_index: number(SORT_INDEX),
            id_offset: number(ID_OFFSET)?,
            has_unsigned_ids: event.arg(UNSIGNED_IDS).is_some(),
        })
    }
}
