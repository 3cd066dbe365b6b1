//! Cuts a stream into packets, and opens the compressed ones.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

use flate2::bufread::{GzDecoder, ZlibDecoder};
use tracereel_model::bytes::Cursor;
use tracereel_model::{Ending, Error, Notes, Result, Severity, limits};

use crate::protos::field;
use crate::wire::{self, BYTES, WireField, take_field};

/// The first byte of every packet.
pub const PACKET_TAG: u8 = 0x0a;
/// A group ends at either size. Its batch can end sooner.
const GROUP_PACKETS: usize = 320_000;
const GROUP_BYTES: usize = 20 << 20;
const BUFFER_BYTES: usize = 128 << 10;
/// A tag and the longest varint.
const LONGEST_HEADER: usize = 11;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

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
            take_field(&mut Cursor(&self.bytes[range.clone()]))
                .map_or(&[][..], |packet| packet.bytes)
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

/// What a stream had next.
enum Next {
    Packet,
    End,
    Cut,
    Rubbish,
}

/// How much of what was asked for has been read.
#[derive(PartialEq)]
enum Got {
    All,
    /// The stream ended.
    Less,
    /// The stream was compressed, and that was cut short.
    Broken,
}

#[inline]
fn read_onto(input: &mut impl BufRead, out: &mut Vec<u8>, count: usize) -> io::Result<Got> {
    let ready = match input.fill_buf() {
        // A cut comes up again in the slow read below.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => &[],
        ready => ready?,
    };
    if let Some(bytes) = ready.get(..count) {
        out.extend_from_slice(bytes);
        input.consume(count);
        return Ok(Got::All);
    }
    match input.take(count as u64).read_to_end(out) {
        Ok(read) if read == count => Ok(Got::All),
        Ok(_) => Ok(Got::Less),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Got::Broken),
        Err(error) => Err(error),
    }
}

/// Appends the next packet to `out`, or as much as was read of whatever is there instead.
fn read_packet(input: &mut impl BufRead, out: &mut Vec<u8>) -> Result<Next> {
    let start = out.len();
    let mut got = read_onto(input, out, 2)?;
    match out.get(start) {
        None if got == Got::Less => return Ok(Next::End),
        None | Some(&PACKET_TAG) => {}
        Some(_) => return Ok(Next::Rubbish),
    }
    while got == Got::All && out[out.len() - 1] >= wire::MORE && out.len() < start + LONGEST_HEADER
    {
        got = read_onto(input, out, 1)?;
    }
    if got != Got::All {
        return Ok(Next::Cut);
    }
    let length = match wire::take_padded(&mut Cursor(&out[start + 1..])) {
        Some((length, _)) if length <= limits::VALUE_BYTES as u64 => length as usize,
        _ => return Ok(Next::Rubbish),
    };
    if read_onto(input, out, length)? == Got::All {
        Ok(Next::Packet)
    } else {
        Ok(Next::Cut)
    }
}

/// The packets inside `packet`, if it is nothing but a compressed run of whole ones.
fn inflate(packet: &[u8]) -> Result<Option<Vec<u8>>> {
    let is_compressed = |field: &WireField<'_>| {
        field.wire_type == BYTES
            && matches!(
                field.number,
                field::COMPRESSED_PACKETS | field::ZSTD_COMPRESSED_PACKETS
            )
    };
    let mut fields = wire::fields(packet).flat_map(|packet| wire::fields(packet.bytes));
    let Some(WireField { number, bytes, .. }) = fields.find(is_compressed) else {
        return Ok(None);
    };
    let decoder: Box<dyn Read> = match number {
        field::COMPRESSED_PACKETS if bytes.starts_with(&GZIP_MAGIC) => {
            Box::new(GzDecoder::new(bytes))
        }
        field::COMPRESSED_PACKETS => Box::new(ZlibDecoder::new(bytes)),
        _ => Box::new(zstd::Decoder::with_buffer(bytes)?),
    };
    let mut packets = Vec::new();
    let is_sound = decoder
        .take(limits::VALUE_BYTES as u64 + 1)
        .read_to_end(&mut packets)
        .is_ok();
    if packets.len() > limits::VALUE_BYTES {
        return Err(Error::limit(
            "the size in bytes that one packet inflates to",
            limits::VALUE_BYTES,
        ));
    }
    let is_packet =
        |field: WireField<'_>| field.number == field::PACKET && field.wire_type == BYTES;
    let is_whole = is_sound && wire::is_message(&packets) && wire::fields(&packets).all(is_packet);
    Ok(is_whole.then_some(packets))
}

pub struct Packets<R> {
    input: BufReader<R>,
    offset: u64,
    /// What is left of the last compressed packet.
    inflated: io::Cursor<Vec<u8>>,
    /// Whether damage has made it impossible to tell where packets start.
    is_lost: bool,
    /// Whether a compressed packet has been replaced by those inside it.
    pub has_inflated: bool,
}

impl<R: Read> Packets<R> {
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            offset: 0,
            inflated: io::Cursor::default(),
            is_lost: false,
            has_inflated: false,
        }
    }

    /// The next batch's worth.
    pub fn next_group(&mut self, notes: &mut Notes) -> Result<Group> {
        let mut group = Group::default();
        while !self.is_lost
            && group.ending.is_none()
            && group.packets.len() < GROUP_PACKETS
            && group.bytes.len() < GROUP_BYTES
        {
            let start = group.bytes.len();
            match read_packet(&mut self.inflated, &mut group.bytes)? {
                Next::End => self.read_from_input(&mut group, notes)?,
                _ => group.packets.push(start..group.bytes.len()),
            }
        }
        if self.is_lost && read_onto(&mut self.input, &mut group.rubbish, GROUP_BYTES)? != Got::All
        {
            group.ending = Some(Ending::Open);
        }
        Ok(group)
    }

    fn read_from_input(&mut self, group: &mut Group, notes: &mut Notes) -> Result<()> {
        let start = group.bytes.len();
        let offset = self.offset;
        let next = read_packet(&mut self.input, &mut group.bytes)?;
        self.offset += (group.bytes.len() - start) as u64;
        let damage = match next {
            Next::End => {
                group.ending = Some(Ending::Closed);
                return Ok(());
            }
            Next::Packet => {
                return self
                    .keep_or_inflate(group, start, notes)
                    .map_err(|error| error.at(offset));
            }
            Next::Cut => "the file is cut short",
            Next::Rubbish => "bytes that are no packet, and all that follows them",
        };
        notes.count_at(Severity::Damaged, damage, offset);
        group.rubbish = group.bytes.split_off(start);
        self.is_lost = true;
        Ok(())
    }

    fn keep_or_inflate(
        &mut self,
        group: &mut Group,
        start: usize,
        notes: &mut Notes,
    ) -> Result<()> {
        match inflate(&group.bytes[start..])? {
            Some(packets) => {
                notes.remark("compressed packets unpack as the packets inside them");
                self.has_inflated = true;
                group.bytes.truncate(start);
                self.inflated = io::Cursor::new(packets);
            }
            None => group.packets.push(start..group.bytes.len()),
        }
        Ok(())
    }
}
