//! The bandwidth and the delay that an interface adds to an EIGRP path.

use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_device::routing::EigrpMetric;

use crate::config::Config;
use crate::opaque::statements;
use crate::routing::ospf_interface::{bandwidth, parent, speed, states_bandwidth};
use crate::words::number;

const GIGABIT: u64 = 1_000_000;
/// The speeds that a faster port may negotiate, in kilobits a second.
const LOWER_SPEEDS: [u64; 3] = [10_000, 100_000, GIGABIT];
/// With wide metrics, an interface above a gigabit has a delay of this many microseconds, divided by its kilobits.
const DELAY_BY_SPEED: u64 = 10_000_000;
/// The default delay in microseconds, by how the name of an interface starts. That of Ethernet follows its speed.
const DELAYS: &[(&str, u64)] = &[("Loopback", 5_000), ("Serial", 20_000), ("Tunnel", 50_000), ("Dialer", 20_000)];

/// The metric with every link up, and whether it stays so while the interface is up.
pub fn of(config: &Config, interface: &Interface, is_wide: bool) -> Option<(EigrpMetric, bool)> {
    let [whole, least] = bandwidth(config, interface)?;
    let port = parent(config, interface).unwrap_or(interface);
    let slowest = || config.members(port).into_iter().filter_map(speed).min();
    let speed = if port.name.medium() == Medium::Bundle { slowest() } else { speed(port) };
    Some((at_speed(config, interface, whole, speed.unwrap_or(whole), is_wide)?, whole == least))
}

/// The metrics of an Ethernet port whose far end is fixed at a lower speed.
pub fn at_lower_speeds(config: &Config, interface: &Interface, is_wide: bool) -> Vec<(u64, EigrpMetric)> {
    let port = parent(config, interface).unwrap_or(interface);
    let is_ethernet = port.name.is_port() && port.name.medium() != Medium::PointToPoint;
    let lower = LOWER_SPEEDS.into_iter().filter(|&lower| is_ethernet && Some(lower) < speed(port));
    let metric = |lower| {
        let kilobits = if states_bandwidth(config, interface) { bandwidth(config, interface)?[0] } else { lower };
        Some((lower, at_speed(config, interface, kilobits, lower, is_wide)?))
    };
    lower.filter_map(metric).collect()
}

fn at_speed(config: &Config, interface: &Interface, kilobits: u64, speed: u64, is_wide: bool) -> Option<EigrpMetric> {
    let last_delay = |own: &Interface| {
        statements(&own.opaque_lines)
            .rev()
            .find_map(|line| line.after("del[ay]"))
            .map(|line| (line.is_negated, line.read(number::<u32>)))
    };
    let lines = [interface].into_iter().chain(parent(config, interface)).filter_map(last_delay);
    let stated = lines.filter(|(is_negated, _)| !is_negated).map(|(_, tens)| tens).next();
    let usual = DELAYS.iter().find(|(start, _)| interface.name.as_str().starts_with(start)).map(|row| row.1);
    let of_ethernet = (DELAY_BY_SPEED / speed.max(1)).clamp(10, 1_000);
    let delay = match stated {
        Some(tens) => EigrpMetric::stated(0, tens?).delay,
        None if is_wide && kilobits > GIGABIT && !states_bandwidth(config, interface) => {
            DELAY_BY_SPEED * EigrpMetric::MICROSECOND / kilobits
        }
        None => usual.unwrap_or(of_ethernet) * EigrpMetric::MICROSECOND,
    };
    Some(EigrpMetric { kilobits: u32::try_from(kilobits).ok()?, delay })
}
