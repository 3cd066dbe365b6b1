//! The OpenMP tools interface. Every argument is an integer or a pointer, so each arrives as one word.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::callbacks::{self, *};
use crate::channel::{bytes_of, channel, count};
use crate::ring::Counter;

const MOST_DEPENDENCES: usize = 16_000;

type SetCallback = extern "C" fn(c_int, usize) -> c_int;

#[repr(C)]
struct Tool {
    initialize: extern "C" fn(extern "C" fn(*const c_char) -> usize, c_int) -> c_int,
    finalize: extern "C" fn(),
    data: AtomicU64,
}

static TOOL: Tool = Tool { initialize, finalize, data: AtomicU64::new(0) };
static RUNTIME: OnceLock<(u32, Option<Vec<u8>>)> = OnceLock::new();

#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: u32, runtime: *const c_char) -> &'static Tool {
    // SAFETY: the runtime passes its name as a C string.
    RUNTIME.get_or_init(|| (version, unsafe { bytes_of(runtime) }.map(<[u8]>::to_vec)));
    &TOOL
}

macro_rules! handlers {
    ($($id:ident($($argument:ident)*))*) => {
        [$({
            unsafe extern "C" fn handler($($argument: u64),*) {
                if let Some(signature) = Signature::of($id) {
                    // SAFETY: the runtime calls with the arguments that the signature describes.
                    unsafe { send(signature, &[$($argument),*]) }
                }
            }
            ($id, handler as *const () as usize)
        }),*]
    };
}

extern "C" fn initialize(lookup: extern "C" fn(*const c_char) -> usize, initial_device: c_int) -> c_int {
    let find = |name: &CStr| lookup(name.as_ptr());
    // SAFETY: OMPT gives the entry point of this name this type.
    let set = unsafe { std::mem::transmute::<usize, Option<SetCallback>>(find(c"ompt_set_callback")) };
    let (Some(set), Some((version, runtime))) = (set, RUNTIME.get()) else { return 0 };
    let handlers = handlers! {
        THREAD_BEGIN(a b) THREAD_END(a) PARALLEL_BEGIN(a b c d e f) PARALLEL_END(a b c d)
        TASK_CREATE(a b c d e f) TASK_SCHEDULE(a b c) IMPLICIT_TASK(a b c d e f) TASK_DEPENDENCE(a b)
        WORK(a b c d e f) DISPATCH(a b c d) MASKED(a b c d) FLUSH(a b) CANCEL(a b c) ERROR(a b c d)
        SYNC_REGION(a b c d e) SYNC_REGION_WAIT(a b c d e) REDUCTION(a b c d e)
        MUTEX_ACQUIRE(a b c d e) MUTEX_ACQUIRED(a b c) MUTEX_RELEASED(a b c)
        LOCK_INIT(a b c d e) LOCK_DESTROY(a b c) NEST_LOCK(a b c)
        DEVICE_INITIALIZE(a b c d e) DEVICE_FINALIZE(a) DEVICE_LOAD(a b c d e f g h) DEVICE_UNLOAD(a b)
        TARGET_EMI(a b c d e f g) TARGET_DATA_OP_EMI(a b c d e f g h i j k) TARGET_SUBMIT_EMI(a b c d)
        TARGET(a b c d e f) TARGET_DATA_OP(a b c d e f g h i) TARGET_SUBMIT(a b c)
    };
    let mut results: Vec<[u64; 2]> = Vec::new();
    for (id, handler) in handlers.into_iter().chain([(DEPENDENCES, dependences as *const () as usize)]) {
        // A runtime makes only one form of a target callback, so the fuller one stands for both.
        let fuller = TARGET_FORMS.iter().find(|forms| forms.0 == id).map(|forms| u64::from(forms.1));
        let covered =
            results.iter().find(|&&[other, result]| Some(other) == fuller && result > SET_NEVER + 1);
        results.push([id.into(), covered.map_or_else(|| set(id.into(), handler) as u64, |it| it[1])]);
    }
    let processors = std::thread::available_parallelism().map_or(1, usize::from);
    let fixed = [(*version).into(), 0, initial_device as u64, processors as u64];
    channel().send(INITIALIZE, &[&fixed, results.as_flattened()].concat(), &[(1, runtime.as_deref())]);
    1
}

