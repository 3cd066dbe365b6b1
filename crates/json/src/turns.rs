//! Work that runs in parallel but ends in order.

use std::io::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::Text;
use rayon::prelude::*;
use tracereel_model::Result;

/// Events printed at a time: few enough that their text is still in cache when it is written.
pub const ROWS_PER_TURN: usize = 512;

/// Hands a value to the holders of tickets 0, 1, 2 and so on, in that order.
///
/// Whoever holds a ticket must be running, and must not wait on rayon before taking their turn.
pub struct Turns<T> {
    value: Mutex<T>,
    serving: AtomicUsize,
    moved: Condvar,
}

impl<T> Turns<T> {
    /// Starts with ticket 0.
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), serving: AtomicUsize::new(0), moved: Condvar::new() }
    }

    /// The value, once every turn is over.
    pub fn into_inner(self) -> T {
        self.value.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the turn of `ticket`, and does `work` in it.
    pub fn take<R>(&self, ticket: usize, work: impl FnOnce(&mut T) -> R) -> R {
        let is_early = || self.serving.load(Ordering::Acquire) != ticket;
        // A turn usually comes sooner than a sleeping thread could be woken.
        (0..2_000).take_while(|_| is_early()).for_each(|_| std::hint::spin_loop());
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        let mut value = self.moved.wait_while(value, |_| is_early()).unwrap_or_else(PoisonError::into_inner);
        self.serving.store(ticket + 1, Ordering::Release);
        self.moved.notify_all();
        work(&mut value)
    }
}

/// Prints `rows` rows on every thread, and writes the text in order.
pub fn print_in_order(
    rows: usize,
    output: &mut (impl Write + Send + ?Sized),
    print: impl Fn(Range<usize>, &mut Text) -> Result<()> + Sync,
) -> Result<()> {
    let (tickets, failed, output) = (AtomicUsize::new(0), AtomicBool::new(false), Turns::new(output));
    let work = |_| {
        let mut text = Text::with_capacity(ROWS_PER_TURN << 11);
        while !failed.load(Ordering::Relaxed) {
            let ticket = tickets.fetch_add(1, Ordering::Relaxed);
            let start = ticket * ROWS_PER_TURN;
            if start >= rows {
                break;
            }
            text.clear();
            let printed = print(start..rows.min(start + ROWS_PER_TURN), &mut text);
            output.take(ticket, |output| {
                let written = printed.and_then(|()| {
                    if failed.load(Ordering::Relaxed) {
                        Ok(())
                    } else {
                        Ok(output.write_all(text.as_bytes())?)
                    }
                });
                written.inspect_err(|_| failed.store(true, Ordering::Relaxed))
            })?;
        }
        Ok(())
    };
    (0..rayon::current_num_threads().min(rows.div_ceil(ROWS_PER_TURN)))
        .into_par_iter()
        .with_max_len(1)
        .try_for_each(work)
}
