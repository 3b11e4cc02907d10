//! `standby` and `vrrp`.

use nom::Parser;
use nom::combinator::opt;
use samefate_device::interface::{GatewayProtocol, Gateways};
use samefate_hsa::Place;

use crate::words::{address, after, end, is_just, keyword, mac, number, whole};

/// Runs what follows `[no] standby` or `[no] vrrp`. `false` if it sets no address or MAC.
pub(super) fn run(gateways: &mut Gateways, protocol: GatewayProtocol, text: &str, negated: bool, place: Place) -> bool {
    let (text, id) = opt(number::<u16>).parse(text).unwrap_or((text, None));
    let id = (protocol, id.unwrap_or(0));
    if negated && end(text).is_ok() {
        gateways.groups.remove(&id);
    } else if let Some(version) = after(text, "ver[sion]").filter(|_| protocol == GatewayProtocol::Hsrp) {
        gateways.is_hsrp_2 = !negated && is_just(version, "2");
        return negated || gateways.is_hsrp_2 || is_just(version, "1");
    } else if let Some(scope) = after(text, "use-bia") {
        gateways.uses_own_mac = !negated;
        return negated || end(scope).is_ok();
    } else if let Some(value) = after(text, "mac-a[ddress]").and_then(|rest| whole(rest, opt(mac))) {
        gateways.groups.entry(id).or_default().mac = if negated { None } else { value };
    } else {
        let parsed = whole(text, (keyword("ip"), opt(address), opt(keyword("sec[ondary]"))));
        let group = gateways.groups.entry(id).or_default();
        match (parsed, negated) {
            (Some((_, Some(address), None)), false) => group.primary = Some((address, place)),
            (Some((_, Some(address), Some(_))), false) => drop(group.secondaries.insert(address, place)),
            (Some((_, Some(address), Some(_))), true) => drop(group.secondaries.remove(&address)),
            (Some(_), true) => group.primary = None,
            _ => return false,
        }
    }
    true
}
