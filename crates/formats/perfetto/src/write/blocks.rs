//! Gathers packets and writes them deflated, on every thread.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use prost::Message;
use rayon::prelude::*;
use tracereel_model::Result;

use crate::protos::{TracePacket, field};
use crate::wire;

/// Under the 512 KB that Perfetto allows a packet, even if it does not compress.
const BLOCK_BYTES: usize = 448 << 10;
/// Room for the packet that fills a block.
const SPARE_BYTES: usize = 4096;
/// Enough for threads that differ in speed to finish together.
const BLOCKS_PER_THREAD: usize = 4;
const DEFLATE_LEVEL: u32 = 4;

pub struct PacketWriter<W> {
    output: W,
    /// Where to append the next packet.
    pub block: Vec<u8>,
    full: Vec<Vec<u8>>,
}

impl<W: Write> PacketWriter<W> {
    pub fn new(output: W) -> Self {
        Self {
            output,
            block: Vec::new(),
            full: Vec::new(),
        }
    }

    pub fn write(&mut self, packet: &TracePacket) -> Result<()> {
        wire::put_bytes(&mut self.block, field::PACKET, &packet.encode_to_vec());
        self.end_packet()
    }

    #[inline]
    pub fn end_packet(&mut self) -> Result<()> {
        if self.block.len() >= BLOCK_BYTES {
            let next = Vec::with_capacity(BLOCK_BYTES + SPARE_BYTES);
            self.full.push(std::mem::replace(&mut self.block, next));
            let waiting_bytes: usize = self.full.iter().map(Vec::len).sum();
            if waiting_bytes >= BLOCKS_PER_THREAD * BLOCK_BYTES * rayon::current_num_threads() {
                self.write_full_blocks()?;
            }
        }
        Ok(())
    }

    fn write_full_blocks(&mut self) -> Result<()> {
        let packets: Vec<_> = self
            .full
            .par_drain(..)
            .map(|block| deflated(&block))
            .collect();
        for packet in packets {
            self.output.write_all(&packet?)?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.full.push(std::mem::take(&mut self.block));
        self.write_full_blocks()?;
        Ok(self.output.flush()?)
    }
}

/// One packet that holds all those of a block.
fn deflated(block: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(DEFLATE_LEVEL));
    encoder.write_all(block)?;
    let packet = TracePacket {
        compressed_packets: Some(encoder.finish()?),
        ..Default::default()
    };
    let mut framed = Vec::new();
    wire::put_bytes(&mut framed, field::PACKET, &packet.encode_to_vec());
    Ok(framed)
}
