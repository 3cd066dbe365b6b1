//! Keeps the bytes of packets without storing again what their typed events say. `schema/FORMAT.md` specifies it.
//!
//! A packet that made or ended an event is told as the last packet of the same site, with a rule for
//! each field: it is the same, or it is the event's time, or one of its slots. All else goes to columns.

mod columns;
mod join;
mod take_apart;
mod tokens;

pub use join::restore;
pub use take_apart::split;
use tracereel_model::Batch;

use self::tokens::{Symbol, Token};
use crate::protos::field;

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
const MOST_NUMBERS: usize = 24;
/// In place of a rule: the one that the field had last time.
const USUAL: Rule = 0x7f;
/// Added to a rule that holds for this packet alone, and leaves the usual one in place.
const ONCE: Rule = 0x80;

/// Smaller timestamps are taken for increments.
const ABSOLUTE: u64 = 1 << 32;

/// The rows that a packet stands for.
#[derive(Clone, Copy)]
pub struct PacketRows {
    /// How many it added.
    pub count: u32,
    /// The span that it ended.
    pub ends: Option<u32>,
}

/// A field of an earlier packet.
#[derive(Clone, Copy, Default)]
struct Seen<'a> {
    token: Token<'a>,
    path: usize,
    rule: Rule,
}

/// Follows the last packet of a site through the packet in hand.
struct Precedent<'a> {
    key: usize,
    old: Vec<Seen<'a>>,
    next: usize,
    new: Vec<Seen<'a>>,
}

impl<'a> Precedent<'a> {
    /// The field that is expected next.
    fn expected(&self) -> Option<Seen<'a>> {
        self.old.get(self.next).copied()
    }

    /// Moves on to the next field with this symbol and path, if there is one, so that a field that is added or missing costs only itself.
    fn find(&mut self, symbol: Symbol, path: usize) -> Option<Seen<'a>> {
        let skipped = self.old[self.next..]
            .iter()
            .take(256)
            .position(|seen| seen.token.symbol == symbol && seen.path == path)?;
        self.next += skipped + 1;
        Some(self.old[self.next - 1])
    }

    fn push(&mut self, token: Token<'a>, path: usize, rule: Rule, last: Option<Seen<'a>>) {
        self.new.push(Seen {
            token,
            path,
            rule: if rule & ONCE == 0 { rule } else { last.unwrap_or_default().rule },
        });
    }
}

/// What both directions know.
struct Model<'a> {
    batch: &'a Batch,
    next_row: usize,
    /// Spans that have begun and not ended.
    open: Vec<u32>,
    /// The last packet for the begins and for the ends of each site.
    last_packets: Vec<Vec<Seen<'a>>>,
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

    /// Gathers what is known of a packet. If it has an event, tells what to expect.
    fn enter(&mut self, PacketRows { count, ends }: PacketRows) -> Option<Precedent<'a>> {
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
        Some(Precedent { key, next: 0, new: Vec::with_capacity(expected.len()), old: expected })
    }

    fn leave(&mut self, precedent: Option<Precedent<'a>>, timestamp: Option<u64>) {
        let Some((Precedent { key, new, .. }, (time, thread_time))) = precedent.zip(self.time) else {
            // Packets without an event move an incremental clock too.
            self.last_time = self
                .last_time
                .wrapping_add(1000 * timestamp.filter(|&step| step < ABSOLUTE).unwrap_or(0) as i64);
            return;
        };
        self.last_packets[key] = new;
        match timestamp {
            Some(absolute @ ABSOLUTE..) => self.clock_offset = (absolute as i64).wrapping_sub(time),
            _ => self.last_time = time,
        }
        self.last_thread_time = thread_time.unwrap_or(self.last_thread_time);
    }
}

/// `depth` counts the messages around the token.
fn timestamp_of(token: Token<'_>, depth: usize) -> Option<u64> {
    (depth == 1 && token.symbol.number() == field::TIMESTAMP && token.symbol.holds_number())
        .then_some(token.number)
}
