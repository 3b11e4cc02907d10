//! The addresses and MACs of `standby`, `vrrp` and `glbp`.

use nom::Parser;
use nom::combinator::opt;
use samefate_device::interface::{GatewayProtocol, Gateways};
use samefate_syntax::Statement;

use crate::words::{address, keyword, mac, number, whole};

/// Runs what follows `[no] standby`, `[no] vrrp` or `[no] glbp`. `false` if it sets no address or MAC.
pub(super) fn run(gateways: &mut Gateways, protocol: GatewayProtocol, line: Statement) -> bool {
    let (text, id) = opt(number::<u16>).parse(line.text).unwrap_or((line.text, None));
    let (line, id) = (Statement { text, ..line }, (protocol, id.unwrap_or(0)));
    if line.is_negated && line.is_bare() {
        gateways.groups.remove(&id);
    } else if let Some(version) = line.after("ver[sion]").filter(|_| protocol == GatewayProtocol::Hsrp) {
        gateways.is_hsrp_2 = !line.is_negated && version.is_just("2");
        return line.is_negated || gateways.is_hsrp_2 || version.is_just("1");
    } else if let Some(scope) = line.after("use-bia") {
        gateways.uses_own_mac = !line.is_negated;
        return line.is_negated || scope.is_bare();
    } else if let Some(value) = line.after("mac-a[ddress]").and_then(|rest| whole(rest.text, opt(mac))) {
        gateways.groups.entry(id).or_default().mac = line.stating(value).flatten();
    } else {
        let parsed = whole(line.text, (keyword("ip"), opt(address), opt(keyword("sec[ondary]"))));
        let group = gateways.groups.entry(id).or_default();
        match (parsed, line.is_negated) {
            (Some((_, Some(address), None)), false) => group.primary = Some((address, line.place)),
            (Some((_, Some(address), Some(_))), false) => drop(group.secondaries.insert(address, line.place)),
            (Some((_, Some(address), Some(_))), true) => drop(group.secondaries.remove(&address)),
            (Some(_), true) => group.primary = None,
            _ => return false,
        }
    }
    true
}
