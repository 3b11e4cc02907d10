//! The values of `--packet` and `--packets`. A packet that we print must read back.
#![no_main]

use samefate_hsa::FieldSet;
use samefate_hsa::syntax::{format_packet, parse_match, parse_packet, split_in_port};

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = (parse_match(text), split_in_port(text));
    if let Ok(packet) = parse_packet(text) {
        let printed = format_packet(&packet.header, FieldSet::default());
        assert_eq!(parse_packet(&printed).expect(&printed).header, packet.header, "{printed}");
    }
});
