//! Turns events in time order back into calls, and closes whatever the trace leaves open.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::BuildHasher;
use std::io::{self, Write};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use tracereel_model::ompt::ThreadKind;
use tracereel_model::{Batch, Id, Kind, Notes, Severity, Site, Summary};
use tracereel_shims::callbacks::*;
use tracereel_shims::wire::NO_TEXT;
use tracereel_timeline::SEARCH_DEPTH;

use crate::Interface;
use crate::foreign::{Foreign, Meaning};
use crate::pipe::Pipe;
use crate::plan::{self, Call, Word};

/// The version that Kokkos 4.5 to 5.1 tell a tool, and that LLVM's runtime does.
const KOKKOS_INTERFACE: u64 = 20240906;
const OPENMP_VERSION: u64 = 201611;

const OTHER_PROCESSES: &str = "events of other processes; choose one with --process";
const NO_CALLBACK: &str = "events that stand for no callback of this tool's interface";

/// The call that will end a scope.
#[derive(Clone, Copy)]
struct End {
    thread: u32,
    /// The callback that began it.
    opener: &'static Signature,
    words: [u64; MOST_END_PARAMETERS],
}

impl End {
    fn new(thread: u32, call: &Call, slots: &[i64], handle: u64) -> Self {
        let mut words = [0; MOST_END_PARAMETERS];
        words.iter_mut().zip(&call.end).for_each(|(word, source)| *word = source.read(slots, handle));
        Self { thread, opener: call.signature, words }
    }
}

/// A begin event that waits for its end event.
struct Begun {
    /// A hash, since many open scopes can share one long name.
    name: u64,
    handle: u64,
    /// None if it made no call.
    end: Option<End>,
}

/// What to do with each event of a site.
enum Step {
    /// Nothing, and if that loses anything, what to call it.
    Skip(Option<&'static str>),
    Span(u32, Call),
    /// A span of a foreign trace, which may not nest.
    Region(u32, Call),
    DeviceWork(Call),
    Memory(Call),
    Moment(u32, Call),
    Begin(Bracket, Option<(u32, Call)>),
    End(Bracket),
}

type Track = (Id, Id);

/// What a begin or an end is matched by.
struct Bracket {
    track: Track,
    name: u64,
}

impl Bracket {
    fn new(track: Track, site: Site<'_>) -> Self {
        Self { track, name: FixedState::default().hash_one(site.name()) }
    }
}

pub struct Script<'a, W> {
    pipe: Pipe<W>,
    interface: Interface,
    /// None for a recording.
    foreign: Option<Foreign<'a>>,
    process: Option<Id>,
    threads: HashMap<Track, u32>,
    has_started: bool,
    /// If the trace lacks the start of its OpenMP runtime, the threads that the tool has heard of.
    introduced: Option<HashSet<u32>>,
    now_ns: i64,
    handles: u64,
    /// When open spans end: the earliest first, and then the one that began last. With positions in `ends`.
    due: BinaryHeap<(Reverse<i64>, u64, usize)>,
    ends: Vec<End>,
    free_ends: Vec<usize>,
    begun: HashMap<Track, Vec<Begun>>,
    /// Scopes that were begun by a moment (threads, initial tasks, sections), by closer and identity.
    lasting: HashMap<(u16, u64), (u64, End)>,
    /// For each thread, when its open foreign regions end.
    regions: HashMap<u32, Vec<i64>>,
    /// Tools keep one stack of regions for all threads, and do not survive a pop too many.
    open_regions: u64,
    /// The bytes of each live foreign allocation, by address.
    allocations: BTreeMap<u64, u64>,
    /// The thread that finalized the tool, and when.
    finalized: Option<(u32, i64)>,
    notes: Notes,
}

impl<'a, W: Write> Script<'a, W> {
    pub fn new(output: W, interface: Interface, summary: &'a Summary, process: Option<Id>) -> Self {
        let first_ns = Some(summary.span()).filter(|span| !span.is_none()).map_or(0, |span| span.start_ns);
        Self {
            pipe: Pipe::new(output, summary.facts.base_time_ns.unwrap_or(0), first_ns),
            interface,
            foreign: (!interface.is_in(summary)).then(|| Foreign::new(summary)),
            process,
            threads: HashMap::default(),
            has_started: false,
            introduced: None,
            now_ns: first_ns,
            handles: 0,
            due: BinaryHeap::new(),
            ends: Vec::new(),
            free_ends: Vec::new(),
            begun: HashMap::default(),
            lasting: HashMap::default(),
            regions: HashMap::default(),
            open_regions: 0,
            allocations: BTreeMap::new(),
            finalized: None,
            notes: Notes::default(),
        }
    }

