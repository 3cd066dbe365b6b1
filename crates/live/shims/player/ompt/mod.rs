//! Calls an OMPT tool as an OpenMP runtime does.

mod arguments;
mod doing;
mod inquiry;
mod objects;
mod registry;
mod runtime;

use std::ffi::{c_char, c_int};

use crate::callbacks::{
    DEPENDENCES, FINALIZE, INITIALIZE, SCOPE_END, Signature, TARGET_FORMS, Type, position,
};
use crate::library::Library;
use crate::memory::StandInMemory;
use crate::outcome::fail;
use crate::texts::TextTable;
use crate::wire::WireRecord;
use arguments::{ArgumentMaker, lasting};
use registry::{Finalize, Finalizer};
use runtime::runtime;

type StartTool = unsafe extern "C" fn(version: u32, runtime: *const c_char) -> *mut ToolEntryPoints;
type Initialize = unsafe extern "C" fn(inquiry::LookUp, device: c_int, data: *mut u64) -> c_int;

/// `ompt_start_tool_result_t`
#[repr(C)]
struct ToolEntryPoints {
    initialize: Option<Initialize>,
    finalize: Option<Finalize>,
    data: u64,
}

pub struct OmptTool {
    start_tool: StartTool,
    memory: StandInMemory,
}

impl OmptTool {
    pub fn new(library: &Library) -> Self {
        // SAFETY: OMPT gives the function of this name this type.
        let Some(start_tool) = (unsafe { library.function(c"ompt_start_tool") }) else {
            fail("it is not an OMPT tool: it does not export ompt_start_tool");
        };
        Self {
            start_tool,
            memory: StandInMemory::default(),
        }
    }

    // Kept out of the loop that reads records, whose registers the far cheaper Kokkos calls need.
    #[inline(never)]
    pub fn play(&mut self, record: WireRecord<'_>, texts: &TextTable) {
        let Some(signature) = Signature::of(record.id()) else {
            return;
        };
        match signature.id {
            INITIALIZE => self.initialize(signature, record, texts),
            FINALIZE => inquiry::finalize_tool(),
            _ => self.play_callback(signature, record.parameters(), texts),
        }
    }

    fn initialize(&self, signature: &Signature, record: WireRecord<'_>, texts: &TextTable) {
        let version = record.get(position::INITIALIZE_VERSION) as u32;
        let name = texts.get(record.get(position::INITIALIZE_RUNTIME));
        // SAFETY: the name is a C string that is never freed.
        let tool = unsafe { (self.start_tool)(version, lasting(name.unwrap_or(c"tracereel"))) };
        if tool.is_null() {
            fail("it declined to start: ompt_start_tool returned null");
        }

        let processors = record.get(position::INITIALIZE_PROCESSORS) as c_int;
        let set_results = record.parameters().get(signature.parameters.len()..);
        runtime().describe(processors, set_results.unwrap_or_default());

        let device = record.get(position::INITIALIZE_DEVICE) as c_int;
        // SAFETY: a tool returns entry points that last. They are its own memory, which it may
        // write during any call, so they are reached through the pointer and never a reference.
        let finalizer = unsafe {
            let data = &raw mut (*tool).data;
            let has_started = match (*tool).initialize {
                Some(initialize) => initialize(inquiry::look_up, device, data) != 0,
                None => false,
            };
            if !has_started {
                fail("it declined to start: its initializer returned 0");
            }
            Finalizer::new((*tool).finalize, data)
        };
        runtime().registry.finalizer = Some(finalizer);
    }

    fn play_callback(&mut self, signature: &Signature, words: &[u64], texts: &TextTable) {
        let is_registered = {
            let mut runtime = runtime();
            runtime.before_call(signature.id, words);
            runtime.registry.callback(signature.id).is_some()
        };
        if is_registered {
            self.call(signature, words, texts);
        } else if let Some(plain) = PlainCall::instead_of(signature, words) {
            self.call(plain.signature, &plain.words, texts);
        }
        runtime().after_call(signature.id, words);
    }

    fn call(&mut self, signature: &Signature, words: &[u64], texts: &TextTable) {
        let mut runtime = runtime();
        let callback = runtime.registry.callback(signature.id);
        // The arguments can point to these two, so they live until the call has returned.
        let chunk = arguments::dispatch_chunk(words);
        let dependences;
        let mut maker = ArgumentMaker {
            words,
            texts,
            chunk: &chunk,
            memory: &mut self.memory,
            objects: &mut runtime.objects,
        };
        let mut arguments = maker.fixed_arguments(signature);
        if signature.id == DEPENDENCES {
            let fixed = signature.parameters.len();
            dependences = maker.dependences_from(fixed);
            arguments[fixed] = dependences.as_ptr() as u64;
            arguments[fixed + 1] = dependences.len() as u64;
        }
        // The tool may ask about the runtime from within the call.
        drop(runtime);
        if let Some(callback) = callback {
            // SAFETY: the tool registered it for this signature, by which the arguments were made.
            unsafe { callback.call(&arguments) };
        }
    }
}

/// The call that a runtime makes instead of an `_emi` one, for a tool that registered only the
/// older form.
struct PlainCall {
    signature: &'static Signature,
    words: Vec<u64>,
}

impl PlainCall {
    fn instead_of(full: &Signature, full_words: &[u64]) -> Option<Self> {
        let forms = TARGET_FORMS.iter().find(|forms| forms.full == full.id)?;
        let signature = Signature::of(forms.plain)?;
        let is_end = full_words.get(full.position_of(Type::Endpoint)?) == Some(&SCOPE_END);
        if is_end && signature.closer.is_none() {
            return None;
        }
        let mut words = Vec::with_capacity(signature.parameters.len());
        for &(key, _) in signature.parameters {
            words.push(*full_words.get(full.position_of_key(key)?)?);
        }
        Some(Self { signature, words })
    }
}
