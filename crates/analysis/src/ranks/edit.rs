//! Renames processes, and moves ids and times.

use foldhash::HashMap;
use tracereel_builder::BatchBuilder;
use tracereel_dialects::{device_follows_process, merged};
use tracereel_model::{
    Batch, Contents, DeviceId, Field, Holds, Id, Kind, Layout, Packer, Result, Site, SlotType,
    Summary, Tables, Value, ValueId, keys,
};

use super::ids::{IdField, id_fields};
use super::note::{ID_OFFSET, PROCESS_NAME, PROCESS_SORT_INDEX};

/// What becomes of one process.
#[derive(Clone, Default)]
pub struct ProcessEdit {
    /// Its new id, or nothing for none.
    pub id: Packer,
    /// What a merge puts before its names. Without it, the events that name it are dropped.
    pub name_prefix: Option<String>,
    /// What is added to its sort indices, of which it can state several. Without it, they are dropped.
    pub sort_index_change: Option<i64>,
    /// What a merge adds to every id that links events.
    pub id_offset: i64,
    /// Whether those ids are to be unsigned again.
    pub has_unsigned_ids: bool,
}

#[derive(Clone, Copy)]
pub enum Direction<'a> {
    /// A rank, with this summary, goes into a merged trace.
    Merge(&'a Summary),
    Unmerge,
}

#[derive(Default)]
pub struct RankEdit {
    pub processes: HashMap<Id, ProcessEdit>,
    pub time_offset: i64,
    /// Whether a time of zero stands for one that the profiler lost, and so must stay zero.
    pub zero_is_lost: bool,
}

/// What becomes of each event of a site.
#[derive(Default)]
struct RowEdit {
    is_dropped: bool,
    has_start: bool,
    shifts: Vec<SlotShift>,
}

struct SlotShift {
    slot: usize,
    change: i64,
}

impl RowEdit {
    fn shift(&mut self, slot: Option<usize>, change: i64) {
        if let Some(slot) = slot {
            self.shifts.push(SlotShift { slot, change });
        }
    }
}

/// The ways in which a layout is changed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reshape {
    AddDevice,
    RemoveDevice,
    MakeIdsUnsigned,
}

impl RankEdit {
    /// Adds a batch's events, edited, to `out`.
    pub fn apply(
        &self,
        batch: Batch,
        direction: Direction<'_>,
        out: &mut BatchBuilder,
    ) -> Result<()> {
        let mut kept = Vec::new();
        let edited = batch.edited(|contents| kept = self.edit(contents, direction))?;
        out.copy_rows(&edited, kept);
        Ok(())
    }

    /// Tells which rows stay.
    fn edit(
        &self,
        Contents { tables, rows }: &mut Contents,
        direction: Direction<'_>,
    ) -> Vec<usize> {
        let site_count = tables.sites.len();
        let mut editor = SiteEditor {
            tables,
            direction,
            new_ids: HashMap::default(),
            new_layouts: HashMap::default(),
        };
        let mut edits = Vec::with_capacity(site_count);
        for index in 0..site_count {
            let site = editor.tables.site(index);
            let mut edit = RowEdit {
                is_dropped: site.is_blank(),
                has_start: site.layout().has_start,
                ..RowEdit::default()
            };
            if let Some(process) = self.processes.get(&site.process()) {
                editor.edit(index, process, &mut edit);
            }
            edits.push(edit);
        }
        let mut kept = Vec::with_capacity(rows.len());
        for row in 0..rows.len() {
            let edit = &edits[rows.sites[row] as usize];
            if edit.is_dropped {
                continue;
            }
            let first_slot = rows.first_slot(row);
            let slots = &mut rows.slots[first_slot..];
            for &SlotShift { slot, change } in &edit.shifts {
                slots[slot] = slots[slot].wrapping_add(change);
            }
            let start = &mut rows.starts[row];
            if edit.has_start && !(self.zero_is_lost && *start == 0) {
                *start = start.saturating_add(self.time_offset);
            }
            kept.push(row);
        }
        kept
    }
}

/// The position among a site's fields of its last argument called `key`.
fn argument_index(site: Site<'_>, key: &str) -> Option<usize> {
    let is_it = |field: &Field| field.depth == 1 && site.value(field.key) == Some(key.into());
    site.layout().fields().iter().rposition(is_it)
}

fn slot_of_argument(site: Site<'_>, key: &str) -> Option<usize> {
    match site.args().get(key)? {
        Value::Varying(slot, SlotType::Int | SlotType::Digits) => Some(slot),
        _ => None,
    }
}

struct SiteEditor<'a> {
    tables: &'a mut Tables,
    direction: Direction<'a>,
    new_ids: HashMap<ValueId, ValueId>,
    new_layouts: HashMap<(u32, Reshape), u32>,
}

