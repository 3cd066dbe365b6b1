//! Many traces as one source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracereel_builder::BatchBuilder;
use tracereel_dialects::{facts, merged};
use tracereel_model::{
    Batch, DeviceInfo, DeviceType, Error, Facts, Notes, Result, Source, Summary,
};
use tracereel_timeline::SharedTrace;

use super::align::{Aligner, Collectives};
use super::numbering::RankNumbering;
use super::properties::PropertyKeys;
use super::survey::RankSurvey;
use crate::cut::Cut;
use crate::ranks::{Direction, ProcessNote, RankEdit};
use crate::selection::Selection;

/// How to bring the ranks' clocks together, beyond applying each one's base time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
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

struct Ranked {
    /// That of its processes that state none.
    rank: u32,
    name: PathBuf,
    trace: SharedTrace,
}

impl Ranked {
    fn summary(&self) -> &Summary {
        self.trace.summary()
    }

    fn is_merged(&self) -> bool {
        !self.summary().process_ranks.is_empty()
    }

    fn base_time_ns(&self) -> i64 {
        self.summary().facts.base_time_ns.unwrap_or(0)
    }

    fn absolute_start_ns(&self) -> i64 {
        self.summary()
            .span()
            .start_ns
            .saturating_add(self.base_time_ns())
    }

    /// One of its devices, as the merged trace describes it.
    fn describe(&self, mut device: DeviceInfo, used: &BTreeSet<u32>) -> DeviceInfo {
        if device.rank.is_none() {
            device.rank = Some(self.rank);
            if used.contains(&device.device) {
                let device_type = self
                    .summary()
                    .streams
                    .known_type(device.device)
                    .unwrap_or(DeviceType::UNKNOWN);
                device
                    .properties
                    .insert(merged::DEVICE_TYPE.to_owned(), device_type.0.into());
            }
        }
        device
    }
}

/// Orders the inputs by rank. Those that state none take the lowest free ranks, in the order given.
fn by_rank(inputs: Vec<MergeInput>, notes: &mut Notes) -> Vec<Ranked> {
    let taken: BTreeSet<_> = inputs
        .iter()
        .flat_map(|input| input.trace.summary().ranks())
        .collect();
    let mut free = (0..=u32::MAX).filter(|rank| !taken.contains(rank));
    let mut ranked = Vec::new();
    for MergeInput { name, trace } in inputs {
        let rank = trace.summary().ranks().first().copied().unwrap_or_else(|| {
            let rank = free.next().unwrap_or_default();
            notes.remark(&format!(
                "{} states no rank, and is taken as rank {rank}",
                name.display()
            ));
            rank
        });
        ranked.push(Ranked { rank, name, trace });
    }
    ranked.sort_by_key(|input| input.rank);
    for (first, second) in ranked.iter().zip(ranked.iter().skip(1)) {
        if first.rank == second.rank {
            notes.remark(&format!(
                "{} and {} are both rank {}",
                first.name.display(),
                second.name.display(),
                first.rank
            ));
        }
    }
    ranked
}

/// The rank that is being read.
struct Current {
    input: Ranked,
    cut: Cut,
    edit: RankEdit,
}

/// Many traces as one source.
pub struct Merge {
    unread: std::vec::IntoIter<Ranked>,
    current: Option<Current>,
    selection: Selection,
    folder: PathBuf,
    aligner: Option<Aligner>,
    base_time_ns: i64,
    /// The earliest absolute time in any input.
    start_ns: i64,
    numbering: RankNumbering,
    keys: PropertyKeys,
    builder: BatchBuilder,
    /// Until the selection matches anything, the summaries to describe in an error.
    unmatched: Option<Vec<Summary>>,
}

impl Merge {
    /// Orders the inputs by rank. Those that state none take the lowest free ranks, in the order given.
    pub fn new(
        inputs: Vec<MergeInput>,
        selection: &Selection,
        align: Align,
        folder: &Path,
    ) -> Self {
        let mut builder = BatchBuilder::default();
        let inputs = by_rank(inputs, &mut builder.facts.notes);
        // With the earliest base, no time turns negative.
        let base_time_ns = inputs.iter().map(Ranked::base_time_ns).min().unwrap_or(0);
        builder.facts.source = Some("merged traces".to_owned());
        builder.facts.base_time_ns = Some(base_time_ns).filter(|&base| base != 0);
        Self {
            start_ns: inputs
                .iter()
                .map(Ranked::absolute_start_ns)
                .min()
                .unwrap_or(0),
            unread: inputs.into_iter(),
            current: None,
            selection: selection.clone(),
            folder: folder.to_owned(),
            aligner: (align == Align::Collectives).then(Aligner::default),
            base_time_ns,
            numbering: RankNumbering::default(),
            keys: PropertyKeys::default(),
            builder,
            unmatched: Some(Vec::new()),
        }
    }

