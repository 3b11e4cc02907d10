//! A table's last row, where the file has no line end after it. `Gi0/1` may then be what is left of `Gi0/12`.

use std::net::IpAddr;

use ipnet::IpNet;
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::Family;
use samefate_hsa::{Code, Diagnostic, Place, Text};

use super::port_name;
use crate::config::Config;

/// Refuses the row only if the config has something that its last word could be the start of.
pub fn check(row: &str, place: Place, config: &Config, texts: &[Text]) -> Result<(), Diagnostic> {
    let words = || row.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let Some(last) = words().next_back() else { return Ok(()) };
    let may_be_cut = match port_name(last).filter(InterfaceName::is_standard) {
        Some(name) => {
            let addresses = words().filter_map(|word| word.split('/').next()?.parse().ok()).collect::<Vec<IpAddr>>();
            // A MAC table's row has no address to check, and real tables do end like this, so any port will do.
            let fits = match addresses.is_empty() {
                true => config.interfaces.contains_key(&name),
                false => addresses.iter().any(|&address| is_on(address, &name, config)),
            };
            !fits && config.interfaces.keys().any(|other| extends(other.as_str(), name.as_str()))
        }
        None if last.parse::<IpAddr>().is_ok() => {
            let lines = || texts.iter().flat_map(|text| text.text.lines()).filter(|line| names_next_hop(line));
            let stated = || lines().flat_map(str::split_whitespace);
            stated().all(|word| word != last) && stated().any(|word| extends(word, last))
        }
        None => false,
    };
    if may_be_cut {
        return Err(Code::LossyCapture
            .at(place, "the file stops within this row, whose last word may be cut short")
            .hint("capture the table again, or add a line end if the row is whole"));
    }
    Ok(())
}

fn extends(longer: &str, start: &str) -> bool {
    longer.strip_prefix(start).is_some_and(|rest| !rest.is_empty())
}

fn names_next_hop(line: &str) -> bool {
    ["ip route ", "ipv6 route ", "neighbor "].iter().any(|start| line.trim_start().starts_with(start))
}

fn is_on(address: IpAddr, interface: &InterfaceName, config: &Config) -> bool {
    let holds = |(subnet, _): (IpNet, Place)| subnet.contains(&address);
    config.interfaces.get(interface).is_some_and(|interface| interface.addresses_of(Family::of(address)).any(holds))
}
