//! `--pcap`: the examples as frames, to send into a lab.

mod frame;

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use pcap_file::pcap::{PcapPacket, PcapWriter};
use samefate_hsa::{Field, Header};

use crate::error::Error;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::watch;

/// Locally administered.
const SENDER_MAC: u128 = 0x025a_fe00_0001;
/// Of pcap with either unit of time, and of pcapng.
const MAGIC_NUMBERS: [u32; 3] = [0xa1b2_c3d4, 0xa1b2_3c4d, 0x0a0d_0d0a];

/// Writes the file that the options ask for, if any.
pub fn write(examples: impl Iterator<Item = Header>, snapshots: &[&Snapshot], options: &Options) -> Result<(), Error> {
    let Some(path) = &options.pcap else { return Ok(()) };
    if !may_replace(path) {
        let error = Error::new("this exists and is no capture, so it is left as it is").at(path.display());
        return Err(error.hint("give --pcap another name"));
    }
    // Switches discard a frame from the MAC 0. Another is as good a witness if no flow can tell them apart.
    let is_free = !snapshots.iter().flat_map(|it| &it.files).any(|file| reads_source_mac(&file.text));
    let sendable = |example: Header| match example.get(Field::ETH_SRC) {
        0 if is_free => example.with(Field::ETH_SRC, SENDER_MAC),
        _ => example,
    };
    capture(examples.map(sendable)).and_then(|bytes| watch::unbroken(|| replace(path, &bytes))).map_err(|problem| {
        Error::new(format!("can't be written: {}", problem.kind())).at(path.display()).hint("check the folder")
    })
}

fn reads_source_mac(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    ["dl_src", "eth_src"].iter().flat_map(|name| text.match_indices(name)).any(|(at, _)| {
        let is_written = text[..at].ends_with("->") || text[..at].ends_with("mod_");
        !is_written
    })
}

fn capture(examples: impl Iterator<Item = Header>) -> io::Result<Vec<u8>> {
    let mut writer = PcapWriter::new(Vec::new()).map_err(io::Error::other)?;
    for (example, index) in examples.zip(0u64..) {
        let bytes = frame::build(&example, index as u16).ok_or(io::ErrorKind::InvalidData)?;
        let packet = PcapPacket::new(Duration::from_millis(10 * index), bytes.len() as u32, bytes);
        writer.write_packet(&packet.map_err(io::Error::other)?).map_err(io::Error::other)?;
    }
    Ok(writer.into_inner())
}

/// A slip such as `--pcap r1.cfg` must not cost a config.
fn may_replace(path: &Path) -> bool {
    let Ok(found) = path.metadata() else { return true };
    let mut start = [0; 4];
    let mut is_capture = || {
        std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && [u32::from_be_bytes(start), u32::from_le_bytes(start)].iter().any(|it| MAGIC_NUMBERS.contains(it))
    };
    found.is_file() && (found.len() == 0 || is_capture())
}

/// The file appears whole or not at all.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
