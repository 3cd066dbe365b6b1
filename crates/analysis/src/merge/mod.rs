//! Puts many traces on one timeline. Ranks are read one after another, so memory does not grow with their number.

mod align;
mod edit;
mod survey;
mod unmerge;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_json::facts;
use tracereel_model::{
    Batch, BatchBuilder, DeviceInfo, Error, Facts, Id, NewEvent, PROCESS_RANK, Property, Result, Source,
    Summary,
};
pub use unmerge::Unmerge;

use self::align::Aligner;
use self::edit::{Edit, ProcessEdit};
use self::survey::Survey;
use crate::scan::SharedTrace;
use crate::{Cut, Selection};

/// The rank and the original key of a top-level value of a merged trace, such as `rank 3/traceName`.
pub fn rank_of_key(key: &str) -> Option<(u32, &str)> {
    let (rank, key) = key.strip_prefix("rank ")?.split_once('/')?;
    Some((rank.parse().ok()?, key))
}

/// How to bring the ranks' clocks together, beyond applying each one's base time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Align {
    /// Nothing moves.
    #[default]
    None,
    /// Each host is shifted so that its collectives end when the first rank's do.
    Collectives,
}

/// One trace to merge.
pub struct MergeInput {
    /// What messages call it.
    pub name: PathBuf,
    /// The trace.
    pub trace: SharedTrace,
}

/// Many traces as one source.
pub struct Merge {
    /// Each with the rank of its processes that state none, last first.
    inputs: Vec<(u32, MergeInput)>,
    summaries: Vec<Summary>,
    selection: Selection,
    folder: PathBuf,
    aligner: Option<Aligner>,
    base_time_ns: i64,
    /// The earliest absolute time in any input.
    start_ns: i64,
    next_process: i64,
    next_id: i64,
    current: Option<(Cut, Edit, u32)>,
    builder: BatchBuilder,
    matches: bool,
}

fn absolute_start(summary: &Summary) -> i64 {
    summary.span().start_ns.saturating_add(summary.facts.base_time_ns.unwrap_or(0))
}

