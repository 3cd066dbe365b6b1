//! The text that stands between a batch's events.

use tracereel_model::Property;
use tracereel_model::bytes::Cursor;

use crate::spelling::interlude;

pub struct Interlude<'a> {
    /// The event that it precedes. After the last, that is the number of events.
    pub row: usize,
    pub bytes: &'a [u8],
}

/// The interludes of a spelling, in the order of their rows.
pub fn read<'a>(stream: &'a [u8], properties: &'a [Property]) -> Option<Vec<Interlude<'a>>> {
    let mut cursor = Cursor(stream);
    let mut properties = properties.iter();
    let mut interludes = Vec::new();
    while !cursor.is_empty() {
        let row = cursor.index()?;
        let kind = cursor.byte()?;
        let mut bytes = cursor.counted()?;
        if kind != interlude::BYTES {
            // A repaired property is passed over, since the bytes stand for it.
            let property = properties.next()?;
            if kind == interlude::PROPERTY {
                bytes = property.json.as_bytes();
            }
        }
        interludes.push(Interlude { row, bytes });
    }
    if !interludes.is_sorted_by_key(|interlude| interlude.row) {
        return None;
    }
    Some(interludes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_out_of_order_and_missing_properties_are_refused() {
        assert_eq!(
            read(&[2, interlude::BYTES, 1, b']'], &[]).unwrap()[0].bytes,
            b"]"
        );
        assert!(read(&[2, interlude::BYTES, 0, 1, interlude::BYTES, 0], &[]).is_none());
        assert!(read(&[0, interlude::PROPERTY, 0], &[]).is_none());
    }
}
