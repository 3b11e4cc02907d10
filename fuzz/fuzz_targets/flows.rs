//! Flows, groups, port lists and Mininet dumps. A form feed starts another file.
#![no_main]

use samefate_device::translator::Layout;
use samefate_fuzz::{text, walk};
use samefate_openflow::{quote, read, recognise};

libfuzzer_sys::fuzz_target!(|dump: &str| {
    _ = recognise(dump);
    dump.lines().for_each(|line| _ = quote(line));
    let files: Vec<_> = (0..).zip(dump.split('\x0c')).map(|(id, file)| text(id, file)).collect();
    read(&files, &Layout::default()).iter().flatten().for_each(|switch| walk(switch.lower()));
});
