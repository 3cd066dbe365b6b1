//! Carries the site of an end to the batch of its begin. There can be as many as there are ends, so
//! they are kept with the payloads, and so is each value that they share, once for a batch.

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use tracereel_model::{Error, Field, Holds, Pool, Result, Site, Tables, ValueId};

use crate::payload::{Payload, Payloads};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredField {
    key: Payload,
    /// Empty unless it holds a constant.
    constant: Payload,
    depth: u8,
    /// A position in [`Holds::ALL`].
    holds: u8,
}

/// Stores the sites of one batch.
#[derive(Default)]
pub struct EndSiteWriter {
    values: HashMap<ValueId, Payload>,
}

impl EndSiteWriter {
    pub fn store(
        &mut self,
        site: Site<'_>,
        pool: &Pool,
        payloads: &mut Payloads,
    ) -> Result<Payload> {
        let layout = site.layout();
        let mut fields = Vec::new();
        for (index, field) in layout.fields().iter().enumerate() {
            let constant = match field.holds {
                Holds::Constant => site.constants()[layout.position_of(index)],
                _ => ValueId::ABSENT,
            };
            let holds = Holds::ALL.iter().position(|&holds| holds == field.holds);
            fields.push(StoredField {
                key: self.store_value(field.key, pool, payloads)?,
                constant: self.store_value(constant, pool, payloads)?,
                depth: field.depth,
                holds: holds.expect("every way is listed") as u8,
            });
        }
        payloads.store(bytemuck::cast_slice(&fields))
    }

    fn store_value(
        &mut self,
        id: ValueId,
        pool: &Pool,
        payloads: &mut Payloads,
    ) -> Result<Payload> {
        if let Some(&stored) = self.values.get(&id) {
            return Ok(stored);
        }
        let stored = payloads.store(pool.packed(id))?;
        self.values.insert(id, stored);
        Ok(stored)
    }
}

/// The fields and constants of an end, with their values in the pool of its begin's batch.
#[derive(Default)]
pub struct EndFields {
    pub fields: Vec<Field>,
    pub constants: Vec<ValueId>,
}

/// Loads sites into one batch.
#[derive(Default)]
pub struct EndSiteReader {
    values: HashMap<Payload, ValueId>,
}

impl EndSiteReader {
    pub fn load(
        &mut self,
        stored: &Payload,
        tables: &mut Tables,
        payloads: &Payloads,
    ) -> Result<EndFields> {
        let mut scratch = Vec::new();
        let stored: &[StoredField] = bytemuck::cast_slice(payloads.load(stored, &mut scratch)?);
        let mut end = EndFields::default();
        for field in stored {
            let holds = Holds::ALL[usize::from(field.holds)];
            let key = self.load_value(&field.key, tables, payloads)?;
            end.fields.push(Field {
                key,
                depth: field.depth,
                holds,
            });
            if holds == Holds::Constant {
                end.constants
                    .push(self.load_value(&field.constant, tables, payloads)?);
            }
        }
        Ok(end)
    }

    fn load_value(
        &mut self,
        stored: &Payload,
        tables: &mut Tables,
        payloads: &Payloads,
    ) -> Result<ValueId> {
        if let Some(&id) = self.values.get(stored) {
            return Ok(id);
        }
        let packed = payloads.load(stored, &mut Vec::new())?.to_vec();
        let alone = Pool::from_bytes(packed)
            .ok_or_else(|| Error::invalid("a temporary file has changed"))?;
        let value = alone.get(alone.last_id());
        let id = value.map_or(ValueId::ABSENT, |value| tables.pool.push(value));
        self.values.insert(*stored, id);
        Ok(id)
    }
}
