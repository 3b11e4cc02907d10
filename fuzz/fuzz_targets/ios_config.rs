//! An IOS config, with its lists, features and routing processes.
#![no_main]

use samefate_fuzz::{text, walk};
use samefate_ios::{device_name, quote, recognise};

libfuzzer_sys::fuzz_target!(|config: &str| {
    _ = (recognise(config), device_name(config));
    config.lines().for_each(|line| _ = quote(line));
    walk(samefate_ios::read(&[text(0, config)], None).and_then(|router| router.lower()));
});
