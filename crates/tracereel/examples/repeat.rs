//! Makes a long trace for benchmarks by repeating one with shifted times and ids: `repeat TRACE TIMES > long.json`.

use tracereel::model::{Batch, Sink, SlotType, Summary};
use tracereel::{Input, Job};
use tracereel_chrome::ChromeSink;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, path, times] = &*Vec::from_iter(std::env::args()) else {
        return Err("usage: repeat TRACE TIMES".into());
    };
    let mut source = Input::open(path, &Job::default())?.source()?;
    let mut batches =
        std::iter::from_fn(|| source.next_batch().transpose()).collect::<Result<Vec<_>, _>>()?;
    let mut summary = Summary::default();
    batches.iter().for_each(|batch| _ = summary.add(batch));
    let mut sink = ChromeSink::new(std::io::stdout());
    for _ in 0..times.parse()? {
        for batch in &mut batches {
            sink.write_batch(batch)?;
            shift(batch, summary.span().duration_ns() + 1000, summary.events() as i64);
        }
    }
    sink.close()?;
    Ok(())
}

fn shift(batch: &mut Batch, time_ns: i64, ids: i64) {
    let pool = &batch.tables.pool;
    let is_id = |(key, slot_type)| {
        slot_type == SlotType::Int
            && ["id", "Idx", "correlation"].iter().any(|end| pool.text(key).ends_with(end))
    };
    let id_slots: Vec<Vec<bool>> =
        batch.sites().map(|site| site.layout().slots().map(is_id).collect()).collect();
    let are_ids = batch.rows.sites.iter().flat_map(|&site| &id_slots[site as usize]);
    batch.rows.slots.iter_mut().zip(are_ids).filter(|(_, is_id)| **is_id).for_each(|(slot, _)| *slot += ids);
    batch.rows.starts.iter_mut().for_each(|start| *start += time_ns);
    (batch.facts, batch.properties) = Default::default();
}
