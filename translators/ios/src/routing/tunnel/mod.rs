//! Reads one end of a GRE, IP-in-IP, IPsec or multipoint tunnel.

mod ipsec;
mod nhrp;

use nom::combinator::opt;
use samefate_device::digest::digest;
use samefate_device::interface::{Interface, TunnelMode, TunnelSource};
use samefate_device::routing::{TunnelEncapsulation, TunnelEnd};
use samefate_hsa::Place;

use crate::config::Config;
use crate::opaque::statements;
use crate::words::{keyword, number, word};

/// These have no bearing on whether the far end takes a packet.
const TUNING: &str = "path-mtu-discovery, bandwidth, tos, vrf";
const MODES: &[(&str, TunnelEncapsulation)] = &[
    ("gre ip", TunnelEncapsulation::Gre),
    ("gre m[ultipoint]", TunnelEncapsulation::Gre),
    ("ipip", TunnelEncapsulation::IpInIp),
    ("ipsec ipv4", TunnelEncapsulation::Ipsec),
];
/// From this release on, a GRE tunnel with IPsec is down without its security association.
const FIRST_WATCHFUL_RELEASE: u16 = 15;
/// These use IKE's keys and proposals for peers that are not held against them.
const OTHER_USERS: &str =
    "crypto map, crypto dynamic-map, crypto gdoi, crypto gkm, crypto ipsec client, crypto ikev2 client";

/// What a tunnel's own lines say, whether or not it is up.
struct Terms {
    end: TunnelEnd,
    /// The lines whose whole effect shows in whether the ends agree: the interface's own, and those of IPsec.
    places: [Vec<Place>; 2],
}

/// Returns `None` unless all that it takes for the tunnel to work is known. `routed` are the node's interfaces.
pub(super) fn end(config: &Config, routed: &[&Interface], index: usize) -> Option<TunnelEnd> {
    let tunnel = routed[index];
    let has_source = |own: &&Interface| match &tunnel.tunnel_source {
        Some(TunnelSource::Address(address)) => {
            own.vrf == tunnel.link.tunnel.vrf && own.ipv4_addresses().any(|own| own.addr() == *address)
        }
        Some(TunnelSource::Interface(name)) => own.name == *name && own.vrf == tunnel.link.tunnel.vrf,
        None => false,
    };
    let source_interface = routed.iter().position(has_source)?;
    let source = config.tunnel_source(tunnel)?;
    Some(TunnelEnd { interface: index, source, source_interface, ..terms(config, tunnel)?.end })
}

/// The lines whose whole effect shows in whether the ends of the router's tunnels agree.
pub fn agreed_lines(config: &Config) -> Vec<Place> {
    let (mut own, mut shared) = (Vec::new(), Vec::new());
    let mut crypto = config.globals("crypto");
    let mut has_other_users = crypto.any(|command| command.statement().starts_with_any(OTHER_USERS));
    for interface in config.interfaces.values() {
        if let Some(Terms { places: [of_interface, of_ipsec], .. }) = terms(config, interface) {
            own.extend(of_interface);
            shared.extend(of_ipsec);
        } else {
            has_other_users |=
                statements(&interface.opaque_lines).any(|line| line.starts_with_any("tun[nel] prot[ection]"));
        }
    }
    own.extend(shared.into_iter().filter(|_| !has_other_users));
    own
}

/// The first line of NHRP that can't be read.
pub(super) fn unread_nhrp(config: &Config, interface: &Interface) -> Option<Place> {
    nhrp::read(config, interface).err()
}

fn terms(config: &Config, tunnel: &Interface) -> Option<Terms> {
    if !tunnel.is_tunnel() {
        return None;
    }
    let (nhrp, mut places) = nhrp::read(config, tunnel).ok()?;
    let (mut encapsulation, mut key, mut profile) = (TunnelEncapsulation::Gre, None, None);
    let lines = statements(&tunnel.opaque_lines).filter_map(|line| line.after("tun[nel]"));
    for line in lines.filter(|line| !line.starts_with_any(TUNING)) {
        if let Some(number) = line.value("k[ey]", number::<u32>) {
            key = number.map(digest);
        } else if let Some(mode) = line.after("mo[de]") {
            let stated = MODES.iter().find(|(phrase, _)| mode.is_just(phrase)).map(|row| row.1);
            encapsulation = if mode.is_negated { TunnelEncapsulation::Gre } else { stated? };
        } else if let Some(stated) = line.value("prot[ection] ipsec prof[ile]", (word, opt(keyword("shared")))) {
            profile = stated.map(|(name, _)| name);
        } else {
            line.is_negated.then_some(())?;
            continue;
        }
        places.push(line.place);
    }
    let is_multipoint = tunnel.link.tunnel.mode == TunnelMode::Multipoint;
    let destination = if is_multipoint { None } else { Some(tunnel.tunnel_destination?.0) };
    let mapped = nhrp.iter().flat_map(|nhrp| &nhrp.mappings).map(|mapping| mapping.1);
    let mut reader = ipsec::Reader { config, named_peers: mapped.chain(destination).collect(), places: vec![] };
    let ipsec = match profile {
        Some(name) => Some(reader.profile(name)?),
        None if encapsulation == TunnelEncapsulation::Ipsec => return None,
        None => None,
    };
    let has_keepalive = tunnel.link.keepalive_seconds.is_some_and(|seconds| seconds.value > 0)
        || statements(&tunnel.opaque_lines).rev().find_map(|line| line.switch("keep[alive]")) == Some(true);
    // Keepalives don't get through tunnel protection, and releases differ on what becomes of the tunnel then.
    if has_keepalive && ipsec.is_some() && destination.is_some() && encapsulation == TunnelEncapsulation::Gre {
        return None;
    }
    let is_watchful = config.release.is_none_or(|release| release >= FIRST_WATCHFUL_RELEASE);
    let follows_far_end = match encapsulation {
        TunnelEncapsulation::Gre => !is_multipoint && (has_keepalive || ipsec.is_some() && is_watchful),
        TunnelEncapsulation::IpInIp => false,
        TunnelEncapsulation::Ipsec => true,
    };
    let end = TunnelEnd {
        interface: 0,
        encapsulation,
        source: std::net::Ipv4Addr::UNSPECIFIED,
        source_interface: 0,
        destination,
        carrier_vrf: tunnel.link.tunnel.vrf.clone(),
        key,
        follows_far_end,
        nhrp,
        ipsec,
    };
    Some(Terms { end, places: [places, reader.places] })
}
