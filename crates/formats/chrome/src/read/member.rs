//! One member of the top-level object.

use memchr::memmem;
use tracereel_json::{
    Repair, Stop, Style, pack_tokens, scan, scan_tolerantly, skip_space, starts_member,
    strict_string_end, to_string, unescape,
};
use tracereel_model::Packer;

use super::boundary::skip_separator;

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
            Err(Stop::Incomplete) if is_last && events_key().is_some() => {}
            Ok(_) | Err(Stop::Invalid) => {}
            Err(_) => return strict,
        }
        // A repair may not run on into the events.
        let limit = events_key()
            .or(is_last.then_some(text.len()))
            .ok_or(Stop::Incomplete)?;
        Self::scan_tolerantly(&text[..limit], start, follows_events)
            .or_else(|stop| strict.or(Err(stop)))
    }

    fn scan_strictly(text: &[u8], start: usize) -> Result<Self, Stop> {
        let expect = |at: usize, bytes: &[u8]| {
            if bytes.contains(text.get(at).ok_or(Stop::Incomplete)?) {
                Ok(at)
            } else {
                Err(Stop::Invalid)
            }
        };
        let key_end = strict_string_end(text, expect(start, b"\"")?)?;
        let value_start = skip_space(text, expect(skip_space(text, key_end), b":")? + 1);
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
        let key_length = text[start..]
            .windows(2)
            .position(|pair| pair == b"\":" || pair == b"\" ")
            .filter(|_| text[start] == b'"');
        let key_end = start
            + key_length
                .or_else(|| memchr::memchr(b':', &text[start..]))
                .ok_or(Stop::Invalid)?;
        let colon = key_end + memchr::memchr(b':', &text[key_end..]).ok_or(Stop::Invalid)?;
        let key = unescape(&text[start..colon])
            .trim()
            .trim_matches('"')
            .to_owned();
        let value_start = skip_space(text, colon + 1);
        let can_follow = |rest: &[u8]| can_follow_member(rest, follows_events);
        let (mut tokens, mut packer) = (Vec::new(), Packer::default());
        let (end, mut repairs) = scan_tolerantly(text, value_start, &mut tokens, can_follow)?;
        let mut key_tokens = Vec::new();
        let key_repairs = scan_tolerantly(
            &[b"{", &text[start..=colon], b"0}"].concat(),
            0,
            &mut key_tokens,
            <[u8]>::is_empty,
        );
        let key_repairs =
            key_repairs.map_or(vec![(Repair::UnquotedKey, 1)], |(_, repairs)| repairs);
        repairs.splice(
            ..0,
            key_repairs
                .into_iter()
                .map(|(repair, at)| (repair, start + at - 1)),
        );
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
