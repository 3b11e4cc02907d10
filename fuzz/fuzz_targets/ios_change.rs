//! The commands that `--apply` runs on a fixed config.
#![no_main]

use samefate_fuzz::{CONFIG, lower_at_times, text};

libfuzzer_sys::fuzz_target!(|change: &str| {
    lower_at_times(change, samefate_ios::read(&[text(0, CONFIG)], Some(text(1, change))));
});
