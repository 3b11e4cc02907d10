//! Reads `router rip`, and the commands of an interface that it goes by.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;
use nom::combinator::opt;
use samefate_device::config::RoutingLine;
use samefate_device::digest::digest;
use samefate_device::interface::{Direction, Interface};
use samefate_device::routing::policy::{Condition, List};
use samefate_device::routing::{Hop, Protocol, Redistribution, Rip, RipInterface, RipTimers, RouteSource, Static, Via};
use samefate_syntax::Statement;

use super::common::{Common, Scope};
use super::key_chain::only_key;
use super::lists::within;
use super::offsets::Offsets;
use super::policies::only;
use super::processes::Process;
use super::reader::Reader;
use super::terms::{classful, prefix};
use crate::words::{address, named, number, whole, word};

/// These change how soon routes converge.
const INERT: &str = "output-delay, input-queue, flash-update-threshold, bfd";
const INERT_ON_INTERFACE: &str = "ip rip bfd, ip rip initial-delay";
/// The first needs both ends to agree, and falls back to plain updates. The second is for another protocol.
const OPAQUE_ON_INTERFACE: &str = "ip rip triggered, ip split-horizon e[igrp]";
const OF_INTERFACE: &str = "ip rip, ip summary-address r[ip], ip split-horizon";
const USES_MD5: &[(&str, bool)] = &[("m[d5]", true), ("t[ext]", false)];
const DISTANCE: u8 = 120;
const MAX_PATHS: usize = 4;

#[derive(Default)]
struct Script<'a> {
    common: Common<'a>,
    networks: BTreeSet<Ipv4Net>,
    offsets: Offsets<'a>,
    version: Option<u8>,
    keeps_subnets: bool,
    originates_default: bool,
    distance: Option<u8>,
    timers: RipTimers,
}

#[derive(Default)]
struct Settings<'a> {
    lacks_split_horizon: bool,
    summaries: BTreeSet<Ipv4Net>,
    key_chain: Option<&'a str>,
    uses_md5: bool,
    update_seconds: Option<u32>,
}

pub(super) fn read<'a>(reader: &mut Reader<'a>, process: &Process<'a>, statics: &[Static]) -> Rip {
    let mut script = Script::default();
    reader.run(Protocol::Rip, process, |line| script.run(line));
    if script.version != Some(2) && !script.networks.is_empty() {
        reader.gap(Protocol::Rip, process.place, "RIP version 1");
    }
    let interfaces = reader.own_interfaces().into_iter();
    let interfaces = interfaces.filter_map(|(index, interface)| script.interface(reader, index, interface)).collect();
    let mut redistributions = script.common.redistributions(reader, Protocol::Rip);
    redistributions.extend(script.attached_statics(statics));
    Rip {
        interfaces,
        redistributions,
        originates_default: script.originates_default,
        auto_summary: !script.keeps_subnets,
        timers: script.timers,
        distance: script.distance.unwrap_or(DISTANCE),
        max_paths: script.common.max_paths.unwrap_or(MAX_PATHS),
        source: process.place.into(),
    }
}