impl Merge {
    /// Orders the inputs by rank. Those that state none take the lowest free ranks, in the order given.
    pub fn new(inputs: Vec<MergeInput>, selection: &Selection, align: Align, folder: &Path) -> Self {
        let taken: BTreeSet<_> = inputs.iter().flat_map(|input| input.trace.summary().ranks()).collect();
        let mut free = (0..).filter(|rank| !taken.contains(rank));
        let mut builder = BatchBuilder::default();
        let facts = &mut builder.batch_mut().facts;
        let ranked = inputs.into_iter().map(|input| {
            let stated = input.trace.summary().ranks().first().copied();
            let rank = stated.or_else(|| free.next()).unwrap_or_default();
            if stated.is_none() {
                facts
                    .notes
                    .remark(&format!("{} states no rank, and is taken as rank {rank}", input.name.display()));
            }
            (rank, input)
        });
        let mut inputs: Vec<_> = ranked.collect();
        inputs.sort_by_key(|&(rank, _)| rank);
        for pair in inputs.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let (rank, names) = (pair[0].0, [0, 1].map(|index| pair[index].1.name.display()));
            facts.notes.remark(&format!("{} and {} are both rank {rank}", names[0], names[1]));
        }
        inputs.reverse();
        // With the earliest base, no time turns negative.
        let base_time_ns = inputs
            .iter()
            .map(|(_, input)| input.trace.summary().facts.base_time_ns.unwrap_or(0))
            .min()
            .unwrap_or(0);
        (facts.source, facts.base_time_ns) =
            (Some("merged traces".to_owned()), Some(base_time_ns).filter(|&base| base != 0));
        let start_ns =
            inputs.iter().map(|(_, input)| absolute_start(input.trace.summary())).min().unwrap_or(0);
        let (selection, folder, aligner) =
            (selection.clone(), folder.to_owned(), (align == Align::Collectives).then(Aligner::default));
        Self {
            inputs,
            summaries: Vec::new(),
            selection,
            folder,
            aligner,
            base_time_ns,
            start_ns,
            next_process: 1,
            next_id: 0,
            current: None,
            builder,
            matches: false,
        }
    }

    /// Surveys a rank, and writes what the merged trace is to say of it.
    fn begin(&mut self, rank: u32, MergeInput { name, trace }: MergeInput) -> Result<()> {
        let summary = trace.summary();
        let is_merged = !summary.process_ranks.is_empty();
        if !self.matches {
            self.summaries
                .push(Summary { facts: Facts { rank: Some(rank), ..Facts::default() }, ..summary.clone() });
        }
        if !is_merged && !self.selection.admits_rank(Some(rank)) {
            return Ok(());
        }
        if is_merged && self.aligner.is_some() {
            return Err(Error::invalid(
                "it is already merged, so its ranks cannot be aligned; merge the original traces",
            ));
        }
        let (mut survey, own_base) = (Survey::default(), summary.facts.base_time_ns.unwrap_or(0));
        for batch in (0..trace.outlines().len()).map(|index| trace.batch(index)) {
            let batch = batch?;
            survey.add(&batch);
            self.aligner.iter().for_each(|_| survey.collectives.add(&batch, own_base));
        }
        let notes = &mut self.builder.batch_mut().facts.notes;
        let mut shift = 0;
        if let Some(aligner) = &mut self.aligner {
            let unmatched = || {
                Error::invalid(
                    "it shares no collective with the ranks before it, so its clock cannot be aligned",
                )
            };
            shift = aligner
                .shift(survey.host.take(), std::mem::take(&mut survey.collectives))
                .ok_or_else(unmatched)?;
            notes.remark(&format!("rank {rank} is shifted by {shift} ns"));
        }
        let selection = Selection {
            ranks: if is_merged { self.selection.ranks.clone() } else { Vec::new() },
            ..self.selection.clone()
        };
        let cut =
            Cut::new(Arc::clone(&trace), &self.on_common_clock(selection, summary, shift), &self.folder)?
                .without_unmerging();
        if !cut.matches() {
            self.builder
                .batch_mut()
                .facts
                .notes
                .remark(&format!("the selection matches nothing in {}", name.display()));
            return Ok(());
        }
        self.matches = true;
        let id_offset = self.id_offset(survey.id_range.unwrap_or_default());
        if !is_merged {
            let unstated =
                facts::unstated(&Facts { rank: Some(rank), ..summary.facts.clone() }, &survey.keys);
            self.add_properties(rank, unstated);
        }
        let mut processes: Vec<_> = survey.processes.into_iter().collect();
        processes
            .sort_by_key(|(id, process)| (summary.process_ranks.get(id), process.sort_index.unwrap_or(0)));
        let processes = processes.into_iter().map(|(id, own)| {
            let edit = self.announce(
                rank,
                &id,
                ProcessEdit { id_offset, ..own },
                summary.process_ranks.contains_key(&id),
            );
            (id, edit)
        });
        let edit = Edit {
            processes: processes.collect(),
            time_offset: own_base.wrapping_sub(self.base_time_ns).wrapping_add(shift),
            zero_is_lost: summary.lost_timestamps() > 0,
            is_undoing: false,
        };
        self.current = Some((cut, edit, rank));
        Ok(())
    }

    /// What to add to a rank's linking ids, given their range, so that they meet no other rank's.
    fn id_offset(&mut self, (least, most): (i64, i64)) -> i64 {
        let offset = if self.next_id == 0 { Some(0) } else { self.next_id.checked_sub(least.min(0)) };
        let next = offset.and_then(|offset| offset.checked_add(most.max(0))?.checked_add(1));
        self.next_id = next.unwrap_or(self.next_id.max(1));
        // Ids that fill 64 bits are hashes, which cannot be laid end to end but can be scattered.
        const GOLDEN_RATIO: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;
        next.and(offset).unwrap_or(GOLDEN_RATIO.wrapping_mul(self.next_process - 1))
    }

    /// Makes `--from` and `--to`, which count from the start of all ranks, count from the start of one.
    fn on_common_clock(&self, selection: Selection, summary: &Summary, shift: i64) -> Selection {
        let late = absolute_start(summary).saturating_add(shift).saturating_sub(self.start_ns);
        let [from_ns, to_ns] =
            [selection.from_ns, selection.to_ns].map(|time| time.map(|time| time.saturating_sub(late)));
        Selection { from_ns, to_ns, ..selection }
    }

    /// Gives a process its new id, name and place, and notes its old ones so that they can be given back.
    fn announce(&mut self, rank: u32, id: &Id, own: ProcessEdit, has_rank: bool) -> ProcessEdit {
        let number = self.next_process;
        self.next_process += 1;
        let name = match (&own.name, id) {
            (Some(name), _) if has_rank => name.clone(),
            (Some(name), _) => format!("rank {rank}: {name}"),
            (None, Id::Text(text)) if !text.is_empty() => format!("rank {rank}: {text}"),
            (None, _) => format!("rank {rank}: process {id}").trim_end().to_owned(),
        };
        let about = |what| NewEvent::metadata(what).on(number, 0);
        let note = about(PROCESS_RANK)
            .arg("rank", rank)
            .optional_arg("process", Some(id.value()).filter(|_| *id != Id::Absent))
            .optional_arg("process name", own.name.as_deref())
            .optional_arg("process sort index", own.sort_index)
            .arg("id offset", own.id_offset);
        let missing = [
            (!has_rank, note),
            (own.name.is_none(), about("process_name").arg("name", &*name)),
            (own.sort_index.is_none(), about("process_sort_index").arg("sort_index", number)),
        ];
        missing
            .iter()
            .filter(|(is_missing, _)| *is_missing)
            .for_each(|(_, event)| _ = self.builder.push(event));
        ProcessEdit {
            id: Id::Number(number.into()),
            name: Some(name),
            sort_index: Some(number),
            id_offset: own.id_offset,
        }
    }

    fn add_properties(&mut self, rank: u32, properties: Vec<Property>) {
        let keyed = |Property { key, json }| Property {
            key: if rank_of_key(&key).is_some() { key } else { format!("rank {rank}/{key}") },
            json,
        };
        self.builder.batch_mut().properties.extend(properties.into_iter().map(keyed));
    }
}

impl Source for Merge {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        while !self.builder.batch().is_full() {
            let Some((cut, edit, rank)) = &mut self.current else {
                let Some((rank, input)) = self.inputs.pop() else { break };
                let name = input.name.clone();
                self.begin(rank, input).map_err(|error| error.in_file(name))?;
                continue;
            };
            let (rank, Some(mut batch)) = (*rank, cut.next_batch()?) else {
                self.current = None;
                continue;
            };
            let kept = edit.apply(&mut batch).into_iter().filter(|&row| !batch.event(row).is_blank());
            self.builder.copy_rows(&batch, kept);
            let facts = &mut self.builder.batch_mut().facts;
            facts.notes.absorb(&batch.facts.notes);
            facts.devices.extend(
                batch
                    .facts
                    .devices
                    .into_iter()
                    .map(|device| DeviceInfo { rank: device.rank.or(Some(rank)), ..device }),
            );
            self.add_properties(rank, batch.properties);
        }
        if !self.matches {
            return Err(self.selection.no_match(self.summaries.iter()));
        }
        let batch = self.builder.take();
        Ok((!batch.is_empty() || !batch.properties.is_empty() || batch.facts != Facts::default())
            .then_some(batch))
    }
}