extern "C" fn finalize() {
    channel().send(FINALIZE, &[], &[]);
}

/// The number of an object, which is kept in the word that the runtime sets aside for the tool.
///
/// # Safety
/// `data` is null, or the address of such a word.
unsafe fn number_of(object: Object, data: u64, is_new: bool) -> u64 {
    static LAST: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];
    // SAFETY: the caller's promise.
    let Some(data) = (unsafe { (data as *const AtomicU64).as_ref() }) else { return 0 };
    if is_new || data.load(Relaxed) == 0 {
        data.store(LAST[object as usize].fetch_add(1, Relaxed) + 1, Relaxed);
    }
    data.load(Relaxed)
}

/// # Safety
/// `arguments` are those with which the runtime made this callback.
unsafe fn send(signature: &Signature, arguments: &[u64]) {
    let channel = channel();
    let (mut words, mut filled) = ([0; MOST_END_PARAMETERS + 4], 0);
    let (mut texts, mut text_count) = ([(0, None); 2], 0);
    let mut is_end = false;
    for (index, &argument) in arguments.iter().enumerate() {
        let Some(parameter) = signature.type_at(filled) else { return };
        // The upper half of a 32-bit argument is undefined.
        let narrow = argument as i32 as u64;
        // SAFETY: pointers are followed only as OMPT types them, and not if they are null.
        let values: &[u64] = unsafe {
            match parameter {
                Type::Int | Type::Enum(_) | Type::OmpDevice => &[narrow],
                Type::Count | Type::Flags => &[argument as u32 as u64],
                Type::Endpoint => {
                    is_end = narrow == SCOPE_END;
                    &[narrow]
                }
                Type::Known(object) => &[number_of(object, argument, false)],
                Type::New(object) => &[number_of(object, argument, !is_end)],
                Type::Code => {
                    channel.describe_code(argument);
                    &[argument]
                }
                Type::Frame => &match (argument as *const TaskFrame).as_ref() {
                    Some(&TaskFrame { addresses: [exit, enter], flags }) => {
                        [exit, enter, flags[0] as u64, flags[1] as u64]
                    }
                    None => [0, 0, u64::MAX, 0],
                },
                Type::Instance if callbacks::is_chunk(words[filled - 1]) && argument != 0 => {
                    &*(argument as *const [u64; 2])
                }
                Type::Instance => &[argument, 0],
                Type::Text => {
                    let text = match signature.type_at(filled + 1) {
                        Some(Type::Length) if argument != 0 => Some(std::slice::from_raw_parts(
                            argument as *const u8,
                            arguments[index + 1] as usize,
                        )),
                        _ => bytes_of(argument as *const c_char),
                    };
                    texts[text_count] = (filled, text);
                    text_count += 1;
                    &[0]
                }
                _ => &[argument],
            }
        };
        words[filled..filled + values.len()].copy_from_slice(values);
        filled += values.len();
    }
    if is_end {
        channel.send_end(signature.id, &words[..filled]);
    } else {
        channel.send(signature.id, &words[..filled], &texts[..text_count]);
    }
}

unsafe extern "C" fn dependences(task: u64, list: *const Dependence, length: c_int) {
    let length = if list.is_null() { 0 } else { length.max(0) as usize };
    if length > MOST_DEPENDENCES {
        count(Counter::Shortened);
    }
    // SAFETY: the runtime passes a task's data.
    let mut words = vec![unsafe { number_of(Object::Task, task, false) }];
    for index in 0..length.min(MOST_DEPENDENCES) {
        // SAFETY: the runtime passes `length` dependences.
        let dependence = unsafe { list.add(index).read() };
        words.extend([dependence.variable, dependence.kind as u64]);
    }
    channel().send(DEPENDENCES, &words, &[]);
}
