//! One column for each path of field numbers, for whatever the typed events do not say.

use foldhash::HashMap;
use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, gcd, put_counted, put_varint, unzigzag, zigzag};

use super::tokens::{Symbol, Token};

/// Paths past this many share the last column.
const MOST_PATHS: usize = 4000;
/// How a column of numbers is written: as they are, as changes, or as changes within one context.
const TRANSFORMS: usize = 3;
const BY_CONTEXT: usize = 2;

/// Follows the tokens of packets, and numbers their paths in order of first use. Path 0 is the file.
#[derive(Default)]
pub struct Paths {
    numbers: HashMap<(usize, u32), usize>,
    /// The path of each open message, and its first number.
    open: Vec<(usize, Option<u64>)>,
}

impl Paths {
    /// The path of the innermost open message.
    pub fn current(&self) -> usize {
        self.open.last().map_or(0, |&(path, _)| path)
    }

    /// The first number of the open message, which often says what the others are of, as a process id does.
    pub fn context(&self) -> u16 {
        (self.open.last().and_then(|&(_, first)| first).unwrap_or(0) % 65_521) as u16
    }

    pub fn note(&mut self, token: Token<'_>) {
        if let Some((_, first @ None)) = self.open.last_mut().filter(|_| token.symbol.holds_number()) {
            *first = Some(token.number);
        }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Steps over a symbol, and tells its path.
    pub fn step(&mut self, symbol: Symbol) -> usize {
        if symbol == Symbol::CLOSE {
            return self.open.pop().map_or(0, |(path, _)| path);
        }
        let (key, next) = ((self.current(), symbol.0 & !0xf0), self.numbers.len() + 1);
        let path = if next < MOST_PATHS {
            *self.numbers.entry(key).or_insert(next)
        } else {
            self.numbers.get(&key).copied().unwrap_or(MOST_PATHS)
        };
        self.open.extend(symbol.opens_message().then_some((path, None)));
        path
    }
}

#[derive(Default)]
struct History {
    last: u64,
    by_context: HashMap<u16, u64>,
}

impl History {
    fn base(&self, transform: usize, context: u16) -> u64 {
        if transform == BY_CONTEXT {
            self.by_context.get(&context).copied().unwrap_or(self.last)
        } else {
            self.last
        }
    }

    fn push(&mut self, transform: usize, context: u16, number: u64) {
        self.last = number;
        self.by_context.extend((transform == BY_CONTEXT).then_some((context, number)));
    }
}

fn column<T: Default>(columns: &mut Vec<T>, path: usize) -> &mut T {
    columns.resize_with(columns.len().max(path + 1), T::default);
    &mut columns[path]
}

#[derive(Default)]
struct Written {
    symbols: Vec<u8>,
    /// Counted bytes, or for the shared last column anything.
    bytes: Vec<u8>,
    numbers: Vec<(u64, u16)>,
}

impl Written {
    /// The transform and the common divisor, as one number, and the values.
    fn finish(self) -> (u64, [Vec<u8>; 2]) {
        const TRIAL_NUMBERS: usize = 16 << 10;
        if self.numbers.is_empty() {
            return (0, [self.symbols, self.bytes]);
        }
        let divisor = self
            .numbers
            .iter()
            .fold(0, |divisor, &(number, _)| if divisor == 1 { 1 } else { gcd(divisor, number) });
        let divisor = if (1..1 << 32).contains(&divisor) { divisor } else { 1 };
        let encode = |transform: usize, count: usize| {
            let (mut history, mut out) = (History::default(), Vec::new());
            for (number, context) in
                self.numbers.iter().take(count).map(|&(number, context)| (number / divisor, context))
            {
                let change = || zigzag(number.wrapping_sub(history.base(transform, context)) as i64);
                put_varint(&mut out, if transform == 0 { number } else { change() });
                history.push(transform, context, number);
            }
            out
        };
        let cost = |trial: Vec<u8>| {
            if trial.len() < 64 {
                trial.len()
            } else {
                zstd::bulk::compress(&trial, 5).map_or(usize::MAX, |bytes| bytes.len())
            }
        };
        let transform =
            (0..TRANSFORMS).min_by_key(|&transform| cost(encode(transform, TRIAL_NUMBERS))).unwrap_or(0);
        let values = encode(transform, usize::MAX);
        ((divisor - 1) << 2 | transform as u64, [self.symbols, values])
    }
}

#[derive(Default)]
pub struct ColumnWriter {
    columns: Vec<Written>,
}

impl ColumnWriter {
    pub fn put_symbol(&mut self, parent: usize, symbol: Symbol) {
        put_varint(&mut column(&mut self.columns, parent).symbols, symbol.0.into());
    }

    pub fn put_value(&mut self, path: usize, context: u16, token: Token<'_>) {
        let column = column(&mut self.columns, path);
        match path {
            _ if token.symbol.holds_bytes() => put_counted(&mut column.bytes, token.bytes),
            MOST_PATHS => put_varint(&mut column.bytes, token.number),
            _ => column.numbers.push((token.number, context)),
        }
    }

    /// How each column is written, then its symbols and its values.
    pub fn into_streams(self) -> Vec<Vec<u8>> {
        let (methods, streams): (Vec<_>, Vec<_>) = self.columns.into_par_iter().map(Written::finish).unzip();
        let mut listed = Vec::new();
        methods.into_iter().for_each(|method| put_varint(&mut listed, method));
        [listed].into_iter().chain(streams.into_iter().flatten()).collect()
    }
}

pub struct ColumnReader<'a> {
    columns: Vec<(u64, Cursor<'a>, Cursor<'a>, History)>,
}

impl<'a> ColumnReader<'a> {
    pub fn new(streams: &'a [Vec<u8>]) -> Option<Self> {
        let (methods, streams) = streams.split_first()?;
        let mut methods = Cursor(methods);
        let columns = streams.as_chunks().0.iter().map(|[symbols, values]| {
            Some((methods.varint()?, Cursor(symbols), Cursor(values), History::default()))
        });
        Some(Self { columns: columns.collect::<Option<_>>()? })
    }

    pub fn take_symbol(&mut self, parent: usize) -> Option<Symbol> {
        self.columns.get_mut(parent)?.1.varint()?.try_into().ok().map(Symbol)
    }

    pub fn take_value(&mut self, path: usize, context: u16, symbol: Symbol) -> Option<Token<'a>> {
        let (method, _, values, history) = self.columns.get_mut(path)?;
        if symbol.holds_bytes() {
            return Some(Token { symbol, number: 0, bytes: values.counted()? });
        }
        let mut number = values.varint()?;
        let transform = *method as usize & 3;
        if transform != 0 {
            number = history.base(transform, context).wrapping_add(unzigzag(number) as u64);
            history.push(transform, context, number);
        }
        Some(Token { symbol, number: number.wrapping_mul((*method >> 2) + 1), bytes: &[] })
    }
}
