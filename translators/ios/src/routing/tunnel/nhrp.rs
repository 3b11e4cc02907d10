//! Reads `ip nhrp`, by which the ends of a multipoint tunnel find each other.

use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::interface::Interface;
use samefate_device::routing::Nhrp;
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::config::Config;
use crate::opaque::statements;
use crate::routing::terms::rest;
use crate::secrets::read_secret;
use crate::words::{address, keyword, number, whole};

/// These change how soon mappings come and go, or let spokes take a shortcut once their packets have passed the hub.
const TUNING: &str = "holdtime, registration, max-send, redirect, shortcut, group, map group, record, attribute group";
/// From this release on, a hub copies multicasts to its spokes without being told to.
const FIRST_DYNAMIC_RELEASE: u16 = 16;

#[derive(Default)]
struct Script {
    nhrp: Nhrp,
    has_network_id: bool,
}

/// Returns the settings if NHRP runs, and the lines whose whole effect they show. The error is a line that can't be read.
pub fn read(config: &Config, tunnel: &Interface) -> Result<(Option<Nhrp>, Vec<Place>), Place> {
    let (mut script, mut places) = (Script::default(), Vec::new());
    script.nhrp.multicasts_to_spokes = config.release.is_none_or(|release| release >= FIRST_DYNAMIC_RELEASE);
    let lines = statements(&tunnel.opaque_lines).filter_map(|line| line.after("ip nhrp"));
    for line in lines.filter(|line| !line.starts_with_any(TUNING)) {
        script.run(line).ok_or(line.place)?;
        places.push(line.place);
    }
    match places.first() {
        // Without an id NHRP is off, and releases differ on whether its static mappings work all the same.
        Some(&place) if !script.has_network_id && !script.nhrp.mappings.is_empty() => Err(place),
        _ => Ok((script.has_network_id.then_some(script.nhrp), places)),
    }
}

/// Adds a member to a list, or takes it out.
fn edit<T: PartialEq>(list: &mut Vec<T>, line: Statement, member: T) {
    list.retain(|other| *other != member);
    list.extend(line.stating(member));
}

impl Script {
    fn run(&mut self, line: Statement) -> Option<()> {
        let nhrp = &mut self.nhrp;
        if let Some(id) = line.value("net[work-id]", number::<u32>) {
            self.has_network_id = id.is_some();
        } else if let Some(text) = line.value("auth[entication]", rest) {
            nhrp.authentication = text.map(read_secret);
        } else if let Some(is_on) = line.switch("map m[ulticast] d[ynamic]") {
            nhrp.multicasts_to_spokes = is_on;
        } else if let Some(line) = line.after("map m[ulticast]") {
            edit(&mut nhrp.multicast, line, whole(line.text, address)?);
        } else if let Some(line) = line.after("map") {
            let (inner, outer) = whole(line.text, (address, address))?;
            nhrp.mappings.retain(|mapping| mapping.0 != inner || line.is_negated);
            edit(&mut nhrp.mappings, line, (inner, outer));
        } else {
            let line = line.after("nhs")?;
            let mapping = opt((preceded(keyword("n[bma]"), address), opt(keyword("m[ulticast]"))));
            let (server, mapping) = whole(line.text, (address, mapping))?;
            // The short form of `no` may or may not take away the mapping of a long line.
            let is_mapped = nhrp.mappings.iter().any(|mapping| mapping.0 == server);
            (!line.is_negated || mapping.is_some() || !is_mapped).then_some(())?;
            edit(&mut nhrp.servers, line, server);
            if let Some((outer, multicast)) = mapping {
                nhrp.mappings.retain(|mapping| mapping.0 != server || line.is_negated);
                edit(&mut nhrp.mappings, line, (server, outer));
                if multicast.is_some() || line.is_negated {
                    edit(&mut nhrp.multicast, line, outer);
                }
            }
        }
        Some(())
    }
}
