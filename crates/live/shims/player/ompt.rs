//! Calls an OMPT tool as an OpenMP runtime does.

use std::ffi::{CStr, c_char, c_int};

use crate::callbacks::{self, *};
use crate::inquiry::{self, runtime};
use crate::memory::Memory;
use crate::stage::{Library, Texts, call, fail};
use crate::wire::Record;

/// `ompt_start_tool_result_t`
#[repr(C)]
struct Started {
    initialize: usize,
    finalize: usize,
    data: u64,
}

pub struct Tool {
    start: usize,
    memory: Memory,
}

/// Runtimes pass constant strings, which tools keep.
fn lasting(text: Option<&CStr>) -> u64 {
    text.map_or(0, |text| text.to_owned().into_raw() as u64)
}

impl Tool {
    pub fn new(library: &Library) -> Self {
        match library.find("ompt_start_tool") {
            0 => fail("it is not an OMPT tool: it does not export ompt_start_tool"),
            start => Self { start, memory: Memory::default() },
        }
    }

    pub fn play(&mut self, record: Record<'_>, texts: &Texts) {
        match Signature::of(record.id()) {
            Some(signature) if signature.id == INITIALIZE => self.initialize(record, texts),
            Some(signature) if signature.id == FINALIZE => inquiry::finalize_tool(),
            Some(signature) => {
                let words = record.parameters();
                runtime().before(signature, words);
                if runtime().callback(signature.id) != 0 {
                    self.call(signature, words, texts);
                } else if let Some((signature, words)) = plain_form(signature.id, words) {
                    self.call(signature, &words, texts);
                }
                runtime().after(signature, words);
            }
            None => {}
        }
    }

    fn initialize(&self, record: Record<'_>, texts: &Texts) {
        let name = lasting(texts.get(record.get(1)).or(Some(c"tracereel")));
        let started = call!(self.start, record.get(0) as u32, name; *mut Started);
        // SAFETY: a tool returns null, or a result that lasts.
        let Some(started) = started.and_then(|started| unsafe { started.as_mut() }) else {
            fail("it declined to start: ompt_start_tool returned null");
        };
        let data = &raw mut started.data as usize;
        runtime().describe(record.get(3) as c_int, record.parameters().get(4..).unwrap_or_default());
        let lookup: unsafe extern "C" fn(*const c_char) -> usize = inquiry::lookup;
        match call!(started.initialize, lookup as usize, record.get(2) as c_int, data; c_int) {
            Some(0) | None => fail("it declined to start: its initializer returned 0"),
            Some(_) => runtime().finalizer = Some((started.finalize, data)),
        }
    }

    fn call(&mut self, signature: &Signature, words: &[u64], texts: &Texts) {
        extern "C" fn no_device_functions(_name: *const c_char) -> usize {
            0
        }
        let mut runtime = runtime();
        let function = runtime.callback(signature.id);
        let word = |index: usize| words.get(index).copied().unwrap_or(0);
        let (mut arguments, mut count, mut index) = ([0; MOST_END_PARAMETERS], 0, 0);
        let chunk = [word(3), word(4)];
        while let Some(&(_, parameter)) = signature.parameters.get(index) {
            let value = word(index);
            arguments[count] = match parameter {
                Type::Known(object) | Type::New(object) => runtime.data_of(object, value),
                Type::Address | Type::Code => self.memory.own(value),
                Type::Text => lasting(texts.get(value)),
                Type::Length => texts.get(word(index - 1)).map_or(0, |text| text.count_bytes() as u64),
                Type::Opaque => self.memory.own(word(0).wrapping_add(1).wrapping_mul(4096)),
                Type::Lookup => no_device_functions as *const () as u64,
                Type::Frame if word(index + 2) == u64::MAX => 0,
                Type::Frame => {
                    let addresses = [value, word(index + 1)].map(|address| self.memory.own(address));
                    let flags = [word(index + 2) as i32, word(index + 3) as i32];
                    runtime.set_frame(word(0), TaskFrame { addresses, flags })
                }
                Type::Instance if callbacks::is_chunk(word(2)) => chunk.as_ptr() as u64,
                // Only an iteration is a number. A section is code, and so may be any later kind.
                Type::Instance if word(2) != 1 => self.memory.own(value),
                _ => value,
            };
            count += 1;
            index += match parameter {
                Type::Frame => 4,
                Type::Instance => 2,
                _ => 1,
            };
        }
        let dependence = |&[variable, kind]: &[u64; 2]| Dependence {
            variable: if matches!(kind, 5 | 6) { variable } else { self.memory.own(variable) },
            kind: kind as i32,
        };
        let dependences: Vec<_> =
            words.get(index..).unwrap_or_default().as_chunks().0.iter().map(dependence).collect();
        if signature.id == DEPENDENCES {
            (arguments[1], arguments[2]) = (dependences.as_ptr() as u64, dependences.len() as u64);
        }
        // The tool may ask about the runtime from within the call.
        drop(runtime);
        // The caller clears the stack in every C convention here, so a callback ignores spare arguments.
        let [a, b, c, d, e, f, g, h, i, j, k] = arguments;
        call!(function, a, b, c, d, e, f, g, h, i, j, k);
    }
}

/// The call that a runtime makes instead of an `_emi` one, for a tool that registered only the older form.
fn plain_form(id: u16, words: &[u64]) -> Option<(&'static Signature, Vec<u64>)> {
    let (plain, full) = TARGET_FORMS.into_iter().find(|forms| forms.1 == id)?;
    let (plain, full) = (Signature::of(plain)?, Signature::of(full)?);
    let word = |key| words.get(full.parameters.iter().position(|parameter| parameter.0 == key)?).copied();
    if plain.closer.is_none() && word("endpoint") == Some(SCOPE_END) {
        return None;
    }
    Some((plain, plain.parameters.iter().map(|parameter| word(parameter.0)).collect::<Option<_>>()?))
}
