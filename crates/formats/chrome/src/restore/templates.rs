//! The text of each site, as its source wrote it.

use tracereel_json::{Hole, TemplateBuilder, Templates};
use tracereel_model::bytes::Cursor;
use tracereel_model::{Holds, SiteRecord, Tables, Value, ValueId, limits};

use super::value_texts::ValueTexts;
use crate::spelling::{Spelling, part};

/// Memory is set aside for no more templates than this, whatever a chunk claims.
const MOST_RESERVED: usize = 1 << 16;

/// Fixed text of a layout, and the [`part`] that follows it.
struct Fragment<'a> {
    text: &'a [u8],
    part: u8,
}

/// A template for each site.
pub fn build(tables: &Tables, spelling: &Spelling<&[u8]>) -> Option<Templates> {
    let values = ValueTexts::new(tables, spelling.values)?;
    let mut cursor = Cursor(spelling.layouts);
    let mut layouts = Vec::new();
    for _ in &tables.layouts {
        layouts.push(take_layout(&mut cursor)?);
    }
    let mut templates = TemplateBuilder::with_capacity(tables.sites.len().min(MOST_RESERVED));
    for site in &tables.sites {
        add_template(
            &mut templates,
            tables,
            site,
            &layouts[site.layout as usize],
            &values,
        )?;
    }
    Some(templates.finish())
}

fn take_layout<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<Fragment<'a>>> {
    let mut fragments = Vec::new();
    loop {
        let text = cursor.counted()?;
        let part = cursor.byte()?;
        fragments.push(Fragment { text, part });
        if part == part::END {
            return Some(fragments);
        }
    }
}

fn add_template(
    templates: &mut TemplateBuilder,
    tables: &Tables,
    site: &SiteRecord,
    fragments: &[Fragment<'_>],
    values: &ValueTexts,
) -> Option<()> {
    let mut fields = tables
        .layout_of(site)
        .fields()
        .iter()
        .filter(|field| field.holds != Holds::Map);
    let mut constants = tables.constants[tables.constants_of(site)].iter();
    let mut next_slot = 0;
    for &Fragment { text, part } in fragments {
        templates.text().extend_from_slice(text);
        let mut value = ValueId::ABSENT;
        match part {
            part::END => templates.end(),
            part::START => templates.hole(Hole::Start),
            part::DURATION => templates.hole(Hole::Duration),
            part::PHASE => templates.text().extend([b'"', site.kind.0, b'"']),
            part::NAME => value = site.name,
            part::CATEGORY => value = site.category,
            part::PROCESS => value = site.track.process,
            part::THREAD => value = site.track.thread,
            _ => match fields.next()?.holds {
                Holds::Slot(slot_type) => {
                    templates.value(Value::Varying(next_slot, slot_type));
                    next_slot += 1;
                }
                _ => value = *constants.next()?,
            },
        }
        templates.text().extend_from_slice(values.get(value));
        if templates.text().len() > limits::CHUNK_BYTES {
            return None;
        }
    }
    Some(())
}
