//! How a call, or a pair of calls, is spelt as an event.

use tracereel_model::ompt::Callback;
use tracereel_model::{BatchBuilder, DeviceId, DeviceType, Kind, NewEvent, SlotType, Symbol, Value};
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::WireRecord;

use crate::chunk::{Ending, Origin, Row, text_of};

/// A row with all that is needed to spell it.
pub struct Spelling<'a> {
    pub row: &'a Row,
    pub signature: &'static Signature,
    pub call: WireRecord<'a>,
    pub end: Option<WireRecord<'a>>,
    pub usual_end: &'a [Usual],
}

/// A parameter that an event states.
#[derive(Clone, Copy)]
struct Stated {
    is_of_end: bool,
    index: usize,
    parameter: Type,
    word: u64,
}

impl Stated {
    /// Its value, unless it is a text or is not stored.
    #[inline]
    fn value(self) -> Option<Value<'static>> {
        Some(match self.parameter {
            Type::Text | Type::Name | Type::Length | Type::Handle | Type::Opaque | Type::Lookup => {
                return None;
            }
            Type::Flags | Type::WaitId | Type::Address | Type::Code | Type::Frame => Value::Hex(self.word),
            Type::Enum(vocabulary) => Value::Symbol(Symbol { vocabulary, value: self.word as i32 }),
            Type::Endpoint => tracereel_model::ompt::Endpoint(self.word as i32).into(),
            Type::Bool => Value::Bool(self.word != 0),
            _ => Value::Int(self.word as i64),
        })
    }
}

