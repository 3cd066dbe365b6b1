//! Prints on every thread, and writes in order.

use std::io::{self, Write};

use rayon::prelude::*;
use tracereel_model::Result;

use crate::template::Text;
use crate::turns::Turns;

/// Room for a usual turn's text.
const TEXT_BYTES: usize = 1 << 20;

/// An output that takes nothing more after its first error.
struct Destination<'a, W: ?Sized> {
    output: &'a mut W,
    outcome: io::Result<()>,
}

impl<W: Write + ?Sized> Destination<'_, W> {
    /// Tells whether all is still well.
    fn write(&mut self, text: &Text) -> bool {
        if self.outcome.is_ok() {
            self.outcome = self.output.write_all(text.as_bytes());
        }
        self.outcome.is_ok()
    }
}

/// Prints each of `pieces` on whichever thread is free, and writes the text in order.
pub fn print_in_order<P: Sync>(
    pieces: &[P],
    output: &mut (impl Write + Send + ?Sized),
    print: impl Fn(&P, &mut Text) + Sync,
) -> Result<()> {
    let turns = Turns::new(Destination {
        output,
        outcome: Ok(()),
    });
    let work = || {
        let mut text = Text::with_capacity(TEXT_BYTES);
        loop {
            let ticket = turns.draw();
            let Some(piece) = pieces.get(ticket.number) else {
                break;
            };
            text.clear();
            print(piece, &mut text);
            let is_written = ticket.take_turn(|destination| destination.write(&text));
            if is_written != Some(true) {
                break;
            }
        }
    };
    let workers = rayon::current_num_threads().min(pieces.len());
    (0..workers)
        .into_par_iter()
        .with_max_len(1)
        .for_each(|_| work());
    Ok(turns.into_inner().outcome?)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_panic_while_printing_reaches_the_caller_and_nothing_after_it_is_written() {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(2)
            .build()
            .unwrap();
        let both_at_work = Barrier::new(2);
        let print = |&piece: &u8, text: &mut Text| {
            both_at_work.wait();
            assert_ne!(piece, 0);
            text.push(&[piece]);
        };
        let mut output = Vec::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            pool.install(|| print_in_order(&[0, 1], &mut output, print))
        }));
        assert!(outcome.is_err() && output.is_empty());
    }
}
