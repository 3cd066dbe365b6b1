//! Works on several files side by side.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

/// Runs `work` on every item, as many at once as there are threads, and gives the results in order.
pub fn run_tasks<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    // Left to rayon, a thread that waits inside one file would start further files without bound.
    let next = AtomicUsize::new(0);
    let take_turns = |_| {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return done;
            };
            done.push((index, work(item)));
        }
    };
    let workers = 0..rayon::current_num_threads().min(items.len());
    let mut results: Vec<_> = workers
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(take_turns)
        .collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_the_order_of_their_items() {
        let items: Vec<u32> = (0..100).collect();
        assert_eq!(run_tasks(&items, |&item| item), items);
    }
}
