//! The one rule for when two events share a site.

use tracereel_model::{Interner, KernelStats, Site, SiteRecord, Tables, ValueId};

/// Finds the sites of one batch's tables by their content, and adds those that are new.
#[derive(Default)]
pub struct SiteIndex {
    /// Numbered as the sites are, so no site may reach the tables in any other way.
    keys: Interner,
    key: Vec<u8>,
}

impl SiteIndex {
    /// The number of the site with this kind, layout, name, category, track and constants, and whether it is new.
    ///
    /// The rest of a new site's record is what its producer means by those.
    pub fn find_or_add(
        &mut self,
        tables: &mut Tables,
        record: SiteRecord,
        constants: &[ValueId],
    ) -> (u32, bool) {
        self.set_key(&record, constants);
        let (number, is_new) = self.keys.intern(&self.key);
        if is_new {
            tracereel_dialects::add_site(tables, record, constants);
        }
        (number, is_new)
    }

    /// Like [`find_or_add`](Self::find_or_add), for a copy of a site that keeps what is known of the `original`,
    /// which can be more than its own event says.
    pub(crate) fn find_or_copy(
        &mut self,
        tables: &mut Tables,
        record: SiteRecord,
        constants: &[ValueId],
        original: Site<'_>,
    ) -> u32 {
        self.set_key(&record, constants);
        if let Some(device) = record.device {
            self.key.extend(device.device_type.0.to_le_bytes());
            self.key.extend(device.device.to_le_bytes());
        }
        let kernel: Option<KernelStats> = original.kernel().copied();
        if let Some(stats) = &kernel {
            stats.put_key(&mut self.key);
        }
        let (number, is_new) = self.keys.intern(&self.key);
        if is_new {
            tables.push_site(record, constants, kernel);
        }
        number
    }

    fn set_key(&mut self, record: &SiteRecord, constants: &[ValueId]) {
        self.key.clear();
        self.key.push(record.kind.0);
        self.key.extend(record.layout.to_le_bytes());
        let identity = [
            record.name,
            record.category,
            record.track.process,
            record.track.thread,
        ];
        for id in identity.iter().chain(constants) {
            self.key.extend(id.0.to_le_bytes());
        }
    }
}
