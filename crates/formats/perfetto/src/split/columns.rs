//! One column for each path of field numbers, for whatever the typed events do not say.

use foldhash::HashMap;
use rayon::prelude::*;
use tracereel_model::bytes::{Cursor, gcd, put_counted, put_varint, unzigzag, zigzag};

use super::paths::MOST_PATHS;
use super::tokens::{FieldSymbol, FieldToken};

/// Each transform is tried on this many of a column's numbers, at this zstd level.
const TRIAL_NUMBERS: usize = 16 << 10;
const TRIAL_LEVEL: i32 = 5;
/// Below this size, zstd's header would decide a trial.
const LEAST_TRIAL_BYTES: usize = 64;
const DIVISOR_LIMIT: u64 = 1 << 32;

/// What is written for each number of a column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Transform {
    Plain = 0,
    Change = 1,
    /// The change since the last number of the same context.
    ChangeInContext = 2,
}

/// How a column of numbers is written.
#[derive(Clone, Copy)]
struct Method {
    transform: Transform,
    /// What all its numbers are multiples of.
    divisor: u64,
}

impl Method {
    const PLAIN: Self = Self {
        transform: Transform::Plain,
        divisor: 1,
    };
    const TRANSFORM_BITS: u32 = 2;

    fn code(self) -> u64 {
        (self.divisor - 1) << Self::TRANSFORM_BITS | self.transform as u64
    }

    fn from_code(code: u64) -> Option<Self> {
        let transform = match code % (1 << Self::TRANSFORM_BITS) {
            0 => Transform::Plain,
            1 => Transform::Change,
            2 => Transform::ChangeInContext,
            _ => return None,
        };
        Some(Self {
            transform,
            divisor: (code >> Self::TRANSFORM_BITS) + 1,
        })
    }
}

/// Turns a column's numbers into what is written, and back.
struct NumberCoder {
    method: Method,
    last: u64,
    by_context: HashMap<u16, u64>,
}

impl NumberCoder {
    fn new(method: Method) -> Self {
        Self {
            method,
            last: 0,
            by_context: HashMap::default(),
        }
    }

    fn base(&self, context: u16) -> u64 {
        self.by_context.get(&context).copied().unwrap_or(self.last)
    }

    fn remember(&mut self, context: u16, number: u64) {
        self.last = number;
        if self.method.transform == Transform::ChangeInContext {
            self.by_context.insert(context, number);
        }
    }

    fn encode(&mut self, context: u16, number: u64) -> u64 {
        let number = number / self.method.divisor;
        if self.method.transform == Transform::Plain {
            return number;
        }
        let change = number.wrapping_sub(self.base(context));
        self.remember(context, number);
        zigzag(change as i64)
    }

    fn decode(&mut self, context: u16, written: u64) -> u64 {
        let mut number = written;
        if self.method.transform != Transform::Plain {
            number = self.base(context).wrapping_add_signed(unzigzag(written));
            self.remember(context, number);
        }
        number.wrapping_mul(self.method.divisor)
    }
}

#[derive(Clone, Copy)]
struct NumberInContext {
    number: u64,
    context: u16,
}

fn encode_all(numbers: &[NumberInContext], method: Method) -> Vec<u8> {
    let mut coder = NumberCoder::new(method);
    let mut out = Vec::new();
    for &NumberInContext { number, context } in numbers {
        put_varint(&mut out, coder.encode(context, number));
    }
    out
}

fn common_divisor(numbers: &[NumberInContext]) -> u64 {
    let mut divisor = 0;
    for entry in numbers {
        divisor = gcd(divisor, entry.number);
        if divisor == 1 {
            break;
        }
    }
    if (1..DIVISOR_LIMIT).contains(&divisor) {
        divisor
    } else {
        1
    }
}

