//! Borrowed views of a batch's sites and events.

use std::fmt;
use std::ops::Deref;

use crate::value::MembersOf;
use crate::{
    ActivityType, DeviceId, Holds, KernelStats, Kind, Layout, Members, Result, SiteRecord, Tables,
    Value, ValueId, keys, limits,
};

/// A process or thread id. The text `"3"` is the number 3.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id {
    /// The source gave none.
    #[default]
    Absent,
    /// Any signed or unsigned 64-bit number.
    Number(i128),
    /// A name, such as `"Spans"` or `"stream 7"`.
    Text(Box<str>),
}

impl Id {
    /// The id that a value stands for.
    pub fn of(value: Option<Value<'_>>) -> Self {
        match value {
            Some(Value::Int(number) | Value::Digits(number)) => Self::Number(number.into()),
            Some(Value::Uint(number) | Value::Hex(number)) => Self::Number(number.into()),
            Some(Value::Text(text) | Value::Number(text)) => Self::of_text(text),
            Some(value) => match value.as_f64() {
                Some(number) => Self::of_text(&number.to_string()),
                None => Self::Absent,
            },
            None => Self::Absent,
        }
    }

    fn of_text(text: &str) -> Self {
        if let Ok(number) = text.parse::<i64>() {
            Self::Number(number.into())
        } else if let Ok(number) = text.parse::<u64>() {
            Self::Number(number.into())
        } else {
            Self::Text(text.into())
        }
    }

    /// The id as a value; null if it is absent.
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Absent => Value::Null,
            Self::Number(number) => {
                i64::try_from(*number).map_or(Value::Uint(*number as u64), Value::Int)
            }
            Self::Text(text) => Value::Text(text),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => Ok(()),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// What a group of events share: kind, name, category, track and constant arguments.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub(crate) tables: &'a Tables,
    pub(crate) record: &'a SiteRecord,
}

impl<'a> Site<'a> {
    /// What the events are.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.record.kind
    }

    /// What sort of work they stand for.
    #[inline]
    pub fn activity(&self) -> ActivityType {
        self.record.activity
    }

    /// The name, or the empty string.
    pub fn name(&self) -> &'a str {
        self.tables.pool.text(self.record.name)
    }

    /// The category as the source spelt it, or the empty string.
    pub fn category(&self) -> &'a str {
        self.tables.pool.text(self.record.category)
    }

    /// The type by which commands select and count: the activity type, or else the category or kind.
    pub fn type_name(&self) -> &'a str {
        let kind = self.kind();
        if kind.is_flow() {
            return "flow";
        }
        if kind == Kind::METADATA {
            return "metadata";
        }
        match self.activity().name() {
            Some(activity) if self.activity() != ActivityType::OTHER => activity,
            _ if self.category().is_empty() => kind.name().unwrap_or("other"),
            _ => self.category(),
        }
    }

    /// The type of the slices that its events are or begin: one whether or not a begin has met its end.
    pub fn slice_type_name(&self) -> &'a str {
        let is_named_by_kind = self.kind() == Kind::BEGIN && self.category().is_empty();
        if is_named_by_kind {
            "span"
        } else {
            self.type_name()
        }
    }

    /// The process.
    pub fn process(&self) -> Id {
        Id::of(self.value(self.record.track.process))
    }

    /// The thread or stream.
    pub fn thread(&self) -> Id {
        Id::of(self.value(self.record.track.thread))
    }

    /// The device on which the events ran.
    #[inline]
    pub fn device(&self) -> Option<DeviceId> {
        self.record.device
    }

    /// What a kernel's own event says of its launch.
    pub fn kernel(&self) -> Option<&'a KernelStats> {
        self.record
            .kernel
            .map(|index| &self.tables.kernels[index as usize])
    }

    /// Whether the events happen at some time. Metadata does not, whatever time it states.
    #[inline]
    pub fn is_timed(&self) -> bool {
        self.layout().has_start && self.kind() != Kind::METADATA
    }

    /// Whether the events say nothing at all, like the `{}` with which some producers pad an array.
    pub fn is_blank(&self) -> bool {
        let layout = self.layout();
        self.kind() == Kind::NONE
            && self.record.name == ValueId::ABSENT
            && !layout.has_start
            && layout.fields().is_empty()
    }

    /// Attributes such as `id` and `bp`, and the map `args`. Numbers that vary are [`Value::Varying`].
    pub fn fields(&self) -> Members<'a> {
        self.fields_with(None)
    }

    /// The arguments. Numbers that vary are [`Value::Varying`].
    pub fn args(&self) -> Members<'a> {
        self.fields()
            .get(keys::ARGS)
            .unwrap_or(Value::Null)
            .members()
    }

    /// Roughly the size of one of its events, with every name and value that it shares written out.
    ///
    /// # Errors
    /// Fails if that is past [`limits::EXPANDED_EVENT_BYTES`].
    pub fn expanded_bytes(&self) -> Result<usize> {
        let SiteRecord {
            name,
            category,
            track,
            ..
        } = *self.record;
        let keys = self.layout().fields().iter().map(|field| field.key);
        let constants = self.constants().iter().copied();
        let values = [name, category, track.process, track.thread]
            .into_iter()
            .chain(keys)
            .chain(constants);
        let value_bytes: usize = values.map(|id| self.tables.pool.packed(id).len()).sum();
        let bytes = value_bytes + size_of::<i64>() * self.layout().slot_count();
        let what = "the size in bytes of an event with its shared strings written out";
        limits::check(what, bytes, limits::EXPANDED_EVENT_BYTES)?;
        Ok(bytes)
    }

    /// The site as its tables hold it.
    #[inline]
    pub fn record(&self) -> &'a SiteRecord {
        self.record
    }

    /// Which times and fields the events have.
    #[inline]
    pub fn layout(&self) -> &'a Layout {
        self.tables.layout_of(self.record)
    }

    /// The values of the fields that hold a constant, in order.
    #[inline]
    pub fn constants(&self) -> &'a [ValueId] {
        &self.tables.constants[self.tables.constants_of(self.record)]
    }

    /// A value that the [`record`](Self::record) refers to.
    pub fn value(&self, id: ValueId) -> Option<Value<'a>> {
        self.tables.pool.get(id)
    }

    fn fields_with(&self, slots: Option<&'a [i64]>) -> Members<'a> {
        let end = self.layout().fields().len() as u32;
        Members(MembersOf::Layout(Fields {
            site: *self,
            slots,
            at: 0,
            end,
        }))
    }
}

