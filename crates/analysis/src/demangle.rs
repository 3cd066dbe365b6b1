//! C++ names in readable form.

use tracereel_dialects::rocm;

/// `None` unless `name` is mangled.
pub fn demangle(name: &str) -> Option<String> {
    if !name.starts_with("_Z") {
        return None;
    }
    cpp_demangle::Symbol::new(rocm::kernel_symbol(name))
        .ok()?
        .demangle()
        .ok()
}
