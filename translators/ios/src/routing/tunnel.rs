//! The header that a tunnel puts around its packets.

use samefate_device::digest::digest;
use samefate_device::interface::{Interface, TunnelSource};
use samefate_device::routing::OuterHeader;

use crate::config::Config;
use crate::opaque::statements;

const GRE: u128 = 47;
const IP_IN_IP: u128 = 4;
/// These have no bearing on whether the far end takes a hello.
const TUNING: &str = "path-mtu-discovery, bandwidth";

/// Returns `None` unless it is a plain GRE or IP-in-IP tunnel between two addresses of the global table.
pub(super) fn outer_header(config: &Config, tunnel: &Interface) -> Option<OuterHeader> {
    let source = match tunnel.tunnel_source.as_ref()? {
        TunnelSource::Address(address) => *address,
        TunnelSource::Interface(name) => config.interfaces.get(name)?.ipv4_addresses().next()?.addr(),
    };
    let mut header = OuterHeader { source, destination: tunnel.tunnel_destination?.0, protocol: GRE, key: None };
    for line in statements(&tunnel.opaque_lines).filter_map(|line| line.after("tun[nel]")) {
        if let Some(key) = line.after("k[ey]") {
            header.key = key.stating(digest(key.text.trim()));
        } else if let Some(mode) = line.after("mo[de]") {
            header.protocol = match () {
                () if mode.is_negated || mode.switch("gre ip").is_some() => GRE,
                () if mode.switch("ipip").is_some() => IP_IN_IP,
                () => return None,
            };
        } else if !line.is_negated && !line.starts_with_any(TUNING) {
            return None;
        }
    }
    Some(header)
}