impl SiteEditor<'_> {
    fn edit(&mut self, index: usize, process: &ProcessEdit, edit: &mut RowEdit) {
        self.move_ids(index, process.id_offset, edit);
        if self.tables.sites[index].kind == Kind::METADATA {
            self.edit_metadata(index, process, edit);
        }
        match self.direction {
            Direction::Merge(summary) => self.note_device(index, summary),
            Direction::Unmerge => self.remove_noted_device(index),
        }
        if process.has_unsigned_ids {
            self.make_ids_unsigned(index);
        }
        let old_id = self.tables.sites[index].track.process;
        let new_id = self.new_ids.entry(old_id).or_insert_with(|| {
            if process.id.is_empty() {
                ValueId::ABSENT
            } else {
                self.tables.pool.push_packed(&process.id)
            }
        });
        self.tables.sites[index].track.process = *new_id;
    }

    fn move_ids(&mut self, index: usize, offset: i64, edit: &mut RowEdit) {
        let is_merging = matches!(self.direction, Direction::Merge(_));
        let change = if is_merging {
            offset
        } else {
            offset.wrapping_neg()
        };
        for field in id_fields(self.tables.site(index)) {
            match field {
                IdField::Slot(slot) => edit.shift(Some(slot), change),
                IdField::Constant(position) if is_merging => {
                    self.change_text(index, position, |id| merged::moved_text_id(id, offset));
                }
                IdField::Constant(position) => self.change_text(index, position, |id| {
                    merged::unmoved_text_id(id, offset).to_owned()
                }),
            }
        }
    }

    /// Changes the site's constant at `position`, if it is text.
    fn change_text(&mut self, index: usize, position: usize, change: impl FnOnce(&str) -> String) {
        let place = self.tables.sites[index].first_constant as usize + position;
        if let Some(Value::Text(text)) = self.tables.pool.get(self.tables.constants[place]) {
            let changed = change(text);
            self.tables.constants[place] = self.tables.pool.push(Value::Text(&changed));
        }
    }

    fn edit_metadata(&mut self, index: usize, process: &ProcessEdit, edit: &mut RowEdit) {
        let site = self.tables.site(index);
        match (site.name(), self.direction) {
            (PROCESS_NAME, _) => match &process.name_prefix {
                Some(prefix) => self.rename(index, prefix),
                None => edit.is_dropped = true,
            },
            (PROCESS_SORT_INDEX, _) => match process.sort_index_change {
                Some(change) => edit.shift(slot_of_argument(site, "sort_index"), change),
                None => edit.is_dropped = true,
            },
            // Merging a merged trace moves its ids again.
            (keys::PROCESS_RANK, Direction::Merge(_)) => {
                edit.shift(slot_of_argument(site, ID_OFFSET), process.id_offset);
            }
            (keys::PROCESS_RANK, Direction::Unmerge) => edit.is_dropped = true,
            _ => {}
        }
    }

    fn rename(&mut self, index: usize, prefix: &str) {
        let site = self.tables.site(index);
        let Some(field) = argument_index(site, "name") else {
            return;
        };
        if site.layout().fields()[field].holds != Holds::Constant {
            return;
        }
        let position = site.layout().position_of(field);
        match self.direction {
            Direction::Merge(_) => {
                self.change_text(index, position, |name| format!("{prefix}{name}"));
            }
            Direction::Unmerge => self.change_text(index, position, |name| {
                name.strip_prefix(prefix).unwrap_or(name).to_owned()
            }),
        }
    }

    /// States a device that could no longer be told from the merged trace: one that followed from its
    /// process, or whose type followed from the rest of its rank.
    fn note_device(&mut self, index: usize, summary: &Summary) {
        let site = self.tables.site(index);
        let device = summary.device_of(site);
        if !device_follows_process(site)
            && (device == site.device() || merged::noted_device(site).is_some())
        {
            return;
        }
        let mut constants = site.constants().to_vec();
        let text = device.as_ref().map(DeviceId::to_string);
        constants.push(
            self.tables
                .pool
                .push(text.as_ref().map_or(Value::Null, Value::from)),
        );
        self.reshape(index, Reshape::AddDevice, &constants, |fields, tables| {
            let key = tables.pool.push(merged::DEVICE.into());
            fields.push(Field {
                key,
                depth: 0,
                holds: Holds::Constant,
            });
        });
        self.tables.sites[index].device = device;
    }

    fn remove_noted_device(&mut self, index: usize) {
        let site = self.tables.site(index);
        let is_noted = |field: &Field| {
            field.depth == 0
                && field.holds == Holds::Constant
                && self.tables.pool.is_text(field.key, merged::DEVICE)
        };
        let Some(field) = site.layout().fields().iter().position(is_noted) else {
            return;
        };
        let mut constants = site.constants().to_vec();
        constants.remove(site.layout().position_of(field));
        self.reshape(index, Reshape::RemoveDevice, &constants, |fields, _| {
            fields.remove(field);
        });
    }

    /// In JSON, an unsigned id that was moved to a small number reads back as a signed one.
    fn make_ids_unsigned(&mut self, index: usize) {
        let site = self.tables.site(index);
        if !site.kind().is_flow()
            && !site.kind().is_async()
            && site.fields().get("bind_id").is_none()
        {
            return;
        }
        let constants = site.constants().to_vec();
        self.reshape(
            index,
            Reshape::MakeIdsUnsigned,
            &constants,
            |fields, tables| {
                for field in fields {
                    let key = tables.pool.text(field.key);
                    if field.depth == 0
                        && matches!(key, "id" | "bind_id")
                        && field.holds == Holds::Slot(SlotType::Int)
                    {
                        field.holds = Holds::Slot(SlotType::Uint);
                    }
                }
            },
        );
    }

    /// Gives a site new constants, and the layout that `change` makes of its own.
    fn reshape(
        &mut self,
        index: usize,
        way: Reshape,
        constants: &[ValueId],
        change: impl FnOnce(&mut Vec<Field>, &mut Tables),
    ) {
        let tables = &mut *self.tables;
        let old_number = tables.sites[index].layout;
        let layout = *self
            .new_layouts
            .entry((old_number, way))
            .or_insert_with(|| {
                let old = tables.layouts[old_number as usize].clone();
                let mut fields = old.fields().to_vec();
                change(&mut fields, tables);
                tables
                    .layouts
                    .extend(Layout::new(old.has_start, old.has_duration, fields));
                tables.layouts.len() as u32 - 1
            });
        tables.sites[index].layout = layout;
        tables.sites[index].first_constant = tables.constants.len() as u32;
        tables.constants.extend_from_slice(constants);
    }
}
