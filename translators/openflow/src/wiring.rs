//! Reads how bridges are joined, from `ovs-vsctl show` and Mininet's `links`.

use nom::Parser;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::space0;
use nom::sequence::separated_pair;
use samefate_hsa::Place;

use crate::sections::Section;
use crate::syntax::{Parsed, items, unquote};

/// One end of a wire, as a file names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedEnd {
    pub bridge: String,
    pub port: String,
}

/// A line of the switch's database that bears on forwarding.
#[derive(Clone, Debug)]
pub struct Setting {
    pub place: Place,
    pub bridge: String,
    /// The port's name and the line.
    pub text: String,
    /// Only the `NORMAL` action reads it.
    pub is_for_normal: bool,
}

#[derive(Debug, Default)]
pub struct Wiring {
    pub wires: Vec<(Place, [NamedEnd; 2])>,
    pub settings: Vec<Setting>,
    pub bridges: Vec<String>,
}

/// `s1-eth2<->s2-eth1 (OK OK)`
pub fn link_line(input: &str) -> Parsed<'_, (&str, &str)> {
    let end = || take_till1(|c: char| c == '<' || c.is_whitespace());
    nom::combinator::verify(separated_pair(end(), (space0, tag("<->"), space0), end()), |(a, b): &(&str, &str)| {
        a.contains("-eth") || b.contains("-eth")
    })
    .parse(input)
}

/// `Bridge "br0"`
pub fn bridge_line(line: &str) -> Option<&str> {
    line.strip_prefix("Bridge ").map(str::trim).filter(|name| !name.contains(' ')).map(unquote)
}

impl Wiring {
    pub fn add(&mut self, section: &Section) {
        let (mut bridge, mut port, mut interface) = ("", "", "");
        let mut patches: Vec<(Place, NamedEnd, &str)> = Vec::new();
        for line in &section.lines {
            let place = Place { file: section.file, line: line.number };
            let (word, value) = line.text.split_once(' ').map_or((line.text, ""), |(word, rest)| (word, rest.trim()));
            let mut keep = |is_for_normal| {
                let text = format!("{port} {word} {value}");
                self.settings.push(Setting { place, bridge: bridge.into(), text, is_for_normal });
            };
            if let Ok((status, (a, b))) = link_line(line.text) {
                if !status.contains("MISSING") {
                    self.wires.push((place, [a, b].map(mininet_end)));
                }
                continue;
            }
            match (word, peer(value)) {
                ("Bridge", _) => {
                    (bridge, port) = (unquote(value), "");
                    self.bridges.push(bridge.into());
                }
                ("Port", _) => port = unquote(value),
                ("Interface", _) => interface = unquote(value),
                ("options:", Some(peer)) => {
                    patches.push((place, NamedEnd { bridge: bridge.into(), port: interface.into() }, peer));
                }
                ("tag:" | "trunks:" | "vlan_mode:", _) => keep(true),
                ("Controller" | "Manager" | "is_connected:" | "ovs_version:" | "datapath_type:" | "fail_mode:", _) => {}
                ("type:", _) if ["patch", "internal", "system"].contains(&value) => {}
                _ if port.is_empty() || word.ends_with("status:") => {}
                _ => keep(false),
            }
        }
        // A patch port carries traffic only if its peer names it in return.
        for (index, (place, near, peer)) in patches.iter().enumerate() {
            let far = patches.iter().skip(index + 1).find(|(_, far, back)| far.port == *peer && *back == near.port);
            self.wires.extend(far.map(|(_, far, _)| (*place, [near.clone(), far.clone()])));
        }
    }
}

fn mininet_end(interface: &str) -> NamedEnd {
    let node = interface.rsplit_once("-eth").map_or(interface, |(node, _)| node);
    NamedEnd { bridge: node.into(), port: interface.into() }
}

/// From `{peer="patch-b"}`.
fn peer(options: &str) -> Option<&str> {
    let options = items(options.strip_prefix('{')?.strip_suffix('}')?)?;
    options.iter().find(|option| option.key == "peer").map(|option| unquote(option.value))
}