impl Spelling<'_> {
    #[inline]
    pub fn times(&self) -> (i64, i64) {
        let end_ns = match (self.end, self.row.ending) {
            (Some(end), _) => end.time_ns(),
            (_, Some(Ending::Unfinished(end_ns) | Ending::Unreported(end_ns))) => end_ns,
            _ => self.call.time_ns(),
        };
        match self.row.kind {
            Kind::END => (end_ns, 0),
            _ => (self.call.time_ns(), end_ns.wrapping_sub(self.call.time_ns())),
        }
    }

    /// Visits the call's parameters, then those in which its end is not the usual one.
    #[inline]
    fn for_each_stated(&self, mut visit: impl FnMut(Stated)) {
        for (index, &word) in self.call.parameters().iter().enumerate() {
            match self.signature.type_at(index) {
                Some(Type::Endpoint) if self.row.kind != Kind::INSTANT => {}
                Some(parameter) => visit(Stated { is_of_end: false, index, parameter, word }),
                None => {}
            }
        }
        let (Some(end), Some(closer)) = (self.end, self.signature.end()) else { return };
        for (index, (&(_, parameter), &usual)) in closer.parameters.iter().zip(self.usual_end).enumerate() {
            let usual = match usual {
                Usual::FromBegin(position) => self.call.get(position),
                Usual::Value(value) => value,
            };
            if end.get(index) != usual {
                visit(Stated { is_of_end: true, index, parameter, word: end.get(index) });
            }
        }
    }

    /// Whether a parameter is among the event's arguments. An end event leaves its begin's to that.
    #[inline]
    fn is_argument(&self, stated: Stated) -> bool {
        stated.is_of_end || self.row.kind != Kind::END
    }

    /// What pairs the start of a section with its stop.
    #[inline]
    fn async_id(&self) -> Option<u64> {
        let is_async = matches!(self.row.kind, Kind::ASYNC_BEGIN | Kind::ASYNC_END);
        is_async.then(|| u64::from(self.row.origin.source.process) << 32 | self.call.get(0))
    }

    /// Fills `key` with all that makes the event's site, and `slots` with the rest.
    #[inline]
    pub fn identify(&self, key: &mut Vec<u64>, slots: &mut Vec<i64>) {
        let Origin { source, label, .. } = &self.row.origin;
        let ending = match self.row.ending {
            Some(Ending::Unfinished(_)) => 1,
            Some(Ending::Unreported(_)) => 2,
            _ => 0,
        };
        key.clear();
        key.extend([
            u64::from(self.call.words()[0] as u32) << 16 | u64::from(self.row.kind.0) << 8 | ending,
            u64::from(source.process) << 32 | u64::from(source.thread),
            label.as_ref().map_or(0, |label| label.as_ptr() as u64),
        ]);
        slots.clear();
        slots.extend(self.async_id().map(|id| id as i64));
        self.for_each_stated(|stated| {
            let slot = stated.value().and_then(SlotType::of);
            slots.extend(slot.filter(|_| self.is_argument(stated)).map(|(_, bits)| bits));
            if stated.is_of_end {
                key.push(stated.index as u64);
            }
            match stated.parameter {
                Type::Enum(_) | Type::Endpoint | Type::Bool | Type::KokkosDevice | Type::OmpDevice => {
                    key.push(stated.word)
                }
                Type::Text | Type::Name => {
                    key.push(stated.word);
                    if let Some(tracereel_shims::wire::PaddedText { words: words @ [.., _], bytes }) =
                        self.call.padded_text(stated.index)
                    {
                        key.extend_from_slice(words);
                        // The padding holds whatever was in the ring before.
                        let last = key.len() - 1;
                        key[last] &= u64::MAX >> (8 * (8 * words.len() - bytes));
                    }
                }
                _ => {}
            }
        });
    }

    fn name(&self) -> String {
        let Self { signature, call, row, .. } = *self;
        let kind = signature.parameters.iter().zip(call.parameters()).find_map(|parameter| match parameter {
            (&("kind", Type::Enum(vocabulary)), &word) => Symbol { vocabulary, value: word as i32 }.name(),
            _ => None,
        });
        let name = match (signature.id, signature.position_of(Type::Name), kind) {
            (_, Some(index), _) => text_of(call, index),
            (BEGIN_DEEP_COPY, ..) => format!("{} <- {}", text_of(call, 1), text_of(call, 4)),
            (PARALLEL_BEGIN, ..) => "parallel".to_owned(),
            (TASK_SCHEDULE, ..) if row.kind != Kind::INSTANT => "task".to_owned(),
            (SYNC_REGION_WAIT, _, Some(kind)) => format!("{kind} wait"),
            (
                WORK | SYNC_REGION | REDUCTION | TARGET | TARGET_EMI | TARGET_DATA_OP | TARGET_DATA_OP_EMI,
                _,
                Some(kind),
            ) => kind.to_owned(),
            (_, _, Some(kind)) => format!("{} {kind}", signature.name),
            _ => signature.name.trim_end_matches("_emi").to_owned(),
        };
        match &row.origin.label {
            Some(section) if signature.is_kokkos() => section.to_string(),
            Some(function) => format!("{name} in {function}"),
            None => name,
        }
    }

    /// Adds the first event of a site, and tells the site's number.
    #[cold]
    pub fn push_new(&self, builder: &mut BatchBuilder) -> u32 {
        let Self { signature, row, .. } = *self;
        let (name, (start_ns, duration_ns), source) = (self.name(), self.times(), row.origin.source);
        let mut event = NewEvent::new(row.kind, &name, start_ns).category(signature.category);
        event = event.on(source.process, source.thread);
        event.duration_ns = (row.kind == Kind::SPAN).then_some(duration_ns);
        if let Some(id) = self.async_id() {
            event = event.attribute("id", Value::Hex(id));
        }
        if row.kind != Kind::END
            && Signature::first_in(signature.category).is_some_and(|first| first.id != signature.id)
        {
            let callback = Callback::from_name(signature.name).map_or(signature.name.into(), Value::from);
            event.push_arg(CALLBACK_KEY, callback);
        }
        let mut device = None;
        self.for_each_stated(|stated| {
            let text = matches!(stated.parameter, Type::Text | Type::Name)
                .then(|| self.call.text(stated.index))
                .flatten();
            if text.as_deref().is_some_and(|text| str::from_utf8(text).is_err()) {
                builder.batch_mut().facts.notes.remark("bytes of names that were not UTF-8 were replaced");
            }
            let text =
                text.filter(|_| stated.parameter == Type::Text).map(|_| text_of(self.call, stated.index));
            let Some(value) =
                text.as_deref().map(Value::Text).or(stated.value()).filter(|_| self.is_argument(stated))
            else {
                return;
            };
            match signature.end().filter(|_| stated.is_of_end) {
                Some(closer) => {
                    event.push_arg(&(END_PREFIX.to_owned() + &closer.key_at(stated.index)), value)
                }
                None => {
                    event.push_arg(&signature.key_at(stated.index), value);
                    device = device.or(device_of(stated, row.origin.has_old_device_ids));
                }
            }
        });
        match row.ending {
            Some(Ending::Unfinished(_)) => event.push_arg(UNFINISHED_KEY, true.into()),
            Some(Ending::Unreported(_)) => event.push_arg(UNREPORTED_KEY, true.into()),
            _ => {}
        }
        builder.push(&device.into_iter().fold(event, NewEvent::device))
    }
}

fn device_of(stated: Stated, has_old_device_ids: bool) -> Option<DeviceId> {
    let bits = u32::try_from(stated.word).ok()?;
    let (device_type, device, instance) = match (stated.parameter, (bits >> 24) as u16, bits & 0xff_ffff) {
        (Type::OmpDevice, ..) => (DeviceType::OPENMP_TARGET.0, bits, None),
        // A fence for a deep copy is on no instance in particular.
        (Type::KokkosDevice, device_type, 0xff_ffff) => (device_type.min(DeviceType::UNKNOWN.0), 0, None),
        (Type::KokkosDevice, 8.., rest) if has_old_device_ids => (DeviceType::UNKNOWN.0, 0, Some(rest)),
        (Type::KokkosDevice, device_type, rest) if has_old_device_ids => (device_type, 0, Some(rest)),
        (Type::KokkosDevice, device_type, rest) => {
            (device_type.min(DeviceType::UNKNOWN.0), rest >> 17, Some(rest & 0x1_ffff))
        }
        _ => return None,
    };
    Some(DeviceId { device_type: DeviceType(device_type), device, instance })
}
