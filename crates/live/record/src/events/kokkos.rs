//! What later Kokkos calls need to know of earlier ones.

use std::sync::Arc;

use foldhash::HashMap;
use tracereel_model::NewEvent;
use tracereel_shims::callbacks::{
    ALLOCATE, CREATE_SECTION, DEALLOCATE, DESTROY_SECTION, INIT_LIBRARY, KOKKOS_INTERFACE_3_5,
    START_SECTION, STOP_SECTION, position,
};
use tracereel_shims::wire::WireRecord;

use super::open_batch::OpenBatch;
use crate::caller::Caller;

#[derive(Default)]
pub struct KokkosState {
    section_names: HashMap<u64, Arc<str>>,
    /// By the name of the space's counter.
    bytes_in_use: HashMap<String, i64>,
    pub has_old_device_ids: bool,
}

impl KokkosState {
    /// Takes in a call, and tells the name of the section that it is about, if any.
    #[inline]
    pub fn take(
        &mut self,
        caller: Caller,
        record: WireRecord<'_>,
        time_ns: i64,
        batch: &mut OpenBatch,
    ) -> Option<Arc<str>> {
        let section = || record.get(position::SECTION_ID);
        match record.id() {
            START_SECTION | STOP_SECTION => return self.section_names.get(&section()).cloned(),
            DESTROY_SECTION => return self.section_names.remove(&section()),
            CREATE_SECTION => self.add_section(record),
            ALLOCATE | DEALLOCATE => self.count_memory(caller, record, time_ns, batch),
            INIT_LIBRARY => {
                let version = record.get(position::INIT_LIBRARY_VERSION);
                self.has_old_device_ids = version <= KOKKOS_INTERFACE_3_5;
            }
            _ => {}
        }
        None
    }

    fn add_section(&mut self, record: WireRecord<'_>) {
        let id = record.get(position::NEW_SECTION_ID);
        let name = record.lossy_text(position::NEW_SECTION_NAME);
        self.section_names.insert(id, name.into());
    }

    /// Adds a sample to the counter of the space that an allocation is in.
    fn count_memory(
        &mut self,
        caller: Caller,
        record: WireRecord<'_>,
        time_ns: i64,
        batch: &mut OpenBatch,
    ) {
        let counter = record.lossy_text(position::ALLOCATION_SPACE) + " memory";
        let bytes = record.get(position::ALLOCATION_BYTES) as i64;
        let in_use = self.bytes_in_use.entry(counter.clone()).or_default();
        *in_use = if record.id() == ALLOCATE {
            in_use.wrapping_add(bytes)
        } else {
            in_use.wrapping_sub(bytes)
        };
        let sample = NewEvent::counter(&counter, time_ns, *in_use)
            .category("kokkos_memory")
            .on(caller.process, caller.thread);
        batch.push_event(&sample);
    }
}
