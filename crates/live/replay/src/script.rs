//! Turns events in time order back into calls.

use std::io::{self, Write};

use foldhash::HashMap;
use tracereel_model::{Batch, Id, Kind, Notes, Severity, Site, Span, Summary};
use tracereel_shims::callbacks::{STOP_SECTION, UNREPORTED_KEY};
use tracereel_timeline::{Enclosing, OpenBegins, SliceName};

use crate::calls::{EndingCall, ToolCaller};
use crate::foreign::{Foreign, Meaning};
use crate::interface::Interface;
use crate::pipe::{MAIN_THREAD, Pipe};
use crate::plan::{self, Call};

pub const OTHER_PROCESSES: &str = "events of processes other than the one that is replayed";
const NO_CALLBACK: &str = "events that stand for no callback of this tool's interface";

/// A call, and the player's thread that makes it.
struct ThreadCall {
    thread: u32,
    call: Call,
}

/// What to do with each event of a site.
enum Cue {
    /// Nothing, and if that loses anything, what to call it.
    Skip(Option<&'static str>),
    Span(ThreadCall),
    /// A span of a foreign trace, which may not nest.
    Region(ThreadCall),
    DeviceWork(Call),
    Memory(Call),
    Moment(ThreadCall),
    /// One that makes no call still takes an end.
    Begin {
        track: usize,
        name: SliceName,
        call: Option<ThreadCall>,
    },
    End {
        track: usize,
        name: SliceName,
    },
}

#[derive(Default)]
struct TrackState {
    /// Set once it has made a call.
    thread: Option<u32>,
    begun: OpenBegins<Option<EndingCall>>,
}

pub struct Script<'a, W> {
    caller: ToolCaller<W>,
    interface: Interface,
    /// None for a recording.
    foreign: Option<Foreign<'a>>,
    process: Option<Id>,
    /// Positions in `tracks`, by process and thread.
    track_numbers: HashMap<[Id; 2], usize>,
    tracks: Vec<TrackState>,
    /// The open foreign regions of each of the player's threads.
    regions: Vec<Enclosing>,
    notes: Notes,
}

impl<'a, W: Write> Script<'a, W> {
    pub fn new(output: W, interface: Interface, summary: &'a Summary, process: Option<Id>) -> Self {
        let span = summary.span();
        let first_ns = if span.is_none() { 0 } else { span.start_ns };
        let pipe = Pipe::new(output, summary.facts.base_time_ns.unwrap_or(0), first_ns);
        Self {
            caller: ToolCaller::new(pipe, interface),
            interface,
            foreign: (!interface.is_in(summary)).then(|| Foreign::new(summary)),
            process,
            track_numbers: HashMap::default(),
            tracks: Vec::new(),
            regions: Vec::new(),
            notes: Notes::default(),
        }
    }

    fn track_of(&mut self, site: Site<'_>) -> usize {
        *self
            .track_numbers
            .entry([site.process(), site.thread()])
            .or_insert_with(|| {
                self.tracks.push(TrackState::default());
                self.tracks.len() - 1
            })
    }

    /// The first track to make a call gets the player's main thread.
    fn on_own_thread(&mut self, site: Site<'_>, call: Call) -> ThreadCall {
        let track = self.track_of(site);
        let thread = *self.tracks[track].thread.get_or_insert_with(|| {
            self.regions.push(Enclosing::default());
            self.regions.len() as u32 - 1
        });
        ThreadCall { thread, call }
    }

