//! Adds events to a batch. Only the first of each site is spelt out; the rest are rows of numbers.

use bytemuck::{Pod, Zeroable};
use tracereel_builder::BatchBuilder;
use tracereel_model::ompt::Callback;
use tracereel_model::{Interner, Kind, NewEvent, Notes, SlotType, Value};
use tracereel_shims::callbacks::{
    CALLBACK_KEY, END_PREFIX, Signature, Type, UNFINISHED_KEY, UNREPORTED_KEY,
};
use tracereel_shims::wire::{PaddedText, WORD_BYTES};

use super::call_event::{CallEvent, Stated};
use super::devices::device_of;
use super::names::name_of;
use super::row::ScopeEnd;

/// How the key of every site starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct KeyHead {
    callback: u16,
    parameters: u16,
    kind: u16,
    is_unfinished: u8,
    is_unreported: u8,
    process: u32,
    thread: u32,
    /// The rows keep their labels alive, so one address is one label.
    label_address: u64,
}

/// The sites of one batch.
#[derive(Default)]
pub struct KnownSites {
    keys: Interner,
    /// The builder's number for the site of each key.
    sites: Vec<u32>,
    /// All that makes the site of the event at hand.
    key: Vec<u64>,
    /// The rest of what it states.
    slots: Vec<i64>,
}

impl KnownSites {
    #[inline]
    pub fn push(&mut self, event: &CallEvent<'_>, builder: &mut BatchBuilder) {
        self.split(event);
        let (key_number, is_new) = self.keys.intern(bytemuck::cast_slice(&self.key));
        if is_new {
            self.sites.push(push_first(event, builder));
        } else {
            let site = self.sites[key_number as usize];
            builder.push_row(site, event.start_ns(), event.duration_ns(), &self.slots);
        }
    }

    /// Fills `key` and `slots`.
    #[inline]
    fn split(&mut self, event: &CallEvent<'_>) {
        self.key.clear();
        self.key
            .extend(bytemuck::cast::<_, [u64; 3]>(KeyHead::of(event)));
        self.slots.clear();
        if let Some(id) = event.async_id() {
            self.slots.push(id as i64);
        }
        event.for_each_stated(|stated| {
            if event.is_argument(stated)
                && let Some((_, bits)) = stated.value().and_then(SlotType::of)
            {
                self.slots.push(bits);
            }
            if stated.is_of_end {
                self.key.push(stated.index as u64);
            }
            match stated.parameter {
                Type::Enum(_)
                | Type::Endpoint
                | Type::Bool
                | Type::KokkosDevice
                | Type::OmpDevice => {
                    self.key.push(stated.word);
                }
                Type::Text | Type::Name => {
                    self.key.push(stated.word);
                    if let Some(text) = event.call.padded_text(stated.index) {
                        push_text(&mut self.key, text);
                    }
                }
                _ => {}
            }
        });
    }
}

impl KeyHead {
    #[inline]
    fn of(event: &CallEvent<'_>) -> Self {
        let row = event.row;
        let label = row.context.label.as_ref();
        Self {
            callback: event.call.id(),
            parameters: event.call.parameters().len() as u16,
            kind: row.kind.0.into(),
            is_unfinished: matches!(row.end, Some(ScopeEnd::Unfinished { .. })).into(),
            is_unreported: matches!(row.end, Some(ScopeEnd::Unreported { .. })).into(),
            process: row.context.caller.process,
            thread: row.context.caller.thread,
            label_address: label.map_or(0, |label| label.as_ptr() as u64),
        }
    }
}

/// Leaves out the padding, which holds whatever was in the ring before.
#[inline]
fn push_text(key: &mut Vec<u64>, text: PaddedText<'_>) {
    let Some((&last, whole_words)) = text.words.split_last() else {
        return;
    };
    let padding_bytes = text.words.len() * WORD_BYTES - text.bytes;
    let text_mask = u64::MAX >> (padding_bytes as u32 * u8::BITS);
    key.extend_from_slice(whole_words);
    key.push(last & text_mask);
}

/// Adds the first event of a site, and tells the site's number.
#[cold]
fn push_first(event: &CallEvent<'_>, builder: &mut BatchBuilder) -> u32 {
    let row = event.row;
    let caller = row.context.caller;
    let name = name_of(event);
    let mut new = NewEvent::new(row.kind, &name, event.start_ns())
        .category(event.signature.category)
        .on(caller.process, caller.thread);
    if row.kind == Kind::SPAN {
        new.duration_ns = Some(event.duration_ns());
    }
    if let Some(id) = event.async_id() {
        new = new.attribute("id", Value::Hex(id));
    }
    if row.kind != Kind::END
        && let Some(callback) = unusual_callback(event.signature)
    {
        new.push_arg(CALLBACK_KEY, callback);
    }

    let mut device = None;
    event.for_each_stated(|stated| {
        remark_on_encoding(event, stated, &mut builder.facts.notes);
        if !event.is_argument(stated) {
            return;
        }
        push_argument(event, stated, &mut new);
        if device.is_none() && !stated.is_of_end {
            device = device_of(
                stated.parameter,
                stated.word,
                row.context.has_old_device_ids,
            );
        }
    });
    match row.end {
        Some(ScopeEnd::Unfinished { .. }) => new.push_arg(UNFINISHED_KEY, true.into()),
        Some(ScopeEnd::Unreported { .. }) => new.push_arg(UNREPORTED_KEY, true.into()),
        Some(ScopeEnd::Reported(_)) | None => {}
    }
    if let Some(device) = device {
        new = new.device(device);
    }
    builder.push(&new)
}

/// The callback's name, unless its category implies it.
fn unusual_callback(signature: &'static Signature) -> Option<Value<'static>> {
    if Signature::first_in(signature.category)?.id == signature.id {
        return None;
    }
    Some(Callback::from_name(signature.name).map_or(signature.name.into(), Value::from))
}

fn push_argument(event: &CallEvent<'_>, stated: Stated, new: &mut NewEvent<'_>) {
    let key = match event.signature.end() {
        Some(closer) if stated.is_of_end => format!("{END_PREFIX}{}", closer.key_at(stated.index)),
        _ => event.signature.key_at(stated.index),
    };
    if let Some(value) = stated.value() {
        new.push_arg(&key, value);
    } else if stated.parameter == Type::Text
        && let Some(text) = event.call.text(stated.index)
    {
        new.push_arg(&key, Value::Text(&String::from_utf8_lossy(&text)));
    }
}

fn remark_on_encoding(event: &CallEvent<'_>, stated: Stated, notes: &mut Notes) {
    if matches!(stated.parameter, Type::Text | Type::Name)
        && let Some(text) = event.call.text(stated.index)
        && str::from_utf8(&text).is_err()
    {
        notes.remark("bytes of names that were not UTF-8 were replaced");
    }
}
