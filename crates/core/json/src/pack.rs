//! Tokens to values.

use tracereel_model::{Packer, Value};

use crate::number::read_any_slot;
use crate::scan::{Token, TokenKind, is_strict_bare, non_finite, scan};
use crate::text::unescape;

#[inline]
fn pack_token(text: &[u8], token: &Token, packer: &mut Packer) {
    let raw = &text[token.span.clone()];
    match token.kind {
        TokenKind::OpenMap => packer.open_map(),
        TokenKind::OpenList => packer.open_list(),
        TokenKind::Close => packer.close(),
        TokenKind::Key => packer.push(Value::Text(&unescape(raw))),
        TokenKind::Text => packer.push(Value::Text(&unescape(&raw[1..raw.len() - 1]))),
        TokenKind::Bare => match read_any_slot(text, token.span.start) {
            Some((slot_type, bits, end)) if end == token.span.end => {
                packer.push(slot_type.value(bits));
            }
            _ => pack_word(raw, packer),
        },
    }
}

/// Pushes a bare value that fits no slot. One that was left out is null, and an unknown word is text.
fn pack_word(raw: &[u8], packer: &mut Packer) {
    match raw {
        b"" | b"null" => packer.push(Value::Null),
        b"true" => packer.push(Value::Bool(true)),
        b"false" => packer.push(Value::Bool(false)),
        _ => {
            let word = String::from_utf8_lossy(raw);
            let value = match non_finite(raw) {
                Some(float) => Value::Float(float),
                None if is_strict_bare(raw) => Value::Number(&word),
                None => Value::Text(&word),
            };
            packer.push(value);
        }
    }
}

/// Pushes the value that `tokens` of `text` spell.
pub fn pack_tokens(text: &[u8], tokens: &[Token], packer: &mut Packer) {
    for token in tokens {
        pack_token(text, token, packer);
    }
}

/// Replaces what `packer` holds with the valid JSON value at the start of `text`, and tells where it ends.
/// A number must be followed by something, to show that it is whole.
pub fn parse(text: &[u8], packer: &mut Packer) -> Option<usize> {
    packer.clear();
    scan(text, 0, |token| pack_token(text, &token, packer)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_gets_its_type() {
        let mut packer = Packer::default();
        assert_eq!(
            parse(br#"[1, 1e3, "a\n", true, null] rest"#, &mut packer),
            Some(27)
        );
        let items: Vec<_> = packer.value().items().collect();
        assert_eq!(
            items,
            [
                Value::Int(1),
                Value::Number("1e3"),
                Value::Text("a\n"),
                Value::Bool(true),
                Value::Null
            ]
        );
        assert_eq!(parse(b"12", &mut packer), None);
    }
}
