//! What the fuzz targets share.

use samefate_device::Device;
use samefate_hsa::syntax::parse_packet;
use samefate_hsa::{Diagnostic, FileId, Pipeline, Text, Walk, trace};

/// For tables and changes to apply to.
pub const CONFIG: &str = include_str!("../../testdata/migration/ios/running-config.txt");

pub fn text(id: u32, text: &str) -> Text<'_> {
    Text { file: FileId(id), text }
}

/// Lowering takes far longer than reading, so only some inputs go on to it.
pub fn lower_at_times(input: &str, router: Result<Device, Diagnostic>) {
    if input.len().is_multiple_of(8) {
        walk(router.and_then(|router| router.lower()));
    }
}

/// Sends one packet into the first ports of a device that could be lowered.
pub fn walk(lowered: Result<Pipeline, Diagnostic>) {
    let Ok(pipeline) = lowered else { return };
    let mut header = parse_packet("tcp,nw_src=10.0.10.9,nw_dst=10.0.20.9,tp_dst=80").expect("a valid packet").header;
    if let Some(interface) = pipeline.interfaces().first() {
        header.set(samefate_hsa::Field::ETH_DST, interface.mac.into());
    }
    for (port, _) in pipeline.ports().take(2) {
        _ = trace(&pipeline, port, &header, Walk::default());
    }
}
