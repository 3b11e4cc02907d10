//! `--pcap`: the examples as frames, to send into a lab.

mod frame;

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use pcap_file::pcap::{PcapPacket, PcapWriter};
use samefate_analysis::error::{Code, Error};
use samefate_analysis::watch::Watch;
use samefate_hsa::Header;

/// What a pcap file starts with, for either unit of time, and what a pcapng file does.
const MAGIC_NUMBERS: [u32; 3] = [0xa1b2_c3d4, 0xa1b2_3c4d, 0x0a0d_0d0a];

/// Writes one frame for each example. It replaces no file but an earlier capture.
pub fn write_pcap(path: &Path, examples: &[Header], watch: &Watch) -> Result<(), Error> {
    if !may_replace(path) {
        let error = Error::of(Code::Io, "this exists and is no capture, so it is left as it is").at(path.display());
        return Err(error.hint("give --pcap another name"));
    }
    capture(examples).and_then(|bytes| watch.uninterrupted(|| replace(path, &bytes))).map_err(|problem| {
        Error::of(Code::Io, format!("can't be written: {}", problem.kind())).at(path.display()).hint("check the folder")
    })
}

fn capture(examples: &[Header]) -> io::Result<Vec<u8>> {
    let mut writer = PcapWriter::new(Vec::new()).map_err(io::Error::other)?;
    for (example, index) in examples.iter().zip(0u64..) {
        let bytes = frame::build(example, index as u16).ok_or(io::ErrorKind::InvalidData)?;
        let packet = PcapPacket::new(Duration::from_millis(10 * index), bytes.len() as u32, bytes);
        writer.write_packet(&packet.map_err(io::Error::other)?).map_err(io::Error::other)?;
    }
    Ok(writer.into_inner())
}

/// A mistake such as `--pcap r1.cfg` must not cost a config.
fn may_replace(path: &Path) -> bool {
    let Ok(found) = path.metadata() else { return true };
    let mut start = [0; 4];
    let mut is_capture = || {
        std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && [u32::from_be_bytes(start), u32::from_le_bytes(start)].iter().any(|magic| MAGIC_NUMBERS.contains(magic))
    };
    found.is_file() && (found.len() == 0 || is_capture())
}

/// Writes the file so that it appears whole or not at all.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