impl<'a> Script<'a> {
    fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        } else if line.switch("validate-update-source") == Some(true) {
            return Some(RoutingLine::InertInSnapshot);
        } else if let Some(stated) = line.value("ti[mers] b[asic]", (number, number, number, number)) {
            let timers = |(update, invalid, holddown, flush)| RipTimers { update, invalid, holddown, flush };
            self.timers = stated.map(timers).unwrap_or_default();
        } else if let Some(line) = line.after("net[work]") {
            let network = classful(whole(line.text, address)?);
            self.networks.remove(&network);
            self.networks.extend(line.stating(network));
        } else if let Some(version) = line.value("v[ersion]", number) {
            self.version = version;
        } else if let Some(is_on) = line.switch("au[to-summary]") {
            self.keeps_subnets = !is_on;
        } else if let Some(is_on) = line.switch("default-i[nformation] o[riginate]") {
            self.originates_default = is_on;
        } else if let Some(line) = line.after("dista[nce]") {
            self.distance = line.stating(whole(line.text, opt(number))?).flatten();
        } else if let Some(line) = line.after("of[fset-list]") {
            self.offsets.run(line)?;
        } else {
            self.common.run(line)?;
        }
        Some(RoutingLine::Modelled)
    }

    fn covers(&self, subnet: &Ipv4Net) -> bool {
        self.networks.iter().any(|network| network.contains(&subnet.addr()))
    }

    /// A static route to an interface counts as connected, so `network` announces it.
    fn attached_statics(&self, statics: &[Static]) -> Option<Redistribution> {
        let attached = statics.iter().filter(|route| matches!(route.via, Via::Direct(Hop::Attached(_) | Hop::Discard)));
        let is_covered = |prefix: &Ipv4Net| self.networks.iter().any(|network| network.contains(prefix));
        let exactly = |prefix: Ipv4Net| (true, within(prefix, prefix.prefix_len()..=prefix.prefix_len()));
        let tests: List<_> = attached.map(|route| route.prefix).filter(is_covered).map(exactly).collect();
        let policy = vec![only(Condition::Prefix(vec![Some(tests).filter(|tests| !tests.is_empty())?]))];
        let from = RouteSource::Static;
        Some(Redistribution { from, kinds: None, metric: Some(1), is_type_1: false, tag: None, policy })
    }

    fn interface(&self, reader: &mut Reader<'a>, index: usize, interface: &'a Interface) -> Option<RipInterface> {
        let mut settings = Settings::default();
        let unread = reader.run_interface(interface, OF_INTERFACE, |line| settings.run(line));
        let prefixes: Vec<_> =
            interface.ipv4_addresses().filter(|own| self.covers(own)).map(|own| own.trunc()).collect();
        prefixes.first()?;
        unread.into_iter().for_each(|line| reader.unread(Protocol::Rip, line));
        if !interface.ipv4_addresses().next().is_some_and(|primary| self.covers(&primary)) {
            reader.gap(Protocol::Rip, interface.place, "RIP on a secondary address alone");
        }
        let key = settings.key_chain.map(|name| only_key(reader.config, name));
        if matches!(key, Some(None)) {
            reader.gap(Protocol::Rip, interface.place, "which key an interface uses");
        }
        let scopes = [Scope::All, Scope::Interface(interface.name.clone())];
        let [import, export] = [Direction::In, Direction::Out].map(|direction| {
            let mut chain = self.common.chain(reader, Protocol::Rip, direction, &scopes);
            chain.extend(self.offsets.policy(reader, Protocol::Rip, direction, &interface.name));
            chain
        });
        Some(RipInterface {
            interface: index,
            prefixes,
            is_passive: self.common.is_passive(&interface.name),
            split_horizon: !settings.lacks_split_horizon,
            key: key.flatten().map(|key| digest((settings.uses_md5.then_some(key.id), key.password)) as u64),
            update_seconds: settings.update_seconds,
            import,
            export,
            summaries: settings.summaries.into_iter().collect(),
        })
    }
}

impl<'a> Settings<'a> {
    fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if line.starts_with_any(INERT_ON_INTERFACE) {
            return Some(RoutingLine::Inert);
        } else if line.starts_with_any(OPAQUE_ON_INTERFACE) {
            return Some(RoutingLine::Opaque);
        } else if let Some(seconds) = line.value("ip rip ad[vertise]", number) {
            self.update_seconds = seconds;
        } else if let Some(line) = line.after("ip summary-address r[ip]") {
            let summary = whole(line.text, prefix)?;
            self.summaries.remove(&summary);
            self.summaries.extend(line.stating(summary));
        } else if let Some(is_on) = line.switch("ip split-horizon") {
            self.lacks_split_horizon = !is_on;
        } else if let Some(name) = line.value("ip rip a[uthentication] k[ey-chain]", word) {
            self.key_chain = name;
        } else if let Some(mode) = line.value("ip rip a[uthentication] m[ode]", named(USES_MD5)) {
            self.uses_md5 = mode == Some(true);
        } else {
            // Version 2 is that of the process already, or else the process is a gap.
            line.switch("ip rip s[end] v[ersion] 2").or(line.switch("ip rip r[eceive] v[ersion] 2"))?;
            return Some(RoutingLine::InertInSnapshot);
        }
        Some(RoutingLine::Modelled)
    }
}
