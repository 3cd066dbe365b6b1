//! What the event for a call, or for a pair of calls, states.

use tracereel_model::ompt::Endpoint;
use tracereel_model::{Kind, Symbol, Value};
use tracereel_shims::callbacks::{Signature, Type, Usual, position};
use tracereel_shims::wire::WireRecord;

use super::row::{CallRow, ScopeEnd};

/// A row with its records.
pub struct CallEvent<'a> {
    pub row: &'a CallRow,
    pub signature: &'static Signature,
    pub call: WireRecord<'a>,
    pub end_call: Option<WireRecord<'a>>,
    pub usual_end: &'a [Usual],
}

/// A parameter that an event states.
#[derive(Clone, Copy)]
pub struct Stated {
    /// Whether it is one of the call that ended the scope.
    pub is_of_end: bool,
    pub index: usize,
    pub parameter: Type,
    pub word: u64,
}

impl Stated {
    /// Its value, unless it is a text or is not stored.
    #[inline]
    pub fn value(self) -> Option<Value<'static>> {
        let word = self.word;
        let value = match self.parameter {
            Type::Text | Type::Name => return None,
            Type::Length | Type::Handle | Type::Opaque | Type::Lookup => return None,
            Type::Flags | Type::WaitId | Type::Address | Type::Code | Type::Frame => {
                Value::Hex(word)
            }
            Type::Enum(vocabulary) => Value::Symbol(Symbol {
                vocabulary,
                value: word as i32,
            }),
            Type::Endpoint => Endpoint(word as i32).into(),
            Type::Bool => Value::Bool(word != 0),
            _ => Value::Int(word as i64),
        };
        Some(value)
    }
}

impl CallEvent<'_> {
    #[inline]
    pub fn start_ns(&self) -> i64 {
        if self.row.kind == Kind::END {
            self.end_ns()
        } else {
            self.call.time_ns()
        }
    }

    /// 0 for all but a span.
    #[inline]
    pub fn duration_ns(&self) -> i64 {
        self.end_ns().wrapping_sub(self.start_ns())
    }

    #[inline]
    fn end_ns(&self) -> i64 {
        match self.row.end {
            Some(ScopeEnd::Unfinished { time_ns } | ScopeEnd::Unreported { time_ns }) => time_ns,
            _ => self.end_call.unwrap_or(self.call).time_ns(),
        }
    }

    /// Visits the call's parameters, then those in which its end is not the usual one.
    #[inline]
    pub fn for_each_stated(&self, mut visit: impl FnMut(Stated)) {
        for (index, &word) in self.call.parameters().iter().enumerate() {
            match self.signature.type_at(index) {
                // The kind of event says as much.
                Some(Type::Endpoint) if self.row.kind != Kind::INSTANT => {}
                Some(parameter) => visit(Stated {
                    is_of_end: false,
                    index,
                    parameter,
                    word,
                }),
                None => {}
            }
        }
        let Some(end_call) = self.end_call else {
            return;
        };
        let Some(closer) = self.signature.end() else {
            return;
        };
        let end_parameters = closer.parameters.iter().zip(self.usual_end);
        for (index, (&(_, parameter), &usual)) in end_parameters.enumerate() {
            let usual_word = match usual {
                Usual::FromBegin(position) => self.call.get(position),
                Usual::Value(value) => value,
            };
            let word = end_call.get(index);
            if word != usual_word {
                visit(Stated {
                    is_of_end: true,
                    index,
                    parameter,
                    word,
                });
            }
        }
    }

    /// Whether a parameter is among the event's arguments. An end event leaves its begin's to that.
    #[inline]
    pub fn is_argument(&self, stated: Stated) -> bool {
        stated.is_of_end || self.row.kind != Kind::END
    }

    /// What pairs the start of a section with its stop.
    #[inline]
    pub fn async_id(&self) -> Option<u64> {
        if !matches!(self.row.kind, Kind::ASYNC_BEGIN | Kind::ASYNC_END) {
            return None;
        }
        // Each process numbers its sections from 1.
        let process = u64::from(self.row.context.caller.process);
        Some(process << u32::BITS | self.call.get(position::SECTION_ID))
    }
}
