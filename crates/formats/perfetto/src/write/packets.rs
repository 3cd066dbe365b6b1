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

pub struct PacketWriter<W> {
    output: W,
    /// Where to append the next packet.
    pub block: Vec<u8>,
    full: Vec<Vec<u8>>,
}

impl<W: Write> PacketWriter<W> {
    pub fn new(output: W) -> Self {
        Self { output, block: Vec::new(), full: Vec::new() }
    }

    pub fn write(&mut self, packet: &TracePacket) -> Result<()> {
        wire::put_bytes(&mut self.block, field::PACKET, &packet.encode_to_vec());
        self.end_packet()
    }

    #[inline]
    pub fn end_packet(&mut self) -> Result<()> {
        if self.block.len() >= BLOCK_BYTES {
            self.full.push(std::mem::replace(&mut self.block, Vec::with_capacity(BLOCK_BYTES + 4096)));
            let waiting_bytes: usize = self.full.iter().map(Vec::len).sum();
            if waiting_bytes >= 4 * BLOCK_BYTES * rayon::current_num_threads() {
                self.deflate()?;
            }
        }
        Ok(())
    }

    fn deflate(&mut self) -> Result<()> {
        let packets = self.full.par_drain(..).map(|block| {
            let mut encoder = ZlibEncoder::new(Vec::with_capacity(block.len() / 4), Compression::new(4));
            encoder.write_all(&block)?;
            let (packet, mut framed) = (
                TracePacket { compressed_packets: Some(encoder.finish()?), ..Default::default() },
                Vec::new(),
            );
            wire::put_bytes(&mut framed, field::PACKET, &packet.encode_to_vec());
            Ok(framed)
        });
        Ok(packets
            .collect::<Result<Vec<_>>>()?
            .iter()
            .try_for_each(|packet| self.output.write_all(packet))?)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.full.push(std::mem::take(&mut self.block));
        self.deflate()?;
        Ok(self.output.flush()?)
    }
}
