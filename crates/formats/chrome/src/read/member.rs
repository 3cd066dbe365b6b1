//! One member of the top-level object.

use memchr::memmem;
use tracereel_json::{
    Repair, Stop, Style, pack_tokens, scan, scan_tolerantly, skip_space, starts_member,
    strict_string_end, to_string, unescape,
};
use tracereel_model::Packer;

use super::boundary::skip_separator;

/// How much text must follow a member before it is trusted to be whole.
const LOOKAHEAD: usize = 1024;
const EVENTS_KEY: &[u8] = b"\"traceEvents\"";

/// Whether `rest` could follow a member. The object cannot end before its events.
fn can_follow_member(rest: &[u8], follows_events: bool) -> bool {
    let (separator, rest) = rest.split_at(skip_separator(rest, 0));
    match rest {
        [b'}', rest @ ..] => rest
            .trim_ascii_start()
            .first()
            .is_none_or(|next| follows_events && b"{[\0".contains(next)),
        [] => true,
        _ => (separator.contains(&b',') || separator.contains(&b'\n')) && starts_member(rest),
    }
}

/// Where the key of the events next occurs, after the byte at `start`.
pub fn events_key_after(text: &[u8], start: usize) -> Option<usize> {
    Some(start + 1 + memmem::find(text.get(start + 1..)?, EVENTS_KEY)?)
}

/// A member of the top-level object.
pub struct Member {
    pub key: String,
    /// Its value as strict JSON, or `None` for the array of events, of which only the `[` is taken.
    pub json: Option<String>,
    pub value_start: usize,
    pub end: usize,
    pub repairs: Vec<(Repair, usize)>,
}

impl Member {
    /// Scans the member at `start`: strictly if that works, and else as its producer meant it.
    pub fn scan(
        text: &[u8],
        start: usize,
        is_last: bool,
        follows_events: bool,
    ) -> Result<Self, Stop> {
        let strict = Self::scan_strictly(text, start);
        let events_key = || events_key_after(text, start).filter(|_| !follows_events);
        match &strict {
            Ok(member) if member.json.is_none() => return strict,
            // What follows must be in sight: a string that seems whole may have ended at a quote of its own.
            Ok(member) if !is_last && text.len() - member.end < LOOKAHEAD => {
                return Err(Stop::Incomplete);
            }
            Ok(member) if can_follow_member(&text[member.end..], follows_events) => return strict,
            // A string that runs to the end of the file past the events has lost its closing quote.
            Err(Stop::Incomplete) if is_last && events_key().is_some() => {}
            Ok(_) | Err(Stop::Invalid) => {}
            Err(_) => return strict,
        }
        // A repair may not run on into the events.
        let limit = match events_key() {
            Some(at) => at,
            None if is_last => text.len(),
            None => return Err(Stop::Incomplete),
        };
        match Self::scan_tolerantly(&text[..limit], start, follows_events) {
            // The member is sound after all, and what follows it is not.
            Err(_) if strict.is_ok() => strict,
            tolerant => tolerant,
        }
    }

    fn scan_strictly(text: &[u8], start: usize) -> Result<Self, Stop> {
        expect(text, start, b'"')?;
        let key_end = strict_string_end(text, start)?;
        let colon = skip_space(text, key_end);
        expect(text, colon, b':')?;
        let value_start = skip_space(text, colon + 1);
        let key = unescape(&text[start + 1..key_end - 1]).into_owned();
        if &text[start..key_end] == EVENTS_KEY && text.get(value_start) == Some(&b'[') {
            return Ok(Self {
                key,
                json: None,
                value_start,
                end: value_start + 1,
                repairs: Vec::new(),
            });
        }
        let end = scan(text, value_start, drop)?;
        let json = String::from_utf8(text[value_start..end].to_vec()).map_err(|_| Stop::Invalid)?;
        Ok(Self {
            key,
            json: Some(json),
            value_start,
            end,
            repairs: Vec::new(),
        })
    }

    fn scan_tolerantly(text: &[u8], start: usize, follows_events: bool) -> Result<Self, Stop> {
        let colon = start + colon_after_key(&text[start..]).ok_or(Stop::Invalid)?;
        let key = unescape(&text[start..colon])
            .trim()
            .trim_matches('"')
            .to_owned();
        let value_start = skip_space(text, colon + 1);
        let can_follow = |rest: &[u8]| can_follow_member(rest, follows_events);
        let mut tokens = Vec::new();
        let (end, value_repairs) = scan_tolerantly(text, value_start, &mut tokens, can_follow)?;
        let mut repairs = key_repairs(text, start, colon);
        repairs.extend(value_repairs);
        let mut packer = Packer::default();
        pack_tokens(text, &tokens, &mut packer);
        Ok(Self {
            key,
            json: Some(to_string(packer.value(), Style::Spaced)),
            value_start,
            end,
            repairs,
        })
    }
}

fn expect(text: &[u8], at: usize, expected: u8) -> Result<(), Stop> {
    match text.get(at) {
        Some(&byte) if byte == expected => Ok(()),
        Some(_) => Err(Stop::Invalid),
        None => Err(Stop::Incomplete),
    }
}

/// Where the colon is after the key that `text` starts with. A key in quotes may hold colons of its own.
fn colon_after_key(text: &[u8]) -> Option<usize> {
    let mut key_end = 0;
    if text.starts_with(b"\"") {
        let closing_quote = text
            .windows(2)
            .position(|pair| pair == b"\":" || pair == b"\" ");
        key_end = closing_quote.unwrap_or(0);
    }
    Some(key_end + memchr::memchr(b':', &text[key_end..])?)
}

/// What is wrong with the key from `start` to `colon`, found by scanning it in an object of its own.
fn key_repairs(text: &[u8], start: usize, colon: usize) -> Vec<(Repair, usize)> {
    let object = [b"{", &text[start..=colon], b"0}"].concat();
    let Ok((_, repairs)) = scan_tolerantly(&object, 0, &mut Vec::new(), <[u8]>::is_empty) else {
        return vec![(Repair::UnquotedKey, start)];
    };
    repairs
        .into_iter()
        .map(|(repair, at)| (repair, start + at - "{".len()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_member_becomes_strict_json_and_stops_before_the_events() {
        let text = br#"{path: "C:\dir", "traceEvents": []}"#;
        let member = Member::scan(text, 1, true, false).unwrap();
        assert_eq!(member.key, "path");
        assert_eq!(member.json.unwrap(), r#""C:\\dir""#);
        assert_eq!(
            member.repairs,
            [(Repair::UnquotedKey, 1), (Repair::Backslash, 10)]
        );
        assert_eq!(Member::scan(text, 17, true, false).unwrap().json, None);
    }
}
