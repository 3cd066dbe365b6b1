//! Writes records into one ring. It never waits: the channel decides what to do about a full one.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::ring::Ring;
use crate::shared_words::SharedWords;
use crate::system::now_ns;
use crate::wire::{self, HEAD_WORDS, TIME_WORD, WORD_BYTES};

/// Texts are cut to this many bytes, so that every record fits the smallest ring.
const LONGEST_TEXT: usize = 64 << 10;

/// What a call says for one parameter of its record.
#[derive(Clone, Copy)]
pub enum RecordedParameter<'a> {
    Word(u64),
    /// None for a null pointer.
    Text(Option<&'a [u8]>),
}

impl RecordedParameter<'_> {
    /// Whether its record holds only the start of it.
    fn is_too_long(&self) -> bool {
        matches!(self, Self::Text(Some(text)) if text.len() > LONGEST_TEXT)
    }

    /// The words that it takes after the record's parameters.
    #[inline(always)]
    fn text_words(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len().min(LONGEST_TEXT).div_ceil(WORD_BYTES),
            Self::Text(None) | Self::Word(_) => 0,
        }
    }
}

/// The time that a record gets.
#[derive(Clone, Copy)]
pub enum Stamp {
    /// The clock's reading once all else is written.
    Last,
    At(u64),
}

/// What a look for room found.
#[derive(Debug, PartialEq, Eq)]
pub enum Vacancy {
    Found,
    /// The ring is full, and the collector has read from it before.
    Full,
    /// The ring is full, and the collector has never read from it.
    NeverRead,
    /// There is no ring, or the program has overwritten its header.
    Unusable,
}

/// A thread's end of its ring. It has no destructor, because runtimes still call after those have
/// run.
///
/// Words are counted from the first ever written. While `limit` is not 0, `published` points into
/// `file`, and the words from `written` up to `limit` lie in a row there, are free, and are found
/// by adding their count to `origin`.
pub struct RingWriter {
    written: Cell<usize>,
    limit: Cell<usize>,
    /// Where word 0 would be if the ring had never wrapped, so not itself in the file.
    origin: Cell<*mut u64>,
    /// Where the collector is told of `written`.
    published: Cell<*const AtomicU64>,
    file: ManuallyDrop<RefCell<Option<SharedWords>>>,
}

impl RingWriter {
    pub const fn detached() -> Self {
        Self {
            written: Cell::new(0),
            limit: Cell::new(0),
            origin: Cell::new(std::ptr::null_mut()),
            published: Cell::new(std::ptr::null()),
            file: ManuallyDrop::new(RefCell::new(None)),
        }
    }

    pub fn is_attached(&self) -> bool {
        self.with_ring(|_| ()).is_some()
    }

    /// Starts to write into a new ring.
    pub fn attach(&self, file: SharedWords) {
        self.replace_file(Some(file));
    }

    /// Unmaps the ring, and tells the collector nothing.
    pub fn detach(&self) {
        self.replace_file(None);
    }

    fn replace_file(&self, new: Option<SharedWords>) {
        self.limit.set(0);
        // The file is borrowed only if a signal handler has interrupted a look for room.
        if let Ok(mut file) = self.file.try_borrow_mut() {
            self.written.set(0);
            *file = new;
        }
    }

    /// Tells the collector that nothing more will be written, and unmaps the ring.
    pub fn end(&self) {
        self.with_ring(|ring| ring.ended.store(1, Release));
        self.detach();
    }

