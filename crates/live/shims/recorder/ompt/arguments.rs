//! Makes records of the C arguments of OMPT callbacks, following the pointers among them.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::callbacks::{
    self, DEPENDENCES, DispatchChunk, MOST_FIXED_PARAMETERS, NO_FRAME, Object, SCOPE_END,
    Signature, TaskDependence, TaskFrame, Type, position,
};
use crate::channel::{self, CHANNEL, Channel};
use crate::ring::Counter;
use crate::ring_writer::RecordedParameter::{self, Text, Word};
use crate::session::count;

/// Each takes two parameters, and a record's header counts those in 16 bits.
const MOST_DEPENDENCES: usize = 16_000;

/// The arguments of one call, as far as they have been read.
struct ReadCall<'a> {
    arguments: [RecordedParameter<'a>; MOST_FIXED_PARAMETERS],
    filled: usize,
    is_end: bool,
}

/// Records a call.
///
/// # Safety
/// `words` are the arguments with which the runtime made this callback.
pub unsafe fn send_call(signature: &Signature, words: &[u64]) {
    CHANNEL.with(|channel| {
        let mut call = ReadCall::empty();
        // SAFETY: the caller's promise.
        unsafe { call.read(signature, words, channel) };
        if call.is_end {
            channel.send_end(signature.id, call.arguments());
        } else {
            channel.send(signature.id, call.arguments());
        }
    });
}

impl<'a> ReadCall<'a> {
    fn empty() -> Self {
        Self {
            arguments: [Word(0); MOST_FIXED_PARAMETERS],
            filled: 0,
            is_end: false,
        }
    }

    fn arguments(&self) -> &[RecordedParameter<'a>] {
        &self.arguments[..self.filled]
    }

    fn push(&mut self, argument: RecordedParameter<'a>) {
        self.arguments[self.filled] = argument;
        self.filled += 1;
    }

    /// # Safety
    /// `words` are the arguments of this callback, and what they point to lasts for `'a`.
    unsafe fn read(&mut self, signature: &Signature, words: &[u64], channel: &Channel) {
        for (index, &word) in words.iter().enumerate() {
            let Some(&(_, parameter)) = signature.parameters.get(self.filled) else {
                return;
            };
            // The upper half of a 32-bit argument is undefined.
            let signed = word as i32 as u64;
            let unsigned = word as u32 as u64;
            // SAFETY: each pointer is followed as the signature types it.
            unsafe {
                match parameter {
                    Type::Int | Type::Enum(_) | Type::OmpDevice => self.push(Word(signed)),
                    Type::Count | Type::Flags => self.push(Word(unsigned)),
                    Type::Endpoint => {
                        self.is_end = signed == SCOPE_END;
                        self.push(Word(signed));
                    }
                    // The end of a scope passes the object that its begin created.
                    Type::New(object) if !self.is_end => self.push(Word(new_number(object, word))),
                    Type::New(object) | Type::Known(object) => {
                        self.push(Word(number_of(object, word)));
                    }
                    Type::Code => {
                        channel.describe_code(word);
                        self.push(Word(word));
                    }
                    Type::Frame => self.push_frame((word as *const TaskFrame).as_ref()),
                    Type::Instance => self.push_instance(words[position::DISPATCH_KIND], word),
                    Type::Text => {
                        let has_length = signature.type_at(self.filled + 1) == Some(Type::Length);
                        let length = has_length.then(|| words[index + 1] as usize);
                        self.push(Text(text_at(word, length)));
                    }
                    _ => self.push(Word(word)),
                }
            }
        }
    }

    fn push_frame(&mut self, frame: Option<&TaskFrame>) {
        const NULL: TaskFrame = TaskFrame {
            exit: 0,
            enter: 0,
            exit_flags: NO_FRAME as i32,
            enter_flags: 0,
        };
        let frame = frame.unwrap_or(&NULL);
        self.push(Word(frame.exit));
        self.push(Word(frame.enter));
        self.push(Word(frame.exit_flags as u64));
        self.push(Word(frame.enter_flags as u64));
    }

    /// # Safety
    /// `kind` and `instance` are the arguments of one dispatch.
    unsafe fn push_instance(&mut self, kind: u64, instance: u64) {
        let is_chunk = callbacks::is_chunk(kind as i32 as u64);
        if is_chunk && instance != 0 {
            // SAFETY: a dispatch of this kind points to a chunk.
            let chunk = unsafe { (instance as *const DispatchChunk).read() };
            self.push(Word(chunk.start));
            self.push(Word(chunk.iterations));
        } else {
            self.push(Word(instance));
            self.push(Word(0));
        }
    }
}

/// # Safety
/// `address` is 0, or that of a text that lasts for `'a`: of `length` bytes, or else a C string.
unsafe fn text_at<'a>(address: u64, length: Option<usize>) -> Option<&'a [u8]> {
    if address == 0 {
        return None;
    }
    // SAFETY: the caller's promise.
    Some(unsafe {
        match length {
            Some(length) => std::slice::from_raw_parts(address as *const u8, length),
            None => CStr::from_ptr(address as *const c_char).to_bytes(),
        }
    })
}

/// Numbers an object in the word that the runtime sets aside for the tool. A null pointer is 0.
///
/// # Safety
/// `data` is 0, or the address of such a word.
unsafe fn new_number(object: Object, data: u64) -> u64 {
    static LAST: [AtomicU64; Object::KINDS] = [const { AtomicU64::new(0) }; Object::KINDS];
    // SAFETY: the caller's promise.
    let Some(data) = (unsafe { (data as *const AtomicU64).as_ref() }) else {
        return 0;
    };
    let number = LAST[object as usize].fetch_add(1, Relaxed) + 1;
    data.store(number, Relaxed);
    number
}

/// The number of an object. One whose creation was not reported gets its number here.
///
/// # Safety
/// As for [`new_number`].
unsafe fn number_of(object: Object, data: u64) -> u64 {
    // SAFETY: the caller's promise.
    let Some(word) = (unsafe { (data as *const AtomicU64).as_ref() }) else {
        return 0;
    };
    match word.load(Relaxed) {
        // SAFETY: the caller's promise.
        0 => unsafe { new_number(object, data) },
        number => number,
    }
}

/// The handler of `ompt_callback_dependences`, whose list no signature can describe.
///
/// # Safety
/// The arguments are the runtime's.
pub unsafe extern "C" fn send_dependences(task: u64, list: *const TaskDependence, length: c_int) {
    let mut dependences: &[TaskDependence] = &[];
    if !list.is_null() && length > 0 {
        // SAFETY: the runtime passes `length` dependences.
        dependences = unsafe { std::slice::from_raw_parts(list, length as usize) };
    }
    if dependences.len() > MOST_DEPENDENCES {
        count(Counter::Shortened);
        dependences = &dependences[..MOST_DEPENDENCES];
    }
    let mut arguments = Vec::with_capacity(1 + 2 * dependences.len());
    // SAFETY: the runtime passes a task's data.
    arguments.push(Word(unsafe { number_of(Object::Task, task) }));
    for dependence in dependences {
        arguments.push(Word(dependence.variable));
        arguments.push(Word(dependence.kind as u64));
    }
    channel::send(DEPENDENCES, &arguments);
}
