//! A property as a member of the top-level object.

use tracereel_dialects::kineto::DISTRIBUTED;
use tracereel_json::{Style, parse, print, print_text, scan};
use tracereel_model::{Packer, Property};

pub fn as_member(Property { key, json }: &Property) -> Vec<u8> {
    let mut member = Vec::new();
    print_text(&mut member, key);
    member.extend_from_slice(b": ");
    // A number shows that it is whole only by what follows it.
    let padded = [json.as_bytes(), b" "].concat();
    let mut packer = Packer::default();
    // HolisticTraceAnalysis finds the rank only if a space follows its colon,
    // and many parsers refuse half a surrogate pair.
    let needs_respelling = key == DISTRIBUTED || json.contains("\\ud") || json.contains("\\uD");
    if scan(&padded, 0, drop) != Ok(json.len()) || key == "traceEvents" {
        // As a string, it can neither break the file nor be taken for its events.
        print_text(&mut member, json);
    } else if needs_respelling && parse(&padded, &mut packer).is_some() {
        print(&mut member, packer.value(), Style::Spaced);
    } else {
        member.extend_from_slice(json.as_bytes());
    }
    member
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(key: &str, json: &str) -> String {
        let property = Property {
            key: key.to_owned(),
            json: json.to_owned(),
        };
        String::from_utf8(as_member(&property)).unwrap()
    }

    #[test]
    fn a_value_is_changed_only_where_a_reader_would_trip() {
        assert_eq!(member("a", "[1,2]"), r#""a": [1,2]"#);
        assert_eq!(member("a", "[1,"), r#""a": "[1,""#);
        assert!(member(DISTRIBUTED, r#"{"rank":1}"#).ends_with(r#"{"rank": 1}"#));
    }
}
