//! A protocol model: parsed, compiled and searched a little way.
#![no_main]

use samefate_protocol::{Limits, Model, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An import must not leave the library or this folder.
    if text.split('"').skip(1).any(|part| part.starts_with(['/', '.']) || part.contains("/..")) {
        return;
    }
    samefate_hsa::with_deep_stacks(|| {
        if let Ok(model) = Model::new(&Source::new("fuzzed", text), &[]) {
            _ = model.check(&[], &Limits { states: Some(50), ..Limits::default() });
        }
    });
});
