//! Cuts a stream into packets, and opens the compressed ones.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

use tracereel_model::bytes::Cursor;
use tracereel_model::{Ending, Error, Notes, Result, Severity, limits};

use crate::protos::field;
use crate::wire::{self, BYTES, VARINT, take_field};

const PACKET_TAG: u8 = 0x0a;
const GROUP_PACKETS: usize = 320_000;
const GROUP_BYTES: usize = 20 << 20;

/// Whether a file that starts with `head` is a Perfetto trace.
pub fn looks_like_perfetto(head: &[u8]) -> bool {
    // A packet's tag is a line feed, with which text can start too.
    let is_binary = head.iter().take(1024).any(|&byte| !(b'\t'..0x7f).contains(&byte));
    let [PACKET_TAG, after_tag @ ..] = head else { return false };
    let mut rest = Cursor(head);
    let starts_with_packet = match take_field(&mut rest) {
        Some(packet) => {
            wire::is_message(packet.bytes)
                && has_packet_fields(packet.bytes)
                && rest.0.first().is_none_or(|&next| next == PACKET_TAG)
        }
        None => {
            let mut start = Cursor(after_tag);
            !head.trim_ascii_start().starts_with(b"{")
                && start.index() > Some(head.len())
                && has_packet_fields(start.0)
        }
    };
    is_binary && starts_with_packet
}

/// Whether the lowest-numbered fields have a `TracePacket`'s types. Other protobufs, such as
/// XPlanes and pprof profiles, also start with a repeated field 1, but differ there.
fn has_packet_fields(packet: &[u8]) -> bool {
    wire::fields(packet).all(|field| match field.number {
        3 | field::TIMESTAMP | field::SEQUENCE_ID | field::SEQUENCE_FLAGS => field.wire_type == VARINT,
        ..field::SEQUENCE_FLAGS => field.wire_type == BYTES && wire::is_message(field.bytes),
        _ => true,
    })
}

/// Writes the bytes that a capture of the trace in `input` unpacks to: its packets, none of them compressed.
pub fn copy_packets(input: impl Read, output: &mut dyn Write) -> Result<()> {
    let mut packets = Packets::new(input);
    loop {
        let group = packets.next_group(&mut Notes::default())?;
        output.write_all(&group.bytes)?;
        output.write_all(&group.rubbish)?;
        if group.ending.is_some() {
            return Ok(());
        }
    }
}

/// The packets of one batch.
#[derive(Default)]
pub struct Group {
    /// Each packet with its tag and length.
    pub bytes: Vec<u8>,
    pub packets: Vec<Range<usize>>,
    /// What follows them and is no packet.
    pub rubbish: Vec<u8>,
    /// Set for the last group.
    pub ending: Option<Ending>,
}

impl Group {
    /// Each packet's contents.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.packets.iter().map(|range| {
            take_field(&mut Cursor(&self.bytes[range.clone()])).map_or(&[][..], |packet| packet.bytes)
        })
    }

    /// Keeps the first `count` packets, and gives all that follows them, if any packet does.
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        let start = self.packets.get(count)?.start;
        Some(Self {
            bytes: self.bytes.split_off(start),
            packets: self
                .packets
                .drain(count..)
                .map(|range| range.start - start..range.end - start)
                .collect(),
            rubbish: std::mem::take(&mut self.rubbish),
            ending: self.ending.take(),
        })
    }
}

pub struct Packets<R> {
    input: BufReader<R>,
    offset: u64,
    /// What is left of the last compressed packet.
    inflated: io::Cursor<Vec<u8>>,
    is_lost: bool,
    /// Whether a compressed packet has been replaced by those inside it.
    pub has_inflated: bool,
}

enum Next {
    Packet,
    End,
    Cut,
    Rubbish,
}

