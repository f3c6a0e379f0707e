#![no_main]

use std::sync::LazyLock;

/// The program that the profiles are of.
static PROGRAM: LazyLock<Vec<u8>> = LazyLock::new(|| {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/profiled")).expect("fuzz/run makes it")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(optimized) = sloyd_frames::optimize(&PROGRAM, Some(bytes)) {
        drop((optimized.report.table(), optimized.report.json()));
    }
});
