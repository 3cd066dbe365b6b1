//! The arguments of recorded events that stand for no parameter.

/// Prefixes the keys under which a span states what its end said, where that is not the usual.
pub const END_PREFIX: &str = "end ";
/// The argument that names an event's callback, unless that is the first of its category.
pub const CALLBACK_KEY: &str = "callback";
/// The argument that marks a scope that was open when its process ended.
pub const UNFINISHED_KEY: &str = "unfinished";
/// The argument that marks the end event of a scope whose end the runtime never reported.
pub const UNREPORTED_KEY: &str = "end not reported";
