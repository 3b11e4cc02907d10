//! `spanning-tree`, in global mode and on a port.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use nom::Parser;
use samefate_device::config::Config;
use samefate_device::digest::digest;
use samefate_device::interface::{Interface, VlanSet};
use samefate_device::link::{Bridge, BridgePriority, ByVlan, Stated, TreeSettings};
use samefate_device::opaque::{Footprint, OpaqueLine, PacketScope};
use samefate_device::roles::Election;
use samefate_syntax::Statement;

use crate::interface::switchport::read_vlans;
use crate::words::{after, keyword, number, starts_with_any, whole, word};

const KEYWORD: &str = "span[ning-tree]";
const ROOT_PRIMARY: u16 = 24576;
const ROOT_SECONDARY: u16 = 28672;
const LAST_INSTANCE: u16 = 4094;

/// These decide how fast the tree settles, or guard against faults, or are held against the far end of a link.
const SETTLED_ALIKE: &str = "ex[tend] sys[tem-id], loopg[uard], eth[erchannel] guard, backb[onefast], log[ging], \
    trans[mit] hold-count, portf[ast], bridge assurance, mst hello-time, mst forward-time, optimize bpdu";
const SETTLED_ALIKE_ON_PORT: &str = "portf[ast], bpdug[uard], bpduf[ilter], g[uard], rootg[uard], link-type";

/// These take a port out of the spanning tree, or give it a speed other than its link's.
const OVERRIDES: &str = "sw[itchport] backup, rep segment, band[width], l2protocol-tunnel, source template, \
    sw[itchport] m[ode] dot1q-tunnel, sw[itchport] vlan mapping";

/// The speed of each kind of port. `Ethernet` stands for any speed, and is rated at the lowest.
const SPEEDS: [(&str, u32); 10] = [
    ("Ethernet", 10),
    ("FastEthernet", 100),
    ("GigabitEthernet", 1000),
    ("TwoGigabitEthernet", 2500),
    ("FiveGigabitEthernet", 5000),
    ("TenGigabitEthernet", 10_000),
    ("TwentyFiveGigE", 25_000),
    ("FortyGigabitEthernet", 40_000),
    ("FiftyGigE", 50_000),
    ("HundredGigE", 100_000),
];

/// Which VLANs a line is for. Lines for the mode that the switch is not in do nothing.
struct Scopes {
    /// The VLANs of each MST instance but the first, which has all others. It is `None` in a per-VLAN mode.
    instances: Option<BTreeMap<u16, VlanSet>>,
}

impl Scopes {
    /// Reads `vlan LIST` or `mst LIST`, and returns the rest of the line too.
    fn read<'a>(&self, line: Statement<'a>) -> Option<(VlanSet, Statement<'a>)> {
        let (text, (kind, list)) = (word, word).parse(line.text).ok()?;
        let vlans = if after(kind, "vl[an]").is_some() {
            let vlans = read_vlans(list)?;
            if self.instances.is_none() { vlans } else { VlanSet::default() }
        } else {
            after(kind, "mst")?;
            let numbers = instance_numbers(list)?;
            self.instances.as_ref().map_or_else(VlanSet::default, |instances| {
                let of_each = instances.iter().map(|(id, vlans)| (numbers.iter().any(|ids| ids.contains(id)), *vlans));
                let start =
                    if numbers.iter().any(|ids| ids.contains(&0)) { VlanSet::all() } else { VlanSet::default() };
                of_each
                    .fold(start, |all, (is_named, vlans)| if is_named { all.with(vlans) } else { all.without(vlans) })
            })
        };
        Some((vlans, Statement { text, ..line }))
    }
}

fn instance_numbers(list: &str) -> Option<Vec<std::ops::RangeInclusive<u16>>> {
    let id = |text| whole(text, number).filter(|id| *id <= LAST_INSTANCE);
    let range = |part| {
        let (low, high) = str::split_once(part, '-').unwrap_or((part, part));
        Some(id(low)?..=id(high)?)
    };
    list.split(',').map(range).collect()
}

