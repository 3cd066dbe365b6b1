use foldhash::HashMap;
use tracereel_model::bytes::{put_varint, zigzag};
use tracereel_model::{Batch, Checkpoint, Section, ValueId};

use super::columns::{ColumnWriter, Paths};
use super::tokens::flatten;
use super::{COLUMN, FIRST_NUMBER, Model, ONCE, POOL, PacketRows, Rule, SAME, USUAL, timestamp_of};
use crate::read::Group;

/// Protobuf is compact already, so most of the gain over plain zstd comes from a thorough search.
const ZSTD_LEVEL: i32 = 19;

/// How often each rule has held for one path. Small numbers are often equal by chance, and a rule
/// that is taken up by chance costs twice: once to name it and once to drop it.
#[derive(Clone, Default)]
struct Record {
    tried: u32,
    held: Vec<u32>,
}

impl Record {
    /// The rule to tell a token by. `usual` is the rule that needs no telling, and `plain` always works.
    fn choose(
        &mut self,
        holding: impl Iterator<Item = Rule> + Clone,
        is_distinctive: bool,
        usual: Option<Rule>,
        plain: Rule,
    ) -> Rule {
        self.tried += 1;
        for rule in holding.clone().map(usize::from) {
            self.held.resize(self.held.len().max(rule + 1), 0);
            self.held[rule] += 1;
        }
        let held = |rule: Rule| self.held.get(usize::from(rule)).copied().unwrap_or(0);
        let is_reliable = |rule: Rule| held(rule) * 3 > self.tried;
        let best = holding.clone().max_by_key(|&rule| (held(rule), std::cmp::Reverse(rule)));
        match (usual, best) {
            (Some(usual), Some(best))
                if holding.clone().any(|rule| rule == usual) && held(usual) * 2 >= held(best) =>
            {
                usual
            }
            (_, Some(best)) if is_reliable(best) => best,
            (Some(usual), best) if is_reliable(usual) => {
                best.filter(|_| is_distinctive).unwrap_or(plain) | ONCE
            }
            (_, best) => best.filter(|_| is_distinctive).unwrap_or(plain),
        }
    }
}

/// The section from which [`restore`](super::restore) gives back the packets of `group`, whose events are in `batch`.
pub fn split(
    group: &Group,
    packet_rows: impl Iterator<Item = PacketRows>,
    batch: &Batch,
    checkpoint: Checkpoint,
) -> Section {
    let pool = &batch.tables.pool;
    let texts = (1..=pool.last_id().0).map(|id| (pool.text(ValueId(id)).as_bytes(), id));
    let texts: HashMap<&[u8], u32> = texts.filter(|(text, _)| text.len() > 3).collect();
    let (mut model, mut paths, mut columns) = (Model::new(batch), Paths::default(), ColumnWriter::default());
    let [mut headers, mut rules, mut pool_ids] = [const { Vec::new() }; 3];
    let (mut tokens, mut records) = (Vec::new(), HashMap::<usize, Record>::default());
    put_varint(&mut headers, group.packets.len() as u64);
    for (range, rows) in group.packets.iter().zip(packet_rows) {
        let depth =
            rows.ends.and_then(|row| model.open.iter().rev().take(4096).position(|&open| open == row));
        put_varint(&mut headers, u64::from(rows.count) << 1 | u64::from(depth.is_some()));
        depth.into_iter().for_each(|depth| put_varint(&mut headers, depth as u64));
        let ends = depth.map(|depth| model.open.remove(model.open.len() - 1 - depth));
        let mut entered = model.enter(PacketRows { ends, ..rows });

        tokens.clear();
        flatten(&group.bytes[range.clone()], &mut tokens);
        let (mut timestamp, mut hits) = (None, 0);
        for &token in &tokens {
            let (symbol, parent) = (token.symbol, paths.current());
            timestamp = timestamp_of(token, paths.depth()).or(timestamp);
            let (path, has_value) = (paths.step(symbol), symbol.holds_number() || symbol.holds_bytes());
            let pool_id = symbol.holds_bytes().then(|| texts.get(token.bytes)).flatten();
            let (mut rule, mut is_symbol_known) = (if pool_id.is_some() { POOL } else { COLUMN }, false);
            if let Some(precedent) = &mut entered {
                let is_expected =
                    precedent.expected().is_some_and(|seen| seen.token.symbol == symbol && seen.path == path);
                let last = precedent.find(symbol, path);
                let usual = last.map(|last| last.rule);
                if has_value {
                    let numbers = model
                        .numbers
                        .iter()
                        .zip(FIRST_NUMBER..)
                        .filter(|&(&number, _)| symbol.holds_number() && number == token.number);
                    let holding = last
                        .filter(|last| last.token == token)
                        .map(|_| SAME)
                        .into_iter()
                        .chain(numbers.map(|(_, rule)| rule));
                    let is_distinctive = token.number > 0xff || !token.bytes.is_empty();
                    rule = records.entry(path).or_default().choose(holding, is_distinctive, usual, rule);
                }
                is_symbol_known = is_expected;
                if is_expected && usual == Some(rule) {
                    hits += 1;
                } else {
                    put_varint(&mut rules, 2 * std::mem::take(&mut hits) + 1 + u64::from(is_expected));
                    rules.extend(has_value.then_some(if usual == Some(rule) { USUAL } else { rule }));
                }
                precedent.push(token, path, rule, last);
            } else if symbol.holds_bytes() {
                pool_ids.push(rule);
            }
            if !is_symbol_known {
                columns.put_symbol(parent, symbol);
            }
            match (rule & !ONCE, pool_id) {
                (POOL, Some(&id)) => put_varint(
                    &mut pool_ids,
                    zigzag(i64::from(id) - i64::from(std::mem::replace(&mut model.last_pool_id, id))),
                ),
                (COLUMN, _) if has_value => columns.put_value(path, paths.context(), token),
                _ => {}
            }
            paths.note(token);
        }
        rules.extend((hits > 0).then_some(0));
        model.leave(entered, timestamp);
    }
    let streams = [headers, rules, pool_ids, group.rubbish.clone()].into_iter().chain(columns.into_streams());
    Section {
        name: crate::FORMAT.to_owned(),
        streams: streams.collect(),
        least_level: ZSTD_LEVEL,
        checkpoint: Some(checkpoint),
    }
}
