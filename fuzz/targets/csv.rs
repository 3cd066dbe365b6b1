#![no_main]

libfuzzer_sys::fuzz_target!(init: tracereel_fuzz::init(), |bytes: &[u8]| tracereel_fuzz::csv(bytes));
