//! A batch as a chunk's payload.
//!
//! ```text
//! streams = tables | value pool | sequence | lengths of segments | jitter | echoes | raw bits | tokens of each class
//!           | residuals of each register | text of each property | the original's streams
//! ```

mod coded_sites;
mod decode;
mod encode;
mod segments;
mod tables;

pub use decode::{decode_chunk, decode_streams};
pub use encode::encode_chunk;

#[cfg(test)]
mod tests {
    use tracereel_builder::BatchBuilder;
    use tracereel_model::{Batch, NewEvent};

    use super::*;
    use crate::streams;

    /// Nested spans with a counter and an address that recurs.
    fn batch(steps: i64) -> Batch {
        let mut builder = BatchBuilder::default();
        for step in 0..steps {
            let address = (step * step % 17) << 40;
            builder.push(&NewEvent::span("outer", step * 1000, 900).arg("id", step));
            builder
                .push(&NewEvent::span("inner", step * 1000 + step % 7, 50).arg("address", address));
        }
        builder.take()
    }

    #[test]
    fn rows_come_back_from_one_segment_and_from_two() {
        for steps in [0, 10, 7000] {
            let batch = batch(steps);
            let payload = encode_chunk(&batch).unwrap();
            let decoded = decode_chunk(&payload, batch.len() as u32).unwrap();
            assert_eq!(decoded.rows.sites, batch.rows.sites);
            assert_eq!(decoded.rows.starts, batch.rows.starts);
            assert_eq!(decoded.rows.durations, batch.rows.durations);
            assert_eq!(decoded.rows.slots, batch.rows.slots);
        }
    }

    #[test]
    fn an_unknown_last_stream_is_ignored_and_a_missing_one_is_not() {
        let mut streams = streams::split(&encode_chunk(&batch(10)).unwrap()).unwrap();
        streams.push(b"from a later version".to_vec());
        assert_eq!(decode_streams(streams.clone(), 20).unwrap().len(), 20);
        streams.truncate(streams.len() - 2);
        let error = decode_streams(streams, 20).unwrap_err();
        assert!(error.to_string().contains("stream list"));
    }
}