    /// The first thread to make a call is the player's main thread.
    fn thread_of(&mut self, site: Site<'_>) -> u32 {
        let next = self.threads.len() as u32;
        *self.threads.entry((site.process(), site.thread())).or_insert(next)
    }

    fn step_for(&mut self, site: Site<'_>) -> Step {
        let (kind, track) = (site.kind(), (site.process(), site.thread()));
        if !site.layout().has_start || kind.is_flow() || matches!(kind, Kind::METADATA | Kind::COUNTER) {
            return Step::Skip(None);
        }
        let texts = &mut |text: &str| self.pipe.text(text);
        let call = match &self.foreign {
            _ if self.process.as_ref().is_some_and(|chosen| *chosen != track.0) => {
                return Step::Skip(Some(OTHER_PROCESSES));
            }
            _ if kind == Kind::END => return Step::End(Bracket::new(track, site)),
            Some(foreign) => match foreign.meaning(site, texts) {
                Some(Meaning::DeviceWork(call)) => return Step::DeviceWork(call),
                Some(Meaning::Memory(call)) => return Step::Memory(call),
                Some(Meaning::Region(call)) if kind == Kind::SPAN => {
                    return Step::Region(self.thread_of(site), call);
                }
                Some(Meaning::Region(call)) => Some(call),
                None => None,
            },
            None => plan::signature_of(site)
                .filter(|signature| signature.is_kokkos() == (self.interface == Interface::Kokkos))
                .map(|signature| Call::recorded(site, signature, texts)),
        };
        if call.is_some() && self.foreign.is_none() {
            self.process.get_or_insert_with(|| track.0.clone());
        }
        match (call.map(|call| (self.thread_of(site), call)), kind) {
            (call, Kind::BEGIN) => Step::Begin(Bracket::new(track, site), call),
            (None, _) => Step::Skip(Some(NO_CALLBACK)),
            (Some((thread, call)), Kind::SPAN) => Step::Span(thread, call),
            // Kokkos ends every scope but a section.
            (Some((thread, call)), _)
                if call.signature.is_kokkos()
                    && call.signature.closer.is_some_and(|id| id != STOP_SECTION) =>
            {
                Step::Span(thread, call)
            }
            (Some((thread, call)), _) => Step::Moment(thread, call),
        }
    }

