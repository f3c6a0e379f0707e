//! Dividing work among threads.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::trace;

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
#[track_caller]
pub fn map_tasks<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    if tasks.len() <= 2 {
        return tasks.into_iter().map(work).collect();
    }
    let _fork = trace::fork();
    tasks.into_par_iter().with_max_len(1).map(|task| trace::as_job(|| work(task))).collect()
}

/// The result of each of the [`batches`], in order. They are shared as by [`share_jobs`], and each thread keeps a state
/// from batch to batch. The heaviest start first, so that no thread is left alone with one at the end.
#[track_caller]
pub fn map_batches<S, R: Send>(
    weights: &[usize],
    budget: usize,
    parallel: bool,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, Range<usize>) -> R + Sync,
) -> Vec<R> {
    let mut batches = batches(weights.iter().copied(), budget);
    batches.sort_by_cached_key(|batch| Reverse(weights[batch.clone()].iter().sum::<usize>()));
    let done = share_jobs(batches.len(), parallel, |jobs| {
        let mut state = start();
        jobs.map(|job| (batches[job].start, work(&mut state, batches[job].clone()))).collect::<Vec<_>>()
    });
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|&(first, _)| first);
    done.into_iter().map(|(_, result)| result).collect()
}

/// The numbers of the jobs that one thread is to do. Over all threads, jobs are taken in rising order.
pub struct Jobs<'a> {
    next: &'a AtomicUsize,
    count: usize,
    /// The job that was given out last, if other threads could have taken it.
    current: Option<trace::Span>,
    is_shared: bool,
}

impl Iterator for Jobs<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.current = None;
        let job = self.next.fetch_add(1, Ordering::Relaxed);
        if job >= self.count {
            return None;
        }
        self.current = self.is_shared.then(|| trace::job(0, &[]));
        Some(job)
    }
}

/// Calls `work` once for each thread, so that it can keep scratch space from job to job, and gives what each call gave.
/// A thread that is busy, or has not started, is not waited for. Unless `parallel`, only this one works.
#[track_caller]
pub fn share_jobs<T: Send>(count: usize, parallel: bool, work: impl Fn(Jobs<'_>) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let is_shared = parallel && count > 1;
    let work = || work(Jobs { next: &next, count, current: None, is_shared });
    if !is_shared {
        return vec![work()];
    }
    let _fork = trace::fork();
    (0..rayon::current_num_threads().min(count)).into_par_iter().with_max_len(1).map(|_| work()).collect()
}

/// Both results, from two threads if `parallel`.
#[track_caller]
pub fn both<A: Send, B: Send>(parallel: bool, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if !parallel {
        return (a(), b());
    }
    let _fork = trace::fork();
    rayon::join(|| trace::as_job(a), || trace::as_job(b))
}
