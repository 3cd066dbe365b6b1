//! Makes a long trace for benchmarks by repeating one with shifted times and ids: `repeat TRACE TIMES > long.json`.

use tracereel::model::{Batch, Contents, Facts, Sink, SlotType};
use tracereel::{Input, Job};
use tracereel_chrome::ChromeSink;

/// The pause between two repeats.
const GAP_NS: i64 = 1000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, times] = &*Vec::from_iter(std::env::args()) else {
        return Err("usage: repeat TRACE TIMES".into());
    };
    let job = Job::default();
    let info = tracereel::info(path.as_ref(), &job)?;
    let mut batches: Vec<Batch> = Input::open(path, &job)?
        .source()?
        .collect::<Result<_, _>>()?;
    let mut sink = ChromeSink::new(std::io::stdout());
    for _ in 0..times.parse()? {
        for batch in &mut batches {
            sink.write_batch(batch)?;
            let time_ns = info.span_ns.unwrap_or(0) + GAP_NS;
            *batch = std::mem::take(batch)
                .edited(|contents| shift(contents, time_ns, info.events as i64))?;
            batch.facts = Facts::default();
            batch.properties.clear();
        }
    }
    sink.close()?;
    Ok(())
}

fn shift(contents: &mut Contents, time_ns: i64, ids: i64) {
    let pool = &contents.tables.pool;
    let is_id = |(key, slot_type)| {
        slot_type == SlotType::Int
            && ["id", "Idx", "correlation"]
                .iter()
                .any(|end| pool.text(key).ends_with(end))
    };
    let id_slots: Vec<Vec<bool>> = contents
        .sites()
        .map(|site| site.layout().slots().map(is_id).collect())
        .collect();
    let rows = &mut contents.rows;
    let are_ids = rows.sites.iter().flat_map(|&site| &id_slots[site as usize]);
    for (slot, &is_id) in rows.slots.iter_mut().zip(are_ids) {
        if is_id {
            *slot += ids;
        }
    }
    for start in &mut rows.starts {
        *start += time_ns;
    }
}
