//! New numbers for the processes and linking ids of one rank after another.

use std::ops::RangeInclusive;

use tracereel_builder::BatchBuilder;
use tracereel_model::{Id, NewEvent, Packer};

use crate::ranks::{PROCESS_NAME, PROCESS_SORT_INDEX, ProcessEdit, ProcessNote};

/// Its multiples are spread evenly over 64 bits.
const GOLDEN_RATIO: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;

#[derive(Default)]
pub struct RankNumbering {
    processes: i64,
    /// Above every linking id so far, or 0 before the first rank.
    next_id: i64,
}

impl RankNumbering {
    /// What to add to a rank's linking ids, given their range, so that they meet no other rank's.
    pub fn id_offset(&mut self, ids: &RangeInclusive<i64>) -> i64 {
        let offset = if self.next_id == 0 {
            Some(0)
        } else {
            self.next_id.checked_sub(*ids.start())
        };
        if let Some(offset) = offset
            && let Some(next_id) = offset
                .checked_add(*ids.end())
                .and_then(|last| last.checked_add(1))
        {
            self.next_id = next_id;
            return offset;
        }
        // Ids that fill 64 bits are hashes, which cannot be laid end to end but can be scattered.
        self.next_id = self.next_id.max(1);
        GOLDEN_RATIO.wrapping_mul(self.processes)
    }

    /// Gives a process of a merged trace its new id and place. Its name and note stay.
    pub fn renumber(&mut self, own: &ProcessNote) -> ProcessEdit {
        self.processes += 1;
        let mut id = Packer::default();
        id.push(self.processes.into());
        ProcessEdit {
            id,
            name_prefix: Some(String::new()),
            sort_index_change: own.sort_index.map(|own| self.processes.wrapping_sub(own)),
            has_unsigned_ids: false,
            id_offset: own.id_offset,
        }
    }

    /// Gives any other process its new id, name and place, and notes its old ones so that they can be given back.
    pub fn announce(&mut self, id: &Id, note: &ProcessNote, out: &mut BatchBuilder) -> ProcessEdit {
        let edit = self.renumber(note);
        let number = self.processes;
        let prefix = ProcessNote::name_prefix(note.rank);
        out.push(&note.to_event(number));
        if note.name.is_none() {
            let name = match id {
                Id::Text(text) if !text.is_empty() => format!("{prefix}{text}"),
                _ => format!("{prefix}process {id}"),
            };
            out.push(
                &NewEvent::metadata(PROCESS_NAME)
                    .on(number, 0)
                    .arg("name", name.trim_end()),
            );
        }
        if note.sort_index.is_none() {
            out.push(
                &NewEvent::metadata(PROCESS_SORT_INDEX)
                    .on(number, 0)
                    .arg("sort_index", number),
            );
        }
        ProcessEdit {
            name_prefix: Some(prefix),
            ..edit
        }
    }
}