    /// Surveys a rank, and writes what the merged trace is to say of it. `None` if none of it is selected.
    fn begin(&mut self, input: Ranked) -> Result<Option<Current>> {
        if let Some(summaries) = &mut self.unmatched {
            let facts = Facts {
                rank: Some(input.rank),
                ..Facts::default()
            };
            summaries.push(Summary {
                facts,
                ..input.summary().clone()
            });
        }
        if !input.is_merged() && !self.selection.admits_rank(Some(input.rank)) {
            return Ok(None);
        }
        let (survey, shift_ns) = self.survey(&input)?;
        let selection = self.selection_for(&input, shift_ns);
        let cut = Cut::new(Arc::clone(&input.trace), &selection, &self.folder)?.without_unmerging();
        if !cut.matches() {
            self.builder.facts.notes.remark(&format!(
                "the selection matches nothing in {}",
                input.name.display()
            ));
            return Ok(None);
        }
        self.unmatched = None;
        if !input.is_merged() {
            for property in facts::unstated(&input.summary().facts, &survey.keys) {
                self.builder
                    .push_property(self.keys.of_rank(input.rank, property));
            }
        }
        let mut edit = self.announce_processes(&input, survey);
        edit.time_offset = input
            .base_time_ns()
            .wrapping_sub(self.base_time_ns)
            .wrapping_add(shift_ns);
        edit.zero_is_lost = input.summary().lost_timestamps() > 0;
        Ok(Some(Current { input, cut, edit }))
    }

    /// Also tells what to add to the rank's times to align its clock.
    fn survey(&mut self, input: &Ranked) -> Result<(RankSurvey, i64)> {
        if input.is_merged() && self.aligner.is_some() {
            return Err(Error::invalid(
                "it is already merged, so its ranks cannot be aligned; merge the original traces",
            ));
        }
        let mut survey = RankSurvey::default();
        let mut collectives = Collectives::default();
        for index in 0..input.trace.outlines().len() {
            let batch = input.trace.batch(index)?;
            survey.add(&batch);
            if self.aligner.is_some() {
                collectives.add(&batch, input.base_time_ns());
            }
        }
        let Some(aligner) = &mut self.aligner else {
            return Ok((survey, 0));
        };
        let Some(shift_ns) = aligner.shift(survey.host.take(), collectives) else {
            return Err(Error::invalid(
                "it shares no collective with the ranks before it, so its clock cannot be aligned",
            ));
        };
        self.builder
            .facts
            .notes
            .remark(&format!("rank {} is shifted by {shift_ns} ns", input.rank));
        Ok((survey, shift_ns))
    }

    /// The selection's times count from the start of all ranks, and a cut's from the start of its own.
    fn selection_for(&self, input: &Ranked, shift_ns: i64) -> Selection {
        let late_ns = input
            .absolute_start_ns()
            .saturating_add(shift_ns)
            .saturating_sub(self.start_ns);
        let mut selection = self.selection.clone();
        selection.from_ns = selection.from_ns.map(|time| time.saturating_sub(late_ns));
        selection.to_ns = selection.to_ns.map(|time| time.saturating_sub(late_ns));
        if !input.is_merged() {
            selection.ranks.clear();
        }
        selection
    }

    fn announce_processes(&mut self, input: &Ranked, survey: RankSurvey) -> RankEdit {
        let id_offset = self.numbering.id_offset(&survey.id_range());
        let has_unsigned_ids = survey.has_unsigned_ids();
        let ranks = &input.summary().process_ranks;
        let mut processes: Vec<_> = survey.processes.into_iter().collect();
        processes.sort_by_key(|(id, process)| (ranks.get(id), process.sort_index.unwrap_or(0)));
        let mut edit = RankEdit::default();
        for (id, own) in processes {
            let note = ProcessNote {
                rank: input.rank,
                id_offset,
                has_unsigned_ids,
                ..own
            };
            let process = if ranks.contains_key(&id) {
                self.numbering.renumber(&note)
            } else {
                self.numbering.announce(&id, &note, &mut self.builder)
            };
            edit.processes.insert(id, process);
        }
        edit
    }

