//! The threads, regions, tasks and operations of the recorded runtime.

use std::collections::{HashMap, VecDeque};
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};

use crate::callbacks::{Object, TaskFrame};

/// A worker reports the end of a region late, so an object's memory outlasts it by this many
/// others.
const LINGERING_OBJECTS: usize = 1 << 16;

/// A [`TaskFrame`] that can be set while the tool holds a pointer to it.
#[derive(Default)]
#[repr(C)]
struct SharedFrame {
    exit: AtomicU64,
    enter: AtomicU64,
    exit_flags: AtomicI32,
    enter_flags: AtomicI32,
}

const _: () = assert!(size_of::<SharedFrame>() == size_of::<TaskFrame>());

/// The part of an object that the tool holds pointers into, and may write at any time.
#[derive(Default)]
struct ToolMemory {
    data: AtomicU64,
    frame: SharedFrame,
}

/// What is known of one object.
#[derive(Default)]
pub struct Entry {
    /// Not a `Box`, which would claim that nothing else points there.
    tool_memory: Arc<ToolMemory>,
    /// The task that created this task or region.
    pub parent: u64,
    /// A task's region.
    pub parallel: u64,
    /// A task's flags.
    pub flags: c_int,
    /// A region's number of threads.
    pub threads: c_int,
    /// The place, among its region's threads, of the one that runs a task.
    pub thread_number: c_int,
}

impl Entry {
    /// The tool's word for the object, which starts at 0.
    pub fn data(&self) -> *mut u64 {
        self.tool_memory.data.as_ptr()
    }

    pub fn frame(&self) -> *mut TaskFrame {
        (&raw const self.tool_memory.frame).cast_mut().cast()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ObjectId {
    object: Object,
    number: u64,
}

#[derive(Default)]
pub struct Objects {
    entries: HashMap<ObjectId, Entry>,
    /// Those that have ended and still have their memory, the oldest first.
    lingering: VecDeque<ObjectId>,
}

impl Objects {
    /// An object, which is created if it is not known.
    pub fn entry(&mut self, object: Object, number: u64) -> &mut Entry {
        self.entries.entry(ObjectId { object, number }).or_default()
    }

    /// An object, if it is known. 0 stands for none.
    pub fn get(&self, object: Object, number: u64) -> Option<&Entry> {
        if number == 0 {
            return None;
        }
        self.entries.get(&ObjectId { object, number })
    }

    /// The tool's word for an object; null for 0.
    pub fn data_of(&mut self, object: Object, number: u64) -> *mut u64 {
        if number == 0 {
            return std::ptr::null_mut();
        }
        self.entry(object, number).data()
    }

    /// Sets a task's frame, and tells its address.
    pub fn set_frame(&mut self, task: u64, frame: TaskFrame) -> *mut TaskFrame {
        let entry = self.entry(Object::Task, task);
        let shared = &entry.tool_memory.frame;
        shared.exit.store(frame.exit, Relaxed);
        shared.enter.store(frame.enter, Relaxed);
        shared.exit_flags.store(frame.exit_flags, Relaxed);
        shared.enter_flags.store(frame.enter_flags, Relaxed);
        entry.frame()
    }

    /// Lets an object's memory go, once enough others have ended after it.
    pub fn end(&mut self, object: Object, number: u64) {
        self.lingering.push_back(ObjectId { object, number });
        if self.lingering.len() > LINGERING_OBJECTS
            && let Some(oldest) = self.lingering.pop_front()
        {
            self.entries.remove(&oldest);
        }
    }

    pub fn region_of(&self, task: &Entry) -> Option<&Entry> {
        self.get(Object::Parallel, task.parallel)
    }

    /// The task that is `level` generations above one.
    pub fn task_above(&self, task: u64, level: u32) -> Option<&Entry> {
        let mut task = self.get(Object::Task, task)?;
        for _ in 0..level {
            task = self.get(Object::Task, task.parent)?;
        }
        Some(task)
    }

    /// The region that is `level` regions out from a task's own.
    pub fn region_around(&self, task: u64, level: u32) -> Option<&Entry> {
        let mut region = self.region_of(self.get(Object::Task, task)?)?;
        for _ in 0..level {
            region = self.region_of(self.get(Object::Task, region.parent)?)?;
        }
        Some(region)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_word_stays_in_place_until_long_after_its_object_has_ended() {
        let mut objects = Objects::default();
        let data = objects.data_of(Object::Task, 1);
        objects.end(Object::Task, 1);
        for number in 2..=LINGERING_OBJECTS as u64 {
            objects.entry(Object::Task, number);
            objects.end(Object::Task, number);
        }
        assert_eq!(objects.get(Object::Task, 1).map(Entry::data), Some(data));
        objects.end(Object::Parallel, 1);
        assert!(objects.get(Object::Task, 1).is_none());
    }
}
