use std::io::Write;

use tracereel_model::bytes::{Cursor, OrMalformed, unzigzag};
use tracereel_model::{Batch, Result, Value, ValueId, limits};

use super::columns::{ColumnReader, Paths};
use super::tokens::{Builder, Token};
use super::{COLUMN, FIRST_NUMBER, Model, ONCE, POOL, PacketRows, SAME, USUAL, timestamp_of};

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
        // How many fields are as expected before the next that is not, and whether that one's symbol is.
        let (mut timestamp, mut run) = (None, None);
        loop {
            let (mut is_told, mut expected) = (false, None);
            if let Some(precedent) = &entered {
                let (hits, is_expected) =
                    run.or_else(|| rules.varint().map(|code| (code.wrapping_sub(1) / 2, code % 2 == 0)))?;
                (run, is_told) = (hits.checked_sub(1).map(|hits| (hits, is_expected)), hits == 0);
                expected =
                    if hits > 0 || is_expected { Some(precedent.expected()?.token.symbol) } else { None };
            }
            let symbol = expected.or_else(|| columns.take_symbol(paths.current()))?;
            let depth = paths.depth();
            let path = paths.step(symbol);
            let seen = entered.as_mut().and_then(|precedent| precedent.find(symbol, path));
            let (last, usual) = seen.map_or((Token::default(), COLUMN), |seen| (seen.token, seen.rule));
            let rule = match entered {
                None if symbol.holds_bytes() => pool_ids.byte()?,
                Some(_) if is_told && (symbol.holds_number() || symbol.holds_bytes()) => {
                    Some(rules.byte()?).filter(|&rule| rule != USUAL).unwrap_or(usual)
                }
                _ => usual,
            };
            let token = match rule & !ONCE {
                COLUMN if symbol.holds_number() || symbol.holds_bytes() => {
                    columns.take_value(path, paths.context(), symbol)?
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
                rule => Token {
                    symbol,
                    number: *model.numbers.get(usize::from(rule - FIRST_NUMBER))?,
                    bytes: &[],
                },
            };
            timestamp = timestamp_of(token, depth).or(timestamp);
            paths.note(token);
            out.push(token).filter(|()| out.bytes.len() <= limits::CHUNK_BYTES / 2)?;
            entered.iter_mut().for_each(|precedent| precedent.push(token, path, rule, seen));
            if paths.depth() == 0 {
                break;
            }
        }
        model.leave(entered, timestamp);
    }
    Some((out.bytes, rubbish))
}
