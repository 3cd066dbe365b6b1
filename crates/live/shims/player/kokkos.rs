//! Calls a Kokkos tool as Kokkos does.

use std::collections::HashMap;
use std::ffi::{CString, c_int};

use crate::callbacks::{self, *};
use crate::memory::Memory;
use crate::stage::{Library, Texts, call, fail};
use crate::wire::Record;

/// What Kokkos lets a tool do. Only the first, a fence, is defined.
#[repr(C)]
struct Actions([Option<extern "C" fn(u32)>; 32]);

pub struct Tool {
    /// By callback id.
    functions: [usize; 128],
    /// `request_tool_settings`, `provide_tool_programming_interface` and `parse_args`.
    setup: [usize; 3],
    arguments: Vec<CString>,
    needs_fences: bool,
    /// The handle that the tool wrote for each open scope.
    handles: Vec<(u64, u64)>,
    sections: HashMap<u64, u32>,
    memory: Memory,
}

impl Tool {
    /// `arguments` starts with the program's name.
    pub fn new(library: &Library, arguments: Vec<CString>) -> Self {
        let find = |name| library.find(&format!("kokkosp_{name}"));
        let mut functions = [0; 128];
        for signature in callbacks::ALL.iter().filter(|signature| signature.is_kokkos()) {
            functions[usize::from(signature.id)] = find(signature.name);
        }
        let setup = ["request_tool_settings", "provide_tool_programming_interface", "parse_args"].map(find);
        if functions == [0; 128] {
            fail("it is not a Kokkos tool: it exports no kokkosp_ callback");
        }
        if arguments.len() > 1 && setup[2] == 0 {
            fail("it takes no arguments: it does not export kokkosp_parse_args");
        }
        let (handles, sections, memory) = Default::default();
        Self { functions, setup, arguments, needs_fences: true, handles, sections, memory }
    }

    fn set_up(&mut self) {
        extern "C" fn fence(_device: u32) {}
        let [request_settings, provide_actions, parse_arguments] = self.setup;
        let mut settings = [0u8; 256];
        settings[0] = 1;
        call!(request_settings, 1u32, &mut settings);
        self.needs_fences = settings[0] != 0;
        let mut actions = Actions([None; 32]);
        actions.0[0] = Some(fence);
        call!(provide_actions, 1u32, actions);
        // Tools keep these pointers, and may reorder them.
        let mut list: Vec<_> = self.arguments.drain(..).map(CString::into_raw).collect();
        let count = list.len() as c_int;
        list.push(std::ptr::null_mut());
        call!(parse_arguments, count, list.leak().as_mut_ptr());
    }

    #[inline]
    pub fn play(&mut self, record: Record<'_>, texts: &Texts) {
        let function = self.functions[usize::from(record.id())];
        let text = |index| texts.get(record.get(index)).unwrap_or_default();
        let label = |index| text(index).as_ptr();
        let space = |index| {
            let mut space = SpaceHandle([0; 64]);
            space.0[..63].iter_mut().zip(text(index).to_bytes()).for_each(|(to, from)| *to = *from);
            space
        };
        let mut address = |index| self.memory.own(record.get(index));
        match record.id() {
            BEGIN_TOOL_FENCE if !self.needs_fences => {}
            BEGIN_FOR | BEGIN_REDUCE | BEGIN_SCAN | BEGIN_FENCE | BEGIN_TOOL_FENCE => {
                let mut handle = 0u64;
                call!(function, label(0), record.get(1) as u32, &mut handle);
                self.handles.push((record.get(2), handle));
            }
            END_FOR | END_REDUCE | END_SCAN | END_FENCE => {
                if let Some(position) = self.handles.iter().rposition(|open| open.0 == record.get(0)) {
                    let (_, handle) = self.handles.swap_remove(position);
                    call!(function, handle);
                }
            }
            PUSH_REGION | PROFILE_EVENT => _ = call!(function, label(0)),
            POP_REGION | END_DEEP_COPY | FINALIZE_LIBRARY => _ = call!(function),
            DECLARE_METADATA => _ = call!(function, label(0), label(1)),
            ALLOCATE | DEALLOCATE => {
                call!(function, space(0), label(1), address(2), record.get(3));
            }
            BEGIN_DEEP_COPY => {
                call!(
                    function,
                    space(0),
                    label(1),
                    address(2),
                    space(3),
                    label(4),
                    address(5),
                    record.get(6)
                );
            }
            DUAL_VIEW_SYNC | DUAL_VIEW_MODIFY => {
                call!(function, label(0), address(1), record.get(2) != 0);
            }
            CREATE_SECTION => {
                let mut id = 0u32;
                call!(function, label(0), &mut id);
                self.sections.insert(record.get(1), id);
            }
            START_SECTION | STOP_SECTION => {
                self.sections.get(&record.get(0)).and_then(|&id| call!(function, id));
            }
            DESTROY_SECTION => _ = self.sections.remove(&record.get(0)).and_then(|id| call!(function, id)),
            INIT_LIBRARY => {
                call!(function, 0i32, record.get(0), 0u32, 0usize);
                self.set_up();
            }
            _ => {}
        }
    }
}
