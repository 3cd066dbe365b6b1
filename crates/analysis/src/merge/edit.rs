//! Renames processes and moves ids and times: what a merge does to a rank, and `cut --rank` undoes.

use foldhash::HashMap;
use tracereel_model::{Batch, Holds, Id, Kind, PROCESS_RANK, Site, SlotType, Value, ValueId};

/// What becomes of one process.
#[derive(Clone, Default)]
pub struct ProcessEdit {
    pub id: Id,
    /// Without one, the events that state it are dropped.
    pub name: Option<String>,
    pub sort_index: Option<i64>,
    /// Added to every id that links events.
    pub id_offset: i64,
}

pub struct Edit {
    pub processes: HashMap<Id, ProcessEdit>,
    pub time_offset: i64,
    /// Whether a time of zero stands for one that the profiler lost, and so must stay zero.
    pub zero_is_lost: bool,
    /// Whether a merge is being undone.
    pub is_undoing: bool,
}

/// Each field of a site that holds a linking id: whether it is a slot, and its position among the slots or constants.
pub fn id_fields(site: Site<'_>) -> Vec<(bool, usize)> {
    let (mut counts, mut parent) = ([0, 0], "");
    let ids = site.layout().fields().iter().filter_map(|field| {
        let key = site.value(field.key)?.as_str()?;
        parent = if field.depth == 0 { key } else { parent };
        let is_slot = (field.holds != Holds::Map).then_some(field.holds != Holds::Constant)?;
        counts[usize::from(is_slot)] += 1;
        let is_id = match (field.depth, parent, key) {
            (0, _, "id") => site.kind() != Kind::COUNTER,
            (0, _, "bind_id")
            | (1, "id2", "global")
            | (1, "args", "correlation" | "wait_on_cuda_event_record_corr_id") => true,
            _ => false,
        };
        let is_whole = !matches!(field.holds, Holds::Slot(SlotType::Float | SlotType::Decimal));
        (is_id && is_whole).then_some((is_slot, counts[usize::from(is_slot)] - 1))
    });
    ids.collect()
}

/// The first field among a site's arguments that is called `key`.
fn argument(site: Site<'_>, key: &str) -> Option<(bool, usize)> {
    match site.args().get(key)? {
        Value::Varying(slot, _) => Some((true, slot)),
        _ => {
            let mut constants = site.layout().fields().iter().filter(|field| field.holds == Holds::Constant);
            constants
                .position(|field| field.depth == 1 && site.value(field.key) == Some(key.into()))
                .map(|position| (false, position))
        }
    }
}

#[derive(Clone, Default)]
struct SiteEdit {
    is_dropped: bool,
    /// Slots to add to, and a slot to set.
    add: (Vec<usize>, i64),
    set: Option<(usize, i64)>,
}

impl Edit {
    /// Edits a batch in place, and tells which of its rows stay.
    pub fn apply(&self, batch: &mut Batch) -> Vec<usize> {
        let mut ids = HashMap::default();
        let edits: Vec<_> =
            (0..batch.tables.sites.len()).map(|site| self.edit_site(batch, site, &mut ids)).collect();
        let has_start: Vec<_> = batch.sites().map(|site| site.layout().has_start).collect();
        let rows = &mut batch.rows;
        let kept = (0..rows.len()).filter(|&row| {
            let (site, first_slot) = (rows.sites[row] as usize, rows.first_slot(row));
            let (edit, slots) = (&edits[site], &mut rows.slots[first_slot..]);
            edit.add.0.iter().for_each(|&slot| slots[slot] = slots[slot].wrapping_add(edit.add.1));
            edit.set.into_iter().for_each(|(slot, value)| slots[slot] = value);
            if has_start[site] && !(self.zero_is_lost && rows.starts[row] == 0) {
                rows.starts[row] = rows.starts[row].saturating_add(self.time_offset);
            }
            !edit.is_dropped
        });
        kept.collect()
    }

    fn edit_site(&self, batch: &mut Batch, index: usize, ids: &mut HashMap<ValueId, ValueId>) -> SiteEdit {
        let site = batch.tables.site(index);
        let Some(process) = self.processes.get(&site.process()) else { return SiteEdit::default() };
        let mut edit = SiteEdit { add: (Vec::new(), process.id_offset), ..SiteEdit::default() };
        let mut constants = Vec::new();
        for (is_slot, position) in id_fields(site) {
            if is_slot {
                edit.add.0.push(position);
            } else if let Some(id) =
                site.value(batch.tables.constants[site.record().first_constant as usize + position])
            {
                constants.extend(id.as_str().map(|id| (position, self.moved_text_id(id, process.id_offset))));
            }
        }
        match (site.kind() == Kind::METADATA).then(|| site.name()) {
            Some("process_name") => {
                edit.is_dropped = process.name.is_none();
                constants.extend(
                    argument(site, "name")
                        .filter(|&(is_slot, _)| !is_slot)
                        .map(|(_, position)| position)
                        .zip(process.name.clone()),
                );
            }
            Some("process_sort_index") => {
                edit.is_dropped = process.sort_index.is_none();
                edit.set = argument(site, "sort_index")
                    .filter(|&(is_slot, _)| is_slot)
                    .map(|(_, slot)| slot)
                    .zip(process.sort_index);
            }
            Some(PROCESS_RANK) => {
                edit.is_dropped = self.is_undoing;
                // Merging a merged trace moves its ids again.
                edit.add.0.extend(
                    argument(site, "id offset").filter(|&(is_slot, _)| is_slot).map(|(_, slot)| slot),
                );
            }
            _ => {}
        }
        let (tables, record) = (&mut batch.tables, index);
        let (first, old) = (tables.sites[record].first_constant as usize, tables.sites[record].track.process);
        for (position, text) in constants {
            tables.constants[first + position] = tables.pool.push(Value::Text(&text));
        }
        let new = |tables: &mut tracereel_model::Tables| {
            if process.id == Id::Absent { ValueId::ABSENT } else { tables.pool.push(process.id.value()) }
        };
        tables.sites[record].track.process = *ids.entry(old).or_insert_with(|| new(tables));
        edit
    }

    /// An id that is no number gets the offset in front of it.
    fn moved_text_id(&self, id: &str, offset: i64) -> String {
        match (offset, self.is_undoing) {
            (0, _) => id.to_owned(),
            (_, false) => format!("{offset:x}:{id}"),
            (_, true) => id.strip_prefix(&format!("{:x}:", offset.wrapping_neg())).unwrap_or(id).to_owned(),
        }
    }
}
