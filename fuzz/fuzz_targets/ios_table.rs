//! Any `show` output, beside a fixed config.
#![no_main]

use samefate_fuzz::{CONFIG, lower_at_times, text};
use samefate_ios::{device_name, neighbours, recognise};

libfuzzer_sys::fuzz_target!(|table: &str| {
    _ = (recognise(table), device_name(table), neighbours(&[text(1, table)]));
    lower_at_times(table, samefate_ios::read(&[text(0, CONFIG), text(1, table)], None));
});
