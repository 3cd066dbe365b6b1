//! Turns a record's parameters back into C arguments. Every pointer among them is to the player's
//! own memory.

use std::ffi::{CStr, c_char, c_void};

use super::objects::Objects;
use crate::callbacks::{
    self, DEPENDENCE_SINK, DEPENDENCE_SOURCE, DISPATCH_ITERATION, DispatchChunk,
    MOST_FIXED_PARAMETERS, NO_FRAME, Signature, TaskDependence, TaskFrame, Type, position,
};
use crate::memory::StandInMemory;
use crate::texts::TextTable;

/// Each device's handle points to a page of zeros of its own.
const DEVICE_HANDLE_BYTES: u64 = 4096;
/// Where both callbacks that pass a frame have the task whose frame it is.
const FRAME_TASK: usize = position::PARALLEL_BEGIN_TASK;

/// What the arguments of one call are made from.
pub struct ArgumentMaker<'a> {
    pub words: &'a [u64],
    pub texts: &'a TextTable,
    /// What a dispatch of a chunk points to.
    pub chunk: &'a DispatchChunk,
    pub memory: &'a mut StandInMemory,
    pub objects: &'a mut Objects,
}

impl ArgumentMaker<'_> {
    /// The arguments for the parameters that are not repeated, and then zeros.
    #[inline]
    pub fn fixed_arguments(&mut self, signature: &Signature) -> [u64; MOST_FIXED_PARAMETERS] {
        let mut arguments = [0; MOST_FIXED_PARAMETERS];
        let mut index = 0;
        for argument in &mut arguments {
            let Some(&(_, parameter)) = signature.parameters.get(index) else {
                break;
            };
            *argument = self.argument(parameter, index);
            index += parameter.parameters_filled();
        }
        arguments
    }

    #[inline]
    fn argument(&mut self, parameter: Type, index: usize) -> u64 {
        let word = self.word(index);
        match parameter {
            Type::Known(object) | Type::New(object) => self.objects.data_of(object, word) as u64,
            Type::Address | Type::Code => self.memory.address_for(word),
            Type::Text => self.texts.get(word).map_or(0, |text| lasting(text) as u64),
            Type::Length => {
                let text = self.texts.get(self.word(index - 1));
                text.map_or(0, |text| text.count_bytes() as u64)
            }
            Type::Opaque => self.device_handle(),
            Type::Lookup => no_device_functions as *const c_void as u64,
            Type::Frame => self.frame(index),
            Type::Instance => self.instance(word),
            _ => word,
        }
    }

    fn word(&self, index: usize) -> u64 {
        word_at(self.words, index)
    }

    fn device_handle(&mut self) -> u64 {
        // Pages are counted from 1, so that device 0 gets no null pointer.
        let page = self
            .word(position::DEVICE_INITIALIZE_DEVICE)
            .wrapping_add(1);
        self.memory
            .address_for(page.wrapping_mul(DEVICE_HANDLE_BYTES))
    }

    /// The address of the frame whose four parameters start at `first`.
    fn frame(&mut self, first: usize) -> u64 {
        let [exit, enter, exit_flags, enter_flags] =
            std::array::from_fn(|field| self.word(first + field));
        if exit_flags == NO_FRAME {
            return 0;
        }
        let frame = TaskFrame {
            exit: self.memory.address_for(exit),
            enter: self.memory.address_for(enter),
            exit_flags: exit_flags as i32,
            enter_flags: enter_flags as i32,
        };
        self.objects.set_frame(self.word(FRAME_TASK), frame) as u64
    }

    fn instance(&mut self, word: u64) -> u64 {
        match self.word(position::DISPATCH_KIND) {
            DISPATCH_ITERATION => word,
            kind if callbacks::is_chunk(kind) => std::ptr::from_ref(self.chunk) as u64,
            // A section is code, and so may be any later kind.
            _ => self.memory.address_for(word),
        }
    }

    /// The dependences whose parameters start at `first`.
    pub fn dependences_from(&mut self, first: usize) -> Vec<TaskDependence> {
        let (pairs, _) = self.words.get(first..).unwrap_or_default().as_chunks();
        let mut dependences = Vec::with_capacity(pairs.len());
        for &[recorded, kind] in pairs {
            let variable = match kind {
                // These wait for an iteration, which is no address.
                DEPENDENCE_SOURCE | DEPENDENCE_SINK => recorded,
                _ => self.memory.address_for(recorded),
            };
            dependences.push(TaskDependence {
                variable,
                kind: kind as i32,
            });
        }
        dependences
    }
}

/// The chunk that these parameters state, if they are those of a dispatch of one.
pub fn dispatch_chunk(words: &[u64]) -> DispatchChunk {
    DispatchChunk {
        start: word_at(words, position::DISPATCH_INSTANCE),
        iterations: word_at(words, position::DISPATCH_ITERATIONS),
    }
}

/// A copy that is never freed: runtimes pass constant strings, which tools keep.
pub fn lasting(text: &CStr) -> *const c_char {
    text.to_owned().into_raw()
}

fn word_at(words: &[u64], index: usize) -> u64 {
    words.get(index).copied().unwrap_or(0)
}

extern "C" fn no_device_functions(_name: *const c_char) -> *const c_void {
    std::ptr::null()
}
