//! The streams of a section to packets.

use std::io::Write;

use tracereel_model::bytes::{Cursor, OrMalformed, unzigzag};
use tracereel_model::{Batch, Pool, Result, ValueId, limits};

use super::columns::ColumnReader;
use super::expect::{Expectations, PacketRows, Precedent, Seen};
use super::paths::Paths;
use super::rules::ValueRule;
use super::tokens::{FieldSymbol, FieldToken, TokenWriter};

/// No group of packets is this large, and a few bytes of a damaged section could ask for any size.
const MOST_BYTES: usize = limits::CHUNK_BYTES / 2;

/// Writes the packets from which [`PerfettoSource`](crate::PerfettoSource) read `batch`.
pub fn restore(batch: &Batch, output: &mut (dyn Write + Send)) -> Result<()> {
    let streams = batch
        .original
        .as_ref()
        .map_or(&[][..], |section| &section.streams);
    let (packets, rubbish) = put_together(batch, streams).or_malformed("Perfetto packets")?;
    output.write_all(&packets)?;
    output.write_all(rubbish)?;
    Ok(())
}

/// The packets, and what followed them.
fn put_together<'a>(batch: &'a Batch, streams: &'a [Vec<u8>]) -> Option<(Vec<u8>, &'a [u8])> {
    let ([headers, rules, pool_ids, rubbish], columns) = streams.split_first_chunk()?;
    let mut assembler = PacketAssembler {
        pool: &batch.tables.pool,
        expectations: Expectations::new(batch),
        paths: Paths::default(),
        run: None,
        headers: Cursor(headers),
        rules: Cursor(rules),
        pool_ids: Cursor(pool_ids),
        columns: ColumnReader::new(columns)?,
        out: TokenWriter::default(),
    };
    for _ in 0..assembler.headers.varint()? {
        assembler.take_packet()?;
    }
    Some((assembler.out.bytes, rubbish))
}

/// Fields that are as expected, and then one that is not.
#[derive(Clone, Copy)]
struct ExpectedRun {
    hits: u64,
    is_last_symbol_expected: bool,
}

/// How a field compares with its precedent's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Surprise {
    None,
    /// Its rule is told.
    Rule,
    /// Its symbol is told too.
    Symbol,
}

struct PacketAssembler<'a> {
    pool: &'a Pool,
    expectations: Expectations<'a>,
    paths: Paths,
    run: Option<ExpectedRun>,
    headers: Cursor<'a>,
    rules: Cursor<'a>,
    pool_ids: Cursor<'a>,
    columns: ColumnReader<'a>,
    out: TokenWriter,
}

impl<'a> PacketAssembler<'a> {
    fn take_packet(&mut self) -> Option<()> {
        let header = self.headers.varint()?;
        let mut rows = PacketRows {
            count: (header >> 1) as u32,
            ends: None,
        };
        if header & 1 == 1 {
            rows.ends = Some(self.expectations.close_span(self.headers.index()?)?);
        }
        let mut precedent = self.expectations.enter(rows);
        self.run = None;
        loop {
            let token = match &mut precedent {
                Some(precedent) => self.take_token_after(precedent)?,
                None => self.take_token_alone()?,
            };
            self.paths.note(token);
            self.out.push(token)?;
            if self.out.bytes.len() > MOST_BYTES {
                return None;
            }
            if self.paths.is_between_packets() {
                break;
            }
        }
        self.expectations
            .leave(precedent, self.paths.take_timestamp());
        Some(())
    }

    fn take_token_alone(&mut self) -> Option<FieldToken<'a>> {
        let symbol = self.columns.take_symbol(self.paths.current())?;
        let path = self.paths.step(symbol, None);
        let rule = if symbol.holds_bytes() {
            ValueRule(self.pool_ids.byte()?)
        } else {
            ValueRule::COLUMN
        };
        self.take_value(symbol, path, rule, FieldToken::default())
    }

    fn take_token_after(&mut self, precedent: &mut Precedent<'a>) -> Option<FieldToken<'a>> {
        let surprise = self.take_surprise()?;
        let symbol = match surprise {
            Surprise::Symbol => self.columns.take_symbol(self.paths.current())?,
            Surprise::None | Surprise::Rule => precedent.expected()?.token.symbol,
        };
        let path = self.paths.step(symbol, precedent.expected_path());
        let last = precedent.find(symbol, path);
        let usual = last.unwrap_or_default();
        let mut rule = usual.rule;
        if surprise != Surprise::None && symbol.holds_value() {
            let told = ValueRule(self.rules.byte()?);
            if told != ValueRule::USUAL {
                rule = told;
            }
        }
        let token = self.take_value(symbol, path, rule, usual.token)?;
        precedent.push(Seen { token, path, rule }, last);
        Some(token)
    }

    fn take_surprise(&mut self) -> Option<Surprise> {
        let run = if let Some(run) = self.run.take() {
            run
        } else {
            // A code of 0 wraps round to a run that no packet outlasts.
            let code = self.rules.varint()?.wrapping_sub(1);
            ExpectedRun {
                hits: code >> 1,
                is_last_symbol_expected: code & 1 == 1,
            }
        };
        if run.hits > 0 {
            self.run = Some(ExpectedRun {
                hits: run.hits - 1,
                ..run
            });
            Some(Surprise::None)
        } else if run.is_last_symbol_expected {
            Some(Surprise::Rule)
        } else {
            Some(Surprise::Symbol)
        }
    }

    #[inline(always)]
    fn take_value(
        &mut self,
        symbol: FieldSymbol,
        path: usize,
        rule: ValueRule,
        last: FieldToken<'a>,
    ) -> Option<FieldToken<'a>> {
        match rule.meaning() {
            ValueRule::COLUMN if symbol.holds_value() => {
                self.columns.take_value(path, self.paths.context(), symbol)
            }
            ValueRule::COLUMN => Some(FieldToken::bare(symbol)),
            ValueRule::SAME => Some(last),
            ValueRule::POOL => Some(FieldToken::of_bytes(
                symbol,
                self.take_pooled_text()?.as_bytes(),
            )),
            known => Some(FieldToken::of_number(
                symbol,
                *self.expectations.numbers.get(known.position()?)?,
            )),
        }
    }

    fn take_pooled_text(&mut self) -> Option<&'a str> {
        let change = unzigzag(self.pool_ids.varint()?);
        let id = ValueId(self.expectations.last_pool_id.wrapping_add(change as u32));
        self.expectations.last_pool_id = id.0;
        if id > self.pool.last_id() {
            return None;
        }
        self.pool.get(id)?.as_str()
    }
}
