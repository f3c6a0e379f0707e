//! Sharing numbered jobs among threads.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The numbers of the jobs that one thread is to do. Over all threads, jobs are taken in rising order.
pub struct Jobs<'a> {
    next: &'a AtomicUsize,
    count: usize,
}

impl Iterator for Jobs<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&job| job < self.count)
    }
}

/// Calls `work` once on each thread, so that it can keep scratch space from job to job, and gives what each call gave.
/// Unless `parallel`, only this thread works and no other starts.
pub fn share_jobs<T: Send>(count: usize, parallel: bool, work: impl Fn(Jobs<'_>) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || work(Jobs { next: &next, count });
    if parallel && count > 1 { rayon::broadcast(|_| work()) } else { vec![work()] }
}