/// Appends the next packet to `out`, or as much as was read of whatever is there instead.
fn read_packet(input: &mut impl BufRead, out: &mut Vec<u8>) -> Result<Next> {
    let start = out.len();
    let mut read = |out: &mut Vec<u8>, count: usize| {
        let ready = input.fill_buf().unwrap_or_default();
        if let Some(bytes) = ready.get(..count) {
            out.extend_from_slice(bytes);
            input.consume(count);
            return Ok(Some(true));
        }
        match input.by_ref().take(count as u64).read_to_end(out) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            result => result.map(|read| Some(read == count)),
        }
    };
    match read(out, 2)? {
        Some(false) if out.len() == start => return Ok(Next::End),
        _ if out.get(start).is_some_and(|&tag| tag != PACKET_TAG) => return Ok(Next::Rubbish),
        Some(true) => {}
        _ => return Ok(Next::Cut),
    }
    while out[out.len() - 1] >= 0x80 && out.len() < start + 11 {
        if read(out, 1)? != Some(true) {
            return Ok(Next::Cut);
        }
    }
    match wire::take_padded(&mut Cursor(&out[start + 1..])) {
        Some((length, _)) if length <= limits::VALUE_BYTES as u64 => {
            Ok(if read(out, length as usize)? == Some(true) { Next::Packet } else { Next::Cut })
        }
        _ => Ok(Next::Rubbish),
    }
}

/// The packets inside `packet`, if it is nothing but a compressed run of whole ones.
fn inflate(packet: &[u8]) -> Result<Option<Vec<u8>>> {
    let is_compressed = |field: &wire::WireField<'_>| {
        field.wire_type == BYTES
            && matches!(field.number, field::COMPRESSED_PACKETS | field::ZSTD_COMPRESSED_PACKETS)
    };
    let Some(compressed) =
        wire::fields(packet).flat_map(|packet| wire::fields(packet.bytes)).find(is_compressed)
    else {
        return Ok(None);
    };
    let decoder: Box<dyn Read> = match compressed.number {
        field::COMPRESSED_PACKETS if compressed.bytes.starts_with(&[0x1f, 0x8b]) => {
            Box::new(flate2::bufread::GzDecoder::new(compressed.bytes))
        }
        field::COMPRESSED_PACKETS => Box::new(flate2::bufread::ZlibDecoder::new(compressed.bytes)),
        _ => Box::new(zstd::Decoder::with_buffer(compressed.bytes)?),
    };
    let mut packets = Vec::new();
    let is_sound = decoder.take(limits::VALUE_BYTES as u64 + 1).read_to_end(&mut packets).is_ok();
    if packets.len() > limits::VALUE_BYTES {
        return Err(Error::limit("the size in bytes that one packet inflates to", limits::VALUE_BYTES));
    }
    let is_packet = |field: wire::WireField<'_>| field.number == field::PACKET && field.wire_type == BYTES;
    Ok((is_sound && wire::is_message(&packets) && wire::fields(&packets).all(is_packet)).then_some(packets))
}

impl<R: Read> Packets<R> {
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::with_capacity(128 << 10, input),
            offset: 0,
            inflated: io::Cursor::default(),
            is_lost: false,
            has_inflated: false,
        }
    }

    /// The next batch's worth.
    pub fn next_group(&mut self, notes: &mut Notes) -> Result<Group> {
        let mut group = Group::default();
        while !self.is_lost && group.packets.len() < GROUP_PACKETS && group.bytes.len() < GROUP_BYTES {
            let (start, offset) = (group.bytes.len(), self.offset);
            if !matches!(read_packet(&mut self.inflated, &mut group.bytes)?, Next::End) {
                group.packets.push(start..group.bytes.len());
                continue;
            }
            let next = read_packet(&mut self.input, &mut group.bytes)?;
            self.offset += (group.bytes.len() - start) as u64;
            let damage = match next {
                Next::End => return Ok(Group { ending: Some(Ending::Closed), ..group }),
                Next::Cut => "the file is cut short",
                Next::Rubbish => "bytes that are no packet, and all that follows them",
                Next::Packet => {
                    match inflate(&group.bytes[start..]).map_err(|error| error.at(offset))? {
                        Some(packets) => {
                            notes.remark("compressed packets unpack as the packets inside them");
                            self.has_inflated = true;
                            group.bytes.truncate(start);
                            self.inflated = io::Cursor::new(packets);
                        }
                        None => group.packets.push(start..group.bytes.len()),
                    }
                    continue;
                }
            };
            notes.count_at(Severity::Damaged, damage, offset);
            (group.rubbish, self.is_lost) = (group.bytes.split_off(start), true);
        }
        if self.is_lost {
            match self.input.by_ref().take(GROUP_BYTES as u64).read_to_end(&mut group.rubbish) {
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
                Ok(GROUP_BYTES) => {}
                _ => group.ending = Some(Ending::Open),
            }
        }
        Ok(group)
    }
}
