//! Any `show` output, beside a fixed config.
#![no_main]

use samefate_fuzz::{CONFIG, text, walk};
use samefate_ios::{Router, device_name, neighbours, recognise};

libfuzzer_sys::fuzz_target!(|table: &str| {
    _ = (recognise(table), device_name(table), neighbours(text(1, table)));
    walk(Router::read(&[text(0, CONFIG), text(1, table)]).and_then(|router| router.lower()));
});
