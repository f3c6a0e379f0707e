//! Dividing work among threads.

use std::ops::Range;

/// Splits `0..count` into runs that each weigh about `budget`, given each entry's weight.
pub fn batches(weights: impl Iterator<Item = usize>, budget: usize) -> Vec<Range<usize>> {
    let (mut batches, mut filled) = (Vec::<Range<usize>>::new(), budget);
    for (index, weight) in weights.enumerate() {
        match batches.last_mut() {
            Some(last) if filled < budget => (last.end, filled) = (index + 1, filled + weight),
            _ => {
                batches.push(index..index + 1);
                filled = weight;
            }
        }
    }
    batches
}

/// The result of each task, in order. A few tasks are done sooner than threads start, so they start none.
pub fn map_tasks<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    use rayon::prelude::*;
    match tasks.len() {
        ..=2 => tasks.into_iter().map(work).collect(),
        _ => tasks.into_par_iter().with_max_len(1).map(work).collect(),
    }
}
