//! Commands against a plain model of a trace, through each format, with batch boundaries everywhere.

mod invent;
mod model;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;
use tracereel::{Align, GroupBy, Input, Job, Selection, StatsOptions, Writer};
use tracereel_builder::BatchBuilder;
use tracereel_timeline::JoinSurvey;

use crate::model::{Event, Model, Picture, Totals};

const OUTPUT_FORMATS: [&str; 3] = ["json", "reel", "pftrace"];
const NS_PER_US: i64 = 1000;

/// A folder for one case's files.
struct Bench {
    folder: tempfile::TempDir,
    job: Job,
}

impl Bench {
    fn new() -> Self {
        let mut job = Job::default();
        job.overwrite = true;
        Self {
            folder: tempfile::tempdir().unwrap(),
            job,
        }
    }

    fn path(&self, name: &str, extension: &str) -> PathBuf {
        self.folder.path().join(name).with_extension(extension)
    }

    /// The trace as JSON and as Perfetto, and each of those as a capture of tiny chunks.
    fn inputs(&self, name: &str, events: &[Event], chunk_events: usize) -> [PathBuf; 4] {
        let json = self.path(name, "json");
        let perfetto = self.path(name, "pftrace");
        fs::write(&json, serde_json::to_vec(events).unwrap()).unwrap();
        tracereel::convert(&json, &perfetto, None, &self.job).unwrap();
        [
            self.in_chunks(&json, chunk_events),
            self.in_chunks(&perfetto, chunk_events),
            json,
            perfetto,
        ]
    }

    fn in_chunks(&self, trace: &Path, chunk_events: usize) -> PathBuf {
        let capture = trace.with_added_extension("reel");
        let mut writer = Writer::new(File::create(&capture).unwrap()).unwrap();
        let mut source = Input::open(trace, &self.job).unwrap().source().unwrap();
        while let Some(batch) = source.next_batch().unwrap() {
            for first in (0..batch.len()).step_by(chunk_events) {
                let mut chunk = BatchBuilder::default();
                chunk.copy_rows(&batch, first..batch.len().min(first + chunk_events));
                writer.append(&chunk.take()).unwrap();
            }
        }
        writer.finish().unwrap();
        capture
    }

    /// A capture after the join that a Perfetto trace gets.
    fn joined(&self, capture: &Path) -> PathBuf {
        let batches = || Input::open(capture, &self.job).unwrap().source().unwrap();
        let mut survey = JoinSurvey::new(self.folder.path());
        for batch in batches() {
            survey.add(&batch.unwrap()).unwrap();
        }
        let mut joiner = survey.into_joiner().unwrap();
        let output = self.path("joined", "reel");
        let mut writer = Writer::new(File::create(&output).unwrap()).unwrap();
        for batch in batches() {
            let (joined, _) = joiner.join(&batch.unwrap(), 0, |_| false).unwrap();
            writer.append(&joined).unwrap();
        }
        writer.finish().unwrap();
        output
    }

    /// What the model sees in an output.
    fn picture(&self, output: &Path) -> Picture {
        #[derive(Deserialize)]
        struct Document {
            #[serde(rename = "traceEvents")]
            events: Vec<Event>,
        }
        let json = self.path("read back", "json");
        tracereel::convert(output, &json, None, &self.job).unwrap();
        let document: Document = serde_json::from_slice(&fs::read(json).unwrap()).unwrap();
        Model::of(&document.events).picture()
    }

