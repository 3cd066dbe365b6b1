//! A stretch of time, as frames and the index hold it.

use tracereel_model::Span;

use crate::fb;

pub fn store_span(span: Span) -> fb::Span {
    fb::Span::new(span.start_ns, span.end_ns)
}

pub fn load_span(span: &fb::Span) -> Span {
    Span {
        start_ns: span.start_ns(),
        end_ns: span.end_ns(),
    }
}