/// One event. It dereferences to its [`Site`] for name, category, track and device.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub(crate) site: Site<'a>,
    pub(crate) start: i64,
    pub(crate) duration: i64,
    pub(crate) slots: &'a [i64],
}

impl<'a> Event<'a> {
    /// The start in nanoseconds, counted from [`Facts::base_time_ns`](crate::Facts::base_time_ns).
    #[inline]
    pub fn start_ns(&self) -> Option<i64> {
        self.site.layout().has_start.then_some(self.start)
    }

    /// The duration in nanoseconds.
    #[inline]
    pub fn duration_ns(&self) -> Option<i64> {
        self.site.layout().has_duration.then_some(self.duration)
    }

    /// The start plus the duration, if there is one.
    #[inline]
    pub fn end_ns(&self) -> Option<i64> {
        self.start_ns()
            .map(|start| start.saturating_add(self.duration))
    }

    /// Attributes such as `id` and `bp`, and the map `args`.
    pub fn fields(&self) -> Members<'a> {
        self.site.fields_with(Some(self.slots))
    }

    /// The arguments.
    pub fn args(&self) -> Members<'a> {
        self.fields()
            .get(keys::ARGS)
            .unwrap_or(Value::Null)
            .members()
    }

    /// The argument called `key`. If there are several, the last.
    pub fn arg(&self, key: &str) -> Option<Value<'a>> {
        self.args().get(key)
    }

    /// The bits of the values that vary within the site.
    #[inline]
    pub fn slots(&self) -> &'a [i64] {
        self.slots
    }
}

impl<'a> Deref for Event<'a> {
    type Target = Site<'a>;

    #[inline]
    fn deref(&self) -> &Site<'a> {
        &self.site
    }
}

impl fmt::Debug for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {} {:?} {:?} ",
            self.kind(),
            self.activity(),
            self.category(),
            self.name()
        )?;
        write!(
            f,
            "{:?}/{:?} {:?}+{:?} ",
            self.process(),
            self.thread(),
            self.start_ns(),
            self.duration_ns()
        )?;
        write!(
            f,
            "{:?} {:?} {:?}",
            self.device(),
            self.kernel(),
            self.fields()
        )
    }
}

/// The fields of one level of a layout.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    site: Site<'a>,
    slots: Option<&'a [i64]>,
    at: u32,
    end: u32,
}

impl<'a> Fields<'a> {
    fn next_index(&mut self) -> Option<usize> {
        if self.at >= self.end {
            return None;
        }
        let index = self.at as usize;
        let layout = self.site.layout();
        self.at = if layout.fields()[index].holds == Holds::Map {
            layout.positions[index]
        } else {
            self.at + 1
        };
        Some(index)
    }

    fn key(&self, index: usize) -> ValueId {
        self.site.layout().fields()[index].key
    }

    fn value(&self, index: usize) -> Value<'a> {
        let Site { tables, record } = self.site;
        let layout = self.site.layout();
        let position = layout.positions[index];
        match (layout.fields()[index].holds, self.slots) {
            (Holds::Map, _) => Value::Map(Members(MembersOf::Layout(Self {
                at: index as u32 + 1,
                end: position,
                ..*self
            }))),
            (Holds::Constant, _) => self
                .site
                .value(tables.constants[(record.first_constant + position) as usize])
                .unwrap_or(Value::Null),
            (Holds::Slot(slot_type), Some(slots)) => slot_type.value(slots[position as usize]),
            (Holds::Slot(slot_type), None) => Value::Varying(position as usize, slot_type),
        }
    }

    pub(crate) fn next(&mut self) -> Option<(&'a str, Value<'a>)> {
        let index = self.next_index()?;
        Some((
            self.site.tables.pool.text(self.key(index)),
            self.value(index),
        ))
    }

    pub(crate) fn get(self, key: &str) -> Option<Value<'a>> {
        let mut rest = self;
        let indices = std::iter::from_fn(|| rest.next_index());
        let found = indices
            .filter(|&index| self.site.tables.pool.is_text(self.key(index), key))
            .last();
        found.map(|index| self.value(index))
    }
}