    fn totals(&self, input: &Path, by: GroupBy) -> BTreeMap<String, Totals> {
        let mut options = StatsOptions::default();
        options.by = by;
        let (stats, _) = tracereel::stats(&[input.to_owned()], &options, &self.job).unwrap();
        let mut rows = BTreeMap::new();
        for row in stats.rows {
            let totals = Totals {
                count: row.count,
                total: row.total_ns / NS_PER_US,
                self_time: row.self_ns / NS_PER_US,
            };
            assert!(
                rows.insert(row.name, totals).is_none(),
                "two rows have one name"
            );
        }
        rows
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn convert_keeps_every_slice_and_arrow(events in invent::trace(), chunk_events in 1..6usize) {
        let bench = Bench::new();
        let expected = Model::of(&events).picture();
        for input in bench.inputs("in", &events, chunk_events) {
            for format in OUTPUT_FORMATS {
                let output = bench.path("out", format);
                tracereel::convert(&input, &output, None, &bench.job).unwrap();
                prop_assert_eq!(&bench.picture(&output), &expected, "{:?} to {}", input, format);
            }
        }
    }

    #[test]
    fn joining_begins_with_ends_keeps_every_slice_and_arrow(events in invent::trace(), chunk_events in 1..6usize) {
        let bench = Bench::new();
        let [in_chunks, ..] = bench.inputs("in", &events, chunk_events);
        let output = bench.joined(&in_chunks);
        prop_assert_eq!(bench.picture(&output), Model::of(&events).picture());
        prop_assert!(!tracereel::info(&output, &bench.job).unwrap().types.contains_key("end"));
    }

    #[test]
    fn stats_gives_the_total_and_self_time_of_each_name_and_step(events in invent::trace(), chunk_events in 1..6usize) {
        let bench = Bench::new();
        let model = Model::of(&events);
        let by_name = model.totals(|slice| slice.shown.name.clone());
        let by_step = model.totals(|slice| model.step_of(slice).map_or("no step".to_owned(), |step| format!("step {step}")));
        for input in bench.inputs("in", &events, chunk_events) {
            prop_assert_eq!(&bench.totals(&input, GroupBy::Name), &by_name, "{:?}", input);
            prop_assert_eq!(&bench.totals(&input, GroupBy::Step), &by_step, "{:?}", input);
        }
    }

    #[test]
    fn cut_takes_a_step_with_the_kernels_that_it_launched(
        events in invent::trace(),
        chunk_events in 1..6usize,
        step in any::<prop::sample::Index>(),
    ) {
        let bench = Bench::new();
        let model = Model::of(&events);
        let step = *step.get(&model.steps());
        let mut selection = Selection::default();
        selection.steps = Some(step..=step);
        for input in bench.inputs("in", &events, chunk_events) {
            for format in OUTPUT_FORMATS {
                let output = bench.path("out", format);
                tracereel::cut(&input, &output, None, &selection, &bench.job).unwrap();
                prop_assert_eq!(bench.picture(&output), model.picture_of_step(step), "{:?} to {}", input, format);
            }
        }
    }

    #[test]
    fn merge_keeps_ranks_apart_and_cut_gives_one_back(
        first in invent::trace(),
        second in invent::trace(),
        chunk_events in 1..6usize,
    ) {
        let bench = Bench::new();
        let of_second = Model::of(&second).picture();
        let of_both = Model::of(&first).picture().beside(of_second.clone());
        let mut second_rank = Selection::default();
        second_rank.ranks = vec![1];
        let inputs = bench.inputs("first", &first, chunk_events).into_iter().zip(bench.inputs("second", &second, chunk_events));
        for ranks in inputs.map(<[PathBuf; 2]>::from) {
            for format in OUTPUT_FORMATS {
                let merged = bench.path("merged", format);
                let rank = bench.path("rank", "reel");
                tracereel::merge(&ranks, &merged, None, &Selection::default(), Align::None, &bench.job).unwrap();
                prop_assert_eq!(&bench.picture(&merged), &of_both, "{:?} to {}", ranks, format);
                tracereel::cut(&merged, &rank, None, &second_rank, &bench.job).unwrap();
                prop_assert_eq!(&bench.picture(&rank), &of_second, "{:?} through {}", ranks, format);
            }
        }
    }

    #[test]
    fn replay_gives_each_slice_in_order_of_start(events in invent::trace(), chunk_events in 1..6usize) {
        let bench = Bench::new();
        let expected: Vec<_> = Model::of(&events).picture().slices.iter().map(|slice| slice.start * NS_PER_US).collect();
        for input in bench.inputs("in", &events, chunk_events) {
            let output = bench.path("out", "ndjson");
            tracereel::replay::as_rows(&input, &output, None, &bench.job).unwrap();
            let text = fs::read_to_string(output).unwrap();
            let rows = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
            let slices = rows.filter(|row| row["kind"] == "span" || row["kind"] == "begin");
            let starts: Vec<_> = slices.map(|row| row["start_ns"].as_i64().unwrap()).collect();
            prop_assert_eq!(&starts, &expected, "{:?}", input);
        }
    }
}
