//! Tokens to values.

use tracereel_model::{Packer, Value};

use crate::number::read_any_slot;
use crate::scan::{non_finite, strict_bare_end};
use crate::{Token, TokenKind, scan, unescape};

#[inline]
fn pack_token(text: &[u8], token: &Token, packer: &mut Packer) {
    let raw = &text[token.span.clone()];
    match token.kind {
        TokenKind::OpenMap => packer.open_map(),
        TokenKind::OpenList => packer.open_list(),
        TokenKind::Close => packer.close(),
        TokenKind::Key => packer.push(Value::Text(&unescape(raw))),
        TokenKind::Text => packer.push(Value::Text(&unescape(&raw[1..raw.len() - 1]))),
        TokenKind::Bare => match (read_any_slot(text, token.span.start), raw) {
            (Some((slot_type, bits, end)), _) if end == token.span.end => {
                packer.push(slot_type.value(bits))
            }
            (_, b"" | b"null") => packer.push(Value::Null),
            (_, b"true" | b"false") => packer.push(Value::Bool(raw == b"true")),
            _ => {
                let word = String::from_utf8_lossy(raw);
                let is_number = strict_bare_end(raw, 0) == Some(raw.len());
                packer.push(non_finite(raw).map_or(
                    if is_number {
                        Value::Number(&word)
                    } else {
                        Value::Text(&word)
                    },
                    Value::Float,
                ));
            }
        },
    }
}

/// Pushes the value that `tokens` of `text` spell.
pub fn pack_tokens(text: &[u8], tokens: &[Token], packer: &mut Packer) {
    tokens
        .iter()
        .for_each(|token| pack_token(text, token, packer));
}

/// Replaces what `packer` holds with the valid JSON value at the start of `text`, and tells where it ends.
/// A number must be followed by something, to show that it is whole.
pub fn parse(text: &[u8], packer: &mut Packer) -> Option<usize> {
    packer.clear();
    scan(text, 0, |token| pack_token(text, &token, packer)).ok()
}
