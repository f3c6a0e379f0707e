//! The code generator on whole programs, beside clang's and `llc`'s code. `SLOYD_FUZZ=FIRST..END` sets the seeds.

#[path = "../common/mod.rs"]
mod common;
mod csmith;
mod instructions;
mod intrinsics;
mod ir_signatures;
mod programs;
mod signatures;

use std::ops::Range;

fn has_v3() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("bmi2")
}

/// Tries each seed, on all cores.
fn for_seeds(usual: Range<u64>, try_seed: impl Fn(u64) + Sync) {
    let seeds = std::sync::Mutex::new(common::seeds(usual));
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(&try_seed));
        }
    });
}
