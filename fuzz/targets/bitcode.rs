#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match sloyd_bitcode::read(bytes, &Default::default()) {
        Ok(module) => sloyd_fuzz::write_and_read_back(&module),
        Err(error) => assert!(error.offset <= bytes.len(), "{error}"),
    }
});
