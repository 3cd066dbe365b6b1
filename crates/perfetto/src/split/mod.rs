//! Keeps the bytes of packets without storing again what their typed events say. `schema/FORMAT.md` specifies it.
//!
//! A packet that made or ended an event is told as the last packet of the same site, with a rule for
//! each field: it is the same, or it is the event's time, or one of its slots. All else goes to columns.

mod columns;
mod tokens;

use std::io::Write;

use foldhash::HashMap;
use tracereel_model::bytes::{Cursor, OrMalformed, put_varint, unzigzag, zigzag};
use tracereel_model::{Batch, Result, Section, Value, ValueId, limits};

use self::columns::{ColumnReader, ColumnWriter, Paths};
use self::tokens::{Builder, Symbol, Token, flatten};
use crate::protos::field;
use crate::read::Group;

/// Attributes that lead an event's slots, if it has them.
pub const THREAD_TIME: &str = "tts";
pub const THREAD_DURATION: &str = "tdur";

/// Where a field's value comes from.
type Rule = u8;
const COLUMN: Rule = 0;
const SAME: Rule = 1;
const POOL: Rule = 2;
/// This and the following rules are positions among the [`Model::numbers`].
const FIRST_NUMBER: Rule = 3;
const MOST_NUMBERS: usize = 64;

/// The rows that a packet stands for.
#[derive(Clone, Copy)]
pub struct PacketRows {
    /// How many it added.
    pub count: u32,
    /// The span that it ended.
    pub ends: Option<u32>,
}

/// What both directions know.
struct Model<'a> {
    batch: &'a Batch,
    next_row: usize,
    /// Spans that have begun and not ended.
    open: Vec<u32>,
    /// The last packet for the begins and for the ends of each site.
    last_packets: Vec<Vec<(Token<'a>, Rule)>>,
    previous_key: [usize; 2],
    last_pool_id: u32,
    /// The last time and thread time that were written as increments, and how far the last absolute time was off.
    last_time: i64,
    last_thread_time: i64,
    clock_offset: i64,
    /// What the typed events say of the packet in hand.
    numbers: Vec<u64>,
    time: Option<(i64, Option<i64>)>,
}

impl<'a> Model<'a> {
    fn new(batch: &'a Batch) -> Self {
        let last_packets = vec![Vec::new(); 2 * batch.tables.sites.len()];
        let (open, numbers) = Default::default();
        Self {
            batch,
            next_row: 0,
            open,
            last_packets,
            previous_key: [0; 2],
            last_pool_id: 0,
            last_time: 0,
            last_thread_time: 0,
            clock_offset: 0,
            numbers,
            time: None,
        }
    }

