//! Events that a program makes.

use crate::{DeviceId, KernelStat, KernelStats, Kind, Packer, Value, keys};

/// What an argument can be: any integer, a float, a boolean, text, or a [`Value`].
pub trait Argument<'a> {
    /// Appends it to `packer`.
    fn pack(self, packer: &mut Packer);
}

impl<'a, T: Into<Value<'a>>> Argument<'a> for T {
    fn pack(self, packer: &mut Packer) {
        packer.push(self.into());
    }
}

impl Argument<'_> for u128 {
    fn pack(self, packer: &mut Packer) {
        match u64::try_from(self) {
            Ok(narrow) => packer.push(narrow.into()),
            Err(_) => packer.push(Value::Number(&self.to_string())),
        }
    }
}

impl Argument<'_> for i128 {
    fn pack(self, packer: &mut Packer) {
        if let Ok(unsigned) = u128::try_from(self) {
            unsigned.pack(packer);
        } else if let Ok(narrow) = i64::try_from(self) {
            packer.push(narrow.into());
        } else {
            packer.push(Value::Number(&self.to_string()));
        }
    }
}

/// An event to be written.
///
/// Its activity type follows from its category: `"kernel"`, `"cpu_op"` and so on.
#[derive(Clone, Debug, Default)]
pub struct NewEvent<'a> {
    /// What it is.
    pub kind: Kind,
    /// Its name.
    pub name: Option<&'a str>,
    /// Its category.
    pub category: Option<&'a str>,
    /// Its process id.
    pub process: Option<Value<'a>>,
    /// Its thread id.
    pub thread: Option<Value<'a>>,
    /// Its start in nanoseconds.
    pub start_ns: Option<i64>,
    /// Its duration in nanoseconds.
    pub duration_ns: Option<i64>,
    /// The fields beside its arguments: keys and values in turn.
    pub attributes: Packer,
    /// Its arguments: keys and values in turn.
    pub args: Packer,
}

impl<'a> NewEvent<'a> {
    /// An event of any kind.
    pub fn new(kind: Kind, name: &'a str, start_ns: i64) -> Self {
        Self {
            kind,
            name: Some(name),
            start_ns: Some(start_ns),
            ..Self::default()
        }
    }

    /// Something that took time.
    pub fn span(name: &'a str, start_ns: i64, duration_ns: i64) -> Self {
        Self {
            duration_ns: Some(duration_ns),
            ..Self::new(Kind::SPAN, name, start_ns)
        }
    }

    /// A moment.
    pub fn instant(name: &'a str, start_ns: i64) -> Self {
        Self::new(Kind::INSTANT, name, start_ns)
    }

    /// One sample of a counter.
    pub fn counter<'v>(name: &'a str, start_ns: i64, value: impl Argument<'v>) -> Self {
        Self::new(Kind::COUNTER, name, start_ns).arg("value", value)
    }

    /// One end of an arrow, on whichever span of its track encloses `start_ns`.
    /// Ends belong together if they have the same name, category and id.
    pub fn flow(kind: Kind, name: &'a str, start_ns: i64, id: u64) -> Self {
        let end = Self::new(kind, name, start_ns)
            .category(name)
            .attribute("id", id);
        if kind == Kind::FLOW_END {
            end.attribute("bp", "e")
        } else {
            end
        }
    }

    /// A statement about a track, such as `thread_name` or `process_sort_index`.
    pub fn metadata(name: &'a str) -> Self {
        Self {
            kind: Kind::METADATA,
            name: Some(name),
            ..Self::default()
        }
    }

    /// Puts it on a thread of a process.
    #[must_use]
    pub fn on(self, process: impl Into<Value<'a>>, thread: impl Into<Value<'a>>) -> Self {
        Self {
            process: Some(process.into()),
            thread: Some(thread.into()),
            ..self
        }
    }

    /// Sets its category, and with it its activity type.
    #[must_use]
    pub fn category(self, category: &'a str) -> Self {
        Self {
            category: Some(category),
            ..self
        }
    }

    /// Adds an argument.
    #[must_use]
    pub fn arg<'v>(mut self, key: &str, value: impl Argument<'v>) -> Self {
        self.args.push(key.into());
        value.pack(&mut self.args);
        self
    }

    /// Adds an argument, if there is a value.
    #[must_use]
    pub fn optional_arg<'v>(self, key: &str, value: Option<impl Argument<'v>>) -> Self {
        match value {
            Some(value) => self.arg(key, value),
            None => self,
        }
    }

    /// Adds an argument in place.
    pub fn push_arg(&mut self, key: &str, value: Value<'_>) {
        self.args.push_member(key, value);
    }

    /// Adds a field beside the arguments, such as the `id` of a flow or the scope `s` of an instant.
    #[must_use]
    pub fn attribute<'v>(mut self, key: &str, value: impl Into<Value<'v>>) -> Self {
        self.attributes.push_member(key, value.into());
        self
    }

    /// Says where it ran.
    #[must_use]
    pub fn device(self, id: DeviceId) -> Self {
        let device_type = id
            .device_type
            .name()
            .map_or(Value::Int(id.device_type.0.into()), Value::Text);
        self.arg(keys::DEVICE_TYPE, device_type)
            .arg(keys::DEVICE, id.device)
            .optional_arg(keys::STREAM, id.instance)
    }

    /// Makes it a kernel with these stats.
    #[must_use]
    pub fn kernel(self, stats: &KernelStats) -> Self {
        let global = stats.global_size.map(Packer::list);
        let group = stats.group_size.map(Packer::list);
        let mut event = self
            .category("kernel")
            .optional_arg(KernelStats::GLOBAL_SIZE, global.as_ref().map(Packer::value))
            .optional_arg(KernelStats::GROUP_SIZE, group.as_ref().map(Packer::value))
            .optional_arg(
                KernelStats::OCCUPANCY,
                stats.occupancy_percent.map(f64::from),
            );
        for stat in KernelStat::ALL {
            event = event.optional_arg(stat.key(), stats.get(stat));
        }
        event
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_can_be_any_integer() {
        let event = NewEvent::instant("a", 0)
            .arg("u8", 1u8)
            .arg("usize", usize::MAX)
            .arg("u128", 3u128)
            .arg("i128", i128::MIN);
        let values: Vec<_> = event.args.pairs().map(|(_, value)| value).collect();
        let lowest = i128::MIN.to_string();
        assert_eq!(
            values,
            [
                Value::Int(1),
                Value::Uint(usize::MAX as u64),
                Value::Int(3),
                Value::Number(&lowest)
            ]
        );
    }
}
