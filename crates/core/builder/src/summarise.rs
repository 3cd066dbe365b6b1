//! Counts batches into a [`Summary`].

use tracereel_dialects::kineto::step_number;
use tracereel_model::{
    AtZero, Batch, ChunkOutline, Facts, Kind, Rows, Section, Site, Span, Summary, keys,
};

/// The events of one site.
#[derive(Clone, Copy, Default)]
struct Tally {
    events: u64,
    nonzero_span: Span,
    at_zero: AtZero,
}

/// Counts the next batch of a trace in, and tells what it holds.
pub fn summarise(summary: &mut Summary, batch: &Batch) -> ChunkOutline {
    let section = batch
        .original
        .as_ref()
        .filter(|section| continues(section, summary));
    summary.original = section.map(|section| section.name.clone());
    summary.checkpoint = section.and_then(|section| section.checkpoint);
    summary.batches += 1;
    summary.facts.absorb(&batch.facts);

    let mut outline = ChunkOutline {
        events: batch.len() as u32,
        ..ChunkOutline::default()
    };
    if batch.facts != Facts::default() || !batch.properties.is_empty() {
        outline.contents |= ChunkOutline::LASTING;
    }
    for (site, tally) in batch
        .sites()
        .zip(tally(&batch.rows, batch.tables.sites.len()))
    {
        if tally.events > 0 && !site.is_blank() {
            add_site(summary, site, tally, &mut outline);
        }
    }
    for event in batch
        .events_where(|site| site.kind() == Kind::METADATA && site.name() == keys::PROCESS_RANK)
    {
        let stated = event.arg("rank").and_then(|rank| rank.as_i64());
        if let Some(rank) = stated.and_then(|rank| rank.try_into().ok()) {
            summary.process_ranks.insert(event.process(), rank);
        }
    }
    outline
}

/// Whether `section` is the next part of the original that the summary's batches restore.
fn continues(section: &Section, summary: &Summary) -> bool {
    let is_same_format = summary.batches == 0 || summary.original.as_ref() == Some(&section.name);
    let has_no_gap = match section.checkpoint {
        Some(checkpoint) => checkpoint.follows(summary.checkpoint.as_ref()),
        None => summary.checkpoint.is_none(),
    };
    is_same_format && has_no_gap
}

fn tally(rows: &Rows, sites: usize) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); sites];
    for ((&site, &start), &duration) in rows.sites.iter().zip(&rows.starts).zip(&rows.durations) {
        let tally = &mut tallies[site as usize];
        tally.events += 1;
        if start == 0 {
            tally.at_zero.add(AtZero {
                events: 1,
                latest_end_ns: duration,
            });
        } else {
            tally.nonzero_span = tally.nonzero_span.union(Span::of(start, duration));
        }
    }
    tallies
}

fn add_site(summary: &mut Summary, site: Site<'_>, tally: Tally, outline: &mut ChunkOutline) {
    if let Some(count) = summary.types.get_mut(site.type_name()) {
        *count += tally.events;
    } else {
        summary
            .types
            .insert(site.type_name().to_owned(), tally.events);
    }
    if let Some(device) = site.device() {
        summary.streams.add(device, tally.events);
    }
    if site.activity().is_on_device() {
        outline.contents |= ChunkOutline::ON_DEVICE;
    }
    let kind = site.kind();
    if !site.is_timed()
        || kind.is_async()
        || matches!(kind, Kind::COUNTER | Kind::BEGIN | Kind::END)
    {
        outline.contents |= ChunkOutline::LASTING;
    }
    if site.is_timed() {
        let span = tally.nonzero_span.union(tally.at_zero.span());
        outline.span = outline.span.union(span);
        summary.nonzero_span = summary.nonzero_span.union(tally.nonzero_span);
        summary.at_zero.add(tally.at_zero);
        if let Some(step) = step_number(site) {
            let known = summary.steps.entry(step).or_default();
            *known = known.union(span);
        }
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::NewEvent;

    use super::*;
    use crate::BatchBuilder;

    #[test]
    fn steps_ranks_and_types_add_up_over_batches() {
        let mut summary = Summary::default();
        let mut builder = BatchBuilder::default();
        for rank in 0..2 {
            builder.push(
                &NewEvent::metadata(keys::PROCESS_RANK)
                    .on(rank, 0)
                    .arg("rank", rank),
            );
            builder.push(&NewEvent::span("ProfilerStep#3", 10 + 20 * rank, 5).on(rank, 0));
            let outline = summarise(&mut summary, &builder.take());
            assert_eq!(outline.span, Span::of(10 + 20 * rank, 5));
        }
        assert_eq!(summary.steps[&3], Span::of(10, 25));
        assert_eq!(summary.ranks(), [0, 1]);
        assert_eq!(summary.types["span"], 2);
    }
}
