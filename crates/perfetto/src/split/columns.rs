//! One column for each path of field numbers, for whatever the typed events do not say.

use foldhash::HashMap;
use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, put_counted, put_varint, unzigzag, zigzag};

use super::tokens::{Symbol, Token};

/// Paths past this many share the last column.
const MOST_PATHS: usize = 4000;
/// How a column of numbers is written: as they are, as changes, or as changes since the number before was the same.
const TRANSFORMS: usize = 3;

/// Follows the tokens of packets, and numbers their paths in order of first use. Path 0 is the file.
#[derive(Default)]
pub struct Paths {
    numbers: HashMap<(usize, u32), usize>,
    open: Vec<usize>,
}

impl Paths {
    /// The path of the innermost open message.
    pub fn current(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Steps over a symbol, and tells its path.
    pub fn step(&mut self, symbol: Symbol) -> usize {
        if symbol == Symbol::CLOSE {
            return self.open.pop().unwrap_or(0);
        }
        let (key, next) = ((self.current(), symbol.0 & !0xf0), self.numbers.len() + 1);
        let path = if next < MOST_PATHS {
            *self.numbers.entry(key).or_insert(next)
        } else {
            self.numbers.get(&key).copied().unwrap_or(MOST_PATHS)
        };
        self.open.extend(symbol.opens_message().then_some(path));
        path
    }
}

#[derive(Default)]
struct History {
    last: u64,
    by_context: HashMap<u8, u64>,
}

impl History {
    /// Sibling fields often say what a number is of, as a counter's id does.
    fn bases(&self, context: u64) -> [u64; TRANSFORMS] {
        [0, self.last, self.by_context.get(&bucket(context)).copied().unwrap_or(self.last)]
    }

    fn push(&mut self, context: u64, number: u64) {
        self.last = number;
        self.by_context.insert(bucket(context), number);
    }
}

fn bucket(context: u64) -> u8 {
    (context % 251) as u8
}

fn column<T: Default>(columns: &mut Vec<T>, path: usize) -> &mut T {
    columns.resize_with(columns.len().max(path + 1), T::default);
    &mut columns[path]
}

#[derive(Default)]
struct Written {
    symbols: Vec<u8>,
    values: [Vec<u8>; TRANSFORMS],
    history: History,
}

#[derive(Default)]
pub struct ColumnWriter {
    columns: Vec<Written>,
    context: u64,
}

impl ColumnWriter {
    pub fn put_symbol(&mut self, parent: usize, symbol: Symbol) {
        put_varint(&mut column(&mut self.columns, parent).symbols, symbol.0.into());
    }

    pub fn put_value(&mut self, path: usize, token: Token<'_>) {
        let Written { values, history, .. } = column(&mut self.columns, path);
        if path == MOST_PATHS {
            return if token.symbol.holds_bytes() {
                put_counted(&mut values[0], token.bytes)
            } else {
                put_varint(&mut values[0], token.number)
            };
        }
        if token.symbol.holds_bytes() {
            return put_counted(&mut values[0], token.bytes);
        }
        for (transform, (values, base)) in values.iter_mut().zip(history.bases(self.context)).enumerate() {
            put_varint(
                values,
                if transform == 0 { token.number } else { zigzag(token.number.wrapping_sub(base) as i64) },
            );
        }
        history.push(std::mem::replace(&mut self.context, token.number), token.number);
    }

    /// The transform of each column, then its symbols and its values.
    pub fn into_streams(self) -> Vec<Vec<u8>> {
        const TRIAL_BYTES: usize = 32 << 10;
        let cost = |values: &Vec<u8>| {
            let trial = &values[..values.len().min(TRIAL_BYTES)];
            let compressed = if trial.len() < 64 {
                trial.len()
            } else {
                zstd::bulk::compress(trial, 1).map_or(trial.len(), |bytes| bytes.len())
            };
            (compressed * values.len()).checked_div(trial.len()).unwrap_or(usize::MAX)
        };
        let best = |Written { symbols, values, .. }| {
            let (transform, values) =
                values.into_iter().enumerate().min_by_key(|(_, values)| cost(values)).unwrap_or_default();
            (transform as u8, [symbols, values])
        };
        let (transforms, streams): (Vec<u8>, Vec<_>) = self.columns.into_par_iter().map(best).unzip();
        [transforms].into_iter().chain(streams.into_iter().flatten()).collect()
    }
}

pub struct ColumnReader<'a> {
    columns: Vec<(u8, Cursor<'a>, Cursor<'a>, History)>,
    context: u64,
}

impl<'a> ColumnReader<'a> {
    pub fn new(streams: &'a [Vec<u8>]) -> Option<Self> {
        let (transforms, streams) = streams.split_first()?;
        let columns = transforms.iter().zip(streams.as_chunks().0).map(|(&transform, [symbols, values])| {
            (transform, Cursor(symbols), Cursor(values), History::default())
        });
        Some(Self { columns: columns.collect(), context: 0 })
    }

    pub fn take_symbol(&mut self, parent: usize) -> Option<Symbol> {
        self.columns.get_mut(parent)?.1.varint()?.try_into().ok().map(Symbol)
    }

    pub fn take_value(&mut self, path: usize, symbol: Symbol) -> Option<Token<'a>> {
        let (transform, _, values, history) = self.columns.get_mut(path)?;
        if symbol.holds_bytes() {
            return Some(Token { symbol, number: 0, bytes: values.counted()? });
        }
        let mut number = values.varint()?;
        if *transform != 0 {
            number = history
                .bases(self.context)
                .get(usize::from(*transform))?
                .wrapping_add(unzigzag(number) as u64);
            history.push(self.context, number);
        }
        self.context = if path == MOST_PATHS { self.context } else { number };
        Some(Token { symbol, number, bytes: &[] })
    }
}