    fn cue_for(&mut self, site: Site<'_>) -> Cue {
        let kind = site.kind();
        if !site.is_timed() || kind.is_flow() || kind == Kind::COUNTER {
            return Cue::Skip(None);
        }
        if self
            .process
            .as_ref()
            .is_some_and(|chosen| *chosen != site.process())
        {
            return Cue::Skip(Some(OTHER_PROCESSES));
        }
        if kind == Kind::END {
            return Cue::End {
                track: self.track_of(site),
                name: SliceName::of(site),
            };
        }
        let call = match &self.foreign {
            Some(foreign) => match foreign.meaning(site, &mut |text| self.caller.pipe.text(text)) {
                Some(Meaning::DeviceWork(call)) => return Cue::DeviceWork(call),
                Some(Meaning::Memory(call)) => return Cue::Memory(call),
                Some(Meaning::Region(call)) if kind == Kind::SPAN => {
                    return Cue::Region(self.on_own_thread(site, call));
                }
                Some(Meaning::Region(call)) => Some(call),
                None => None,
            },
            None => self.recorded_call(site),
        };
        let call = call.map(|call| self.on_own_thread(site, call));
        match call {
            _ if kind == Kind::BEGIN => Cue::Begin {
                track: self.track_of(site),
                name: SliceName::of(site),
                call,
            },
            None => Cue::Skip(Some(NO_CALLBACK)),
            Some(call) if kind == Kind::SPAN || is_always_ended(&call.call) => Cue::Span(call),
            Some(call) => Cue::Moment(call),
        }
    }

    /// The first process that has one is the one that is replayed.
    fn recorded_call(&mut self, site: Site<'_>) -> Option<Call> {
        let signature = plan::signature_of(site)?;
        if signature.is_kokkos() != (self.interface == Interface::Kokkos) {
            return None;
        }
        self.process.get_or_insert_with(|| site.process());
        Some(Call::recorded(site, signature, &mut |text| {
            self.caller.pipe.text(text)
        }))
    }

