//! What both directions expect of a packet, from its events and from the last packet of their site.

use std::ops::Range;

use tracereel_model::{Batch, Event, keys};

use super::rules::ValueRule;
use super::tokens::{FieldSymbol, FieldToken};

/// How many of its events' slots a packet's fields can refer to.
const MOST_SLOTS: usize = 24;
/// How far ahead in a precedent a field is looked for.
const SEARCHED_FIELDS: usize = 256;
/// Smaller timestamps are taken for increments.
const LEAST_ABSOLUTE_TIME: u64 = 1 << 32;
const NS_PER_US: i64 = 1000;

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
pub struct Seen<'a> {
    pub token: FieldToken<'a>,
    pub path: usize,
    pub rule: ValueRule,
}

/// When a packet's event happened.
#[derive(Clone, Copy)]
struct Moment {
    ns: i64,
    thread_us: Option<i64>,
}

/// Follows the last packet of a site through the packet in hand.
pub struct Precedent<'a> {
    /// A position in [`Expectations::last_packets`].
    key: usize,
    moment: Moment,
    old: Vec<Seen<'a>>,
    next: usize,
    new: Vec<Seen<'a>>,
}

impl<'a> Precedent<'a> {
    /// The field that is expected next.
    pub fn expected(&self) -> Option<Seen<'a>> {
        self.old.get(self.next).copied()
    }

    /// Its path.
    #[inline]
    pub fn expected_path(&self) -> Option<usize> {
        Some(self.old.get(self.next)?.path)
    }

    /// Moves on to the next field with this symbol and path, if there is one, so that a field that is
    /// added or missing costs only itself.
    pub fn find(&mut self, symbol: FieldSymbol, path: usize) -> Option<Seen<'a>> {
        let mut ahead = self.old[self.next..].iter().take(SEARCHED_FIELDS);
        let skipped = ahead.position(|seen| seen.token.symbol == symbol && seen.path == path)?;
        self.next += skipped + 1;
        Some(self.old[self.next - 1])
    }

    /// Notes a field for the next packet. `last` is what [`find`](Self::find) gave for it.
    pub fn push(&mut self, mut field: Seen<'a>, last: Option<Seen<'a>>) {
        if field.rule.is_once() {
            field.rule = last.unwrap_or_default().rule;
        }
        self.new.push(field);
    }
}

pub struct Expectations<'a> {
    batch: &'a Batch,
    next_row: usize,
    /// The rows of the spans that have begun and not ended, in order.
    open: Vec<u32>,
    /// The last packet for the begins and for the ends of each site, in turn.
    last_packets: Vec<Vec<Seen<'a>>>,
    /// The last key of a begin and of an end, whose packets serve a site that has had none.
    previous_keys: [usize; 2],
    pub last_pool_id: u32,
    /// The last time and thread time that were written as increments.
    last_time: i64,
    last_thread_time: i64,
    /// How far the last absolute timestamp was from its event's time.
    clock_offset: i64,
    /// What the typed events say of the packet in hand.
    pub numbers: Vec<u64>,
}

