//! Reads `router eigrp`, in classic and in named mode.

mod blocks;
mod interface;
mod metric;
mod script;

use std::net::Ipv4Addr;

use blocks::Block;
pub(super) use blocks::{blocks, router_name};
use interface::Settings;
use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::config::RoutingLine;
use samefate_device::interface::{Direction, Interface};
use samefate_device::interface_name::Medium;
use samefate_device::routing::policy::{Change, PolicyChain};
use samefate_device::routing::{
    Eigrp, EigrpInterface, EigrpMetric, EigrpStub, EigrpSummary, GapKind, Hop, Protocol, Static, UNREACHABLE, Via,
};
use script::Script;

use super::common::Scope;
use super::policies::Named;
use super::reader::{Reader, Use};
use super::terms::classful;
use crate::interface_name::name as interface_name;
use crate::words::{is_just, whole};

const WEIGHTS: [u8; 6] = [1, 0, 1, 0, 0, 0];
const DISTANCES: [u8; 2] = [90, 170];
const SUMMARY_DISTANCE: u8 = 5;
const RIB_SCALE: u8 = 128;
const MAX_PATHS: usize = 4;
const MAX_HOPS: u8 = 100;
/// From this release on, `auto-summary` is off by default, and internal routes carry a router id.
const FIRST_CLASSLESS_RELEASE: u16 = 15;

/// One process, once its own lines have run.
struct Process<'a, 'b> {
    asn: u32,
    block: &'b Block<'a>,
    script: Script<'a>,
    is_wide: bool,
}

pub(super) fn read<'a>(reader: &mut Reader<'a>, asn: u32, block: &Block<'a>, statics: &[Static]) -> Eigrp {
    let mut script = Script::default();
    reader.statuses.extend(block.headers.iter().map(|&place| (place, RoutingLine::Modelled)));
    for &line in &block.lines {
        reader.note(Protocol::Eigrp, line, script.run(line));
    }
    for &(name, line) in &block.interface_lines {
        let is_named = is_just(name, "d[efault]") || whole(name, interface_name).is_some();
        reader.note(Protocol::Eigrp, line, if is_named { Settings::default().run_named(line) } else { None });
    }
    let is_wide = block.is_named && !script.has_classic_metrics;
    Process { asn, block, script, is_wide }.settings(reader, statics)
}

