//! Our subset of Perfetto's messages, against code generated from Perfetto's whole schema.

use std::collections::HashMap;
use std::io::Read;

use perfetto_protos::trace::Trace;
use protobuf::reflect::{MessageDescriptor, RuntimeFieldType, RuntimeType};
use protobuf::{Message, MessageFull};
use tracereel_model::{Sink, Source};

fn collect(message: MessageDescriptor, all: &mut HashMap<String, MessageDescriptor>) {
    if all
        .insert(message.full_name().to_owned(), message.clone())
        .is_none()
    {
        for field in message.fields() {
            if let RuntimeFieldType::Singular(RuntimeType::Message(inner))
            | RuntimeFieldType::Repeated(RuntimeType::Message(inner)) =
                field.runtime_field_type()
            {
                collect(inner, all);
            }
        }
    }
}

#[test]
fn every_field_has_the_number_and_encoding_that_perfetto_gives_it() {
    let mut all = HashMap::new();
    collect(Trace::descriptor(), &mut all);
    for &(message, name, number, encoding) in tracereel_perfetto::protos::FIELDS {
        let full_name = match message {
            "Clock" => "ClockSnapshot.Clock",
            "LegacyEvent" => "TrackEvent.LegacyEvent",
            "NestedValue" => "DebugAnnotation.NestedValue",
            other => other,
        };
        let field = all[&format!("perfetto.protos.{full_name}")]
            .field_by_name(name.trim_start_matches("r#"))
            .unwrap_or_else(|| panic!("no {message}.{name}"));
        let theirs = format!("{:?}", field.proto().type_())
            .trim_start_matches("TYPE_")
            .to_lowercase();
        let is_compatible = match (encoding.split(',').next().unwrap(), &*theirs) {
            ("bytes", "string") | ("int32" | "uint32", "enum") | ("int64", "int32") => true,
            (ours, theirs) => ours == theirs,
        };
        assert_eq!(
            (field.number() as u32, field.is_repeated()),
            (number, encoding.contains("repeated")),
            "{message}.{name}"
        );
        assert!(
            is_compatible,
            "{message}.{name} is {theirs}, not {encoding}"
        );
    }
}

#[test]
fn an_independent_decoder_reads_what_the_hot_path_writes() {
    let json = include_bytes!("../../cases/overlap-kernels.json");
    let (mut written, mut inflated) = (Vec::new(), Vec::new());
    let mut sink = tracereel_perfetto::PerfettoSink::new(&mut written, &std::env::temp_dir());
    sink.write_batch(
        &tracereel_chrome::ChromeSource::new(&json[..], 0)
            .unwrap()
            .next_batch()
            .unwrap()
            .unwrap(),
    )
    .unwrap();
    sink.close().unwrap();
    for packet in Trace::parse_from_bytes(&written).unwrap().packet {
        flate2::read::ZlibDecoder::new(packet.compressed_packets())
            .read_to_end(&mut inflated)
            .unwrap();
    }
    let packets = Trace::parse_from_bytes(&inflated).unwrap().packet;
    let events = packets
        .iter()
        .filter(|packet| packet.has_track_event())
        .map(|packet| {
            let event = packet.track_event();
            let ints: Vec<_> = event
                .debug_annotations
                .iter()
                .map(|annotation| annotation.int_value())
                .collect();
            format!(
                "{} {:?} {ints:?} {:?} {:?}",
                packet.timestamp(),
                event.type_(),
                event.flow_ids,
                event.terminating_flow_ids
            )
        });
    let expected = [
        "1000 TYPE_SLICE_BEGIN [1] [1] []",
        "3000 TYPE_SLICE_END [] [] []",
        "4000 TYPE_SLICE_BEGIN [2] [2] []",
        "6000 TYPE_SLICE_END [] [] []",
        "10000 TYPE_SLICE_BEGIN [] [] [1]",
        "18500 TYPE_SLICE_BEGIN [] [] [2]",
        "20000 TYPE_SLICE_END [] [] []",
        "30000 TYPE_SLICE_END [] [] []",
        "31000 TYPE_SLICE_BEGIN [] [] []",
        "33000 TYPE_SLICE_END [] [] []",
    ];
    assert_eq!(events.collect::<Vec<_>>(), expected);
}
