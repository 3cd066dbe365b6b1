//! The OpenMP tools interface: how the recorder starts, and which callbacks it registers.

mod arguments;
mod handlers;

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use crate::c_pointers::CText;
use crate::callbacks::{FINALIZE, INITIALIZE, SET_IMPOSSIBLE, TARGET_FORMS};
use crate::channel;
use crate::ring_writer::RecordedParameter::{Text, Word};

/// `ompt_set_callback_t`
type SetCallback = unsafe extern "C" fn(id: c_int, handler: *const c_void) -> c_int;
/// `ompt_function_lookup_t`, typed for the one name that the recorder looks up.
type LookUpSetCallback = unsafe extern "C" fn(name: *const c_char) -> Option<SetCallback>;

/// `ompt_start_tool_result_t`
#[repr(C)]
struct RecorderEntryPoints {
    initialize: unsafe extern "C" fn(LookUpSetCallback, c_int) -> c_int,
    finalize: extern "C" fn(),
    /// The runtime may write here, so it must not be in read-only memory.
    data: AtomicU64,
}

/// What a runtime says about itself before it initializes its tool.
struct RuntimeIdentity {
    version: u32,
    name: Option<Vec<u8>>,
}

/// How often a runtime promised to make a callback.
#[derive(Debug, PartialEq, Eq)]
struct Promise {
    callback: u16,
    set_result: u64,
}

static RUNTIME: OnceLock<RuntimeIdentity> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(version: u32, name: CText<'_>) -> &'static RecorderEntryPoints {
    static ENTRY_POINTS: RecorderEntryPoints = RecorderEntryPoints {
        initialize,
        finalize,
        data: AtomicU64::new(0),
    };
    RUNTIME.get_or_init(|| RuntimeIdentity {
        version,
        name: name.bytes().map(<[u8]>::to_vec),
    });
    &ENTRY_POINTS
}

/// Returns 1 to stay loaded, and 0 to decline.
///
/// # Safety
/// `look_up` is the runtime's lookup function.
unsafe extern "C" fn initialize(look_up: LookUpSetCallback, initial_device: c_int) -> c_int {
    // SAFETY: OMPT gives the entry point of this name this type.
    let Some(set_callback) = (unsafe { look_up(c"ompt_set_callback".as_ptr()) }) else {
        return 0;
    };
    let Some(runtime) = RUNTIME.get() else {
        return 0;
    };
    let promises = register_all(|handler| {
        // SAFETY: the handler takes the arguments of the callback with its id.
        unsafe { set_callback(handler.id.into(), handler.function) }
    });
    let processors = std::thread::available_parallelism().map_or(1, usize::from);
    let mut arguments = vec![
        Word(runtime.version.into()),
        Text(runtime.name.as_deref()),
        Word(initial_device as u64),
        Word(processors as u64),
    ];
    for promise in promises {
        arguments.push(Word(promise.callback.into()));
        arguments.push(Word(promise.set_result));
    }
    channel::send(INITIALIZE, &arguments);
    1
}

extern "C" fn finalize() {
    channel::send(FINALIZE, &[]);
}

fn register_all(mut register: impl FnMut(&handlers::Handler) -> c_int) -> Vec<Promise> {
    let mut promises = Vec::new();
    for handler in handlers::ALL {
        let set_result = match promised_for_full_form(handler.id, &promises) {
            Some(set_result) => set_result,
            None => register(handler) as u64,
        };
        promises.push(Promise {
            callback: handler.id,
            set_result,
        });
    }
    promises
}

/// A runtime makes only one form of a target callback, so the full one, if it can be made, stands
/// for both.
fn promised_for_full_form(plain: u16, promises: &[Promise]) -> Option<u64> {
    let forms = TARGET_FORMS.iter().find(|forms| forms.plain == plain)?;
    let promise = promises
        .iter()
        .find(|promise| promise.callback == forms.full)?;
    (promise.set_result > SET_IMPOSSIBLE).then_some(promise.set_result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::callbacks::{SET_ALWAYS, SET_NEVER, TARGET, TARGET_EMI};

    fn registered_if_full_form_gets(set_result: u64) -> Vec<u16> {
        let mut registered = Vec::new();
        register_all(|handler| {
            registered.push(handler.id);
            let answer = if handler.id == TARGET_EMI {
                set_result
            } else {
                SET_ALWAYS
            };
            answer as c_int
        });
        registered
    }

    #[test]
    fn a_plain_target_callback_is_registered_only_if_the_full_one_is_refused() {
        assert!(!registered_if_full_form_gets(SET_ALWAYS).contains(&TARGET));
        assert!(registered_if_full_form_gets(SET_NEVER).contains(&TARGET));
    }
}