pub(super) fn read(config: &mut Config) {
    if !config.can_switch {
        return;
    }
    let mut bridge = Bridge { has_filters: has_filters(config), ..Bridge::default() };
    let (region, instances) = read_region(&mut config.opaque_lines, &mut bridge.unread);
    let modes = config.opaque_lines.iter().filter_map(|line| statement(line)?.after("mo[de]"));
    let is_mst = modes.into_iter().next_back().is_some_and(|mode| !mode.is_negated && mode.is_just("m[st]"));
    let scopes = Scopes { instances: is_mst.then_some(instances) };
    for line in config.opaque_lines.iter_mut().filter(|line| line.context.is_empty()) {
        let Some(stated) = statement(line) else { continue };
        match run_global(&mut bridge, &scopes, stated) {
            Some(is_whole) => line.traits.election = is_whole.then_some(Election::SpanningTree),
            None => bridge.unread = Stated::new(true, line.place),
        }
    }
    (bridge.region, bridge.has_long_costs) = (is_mst.then_some(region), bridge.has_long_costs || is_mst);
    config.platform.bridge = Arc::new(bridge);
    config.interfaces.values_mut().for_each(|port| read_port(port, &scopes));
}

fn statement(line: &OpaqueLine) -> Option<Statement<'_>> {
    Statement::new(&line.text, line.place).after(KEYWORD)
}

fn has_filters(config: &Config) -> bool {
    let decides = |line: &OpaqueLine| {
        matches!(
            line.footprint,
            Footprint::Packets(PacketScope::Any | PacketScope::Chosen | PacketScope::Ingress | PacketScope::Switched)
        )
    };
    let is_filtered = |port: &Interface| {
        port.access_groups.iter().flatten().any(Option::is_some) || port.opaque_lines.iter().any(decides)
    };
    let mut ports = config.live_interfaces().filter(|port| config.port_vlans(config.logical_port(port)).is_some());
    config.opaque_lines.iter().any(decides) || ports.any(is_filtered)
}

/// Returns a digest of the region, and the VLANs of each instance.
fn read_region(lines: &mut [OpaqueLine], unread: &mut Stated<bool>) -> (u128, BTreeMap<u16, VlanSet>) {
    let (mut name, mut revision, mut instances) = (None, 0u16, BTreeMap::<u16, VlanSet>::new());
    let is_in_region = |line: &&mut OpaqueLine| after(&line.context, "span[ning-tree] mst conf[iguration]").is_some();
    for line in lines.iter_mut().filter(is_in_region) {
        let stated = Statement::new(&line.text, line.place);
        let mapping = stated.after("in[stance]").and_then(|rest| {
            let (list, id) = number::<u16>(rest.text).ok()?;
            match keyword("v[lan]").parse(list) {
                Ok((list, _)) => Some((id, read_vlans(&list.split_whitespace().join(""))?)),
                Err(_) => (stated.is_negated && list.trim().is_empty()).then(|| (id, VlanSet::all())),
            }
        });
        if let Some(value) = stated.value("name", word) {
            name = value.map(str::to_owned);
        } else if let Some(value) = stated.value("rev[ision]", number) {
            revision = value.unwrap_or(0);
        } else if let Some((id, vlans)) = mapping {
            let losing = instances.iter_mut().filter(|(other, _)| !stated.is_negated || **other == id);
            losing.for_each(|(_, held)| *held = held.without(vlans));
            if !stated.is_negated && id != 0 {
                instances.entry(id).and_modify(|held| *held = held.with(vlans)).or_insert(vlans);
            }
        } else {
            *unread = Stated::new(true, line.place);
            continue;
        }
        line.traits.election = Some(Election::SpanningTree);
    }
    instances.retain(|_, vlans| !vlans.is_empty());
    (digest((name, revision, &instances)), instances)
}

