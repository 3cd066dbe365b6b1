//! What tracereel's own `merge` adds to a trace.

use tracereel_model::{DeviceId, DeviceType, Site, Value};

/// The attribute of an activity whose device followed from its process, or from the rest of its rank.
/// It has the text of a [`DeviceId`], or null for none. In Perfetto it is an argument.
pub const DEVICE: &str = "merged device";

/// The property of a device that has the number of its [`DeviceType`].
pub const DEVICE_TYPE: &str = "mergedDeviceType";

/// What a site's [`DEVICE`] holds.
pub fn noted_device(site: Site<'_>) -> Option<Value<'_>> {
    site.fields()
        .get(DEVICE)
        .or_else(|| site.args().get(DEVICE))
}

/// The device that such a value names, without a stream.
pub(crate) fn device_named(noted: Value<'_>) -> Option<DeviceId> {
    let (type_name, number) = noted.as_str()?.split_once(':')?;
    let known = DeviceType::from_name(type_name);
    let device_type = known
        .or_else(|| type_name.parse().ok().map(DeviceType))
        .unwrap_or(DeviceType::UNKNOWN);
    Some(DeviceId {
        device_type,
        device: number.parse().ok()?,
        instance: None,
    })
}

/// The number that an id of text stands for: decimal, hexadecimal after `0x`, or one [moved](moved_text_id).
pub fn number_of_text_id(id: &str) -> Option<i64> {
    let mut terms = id.split('+');
    let first = terms.next()?;
    let mut number = match first.strip_prefix("0x").or(first.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok()? as i64,
        None => first.parse().or(first.parse().map(u64::cast_signed)).ok()?,
    };
    for offset in terms {
        number = number.wrapping_add(offset.parse().ok()?);
    }
    Some(number)
}

/// An id of text, moved apart from other ranks' in a way that keeps its spelling.
///
/// One that spells a number becomes a sum, and so still equals that number once both are moved.
pub fn moved_text_id(id: &str, offset: i64) -> String {
    if offset == 0 {
        id.to_owned()
    } else if number_of_text_id(id).is_some() {
        format!("{id}+{offset}")
    } else {
        format!("{offset:x}:{id}")
    }
}

/// The id that one merge or several have moved by `offset` in all.
pub fn unmoved_text_id(id: &str, offset: i64) -> &str {
    let mut rest = id;
    let mut left = offset;
    while left != 0 {
        let Some((earlier, last_move)) = undo_last_move(rest) else {
            return id;
        };
        rest = earlier;
        left = left.wrapping_sub(last_move);
    }
    rest
}

/// The id before its last move, and the offset of that.
fn undo_last_move(id: &str) -> Option<(&str, i64)> {
    if number_of_text_id(id).is_some() {
        let (earlier, offset) = id.rsplit_once('+')?;
        return Some((earlier, offset.parse().ok()?));
    }
    let (offset, earlier) = id.split_once(':')?;
    Some((earlier, u64::from_str_radix(offset, 16).ok()?.cast_signed()))
}

/// The key of one rank's top-level value: `rank 3/traceName`, and if that is taken `rank 3.2/traceName`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankKey<'a> {
    /// The rank.
    pub rank: u32,
    /// The key that the value had in its own trace.
    pub own_key: &'a str,
}

impl<'a> RankKey<'a> {
    /// What a key of a merged trace stands for.
    pub fn parse(key: &'a str) -> Option<Self> {
        let (numbers, own_key) = key.strip_prefix("rank ")?.split_once('/')?;
        let rank = numbers.split_once('.').map_or(numbers, |(rank, _)| rank);
        Some(Self {
            rank: rank.parse().ok()?,
            own_key,
        })
    }

    /// The key for this `occurrence`, counted from 1.
    pub fn spelt(self, occurrence: u32) -> String {
        let Self { rank, own_key } = self;
        match occurrence {
            1 => format!("rank {rank}/{own_key}"),
            _ => format!("rank {rank}.{occurrence}/{own_key}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_id_keeps_its_spelling_and_its_number_moves() {
        for id in ["0x00AB", "007", "request 5"] {
            let moved = moved_text_id(id, 31);
            assert_eq!(unmoved_text_id(&moved, 31), id);
            assert_eq!(unmoved_text_id(&moved_text_id(&moved, -90), -59), id);
            assert_eq!(
                number_of_text_id(&moved),
                number_of_text_id(id).map(|number| number + 31)
            );
        }
    }

    #[test]
    fn every_occurrence_of_a_key_reads_back_as_that_key() {
        let key = RankKey {
            rank: 3,
            own_key: "a.b/c",
        };
        assert_eq!(
            [key.spelt(1), key.spelt(2)],
            ["rank 3/a.b/c", "rank 3.2/a.b/c"]
        );
        assert_eq!(RankKey::parse(&key.spelt(2)), Some(key));
        assert_eq!(RankKey::parse("traceName"), None);
    }
}
