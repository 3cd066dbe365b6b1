//! Packets to the streams of a section.

use foldhash::HashMap;
use tracereel_model::bytes::{put_varint, zigzag};
use tracereel_model::{Batch, Checkpoint, Section, ValueId};

use super::columns::ColumnWriter;
use super::expect::{Expectations, PacketRows, Precedent, Seen};
use super::paths::Paths;
use super::rules::{RuleChoices, RuleTally, ValueRule};
use super::tokens::{FieldToken, flatten};
use crate::packets::Group;

/// Protobuf is compact already, so most of the gain over plain zstd comes from a thorough search.
const ZSTD_LEVEL: i32 = 19;
/// A shorter text costs less than its number in the pool.
const SHORTEST_POOLED_TEXT: usize = 4;
/// A packet is tied to the span that it ends only if that is among this many that began last,
/// since closing one moves all those after it.
const DEEPEST_SPAN: usize = 4096;

/// The section from which [`restore`](crate::restore) gives back the packets of `group`, whose events are in `batch`.
pub fn split(
    group: &Group,
    packet_rows: &[PacketRows],
    batch: &Batch,
    checkpoint: Checkpoint,
) -> Section {
    let mut splitter = Splitter::new(batch);
    put_varint(&mut splitter.headers, group.packets.len() as u64);
    let mut tokens = Vec::new();
    for (range, &rows) in group.packets.iter().zip(packet_rows) {
        tokens.clear();
        flatten(&group.bytes[range.clone()], &mut tokens);
        splitter.put_packet(&tokens, rows);
    }
    let mut streams = vec![
        splitter.headers,
        splitter.rules,
        splitter.pool_ids,
        group.rubbish.clone(),
    ];
    streams.extend(splitter.columns.into_streams());
    Section {
        name: crate::FORMAT.to_owned(),
        streams,
        least_level: ZSTD_LEVEL,
        checkpoint: Some(checkpoint),
    }
}

struct Splitter<'a> {
    expectations: Expectations<'a>,
    paths: Paths,
    pooled_texts: HashMap<&'a [u8], u32>,
    /// By path.
    tallies: HashMap<usize, RuleTally>,
    holding: Vec<ValueRule>,
    /// How many fields have been as expected since the last that was told.
    hits: u64,
    headers: Vec<u8>,
    rules: Vec<u8>,
    pool_ids: Vec<u8>,
    columns: ColumnWriter,
}

impl<'a> Splitter<'a> {
    fn new(batch: &'a Batch) -> Self {
        let pool = &batch.tables.pool;
        let texts = (1..=pool.last_id().0).map(|id| (pool.text(ValueId(id)).as_bytes(), id));
        Self {
            expectations: Expectations::new(batch),
            paths: Paths::default(),
            pooled_texts: texts
                .filter(|(text, _)| text.len() >= SHORTEST_POOLED_TEXT)
                .collect(),
            tallies: HashMap::default(),
            holding: Vec::new(),
            hits: 0,
            headers: Vec::new(),
            rules: Vec::new(),
            pool_ids: Vec::new(),
            columns: ColumnWriter::default(),
        }
    }

    fn put_packet(&mut self, tokens: &[FieldToken<'a>], rows: PacketRows) {
        let rows = self.put_header(rows);
        let mut precedent = self.expectations.enter(rows);
        for &token in tokens {
            self.put_token(token, precedent.as_mut());
        }
        if self.hits > 0 {
            // All the rest are as expected.
            self.rules.push(0);
            self.hits = 0;
        }
        self.expectations
            .leave(precedent, self.paths.take_timestamp());
    }

    /// Tells the rows as the decoder will have them, which is without a span that is not found open.
    fn put_header(&mut self, rows: PacketRows) -> PacketRows {
        let depth = rows
            .ends
            .and_then(|row| self.expectations.depth_of_span(row));
        let depth = depth.filter(|&depth| depth < DEEPEST_SPAN);
        put_varint(
            &mut self.headers,
            u64::from(rows.count) << 1 | u64::from(depth.is_some()),
        );
        let Some(depth) = depth else {
            return PacketRows { ends: None, ..rows };
        };
        put_varint(&mut self.headers, depth as u64);
        PacketRows {
            ends: self.expectations.close_span(depth),
            ..rows
        }
    }

    fn put_token(&mut self, token: FieldToken<'a>, precedent: Option<&mut Precedent<'a>>) {
        let symbol = token.symbol;
        let parent = self.paths.current();
        let guess = precedent.as_deref().and_then(Precedent::expected_path);
        let path = self.paths.step(symbol, guess);
        let pool_id = if symbol.holds_bytes() {
            self.pooled_texts.get(token.bytes).copied()
        } else {
            None
        };
        let mut rule = if pool_id.is_some() {
            ValueRule::POOL
        } else {
            ValueRule::COLUMN
        };
        let mut is_expected = false;
        if let Some(precedent) = precedent {
            is_expected = precedent
                .expected()
                .is_some_and(|seen| seen.token.symbol == symbol && seen.path == path);
            let last = precedent.find(symbol, path);
            if symbol.holds_value() {
                rule = self.choose_rule(Seen { token, path, rule }, last);
            }
            let field = Seen { token, path, rule };
            self.put_rule(field, last, is_expected);
            precedent.push(field, last);
        } else if symbol.holds_bytes() {
            self.pool_ids.push(rule.0);
        }
        if !is_expected {
            self.columns.put_symbol(parent, symbol);
        }
        match (rule.meaning(), pool_id) {
            (ValueRule::POOL, Some(id)) => {
                put_varint(
                    &mut self.pool_ids,
                    zigzag(i64::from(id) - i64::from(self.expectations.last_pool_id)),
                );
                self.expectations.last_pool_id = id;
            }
            (ValueRule::COLUMN, _) if symbol.holds_value() => {
                self.columns.put_value(path, self.paths.context(), token);
            }
            _ => {}
        }
        self.paths.note(token);
    }

    /// `plain` has the rule that always works.
    fn choose_rule(&mut self, plain: Seen<'a>, last: Option<Seen<'a>>) -> ValueRule {
        let token = plain.token;
        self.holding.clear();
        if last.is_some_and(|last| last.token.has_value_of(&token)) {
            self.holding.push(ValueRule::SAME);
        }
        if token.symbol.holds_number() {
            for (position, &number) in self.expectations.numbers.iter().enumerate() {
                if number == token.number {
                    self.holding.push(ValueRule::number(position));
                }
            }
        }
        self.tallies
            .entry(plain.path)
            .or_default()
            .choose(&RuleChoices {
                holding: &self.holding,
                usual: last.map(|last| last.rule),
                plain: plain.rule,
                is_distinctive: token.number > u8::MAX.into() || !token.bytes.is_empty(),
            })
    }

    fn put_rule(&mut self, field: Seen<'a>, last: Option<Seen<'a>>, is_expected: bool) {
        let is_usual = last.is_some_and(|last| last.rule == field.rule);
        if is_expected && is_usual {
            self.hits += 1;
            return;
        }
        put_varint(&mut self.rules, 1 + 2 * self.hits + u64::from(is_expected));
        self.hits = 0;
        if field.token.symbol.holds_value() {
            let told = if is_usual {
                ValueRule::USUAL
            } else {
                field.rule
            };
            self.rules.push(told.0);
        }
    }
}
