//! Small configs, and the fates and verdicts that they give.

use std::net::Ipv4Addr;

use samefate_device::{Device, reconcile};
use samefate_hsa::{
    Coverage, Detail, Diagnostic, Fate, Field, FileId, Header, Pipeline, Question, Text, Walk, compare, eth_type,
    proto, trace,
};

/// Ten lines: three ports and a default route. Packets arrive on Gi0/0.
pub const BASE: &str = "hostname r1
interface GigabitEthernet0/0
 ip address 10.0.0.1 255.255.255.0
 ip access-group IN in
interface GigabitEthernet0/1
 ip address 10.0.1.1 255.255.255.0
interface GigabitEthernet0/2
 ip address 10.0.2.1 255.255.255.0
ip route 0.0.0.0 0.0.0.0 10.0.1.2
!
";

pub const ARP: &str = "Protocol  Address  Age (min)  Hardware Addr   Type   Interface
Internet  10.0.0.1    -   0200.0000.0001  ARPA   GigabitEthernet0/0
Internet  10.0.1.1    -   0200.0000.0101  ARPA   GigabitEthernet0/1
Internet  10.0.1.2    7   0200.0000.0102  ARPA   GigabitEthernet0/1
Internet  10.0.2.2    7   0200.0000.0202  ARPA   Gi0/2
Internet  10.0.2.9    0   Incomplete      ARPA
";

pub const CEF: &str = "Prefix     Next Hop   Interface
0.0.0.0/0     10.0.1.2   GigabitEthernet0/1
10.0.0.0/24   attached   GigabitEthernet0/0
10.0.1.0/24   attached   GigabitEthernet0/1
10.0.2.0/24   attached   GigabitEthernet0/2
10.0.2.2/32   attached   GigabitEthernet0/2
";

pub fn read_files(files: &[&str], first_id: u32) -> Result<Device, Diagnostic> {
    let texts: Vec<Text> = (first_id..).zip(files).map(|(id, text)| Text { file: FileId(id), text }).collect();
    samefate_ios::read(&texts, None)
}

pub fn base_with(lines: &str) -> String {
    format!("{BASE}{lines}\n")
}

pub fn device(lines: &str, tables: &[&str]) -> Pipeline {
    read_files(&[&[base_with(lines).as_str()], tables].concat(), 0).unwrap().lower().unwrap()
}

pub fn ip(text: &str) -> u128 {
    text.parse::<Ipv4Addr>().unwrap().to_bits().into()
}

pub fn tcp(destination: &str, port: u128) -> Header {
    Header::from_iter([
        (Field::ETH_TYPE, eth_type::IPV4),
        (Field::PROTO, proto::TCP),
        (Field::IP_SRC, ip("10.0.0.9")),
        (Field::IP_DST, ip(destination)),
        (Field::DST_PORT, port),
        (Field::TTL, 64),
    ])
}

/// The fates on the first port. A destination MAC of zero stands for the router's.
pub fn fates(pipeline: &Pipeline, mut header: Header) -> Vec<Fate> {
    if let Some(interface) = pipeline.interfaces().first().filter(|_| header.get(Field::ETH_DST) == 0) {
        header.set(Field::ETH_DST, interface.mac.into());
    }
    trace(pipeline, pipeline.ports().next().unwrap().0, &header, Walk::default()).unwrap()
}

/// Each fate in a word or two, such as `Gi0/1 10.0.1.2`, joined by ` | `.
pub fn outcome(pipeline: &Pipeline, header: Header) -> String {
    let describe = |fate: &Fate| match fate.outputs.first() {
        _ if !fate.opaque.is_empty() => "unknown".to_owned(),
        Some(sent) => {
            let port = pipeline.port_name(sent.port).replace("GigabitEthernet", "Gi");
            match sent.header.get(Field::NEXT_HOP_FAMILY) {
                0 => format!("{port} {}", Field::ETH_DST.format(sent.header.get(Field::ETH_DST))),
                _ => format!("{port} {}", Field::IP_DST.format(sent.header.get(Field::NEXT_HOP))),
            }
        }
        None if fate.local => "local".to_owned(),
        None if fate.controller => "controller".to_owned(),
        None => "drop".to_owned(),
    };
    fates(pipeline, header).iter().map(describe).collect::<Vec<_>>().join(" | ")
}

/// The verdict and the notes for two sets of files, with ports paired in order.
pub fn diff(before: &[&str], after: &[&str]) -> (&'static str, Vec<String>) {
    let (mut before, mut after) = (read_files(before, 0).unwrap(), read_files(after, 100).unwrap());
    let names: Vec<_> = before.ports().into_iter().zip(after.ports()).map(|(a, b)| (a.name, b.name)).collect();
    let notes = reconcile(&mut before, &mut after, &names).into_iter().map(|note| note.message).collect();
    (judge(&before.lower().unwrap(), &after.lower().unwrap()), notes)
}

pub fn judge(before: &Pipeline, after: &Pipeline) -> &'static str {
    let pairs: Vec<_> = before.ports().zip(after.ports()).map(|((a, _), (b, _))| [a, b]).collect();
    let found = compare(Question {
        pipelines: [before, after],
        pairs: &pairs,
        coverage: &Coverage::default(),
        detail: Detail { causes: 2, rows: 2, matches: 2 },
        is_changed: &|_| true,
    })
    .unwrap();
    match (found.differences.is_empty(), found.undecided.is_empty()) {
        (false, _) => "different",
        (true, false) => "inconclusive",
        (true, true) => "equivalent",
    }
}

/// The verdict for two additions to [`BASE`], which must be the same both ways round.
#[track_caller]
pub fn verdict(before: &str, after: &str) -> &'static str {
    let (before, after) = (base_with(before), base_with(after));
    let (forwards, _) = diff(&[&before], &[&after]);
    assert_eq!(diff(&[&after], &[&before]).0, forwards, "with the sides swapped");
    forwards
}