    /// Gathers what is known of a packet. If it has an event, tells which of `last_packets` is its own, and what to expect.
    fn enter(&mut self, PacketRows { count, ends }: PacketRows) -> Option<(usize, Vec<(Token<'a>, Rule)>)> {
        let rows = &self.batch.rows;
        let own = self.next_row..rows.len().min(self.next_row + count as usize);
        self.next_row = own.end;
        self.open.extend(
            own.clone().filter(|&row| self.batch.event(row).duration_ns().is_some()).map(|row| row as u32),
        );
        let timed = own.clone().find(|&row| self.batch.event(row).start_ns().is_some());
        let row = ends.map(|row| row as usize).or(timed).filter(|&row| row < rows.len())?;
        let event = self.batch.event(row);
        let leads = |position: usize, key| {
            event
                .layout()
                .slots()
                .nth(position)
                .filter(|&(id, _)| self.batch.tables.pool.is_text(id, key))
                .map(|_| event.slots()[position])
        };
        let (time, thread_time) = match ends {
            Some(_) => (
                rows.starts[row].wrapping_add(rows.durations[row]),
                leads(0, THREAD_TIME).zip(leads(1, THREAD_DURATION)).map(|(a, b)| a.wrapping_add(b)),
            ),
            None => (rows.starts[row], leads(0, THREAD_TIME)),
        };
        let (step, thread_step) =
            (time.wrapping_sub(self.last_time), thread_time.unwrap_or(0).wrapping_sub(self.last_thread_time));
        self.time = Some((time, thread_time));
        self.numbers.clear();
        self.numbers.extend(
            [
                step / 1000,
                thread_step,
                step,
                time.wrapping_add(self.clock_offset),
                time / 1000,
                rows.durations[row] / 1000,
            ]
            .map(|number| number as u64),
        );
        let slots = ends.iter().flat_map(|_| event.slots()).chain(own.flat_map(|row| rows.slots_of(row)));
        self.numbers.extend(slots.take(MOST_NUMBERS).map(|&bits| bits as u64));

        let key = 2 * rows.sites[row] as usize + usize::from(ends.is_some());
        let previous = std::mem::replace(&mut self.previous_key[key % 2], key);
        let expected = if self.last_packets[key].is_empty() {
            self.last_packets[previous].clone()
        } else {
            std::mem::take(&mut self.last_packets[key])
        };
        Some((key, expected))
    }

    fn leave(&mut self, key: usize, packet: Vec<(Token<'a>, Rule)>, timestamp: Option<u64>) {
        self.last_packets[key] = packet;
        let Some((time, thread_time)) = self.time else { return };
        match timestamp {
            Some(absolute @ 0x1_0000_0000..) => self.clock_offset = (absolute as i64).wrapping_sub(time),
            _ => self.last_time = time,
        }
        self.last_thread_time = thread_time.unwrap_or(self.last_thread_time);
    }
}

fn timestamp_of(token: Token<'_>, paths: &Paths) -> Option<u64> {
    (paths.depth() == 1 && token.symbol.number() == field::TIMESTAMP && token.symbol.holds_number())
        .then_some(token.number)
}

/// The section from which [`restore`] gives back the packets of `group`, whose events are in `batch`.
pub fn split(group: &Group, packet_rows: impl Iterator<Item = PacketRows>, batch: &Batch) -> Section {
    let pool = &batch.tables.pool;
    let texts: HashMap<&[u8], u32> = (1..=pool.last_id().0)
        .map(|id| (pool.text(ValueId(id)).as_bytes(), id))
        .filter(|(text, _)| text.len() > 3)
        .collect();
    let (mut model, mut paths, mut columns) = (Model::new(batch), Paths::default(), ColumnWriter::default());
    let [mut headers, mut rules, mut pool_ids] = [const { Vec::new() }; 3];
    let mut tokens = Vec::new();
    put_varint(&mut headers, group.packets.len() as u64);
    for (range, rows) in group.packets.iter().zip(packet_rows) {
        let depth =
            rows.ends.and_then(|row| model.open.iter().rev().take(4096).position(|&open| open == row));
        put_varint(&mut headers, u64::from(rows.count) << 1 | u64::from(depth.is_some()));
        depth.into_iter().for_each(|depth| put_varint(&mut headers, depth as u64));
        let ends = depth.map(|depth| model.open.remove(model.open.len() - 1 - depth));
        let mut entered = model.enter(PacketRows { ends, ..rows });

        tokens.clear();
        flatten(&group.bytes[range.clone()], 0, &mut tokens);
        let (mut timestamp, mut hits) = (None, 0);
        for (index, &token) in tokens.iter().enumerate() {
            let pool_id = texts.get(token.bytes).filter(|_| token.symbol.holds_bytes());
            let mut rule = if pool_id.is_some() { POOL } else { COLUMN };
            let mut is_hit = false;
            if let Some((_, expected)) = &mut entered {
                let last = expected.get(index).copied();
                let number_rule = |rule: Rule| {
                    token.symbol.holds_number()
                        && rule >= FIRST_NUMBER
                        && model.numbers.get(usize::from(rule - FIRST_NUMBER)) == Some(&token.number)
                };
                let is_same = last.is_some_and(|(last, _)| last == token);
                let usual = last.filter(|(last, _)| last.symbol == token.symbol).map(|(_, rule)| rule);
                rule = match usual {
                    Some(usual) if number_rule(usual) => usual,
                    Some(usual) if is_same && usual < FIRST_NUMBER => {
                        if usual == COLUMN && token.symbol.holds_number() && token.number < 128 {
                            COLUMN
                        } else {
                            SAME
                        }
                    }
                    _ => (FIRST_NUMBER..FIRST_NUMBER + model.numbers.len() as u8)
                        .find(|&rule| number_rule(rule))
                        .unwrap_or(if is_same { SAME } else { rule }),
                };
                rule = if token.symbol.holds_number() || token.symbol.holds_bytes() { rule } else { COLUMN };
                is_hit = usual == Some(rule);
                if is_hit {
                    hits += 1;
                } else {
                    put_varint(&mut rules, std::mem::take(&mut hits) + 1);
                    rules.push(rule);
                }
                expected.resize(expected.len().max(index + 1), Default::default());
                expected[index] = (token, rule);
            }
            if !is_hit {
                columns.put_symbol(paths.current(), token.symbol);
            }
            timestamp = timestamp_of(token, &paths).or(timestamp);
            let path = paths.step(token.symbol);
            if entered.is_none() && token.symbol.holds_bytes() {
                pool_ids.push(rule);
            }
            match (rule, pool_id) {
                (POOL, Some(&id)) => put_varint(
                    &mut pool_ids,
                    zigzag(i64::from(id) - i64::from(std::mem::replace(&mut model.last_pool_id, id))),
                ),
                (COLUMN, _) if token.symbol.holds_number() || token.symbol.holds_bytes() => {
                    columns.put_value(path, token)
                }
                _ => {}
            }
        }
        if let Some((key, packet)) = entered {
            rules.extend((hits > 0).then_some(0));
            model.leave(key, packet, timestamp);
        }
    }
    let streams = [headers, rules, pool_ids, group.rubbish.clone()].into_iter().chain(columns.into_streams());
    Section { name: crate::FORMAT.to_owned(), streams: streams.collect() }
}

/// Writes the packets from which [`PerfettoSource`](crate::PerfettoSource) read `batch`.
pub fn restore(batch: &Batch, output: &mut (dyn Write + Send)) -> Result<()> {
    let streams = batch.original.as_ref().map_or(&[][..], |section| &section.streams);
    let (packets, rubbish) = join(batch, streams).or_malformed("Perfetto packets")?;
    output.write_all(&packets)?;
    Ok(output.write_all(rubbish)?)
}

fn join<'a>(batch: &'a Batch, streams: &'a [Vec<u8>]) -> Option<(Vec<u8>, &'a [u8])> {
    let ([headers, rules, pool_ids, rubbish], columns) = streams.split_first_chunk()?;
    let [mut headers, mut rules, mut pool_ids] = [headers, rules, pool_ids].map(|bytes| Cursor(bytes));
    let (mut model, mut paths, mut columns) =
        (Model::new(batch), Paths::default(), ColumnReader::new(columns)?);
    let (pool, mut out) = (&batch.tables.pool, Builder::default());
    for _ in 0..headers.varint()? {
        let header = headers.varint()?;
        let ends = match header & 1 {
            1 => Some(model.open.remove(model.open.len().checked_sub(headers.index()?.checked_add(1)?)?)),
            _ => None,
        };
        let mut entered = model.enter(PacketRows { count: (header >> 1) as u32, ends });
        // How many fields are as expected before the next that is not. 0 stands for all the rest.
        let (mut timestamp, mut hits) = (None, None);
        for index in 0.. {
            let (mut rule, mut symbol, mut last) = (COLUMN, None, Token::default());
            if let Some((_, expected)) = &entered {
                let left = hits.map_or_else(|| rules.varint().map(|count| count.wrapping_sub(1)), Some)?;
                let known = expected.get(index).copied();
                last = known.unwrap_or_default().0;
                hits = left.checked_sub(1);
                (rule, symbol) =
                    if left == 0 { (rules.byte()?, None) } else { (known?.1, Some(last.symbol)) };
            }
            let symbol: Symbol = symbol.or_else(|| columns.take_symbol(paths.current()))?;
            let is_top = paths.depth() == 1;
            let path = paths.step(symbol);
            if entered.is_none() && symbol.holds_bytes() {
                rule = pool_ids.byte()?;
            }
            let token = match rule {
                COLUMN if symbol.holds_number() || symbol.holds_bytes() => {
                    columns.take_value(path, symbol)?
                }
                COLUMN => Token { symbol, ..Token::default() },
                SAME => last,
                POOL => {
                    model.last_pool_id = model.last_pool_id.wrapping_add(unzigzag(pool_ids.varint()?) as u32);
                    let Value::Text(text) =
                        pool.get(Some(ValueId(model.last_pool_id)).filter(|&id| id <= pool.last_id())?)?
                    else {
                        return None;
                    };
                    Token { symbol, number: 0, bytes: text.as_bytes() }
                }
                _ => Token {
                    symbol,
                    number: *model.numbers.get(usize::from(rule - FIRST_NUMBER))?,
                    bytes: &[],
                },
            };
            if is_top && symbol.number() == field::TIMESTAMP && symbol.holds_number() {
                timestamp = Some(token.number);
            }
            out.push(token).filter(|()| out.bytes.len() <= limits::CHUNK_BYTES / 2)?;
            if let Some((_, expected)) = &mut entered {
                expected.resize(expected.len().max(index + 1), Default::default());
                expected[index] = (token, rule);
            }
            if paths.depth() == 0 {
                break;
            }
        }
        entered.into_iter().for_each(|(key, packet)| model.leave(key, packet, timestamp));
    }
    Some((out.bytes, rubbish))
}
