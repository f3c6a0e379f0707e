#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(optimized) = sloyd_frames::optimize(bytes, None) {
        drop((optimized.report.table(), optimized.report.json()));
    }
});
