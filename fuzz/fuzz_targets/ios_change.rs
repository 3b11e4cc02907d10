//! The commands that `--apply` runs on a fixed config.
#![no_main]

use samefate_fuzz::{CONFIG, text, walk};
use samefate_ios::Router;

libfuzzer_sys::fuzz_target!(|change: &str| {
    walk(Router::read_and_apply(&[text(0, CONFIG)], Some(text(1, change))).and_then(|router| router.lower()));
});