impl<'a> Expectations<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        Self {
            batch,
            next_row: 0,
            open: Vec::new(),
            last_packets: vec![Vec::new(); 2 * batch.tables.sites.len()],
            previous_keys: [0; 2],
            last_pool_id: 0,
            last_time: 0,
            last_thread_time: 0,
            clock_offset: 0,
            numbers: Vec::new(),
        }
    }

    /// How many places an open span is from the last to have begun.
    pub fn depth_of_span(&self, row: u32) -> Option<usize> {
        let position = self.open.binary_search(&row).ok()?;
        Some(self.open.len() - 1 - position)
    }

    /// Takes the span that is `depth` places from the last to have begun.
    pub fn close_span(&mut self, depth: usize) -> Option<u32> {
        let position = self.open.len().checked_sub(1)?.checked_sub(depth)?;
        Some(self.open.remove(position))
    }

    /// Gathers what is known of a packet. If it has an event, tells what to expect.
    pub fn enter(&mut self, PacketRows { count, ends }: PacketRows) -> Option<Precedent<'a>> {
        let batch = self.batch;
        let own = self.next_row..batch.len().min(self.next_row + count as usize);
        self.next_row = own.end;
        let spans = own
            .clone()
            .filter(|&row| batch.event(row).duration_ns().is_some());
        self.open.extend(spans.map(|row| row as u32));
        let first_timed = own
            .clone()
            .find(|&row| batch.event(row).start_ns().is_some());
        let row = ends
            .map(|row| row as usize)
            .or(first_timed)
            .filter(|&row| row < batch.len())?;
        let is_end = ends.is_some();
        let moment = if is_end {
            self.end_of(row)
        } else {
            self.start_of(row)
        };
        self.list_times(moment, batch.rows.durations[row]);
        self.list_slots(
            if is_end {
                batch.rows.slots_of(row)
            } else {
                &[]
            },
            own,
        );

        let key = 2 * batch.rows.sites[row] as usize + usize::from(is_end);
        let previous_key = std::mem::replace(&mut self.previous_keys[usize::from(is_end)], key);
        let old = if self.last_packets[key].is_empty() {
            self.last_packets[previous_key].clone()
        } else {
            std::mem::take(&mut self.last_packets[key])
        };
        Some(Precedent {
            key,
            moment,
            next: 0,
            new: Vec::with_capacity(old.len()),
            old,
        })
    }

    fn start_of(&self, row: usize) -> Moment {
        Moment {
            ns: self.batch.rows.starts[row],
            thread_us: self.leading_slot(self.batch.event(row), 0, keys::THREAD_TIME),
        }
    }

    fn end_of(&self, row: usize) -> Moment {
        let start = self.start_of(row);
        let thread_duration = self.leading_slot(self.batch.event(row), 1, keys::THREAD_DURATION);
        let thread_times = start.thread_us.zip(thread_duration);
        Moment {
            ns: start.ns.wrapping_add(self.batch.rows.durations[row]),
            thread_us: thread_times.map(|(start, duration)| start.wrapping_add(duration)),
        }
    }

    /// The event's slot at `position`, if it is called `key`.
    fn leading_slot(&self, event: Event<'_>, position: usize, key: &str) -> Option<i64> {
        let (id, _) = event.layout().slots().nth(position)?;
        self.batch
            .tables
            .pool
            .is_text(id, key)
            .then(|| event.slots()[position])
    }

    /// Lists the ways in which producers write an event's time. Their order is part of the format.
    fn list_times(&mut self, moment: Moment, duration_ns: i64) {
        let step = moment.ns.wrapping_sub(self.last_time);
        let thread_step = moment
            .thread_us
            .unwrap_or(0)
            .wrapping_sub(self.last_thread_time);
        let absolute = moment.ns.wrapping_add(self.clock_offset);
        let times = [
            step / NS_PER_US,
            thread_step,
            step,
            absolute,
            moment.ns / NS_PER_US,
            duration_ns / NS_PER_US,
        ];
        self.numbers.clear();
        self.numbers.extend(times.map(i64::cast_unsigned));
    }

    fn list_slots(&mut self, of_ended_span: &[i64], own: Range<usize>) {
        let slots = of_ended_span
            .iter()
            .chain(own.flat_map(|row| self.batch.rows.slots_of(row)));
        self.numbers
            .extend(slots.take(MOST_SLOTS).map(|&bits| bits as u64));
    }

    /// Learns from the packet in hand.
    pub fn leave(&mut self, precedent: Option<Precedent<'a>>, timestamp: Option<u64>) {
        let Some(Precedent {
            key, moment, new, ..
        }) = precedent
        else {
            // Packets without an event move an incremental clock too.
            if let Some(step @ ..LEAST_ABSOLUTE_TIME) = timestamp {
                self.last_time = self.last_time.wrapping_add(NS_PER_US * step as i64);
            }
            return;
        };
        self.last_packets[key] = new;
        match timestamp {
            Some(absolute @ LEAST_ABSOLUTE_TIME..) => {
                self.clock_offset = (absolute as i64).wrapping_sub(moment.ns);
            }
            _ => self.last_time = moment.ns,
        }
        self.last_thread_time = moment.thread_us.unwrap_or(self.last_thread_time);
    }
}