    pub fn play(&mut self, batch: &Batch) -> io::Result<()> {
        self.caller.pipe.forget_texts();
        // Cues are worked out in time order, since the first to make a call decides the process and main thread.
        let mut cues: Vec<Option<Cue>> = batch.sites().map(|_| None).collect();
        for (row, &site) in batch.rows.sites.iter().enumerate() {
            let site = site as usize;
            match cues[site].get_or_insert_with(|| self.cue_for(batch.tables.site(site))) {
                Cue::Skip(_) => {}
                cue => self.take(cue, batch, row)?,
            }
        }
        for (cue, events) in cues.into_iter().zip(batch.events_per_site()) {
            match cue {
                Some(Cue::Skip(Some(text))) => self.notes.count(Severity::LeftOut, text, events),
                Some(Cue::Begin { call: None, .. }) => {
                    self.notes.count(Severity::LeftOut, NO_CALLBACK, events);
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, cue: &Cue, batch: &Batch, row: usize) -> io::Result<()> {
        let Span { start_ns, end_ns } = batch.rows.span_of(row);
        let slots = batch.rows.slots_of(row);
        let caller = &mut self.caller;
        caller.end_due(start_ns)?;
        caller.now_ns = start_ns;
        match cue {
            Cue::Skip(_) => {}
            Cue::Span(ThreadCall { thread, call }) => {
                let end = caller.begin(*thread, call, slots)?;
                caller.schedule(end, end_ns);
            }
            Cue::Region(ThreadCall { thread, call }) => {
                let nested_end_ns = self.regions[*thread as usize].open(start_ns, end_ns);
                if nested_end_ns < end_ns {
                    self.notes.count(
                        Severity::Remark,
                        "regions were ended with the one around them",
                        1,
                    );
                }
                let end = caller.begin(*thread, call, slots)?;
                caller.schedule(end, nested_end_ns);
            }
            Cue::DeviceWork(call) => {
                let end = caller.begin(MAIN_THREAD, call, slots)?;
                caller.end(&end, end_ns)?;
            }
            Cue::Memory(call) => {
                if !caller.change_memory(call, slots)? {
                    let text = "releases of memory that was allocated before the trace began";
                    self.notes.count(Severity::LeftOut, text, 1);
                }
            }
            Cue::Moment(ThreadCall { thread, call }) => caller.moment(*thread, call, slots)?,
            Cue::Begin { track, name, call } => {
                let end = match call {
                    Some(ThreadCall { thread, call }) => Some(caller.begin(*thread, call, slots)?),
                    None => None,
                };
                self.tracks[*track].begun.begin(*name, end);
            }
            Cue::End { track, name } => {
                if let Some(Some(end)) = self.tracks[*track].begun.end(*name) {
                    self.end_as_stated(end, *batch.event(row), slots)?;
                }
            }
        }
        Ok(())
    }

    fn end_as_stated(
        &mut self,
        mut end: EndingCall,
        site: Site<'_>,
        slots: &[i64],
    ) -> io::Result<()> {
        // The recorder made this end up, since the runtime never reported it.
        if site.args().get(UNREPORTED_KEY).is_some() {
            return Ok(());
        }
        for (position, word) in plan::stated_end(site, end.opener) {
            end.words[position] = word.read(slots, end.handle);
        }
        self.caller.end(&end, self.caller.now_ns)
    }

    /// Closes every scope and finalizes the tool. Tells the number of calls, and what was left out.
    pub fn finish(mut self) -> io::Result<(u64, Notes)> {
        let open = self
            .tracks
            .iter_mut()
            .flat_map(|track| track.begun.drain())
            .flatten();
        let closed = self.caller.finish(open.collect())?;
        self.notes.count(
            Severity::Remark,
            "scopes that the trace leaves open were closed",
            closed,
        );
        Ok((self.caller.pipe.calls, self.notes))
    }
}

/// Kokkos ends every scope but a section.
fn is_always_ended(call: &Call) -> bool {
    call.signature.is_kokkos() && call.signature.closer.is_some_and(|id| id != STOP_SECTION)
}

#[cfg(test)]
mod tests {
    use tracereel_builder::{BatchBuilder, summarise};
    use tracereel_model::NewEvent;
    use tracereel_shims::callbacks::{
        BEGIN_FOR, END_FOR, FINALIZE_LIBRARY, INIT_LIBRARY, POP_REGION, PUSH_REGION, Signature,
    };
    use tracereel_shims::wire::WireRecord;

    use super::*;

    /// The id and time of each call that a Kokkos tool gets for events in time order.
    fn calls_for(events: &[NewEvent<'_>]) -> Vec<(u16, i64)> {
        let mut builder = BatchBuilder::default();
        for event in events {
            builder.push(event);
        }
        let batch = builder.take();
        let mut summary = Summary::default();
        summarise(&mut summary, &batch);
        let mut bytes = Vec::new();
        let mut script = Script::new(&mut bytes, Interface::Kokkos, &summary, None);
        script.play(&batch).unwrap();
        script.finish().unwrap();
        let words: Vec<u64> = bytes
            .chunks(size_of::<u64>())
            .map(bytemuck::pod_read_unaligned)
            .collect();
        let mut rest = words.as_slice();
        let mut calls = Vec::new();
        while let Some(call) = WireRecord::first_of(rest) {
            rest = &rest[call.words().len()..];
            if Signature::of(call.id()).is_some() {
                calls.push((call.id(), call.time_ns()));
            }
        }
        calls
    }

    #[test]
    fn a_gpu_trace_becomes_regions_that_nest_and_kernels_that_do_not_overlap() {
        let region = |name, start, duration| {
            NewEvent::span(name, start, duration).category("user_annotation")
        };
        let kernel = NewEvent::span("gemm", 15, 50).category("kernel").on(0, 7);
        let expected = [
            (INIT_LIBRARY, 10),
            (PUSH_REGION, 10),
            (PUSH_REGION, 12),
            (BEGIN_FOR, 15),
            (END_FOR, 65),
            (POP_REGION, 20),
            (POP_REGION, 20),
            (FINALIZE_LIBRARY, 65),
        ];
        assert_eq!(
            calls_for(&[region("outer", 10, 10), region("crossing", 12, 30), kernel]),
            expected
        );
    }
}