/// Returns whether the trees show all that the line does, or `None` if it may change them in a way that isn't read.
fn run_global(bridge: &mut Bridge, scopes: &Scopes, line: Statement) -> Option<bool> {
    if let Some(method) = line.after("pathc[ost] m[ethod]") {
        bridge.has_long_costs = !line.is_negated && method.is_just("l[ong]");
    } else if let Some(mode) = line.after("mo[de]") {
        return (line.is_negated || mode.starts_with_any("p[vst], r[apid-pvst], m[st]")).then_some(true);
    } else if line.is_just("mst conf[iguration]") {
        return (!line.is_negated).then_some(true);
    } else if line.starts_with_any("mst max-age, mst max-hops") {
        return Some(false);
    } else if !line.starts_with_any(SETTLED_ALIKE) {
        let (vlans, rest) = scopes.read(line)?;
        if let Some(priority) = rest.value("pri[ority]", number) {
            bridge.priorities.set(vlans, priority.map(BridgePriority::Fixed));
        } else if let Some(rank) = rest.after("ro[ot]") {
            let is_second = rank.after("s[econdary]").is_some();
            let priority =
                if is_second { BridgePriority::Fixed(ROOT_SECONDARY) } else { BridgePriority::Best(ROOT_PRIMARY) };
            bridge.priorities.set(vlans, line.stating(priority));
        } else if rest.is_bare() {
            bridge.off = if line.is_negated { bridge.off.with(vlans) } else { bridge.off.without(vlans) };
            return Some(false);
        } else {
            // Too low an age cuts a wide tree in two.
            return rest.starts_with_any("hello-time, forward-time, max-age").then(|| rest.after("max-age").is_none());
        }
    }
    Some(true)
}

fn read_port(port: &mut Interface, scopes: &Scopes) {
    let kind = port.name.as_str().trim_end_matches(|letter: char| !letter.is_alphabetic());
    port.link.nominal_megabits = SPEEDS.iter().find(|(name, _)| *name == kind).map(|&(_, megabits)| megabits);
    let mut own = PortLines::default();
    let mut unread = Stated::default();
    for line in &mut port.opaque_lines {
        let is_read = match statement(line) {
            Some(stated) => own.run(scopes, stated).is_some(),
            None if starts_with_any(&line.text, OVERRIDES) => false,
            None => continue,
        };
        line.traits.election = is_read.then_some(Election::SpanningTree);
        unread = if is_read { unread } else { Stated::new(true, line.place) };
    }
    port.link.tree = TreeSettings { costs: own.costs.resolved(), priorities: own.priorities.resolved(), unread };
}

/// A value for some VLANs overrides the one for the whole port, whichever line comes first.
#[derive(Default)]
struct Layered<T> {
    of_port: Option<T>,
    by_vlan: Vec<(VlanSet, Option<T>)>,
}

impl<T: Copy + PartialEq> Layered<T> {
    fn set(&mut self, vlans: Option<VlanSet>, value: Option<T>) {
        match vlans {
            Some(vlans) => self.by_vlan.push((vlans, value)),
            None => self.of_port = value,
        }
    }

    fn resolved(&self) -> ByVlan<T> {
        let mut all = ByVlan::default();
        all.set(VlanSet::all(), self.of_port);
        self.by_vlan.iter().for_each(|&(vlans, value)| all.set(vlans, value.or(self.of_port)));
        all
    }
}

#[derive(Default)]
struct PortLines {
    costs: Layered<u32>,
    priorities: Layered<u16>,
}

impl PortLines {
    /// Returns `None` for a line that isn't read.
    fn run(&mut self, scopes: &Scopes, line: Statement) -> Option<()> {
        if line.starts_with_any(SETTLED_ALIKE_ON_PORT) {
            return Some(());
        }
        let (vlans, rest) = scopes.read(line).map_or((None, line), |(vlans, rest)| (Some(vlans), rest));
        match rest.value("co[st]", number) {
            Some(cost) => self.costs.set(vlans, cost.filter(|&cost| cost != 0)),
            None => self.priorities.set(vlans, rest.value("port-p[riority]", number)?),
        }
        Some(())
    }
}