    fn add(&mut self, current: &Current, mut batch: Batch) -> Result<()> {
        let input = &current.input;
        self.builder.facts.notes.absorb(&batch.facts.notes);
        if !batch.facts.devices.is_empty() {
            let used = input.summary().streams.keys().map(|id| id.device).collect();
            let devices = batch
                .facts
                .devices
                .drain(..)
                .map(|device| input.describe(device, &used));
            self.builder.facts.devices.extend(devices);
        }
        for property in batch.properties.drain(..) {
            if !input.is_merged() {
                self.builder
                    .push_property(self.keys.of_rank(input.rank, property));
            } else if let Some(property) = self.keys.of_merged(input.rank, property) {
                self.builder.push_property(property);
            }
        }
        current
            .edit
            .apply(batch, Direction::Merge(input.summary()), &mut self.builder)
    }
}

impl Source for Merge {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        while !self.builder.is_full() {
            if let Some(mut current) = self.current.take() {
                if let Some(batch) = current.cut.next_batch()? {
                    self.add(&current, batch)?;
                    self.current = Some(current);
                }
            } else if let Some(input) = self.unread.next() {
                let name = input.name.clone();
                self.current = self.begin(input).map_err(|error| error.in_file(name))?;
            } else {
                break;
            }
        }
        if let Some(summaries) = &self.unmatched {
            return Err(Selection::no_match(summaries));
        }
        Ok(if self.builder.says_nothing() {
            None
        } else {
            Some(self.builder.take())
        })
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::{Kind, NewEvent};

    use super::*;
    use crate::testing::{collect, kernel, lines_of, trace_of};

    fn merge(traces: [&SharedTrace; 2]) -> SharedTrace {
        let inputs = traces.map(|trace| MergeInput {
            name: PathBuf::new(),
            trace: Arc::clone(trace),
        });
        collect(&mut Merge::new(
            inputs.into(),
            &Selection::default(),
            Align::None,
            &std::env::temp_dir(),
        ))
    }

    #[test]
    fn a_cut_of_one_rank_gives_back_its_ids_and_names_as_they_were_spelt() {
        let rank = trace_of(&[
            NewEvent::metadata("process_name")
                .on("007", 0)
                .arg("name", "first"),
            NewEvent::metadata("process_name")
                .on("007", 0)
                .arg("name", "second"),
            NewEvent::new(Kind::ASYNC_BEGIN, "a", 1)
                .on("007", 0)
                .attribute("id", "0x00AB"),
            NewEvent::new(Kind::ASYNC_END, "a", 2).attribute("id", "request"),
            NewEvent::metadata("process_sort_index")
                .on(0, 0)
                .arg("sort_index", -4),
            NewEvent::metadata("process_sort_index")
                .on(0, 0)
                .arg("sort_index", 8),
            NewEvent::new(Kind::FLOW_START, "a", 1).attribute("id", -5),
            NewEvent::new(Kind::FLOW_START, "a", 1).attribute("id", u64::MAX - 9),
            kernel("gemm", 5, 5).arg("correlation", 9),
        ]);
        let selection = Selection {
            ranks: vec![1],
            ..Selection::default()
        };
        let mut cut = Cut::new(merge([&rank, &rank]), &selection, &std::env::temp_dir()).unwrap();
        assert_eq!(lines_of(&collect(&mut cut)), lines_of(&rank));
    }

    #[test]
    fn an_annotation_keeps_the_device_of_its_own_rank() {
        let annotation = NewEvent::span("note", 5, 5)
            .category("gpu_user_annotation")
            .on(0, 7);
        let of_hip = NewEvent::span("gemm", 5, 5)
            .category("kernel")
            .on(0, 7)
            .arg("kind", "Dispatch");
        let merged = merge([
            &trace_of(&[kernel("gemm", 5, 5), annotation.clone()]),
            &trace_of(&[of_hip, annotation]),
        ]);
        let streams: Vec<_> = merged
            .summary()
            .streams
            .iter()
            .map(|(id, &count)| (id.to_string(), count))
            .collect();
        assert_eq!(streams, [("cuda:0".to_owned(), 2), ("hip:0".to_owned(), 2)]);
    }
}
