#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match sloyd_rules::parse("fuzzed.rules", &String::from_utf8_lossy(bytes)) {
        Ok(rules) => drop((sloyd_rules::Table::new(&rules), sloyd_rules::overlaps(&rules))),
        Err(error) => assert!(error.to_string().contains("fuzzed.rules")),
    }
});
