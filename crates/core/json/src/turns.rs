//! Work that runs in parallel but ends in order.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

/// A turn usually comes sooner than a sleeping thread could be woken.
const SPINS: usize = 2_000;

/// Hands a value to the holders of tickets, in the order in which they drew them.
///
/// Whoever holds a ticket must be running, and must not wait on rayon before taking their turn.
/// If one of them panics, no further turn is served, so that the others end and the panic gets out.
pub struct Turns<T> {
    value: Mutex<T>,
    drawn: AtomicUsize,
    serving: AtomicUsize,
    is_abandoned: AtomicBool,
    /// How many holders are asleep. It changes only under the lock.
    sleeping: AtomicUsize,
    moved: Condvar,
}

/// A place in the queue of [`Turns`].
pub struct Ticket<'a, T> {
    turns: &'a Turns<T>,
    /// How many were drawn before it.
    pub number: usize,
}

impl<T> Turns<T> {
    /// Starts with no ticket drawn.
    pub fn new(value: T) -> Self {
        Self {
            value: Mutex::new(value),
            drawn: AtomicUsize::new(0),
            serving: AtomicUsize::new(0),
            is_abandoned: AtomicBool::new(false),
            sleeping: AtomicUsize::new(0),
            moved: Condvar::new(),
        }
    }

    /// The value, once every turn is over.
    pub fn into_inner(self) -> T {
        self.value
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The next ticket. Its turn must be taken, unless no later ticket's will be.
    pub fn draw(&self) -> Ticket<'_, T> {
        Ticket {
            turns: self,
            number: self.drawn.fetch_add(1, Ordering::Relaxed),
        }
    }
}

impl<T> Ticket<'_, T> {
    /// Waits for its turn, and does `work` in it. `None` if another holder has panicked.
    #[must_use]
    pub fn take_turn<R>(self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let turns = self.turns;
        let is_early = || turns.serving.load(Ordering::Acquire) != self.number;
        let is_abandoned = || turns.is_abandoned.load(Ordering::Relaxed);
        for _ in (0..SPINS).take_while(|_| is_early()) {
            std::hint::spin_loop();
        }
        let value = turns.value.lock().ok()?;
        turns.sleeping.fetch_add(1, Ordering::Relaxed);
        let mut value = turns
            .moved
            .wait_while(value, |_| is_early() && !is_abandoned())
            .ok()?;
        let others_asleep = turns.sleeping.fetch_sub(1, Ordering::Relaxed) - 1;
        if is_abandoned() {
            return None;
        }
        turns.serving.store(self.number + 1, Ordering::Release);
        // Waking costs a system call even if nobody is asleep.
        if others_asleep > 0 {
            turns.moved.notify_all();
        }
        Some(work(&mut value))
    }
}

impl<T> Drop for Ticket<'_, T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // Under the lock, or a holder that is about to sleep could miss it.
            let _value = self.turns.value.lock();
            self.turns.is_abandoned.store(true, Ordering::Relaxed);
            self.turns.moved.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_follow_the_tickets_whichever_thread_starts_first() {
        let turns = Turns::new(Vec::new());
        let tickets = [turns.draw(), turns.draw(), turns.draw()];
        std::thread::scope(|scope| {
            for ticket in tickets.into_iter().rev() {
                let number = ticket.number;
                scope.spawn(move || ticket.take_turn(|order| order.push(number)));
            }
        });
        assert_eq!(turns.into_inner(), [0, 1, 2]);
    }

    #[test]
    fn a_panic_before_or_in_a_turn_releases_those_who_wait() {
        for panics_in_turn in [false, true] {
            let turns = Turns::new(());
            let [first, second, third] = [turns.draw(), turns.draw(), turns.draw()];
            std::thread::scope(|scope| {
                let waiting =
                    [third, second].map(|ticket| scope.spawn(|| ticket.take_turn(|()| ())));
                let failing = scope.spawn(move || {
                    assert!(panics_in_turn, "before its turn");
                    first.take_turn(|()| panic!("in its turn"))
                });
                assert!(failing.join().is_err());
                assert_eq!(waiting.map(|thread| thread.join().unwrap()), [None, None]);
            });
        }
    }
}