    pub fn play(&mut self, batch: &Batch) -> io::Result<()> {
        self.pipe.forget_texts();
        let mut steps: Vec<(Option<Step>, u64)> = batch.sites().map(|_| (None, 0)).collect();
        for (row, &site) in batch.rows.sites.iter().enumerate() {
            let (step, count) = &mut steps[site as usize];
            *count += 1;
            match step.get_or_insert_with(|| self.step_for(batch.tables.site(site as usize))) {
                Step::Skip(_) => {}
                step => self.take(step, batch, row)?,
            }
        }
        for (step, count) in steps {
            match step {
                Some(Step::Skip(Some(text))) => self.notes.count(Severity::LeftOut, text, count),
                Some(Step::Begin(_, None)) => self.notes.count(Severity::LeftOut, NO_CALLBACK, count),
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, step: &Step, batch: &Batch, row: usize) -> io::Result<()> {
        let (start_ns, slots) = (batch.rows.starts[row], batch.rows.slots_of(row));
        let end_ns = start_ns.saturating_add(batch.rows.durations[row].max(0));
        self.end_due(start_ns)?;
        self.now_ns = start_ns;
        match step {
            Step::Skip(_) => {}
            Step::Span(thread, call) => {
                let end = self.begin(*thread, call, slots)?;
                self.schedule(end_ns, end);
            }
            Step::Region(thread, call) => {
                let open = self.regions.entry(*thread).or_default();
                open.truncate(open.partition_point(|&end_ns| end_ns > start_ns));
                let nested_ns = open.last().map_or(end_ns, |&parent_ns| parent_ns.min(end_ns));
                open.push(nested_ns);
                self.notes.count(
                    Severity::Remark,
                    "regions were ended with the one around them",
                    (nested_ns < end_ns).into(),
                );
                let end = self.begin(*thread, call, slots)?;
                self.schedule(nested_ns, end);
            }
            Step::DeviceWork(call) => {
                let end = self.begin(0, call, slots)?;
                self.end(&end, end_ns)?;
            }
            Step::Memory(call) => self.change_memory(call, slots)?,
            Step::Moment(thread, call) => self.moment(*thread, call, slots)?,
            Step::Begin(bracket, call) => {
                let end = call.as_ref().map(|(thread, call)| self.begin(*thread, call, slots)).transpose()?;
                let begun = Begun { name: bracket.name, handle: self.handles, end };
                self.begun.entry(bracket.track.clone()).or_default().push(begun);
            }
            Step::End(bracket) => self.end_begun(bracket, *batch.event(row), slots)?,
        }
        Ok(())
    }

    /// Makes a call, and tells what would end its scope.
    #[inline]
    fn begin(&mut self, thread: u32, call: &Call, slots: &[i64]) -> io::Result<End> {
        self.handles += 1;
        let (id, handle) = (call.signature.id, self.handles);
        let end = End::new(thread, call, slots, handle);
        match id {
            INIT_LIBRARY | INITIALIZE if self.has_started => return Ok(end),
            INIT_LIBRARY | INITIALIZE => self.has_started = true,
            _ if !self.has_started => self.start()?,
            _ => {}
        }
        if self.introduced.as_mut().is_some_and(|threads| threads.insert(thread)) && id != THREAD_BEGIN {
            self.introduce(thread)?;
        }
        match id {
            FINALIZE_LIBRARY | FINALIZE => {
                self.finalized = Some((thread, self.now_ns));
                return Ok(end);
            }
            POP_REGION if self.open_regions == 0 => return Ok(end),
            POP_REGION => self.open_regions -= 1,
            PUSH_REGION => self.open_regions += 1,
            _ => {}
        }
        if call.words.iter().any(|word| matches!(word, Word::Spelt(..))) {
            let read = |word: &Word| match *word {
                Word::Spelt(slot, slot_type) => self.pipe.text(&plan::spelt(slot_type.value(slots[slot]))),
                word => word.read(slots, handle),
            };
            let words: Vec<_> = call.words.iter().map(read).collect();
            self.pipe.call(thread, id, self.now_ns, words.into_iter())?;
        } else {
            self.pipe.call(
                thread,
                id,
                self.now_ns,
                call.words.iter().map(|word| word.read(slots, handle)),
            )?;
        }
        Ok(end)
    }

    /// Initializes the tool for a trace that does not say how that went.
    #[cold]
    fn start(&mut self) -> io::Result<()> {
        self.has_started = true;
        self.introduced = (self.interface == Interface::Ompt).then(HashSet::default);
        match self.interface {
            Interface::Kokkos => self.pipe.call(0, INIT_LIBRARY, self.now_ns, [KOKKOS_INTERFACE].into_iter()),
            Interface::Ompt => {
                self.pipe.call(0, INITIALIZE, self.now_ns, [OPENMP_VERSION, NO_TEXT, 0, 1].into_iter())
            }
        }
    }

    /// Begins a thread whose own beginning was cut away. Tools set their state up in that call.
    #[cold]
    fn introduce(&mut self, thread: u32) -> io::Result<()> {
        let kind = if thread == 0 { ThreadKind::INITIAL } else { ThreadKind::WORKER };
        let unused_number = u64::MAX - u64::from(thread);
        self.pipe.call(thread, THREAD_BEGIN, self.now_ns, [kind.0 as u64, unused_number].into_iter())
    }

    #[inline]
    fn end(&mut self, end: &End, time_ns: i64) -> io::Result<()> {
        let Some(closer) = end.opener.end() else { return Ok(()) };
        if closer.id == POP_REGION {
            let Some(open) = self.open_regions.checked_sub(1) else { return Ok(()) };
            self.open_regions = open;
        }
        self.pipe.call(end.thread, closer.id, time_ns, end.words[..closer.parameters.len()].iter().copied())
    }

    #[inline]
    fn schedule(&mut self, end_ns: i64, end: End) {
        let position = self.free_ends.pop().unwrap_or(self.ends.len());
        match self.ends.get_mut(position) {
            Some(free) => *free = end,
            None => self.ends.push(end),
        }
        self.due.push((Reverse(end_ns), self.handles, position));
    }

    #[inline]
    fn end_due(&mut self, until_ns: i64) -> io::Result<()> {
        while let Some(&(Reverse(end_ns), _, position)) = self.due.peek().filter(|due| due.0.0 <= until_ns) {
            self.due.pop();
            self.free_ends.push(position);
            self.now_ns = end_ns;
            self.end(&{ self.ends[position] }, end_ns)?;
        }
        Ok(())
    }

    fn end_begun(&mut self, bracket: &Bracket, site: Site<'_>, slots: &[i64]) -> io::Result<()> {
        let Some(open) = self.begun.get_mut(&bracket.track).filter(|open| !open.is_empty()) else {
            return Ok(());
        };
        // A recording names its ends, because Kokkos and OpenMP scopes may cross.
        let searched = if self.foreign.is_none() { SEARCH_DEPTH } else { 0 };
        let depth = open.iter().rev().take(searched).position(|begun| begun.name == bracket.name);
        let begun = open.remove(open.len() - 1 - depth.unwrap_or(0));
        let Some(mut end) = begun.end.filter(|_| site.args().get(UNREPORTED_KEY).is_none()) else {
            return Ok(());
        };
        plan::stated_end(site, end.opener)
            .for_each(|(index, word)| end.words[index] = word.read(slots, begun.handle));
        self.end(&end, self.now_ns)
    }

    fn moment(&mut self, thread: u32, call: &Call, slots: &[i64]) -> io::Result<()> {
        let end = self.begin(thread, call, slots)?;
        let word = |index: usize| call.words[index].read(slots, 0);
        let mut open = |closer, identity| _ = self.lasting.insert((closer, identity), (self.handles, end));
        match call.signature.id {
            THREAD_BEGIN => open(THREAD_END, word(1)),
            START_SECTION => open(STOP_SECTION, word(0)),
            IMPLICIT_TASK if word(0) == SCOPE_BEGIN && word(5) & TASK_INITIAL != 0 => {
                open(IMPLICIT_TASK, word(2))
            }
            IMPLICIT_TASK => _ = self.lasting.remove(&(IMPLICIT_TASK, word(2))),
            id @ (THREAD_END | STOP_SECTION) => _ = self.lasting.remove(&(id, word(0))),
            _ => {}
        }
        Ok(())
    }

    /// Tools abort if memory is freed that they never saw allocated, or allocated twice.
    fn change_memory(&mut self, call: &Call, slots: &[i64]) -> io::Result<()> {
        let [space, label, address, change] = [0, 1, 2, 3].map(|index| call.words[index].read(slots, 0));
        if !self.has_started {
            self.start()?;
        }
        match self.allocations.remove(&address) {
            Some(bytes) => {
                self.pipe.call(0, DEALLOCATE, self.now_ns, [space, label, address, bytes].into_iter())?
            }
            None => {
                let text = "releases of memory that was allocated before the trace began";
                self.notes.count(Severity::LeftOut, text, ((change as i64) < 0).into());
            }
        }
        if change as i64 > 0 {
            self.allocations.insert(address, change);
            self.pipe.call(0, ALLOCATE, self.now_ns, [space, label, address, change].into_iter())?;
        }
        Ok(())
    }

    /// Closes every scope and finalizes the tool. Tells the number of calls, and what was left out.
    pub fn finish(mut self) -> io::Result<(u64, Notes)> {
        if !self.has_started {
            self.start()?;
        }
        self.end_due(i64::MAX)?;
        let begun = self
            .begun
            .drain()
            .flat_map(|(_, open)| open)
            .filter_map(|begun| Some((begun.handle, begun.end?)));
        let mut open: Vec<_> = begun.chain(self.lasting.drain().map(|(_, open)| open)).collect();
        open.sort_by_key(|&(handle, _)| Reverse(handle));
        self.notes.count(
            Severity::Remark,
            "scopes that the trace leaves open were closed",
            open.len() as u64,
        );
        for (_, end) in open {
            self.end(&end, self.now_ns)?;
        }
        let id = if self.interface == Interface::Kokkos { FINALIZE_LIBRARY } else { FINALIZE };
        let (thread, time_ns) = self.finalized.unwrap_or((0, self.now_ns));
        self.pipe.call(thread, id, time_ns.max(self.pipe.latest_ns), [].into_iter())?;
        self.pipe.flush()?;
        Ok((self.pipe.calls, self.notes))
    }
}