    fn with_ring<T>(&self, work: impl FnOnce(Ring<'_>) -> T) -> Option<T> {
        let file = self.file.try_borrow().ok()?;
        Some(work(Ring::new(file.as_ref()?.words())?))
    }

    /// Looks for `words` free words in a row. If it finds them, a record of that length fits.
    pub fn look_for_room(&self, words: usize) -> Vacancy {
        self.limit.set(0);
        self.with_ring(|ring| self.look_in(ring, words))
            .unwrap_or(Vacancy::Unusable)
    }

    fn look_in(&self, ring: Ring<'_>, words: usize) -> Vacancy {
        loop {
            let written = self.written.get();
            let read = ring.read.load(Acquire) as usize;
            let Some(free) = free_words(ring.data.len(), written, read) else {
                return Vacancy::Unusable;
            };
            let rest = &ring.data[written % ring.data.len()..];
            let room = free.min(rest.len());
            if room >= words {
                let next = rest.as_ptr().cast::<u64>().cast_mut();
                self.origin.set(next.wrapping_sub(written));
                self.published.set(ring.written);
                self.limit.set(written + room);
                return Vacancy::Found;
            }
            if free < rest.len() {
                return if read == 0 {
                    Vacancy::NeverRead
                } else {
                    Vacancy::Full
                };
            }
            // No record wraps around the end, so this one goes to the start.
            rest[0].store(wire::header(wire::PADDING, 0, rest.len()), Relaxed);
            self.written.set(written + rest.len());
            ring.written.store(self.written.get() as u64, Release);
        }
    }

    /// Writes a record, and tells how many of its texts were cut.
    ///
    /// If too little room is known of, `make_room` is called with the record's length. If there is
    /// still too little after that, nothing is written.
    #[inline(always)]
    pub fn write(
        &self,
        id: u16,
        arguments: &[RecordedParameter<'_>],
        stamp: Stamp,
        make_room: impl FnOnce(usize),
    ) -> usize {
        let text_words: usize = arguments.iter().map(RecordedParameter::text_words).sum();
        let words = HEAD_WORDS + arguments.len() + text_words;
        if !self.has_room(words) {
            make_room(words);
            if !self.has_room(words) {
                return 0;
            }
        }
        let record = self.origin.get().wrapping_add(self.written.get());
        let written = self.written.get() + words;
        // SAFETY: the record ends within `limit`, so its words are mapped and free, and `published`
        // is mapped too. `words` counts all that is written here.
        unsafe {
            record.write(wire::header(id, arguments.len(), words));
            write_arguments(record, arguments);
            record.add(TIME_WORD).write(match stamp {
                Stamp::Last => now_ns(),
                Stamp::At(time_ns) => time_ns,
            });
            self.written.set(written);
            (*self.published.get()).store(written as u64, Release);
        }
        // One comparison spares nearly every call a look at each text.
        if words < LONGEST_TEXT / WORD_BYTES {
            return 0;
        }
        std::hint::cold_path();
        arguments.iter().filter(|text| text.is_too_long()).count()
    }

    #[inline(always)]
    fn has_room(&self, words: usize) -> bool {
        self.written.get() + words <= self.limit.get()
    }
}

/// None if the counts cannot be those of a ring of this size.
fn free_words(size: usize, written: usize, read: usize) -> Option<usize> {
    let unread = written.checked_sub(read)?;
    size.checked_sub(unread)
}

/// Writes a record's parameters, and its texts after them.
///
/// # Safety
/// `record` has room for the head, and for each argument's parameter and text words.
#[inline(always)]
unsafe fn write_arguments(record: *mut u64, arguments: &[RecordedParameter<'_>]) {
    let mut text_position = HEAD_WORDS + arguments.len();
    for (index, argument) in arguments.iter().enumerate() {
        let parameter = match *argument {
            RecordedParameter::Word(word) => word,
            RecordedParameter::Text(None) => wire::NO_TEXT,
            RecordedParameter::Text(Some(text)) => {
                let bytes = text.len().min(LONGEST_TEXT);
                // SAFETY: these are this argument's text words.
                unsafe {
                    let place = record.add(text_position).cast::<u8>();
                    place.copy_from_nonoverlapping(text.as_ptr(), bytes);
                }
                let parameter = wire::text_parameter(text_position, bytes);
                text_position += argument.text_words();
                parameter
            }
        };
        // SAFETY: this is this argument's parameter.
        unsafe { record.add(HEAD_WORDS + index).write(parameter) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::WireRecord;

    const ID: u16 = 7;

    fn writer_with(data_words: usize) -> RingWriter {
        let words = Ring::HEADER_WORDS + data_words;
        let file = tempfile::tempfile().unwrap();
        file.set_len((words * WORD_BYTES) as u64).unwrap();
        let writer = RingWriter::detached();
        writer.attach(SharedWords::map(&file, words).unwrap());
        writer
    }

    fn write(writer: &RingWriter, arguments: &[RecordedParameter<'_>]) -> usize {
        writer.write(ID, arguments, Stamp::At(1), |words| {
            writer.look_for_room(words);
        })
    }

    fn data_of(writer: &RingWriter) -> Vec<u64> {
        let copy = |ring: Ring<'_>| ring.data.iter().map(|word| word.load(Relaxed)).collect();
        writer.with_ring(copy).unwrap()
    }

    fn mark_read(writer: &RingWriter, words: u64) {
        writer.with_ring(|ring| ring.read.store(words, Release));
    }

    #[test]
    fn words_and_texts_are_read_back_and_a_long_text_is_cut() {
        let writer = writer_with(LONGEST_TEXT);
        let long = vec![b'x'; LONGEST_TEXT + 1];
        let arguments = [
            RecordedParameter::Text(Some(&long)),
            RecordedParameter::Word(5),
            RecordedParameter::Text(None),
            RecordedParameter::Text(Some(b"nine long")),
        ];
        assert_eq!(write(&writer, &arguments), 1);
        let data = data_of(&writer);
        let record = WireRecord::first_of(&data).unwrap();
        assert_eq!(record.text(0).unwrap(), long[..LONGEST_TEXT]);
        assert_eq!(record.get(1), 5);
        assert_eq!(record.text(2), None);
        assert_eq!(record.lossy_text(3), "nine long");
    }

    #[test]
    fn a_full_ring_is_not_overwritten_and_no_record_wraps() {
        let writer = writer_with(8);
        for word in [1, 2, 3] {
            write(&writer, &[RecordedParameter::Word(word)]);
        }
        assert_eq!(writer.look_for_room(3), Vacancy::NeverRead);
        assert_eq!(data_of(&writer)[HEAD_WORDS], 1);

        mark_read(&writer, 3);
        write(&writer, &[RecordedParameter::Word(4)]);
        let data = data_of(&writer);
        assert_eq!(data[6], wire::header(wire::PADDING, 0, 2));
        assert_eq!(data[HEAD_WORDS], 4);
        assert_eq!(writer.look_for_room(3), Vacancy::Full);
    }

    #[test]
    fn a_ring_whose_header_was_overwritten_or_that_has_ended_is_unusable() {
        let writer = writer_with(8);
        mark_read(&writer, 1_000);
        assert_eq!(writer.look_for_room(2), Vacancy::Unusable);

        mark_read(&writer, 0);
        write(&writer, &[]);
        writer.end();
        // The room that was known before the end is no longer mapped.
        write(&writer, &[]);
        assert_eq!(writer.look_for_room(2), Vacancy::Unusable);
    }
}