impl<'a> Process<'a, '_> {
    fn settings(&self, reader: &mut Reader<'a>, statics: &[Static]) -> Eigrp {
        let (script, config) = (&self.script, reader.config);
        let all = reader.own_interfaces().into_iter();
        let mut interfaces = all.filter_map(|(index, own)| self.interface(reader, index, own)).collect_vec();
        let is_classful = config.release.is_some_and(|release| release < FIRST_CLASSLESS_RELEASE);
        if script.auto_summary.unwrap_or(is_classful && !self.block.is_named) {
            self.add_automatic_summaries(reader, &mut interfaces);
        }
        let redistributions = script.common.redistributions(reader, Protocol::Eigrp);
        if redistributions.iter().any(|taken| taken.metric.is_some() || sets(&taken.policy, is_plain_metric)) {
            reader.gap(Protocol::Eigrp, self.block.place, "a metric for EIGRP that is one number");
        }
        // A static route to an interface counts as connected, so `network` announces it.
        let attached = statics.iter().filter(|route| matches!(route.via, Via::Direct(Hop::Attached(_) | Hop::Discard)));
        let attached_statics =
            attached.map(|route| route.prefix).filter(|&prefix| script.covers_all_of(prefix)).collect_vec();
        let leaves_eigrp = |route: &&Static| match route.via {
            Via::Direct(Hop::Attached(exit)) => interfaces.iter().all(|own| own.interface != exit),
            _ => false,
        };
        if statics.iter().filter(leaves_eigrp).any(|route| attached_statics.contains(&route.prefix)) {
            let what = "whether `network` announces a static route to an interface that it doesn't cover";
            reader.gap(Protocol::Eigrp, self.block.place, what);
        }
        let mut link_metrics = Vec::new();
        for (index, own) in reader.interfaces.clone().into_iter().enumerate() {
            let is_used = interfaces.iter().any(|running| running.interface == index);
            let metric = metric::of(config, own, self.is_wide);
            match metric {
                None if is_used => reader.gap(Protocol::Eigrp, own.place, "the bandwidth or delay of this interface"),
                Some((_, false)) if is_used => {
                    reader.table_gap(GapKind::OnFailure, own.place, "the metric of a bundle that has lost a member");
                }
                _ => {}
            }
            link_metrics.push(metric.map_or(EigrpMetric::DISCARD, |(metric, _)| metric));
        }
        let stub = script.stub.as_ref().map(|(stub, map)| EigrpStub { leaks: leaks(reader, *map), ..stub.clone() });
        if stub.as_ref().is_some_and(|stub| stub.connected != stub.statics) && !attached_statics.is_empty() {
            reader.gap(
                Protocol::Eigrp,
                self.block.place,
                "whether a stub announces a static route that `network` covers",
            );
        }
        Eigrp {
            asn: self.asn,
            interfaces,
            link_metrics,
            weights: script.weights.unwrap_or(WEIGHTS),
            rib_scale: self.is_wide.then(|| script.rib_scale.unwrap_or(RIB_SCALE)),
            redistributions,
            attached_statics,
            stub,
            distances: script.distances.unwrap_or(DISTANCES),
            variance: script.variance.unwrap_or(1),
            max_paths: script.common.max_paths.unwrap_or(MAX_PATHS),
            max_hops: script.max_hops.unwrap_or(MAX_HOPS),
            router_id: script.router_id.map_or_else(|| reader.default_router_id(), Ipv4Addr::to_bits),
            checks_internal_ids: !is_classful,
            source: self.block.place.into(),
        }
    }

    /// Returns `None` if the process doesn't run on the interface.
    fn interface(&self, reader: &mut Reader<'a>, index: usize, interface: &'a Interface) -> Option<EigrpInterface> {
        let (script, config) = (&self.script, reader.config);
        let mut settings = Settings::default();
        let classic = (!self.block.is_named).then_some(self.asn);
        let unread = reader.run_interface(interface, interface::CLASSIC, |line| settings.run_classic(line, classic));
        let lines = self.block.interface_lines.iter();
        let defaults = lines.clone().filter(|(name, _)| is_just(name, "d[efault]"));
        let own = lines.filter(|(name, _)| whole(name, interface_name).as_ref() == Some(&interface.name));
        defaults.chain(own).for_each(|&(_, line)| _ = settings.run_named(line));

        let covered = interface.ipv4_addresses().filter(|own| script.covers(own.addr()));
        let prefixes = covered.map(|own| own.trunc()).collect_vec();
        let is_running = reader.primary_address(interface).is_some_and(|primary| script.covers(primary.addr()));
        if script.is_shut_down || settings.is_shut_down || !is_running && prefixes.is_empty() {
            return None;
        }
        unread.into_iter().for_each(|line| reader.unread(Protocol::Eigrp, line));
        if !is_running {
            reader.gap(Protocol::Eigrp, interface.place, "EIGRP on a secondary address alone");
        }
        let is_passive = settings.is_passive || script.common.is_passive(&interface.name);
        let key = settings.key(config);
        if key.is_none() && !is_passive {
            reader.gap(Protocol::Eigrp, interface.place, "which key an interface uses");
        }
        let scopes = [Scope::All, Scope::Interface(interface.name.clone())];
        let [import, export] = [Direction::In, Direction::Out].map(|direction| {
            let mut chain = script.common.chain(reader, Protocol::Eigrp, direction, &scopes);
            if sets(&chain, |change| is_plain_metric(change) || matches!(change, Change::EigrpMetric(_))) {
                reader.gap(Protocol::Eigrp, self.block.place, "a distribute list that sets a metric");
            }
            chain.extend(script.offsets.policy(reader, Protocol::Eigrp, direction, &interface.name));
            chain
        });
        let summary = |(&prefix, &(distance, map)): (&Ipv4Net, &(Option<u8>, _))| EigrpSummary {
            leaks: leaks(reader, map),
            ..self.summary(prefix, distance)
        };
        let summaries = settings.summaries.iter().map(summary).collect_vec();
        if summaries.iter().any(|summary| summary.distance == UNREACHABLE) {
            reader.gap(Protocol::Eigrp, interface.place, "a summary whose distance is 255");
        }
        let neighbours = script.neighbours.iter().filter(|(_, name)| **name == interface.name);
        Some(EigrpInterface {
            interface: index,
            prefixes,
            at_lower_speeds: metric::at_lower_speeds(config, interface, self.is_wide),
            is_passive,
            split_horizon: !settings.lacks_split_horizon,
            keeps_next_hop: settings.keeps_next_hop,
            static_neighbours: neighbours.map(|(&address, _)| address).collect(),
            expires_early: settings.expires_early(),
            key: key.flatten(),
            import,
            export,
            summaries,
        })
    }

    fn summary(&self, prefix: Ipv4Net, distance: Option<u8>) -> EigrpSummary {
        let (metric, stated) = self.script.summary_metrics.get(&prefix).copied().unwrap_or_default();
        EigrpSummary { prefix, distance: stated.or(distance).unwrap_or(SUMMARY_DISTANCE), metric, leaks: None }
    }

    /// The router summarises each classful network that it has a subnet of, on its interfaces in other networks.
    fn add_automatic_summaries(&self, reader: &mut Reader<'a>, interfaces: &mut [EigrpInterface]) {
        let subnets = interfaces.iter().flat_map(|own| own.prefixes.iter().map(|subnet| (*subnet, own.interface)));
        let by_network = subnets.into_group_map_by(|(subnet, _)| classful(subnet.addr()));
        for (network, subnets) in by_network.into_iter().sorted() {
            if subnets.iter().all(|(subnet, _)| subnet.prefix_len() <= network.prefix_len()) {
                continue;
            }
            let lies_outside = |own: &&mut EigrpInterface| {
                let primary = reader.primary_address(reader.interfaces[own.interface]);
                primary.is_some_and(|primary| !network.contains(&primary.addr()))
            };
            let mut is_announced = false;
            for own in interfaces.iter_mut().filter(lies_outside) {
                is_announced |= !own.is_passive;
                if own.summaries.iter().all(|summary| summary.prefix != network) {
                    own.summaries.push(self.summary(network, None));
                }
            }
            let is_loopback =
                |&(_, index): &(Ipv4Net, usize)| reader.interfaces[index].name.medium() == Medium::Loopback;
            if is_announced && !subnets.iter().any(is_loopback) {
                let what = "an automatic summary whose router may lose its own subnets";
                reader.table_gap(GapKind::OnFailure, self.block.place, what);
            }
        }
    }
}

fn leaks<'a>(reader: &mut Reader<'a>, map: Option<Named<'a>>) -> Option<PolicyChain> {
    map.map(|map| vec![reader.route_map(Use::Filter(Protocol::Eigrp), map)])
}

fn is_plain_metric(change: &Change) -> bool {
    matches!(change, Change::Metric(_) | Change::AddToMetric(_))
}

fn sets(chain: &PolicyChain, is_wanted: impl Fn(&Change) -> bool) -> bool {
    chain.iter().flat_map(|policy| &policy.0).flat_map(|clause| &clause.changes).any(is_wanted)
}
