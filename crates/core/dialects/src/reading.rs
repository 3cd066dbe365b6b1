//! Small readings that several producers share.

use tracereel_model::Value;

/// A whole number, if it fits `T`.
pub fn whole<T: TryFrom<i64>>(value: Value<'_>) -> Option<T> {
    value.as_i64()?.try_into().ok()
}

/// The words of a kernel's name.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric())
}

/// What the size of a launch counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GridUnit {
    /// Groups of work-items, as in CUDA.
    Groups,
    /// Single work-items, as in OpenCL.
    WorkItems,
}
