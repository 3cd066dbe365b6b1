//! Makes spans of begins and ends, and arrows of chains of flow ids, for a source that has neither.
//!
//! Perfetto is such a source. Its ends can come anywhere in a file, so one pass decides what
//! becomes of each event, and another rewrites the batches.

mod decide;
mod end_site;
mod rewrite;
mod span_site;

pub use self::decide::JoinSurvey;
pub use self::rewrite::{Fate, Joiner};

use tracereel_model::Result;

impl JoinSurvey {
    /// Ends the first pass.
    pub fn into_joiner(self) -> Result<Joiner> {
        Ok(Joiner::new(self.decide()?))
    }
}

#[cfg(test)]
mod tests {
    use tracereel_model::{Batch, Kind, NewEvent, Packer, keys, limits};

    use super::*;
    use crate::testing::batch_of;

    fn describe(batch: &Batch) -> Vec<String> {
        let lines = batch.events().map(|event| {
            let start = event.start_ns().unwrap();
            let end = event.end_ns().unwrap();
            format!(
                "{} {} {start}..{end} {:?}",
                event.kind(),
                event.name(),
                event.fields()
            )
        });
        lines.collect()
    }

    fn join_in_batches(events: &[NewEvent<'_>], length: usize) -> Vec<String> {
        let batches: Vec<_> = events.chunks(length).map(batch_of).collect();
        let mut survey = JoinSurvey::new(&std::env::temp_dir());
        for batch in &batches {
            survey.add(batch).unwrap();
        }
        let mut joiner = survey.into_joiner().unwrap();
        let mut lines = Vec::new();
        for batch in batches {
            let (joined, _) = joiner.join(&batch, 0, |_| false).unwrap();
            lines.extend(describe(&joined));
        }
        lines
    }

    /// The joined events, which must be the same in one batch as in many.
    fn join(events: &[NewEvent<'_>]) -> Vec<String> {
        let lines = join_in_batches(events, 1);
        assert_eq!(join_in_batches(events, events.len()), lines);
        lines
    }

    fn flow(kind: Kind, time: i64) -> NewEvent<'static> {
        NewEvent::new(kind, "flow", time).attribute("id", 7)
    }

    #[test]
    fn begins_that_all_precede_their_ends_get_the_right_ones() {
        let begin = |name, time| NewEvent::new(Kind::BEGIN, name, time);
        let end = |time| NewEvent::new(Kind::END, "", time);
        let lines = join(&[
            begin("a", 1),
            begin("b", 5),
            begin("open", 9),
            end(3),
            end(8),
            end(0),
        ]);
        assert_eq!(
            lines,
            [
                "span a 1..3 {}",
                "span b 5..8 {}",
                "begin open 9..9 {}",
                "end  0..0 {}"
            ]
        );
    }

    #[test]
    fn an_end_replaces_arguments_and_completes_the_thread_clock() {
        let map = |key| {
            let mut packer = Packer::default();
            packer.open_map();
            packer.push_member(key, true.into());
            packer.close();
            packer
        };
        let begin = NewEvent::new(Kind::BEGIN, "a", 1)
            .attribute(keys::THREAD_TIME, 10)
            .arg("k", 1)
            .arg("m", map("x").value());
        let end = NewEvent::new(Kind::END, "", 9)
            .attribute(keys::THREAD_TIME, 14)
            .arg("new", "text")
            .arg("m", map("y").value())
            .arg("k", 2);
        let args =
            r#"{"k": Int(2), "m": Map({"x": Bool(true), "y": Bool(true)}), "new": Text("text")}"#;
        let expected =
            format!(r#"span a 1..9 {{"tts": Int(10), "tdur": Int(4), "args": Map({args})}}"#);
        assert_eq!(join(&[begin, end]), [expected]);
    }

    #[test]
    fn a_batch_that_its_ends_would_overfill_is_joined_in_parts() {
        let long = |index: i64| format!("{index}{}", "x".repeat(limits::BATCH_BYTES / 2));
        let begin = |time| NewEvent::new(Kind::BEGIN, "a", time);
        let end = |time| NewEvent::new(Kind::END, "", time).arg("text", &long(time));
        let begins = batch_of(&[0, 2, 4, 6].map(begin));
        let mut survey = JoinSurvey::new(&std::env::temp_dir());
        survey.add(&begins).unwrap();
        survey.add(&batch_of(&[1, 3, 5, 7].map(end))).unwrap();
        let mut joiner = survey.into_joiner().unwrap();
        let (first, _) = joiner.join(&begins, 0, |_| true).unwrap();
        let (second, _) = joiner.join(&begins, first.len(), |_| true).unwrap();
        // The longest text does not count, so it takes three to fill a batch.
        assert_eq!([first.len(), second.len()], [3, 1]);
        assert!(second.event(0).arg("text").unwrap().as_str() == Some(&long(7)));
    }

    #[test]
    fn a_chain_starts_at_its_earliest_link_which_can_be_on_an_end() {
        let lines = join(&[
            flow(Kind::FLOW_END, 20),
            flow(Kind::FLOW_END, 30),
            NewEvent::new(Kind::BEGIN, "a", 4),
            NewEvent::new(Kind::END, "", 10),
            flow(Kind::FLOW_STEP, 10).attribute(keys::ON_END, true),
        ]);
        let expected = [
            r#"flow_end flow 20..20 {"id": Int(7)}"#,
            r#"flow_end flow without a start 30..30 {"id": Int(7)}"#,
            "span a 4..10 {}",
            r#"flow_start flow 9..9 {"id": Int(7), "slice_ns": Int(6)}"#,
        ];
        assert_eq!(lines, expected);
    }
}