fn best_method(numbers: &[NumberInContext]) -> Method {
    let divisor = common_divisor(numbers);
    let sample = &numbers[..numbers.len().min(TRIAL_NUMBERS)];
    let cost = |method: &Method| {
        let trial = encode_all(sample, *method);
        if trial.len() < LEAST_TRIAL_BYTES {
            return trial.len();
        }
        zstd::bulk::compress(&trial, TRIAL_LEVEL).map_or(usize::MAX, |bytes| bytes.len())
    };
    let transforms = [
        Transform::Plain,
        Transform::Change,
        Transform::ChangeInContext,
    ];
    let methods = transforms.map(|transform| Method { transform, divisor });
    methods
        .into_iter()
        .min_by_key(cost)
        .unwrap_or(Method::PLAIN)
}

#[derive(Default)]
struct WrittenColumn {
    symbols: Vec<u8>,
    /// Counted bytes, or for the shared last column anything.
    bytes: Vec<u8>,
    numbers: Vec<NumberInContext>,
}

impl WrittenColumn {
    /// Its method, and its symbols and values.
    fn finish(self) -> (Method, [Vec<u8>; 2]) {
        if self.numbers.is_empty() {
            return (Method::PLAIN, [self.symbols, self.bytes]);
        }
        let method = best_method(&self.numbers);
        (method, [self.symbols, encode_all(&self.numbers, method)])
    }
}

#[derive(Default)]
pub struct ColumnWriter {
    columns: Vec<WrittenColumn>,
}

impl ColumnWriter {
    fn column(&mut self, path: usize) -> &mut WrittenColumn {
        if path >= self.columns.len() {
            self.columns.resize_with(path + 1, WrittenColumn::default);
        }
        &mut self.columns[path]
    }

    pub fn put_symbol(&mut self, parent: usize, symbol: FieldSymbol) {
        put_varint(&mut self.column(parent).symbols, symbol.0.into());
    }

    pub fn put_value(&mut self, path: usize, context: u16, token: FieldToken<'_>) {
        let column = self.column(path);
        if token.symbol.holds_bytes() {
            put_counted(&mut column.bytes, token.bytes);
        } else if path == MOST_PATHS {
            put_varint(&mut column.bytes, token.number);
        } else {
            column.numbers.push(NumberInContext {
                number: token.number,
                context,
            });
        }
    }

    /// How each column is written, then its symbols and its values.
    pub fn into_streams(self) -> Vec<Vec<u8>> {
        let finished: Vec<_> = self
            .columns
            .into_par_iter()
            .map(WrittenColumn::finish)
            .collect();
        let mut streams = vec![Vec::new()];
        for (method, own_streams) in finished {
            put_varint(&mut streams[0], method.code());
            streams.extend(own_streams);
        }
        streams
    }
}

struct ReadColumn<'a> {
    symbols: Cursor<'a>,
    values: Cursor<'a>,
    coder: NumberCoder,
}

pub struct ColumnReader<'a> {
    columns: Vec<ReadColumn<'a>>,
}

impl<'a> ColumnReader<'a> {
    pub fn new(streams: &'a [Vec<u8>]) -> Option<Self> {
        let (methods, streams) = streams.split_first()?;
        let mut methods = Cursor(methods);
        let (pairs, _) = streams.as_chunks();
        let mut columns = Vec::new();
        for [symbols, values] in pairs {
            let coder = NumberCoder::new(Method::from_code(methods.varint()?)?);
            columns.push(ReadColumn {
                symbols: Cursor(symbols),
                values: Cursor(values),
                coder,
            });
        }
        Some(Self { columns })
    }

    pub fn take_symbol(&mut self, parent: usize) -> Option<FieldSymbol> {
        let code = self.columns.get_mut(parent)?.symbols.varint()?;
        code.try_into().ok().map(FieldSymbol)
    }

    pub fn take_value(
        &mut self,
        path: usize,
        context: u16,
        symbol: FieldSymbol,
    ) -> Option<FieldToken<'a>> {
        let column = self.columns.get_mut(path)?;
        if symbol.holds_bytes() {
            return Some(FieldToken::of_bytes(symbol, column.values.counted()?));
        }
        Some(FieldToken::of_number(
            symbol,
            column.coder.decode(context, column.values.varint()?),
        ))
    }
}
