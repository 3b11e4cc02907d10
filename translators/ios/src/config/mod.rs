//! The state that a config leaves a router in.

mod attachment;
pub mod catalogue;
mod dependents;
mod edits;
mod gateway;
mod interface;
mod link;
mod modes;
pub mod opaque;
mod platform;
mod reader;
mod removals;
mod route;
mod script;
mod switchport;
mod vlans;

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use itertools::Itertools;
pub use modes::{Kind, Stated, is_modelled};
use nom::combinator::opt;
pub use reader::name_of;
pub use route::is_whole_route;
use samefate_device::config::ArpRow;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::{Footprint, PacketScope};
use samefate_hsa::Diagnostic;
use samefate_syntax::{Command, CommandId, Tree};
pub use script::{REMOVED_SECRET, Script};
pub use switchport::read_vlans;

use crate::secrets::name_digest;
use crate::words::{address, after, is_just, keyword, mac, whole, without_no};
use crate::{acl, features};

/// A config with the commands that it was read from. It derefs to the neutral one.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub neutral: Arc<samefate_device::config::Config>,
    pub tree: Arc<Tree<Kind>>,
    /// The commands that nothing in this config depends on.
    pub inert: Arc<HashSet<CommandId>>,
    /// The first number of its `version`.
    pub release: Option<u16>,
}

impl Deref for Config {
    type Target = samefate_device::config::Config;

    fn deref(&self) -> &Self::Target {
        &self.neutral
    }
}

impl DerefMut for Config {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(&mut self.neutral)
    }
}

/// The lines of a block but its comments and strays, as the router would print them.
pub fn lines_under(header: Command<'_, Kind>) -> impl Iterator<Item = Command<'_, Kind>> {
    reader::own_lines(header).filter(|line| !catalogue::is_comment(line.text()))
}

/// The keywords of every command that the front end knows, as its tables spell them.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    catalogue::keywords().chain(edits::keywords()).chain(modes::Submode::keywords())
}

impl Config {
    fn mark_inert(&mut self, command: Stated) {
        Arc::make_mut(&mut self.inert).insert(command.id());
    }

    /// The global commands that start with a phrase, with or without `no`.
    pub fn globals<'a>(&'a self, phrase: &'static str) -> impl Iterator<Item = Command<'a, Kind>> + Clone {
        let catalogued = self.tree.globals().filter(|command| matches!(command.kind(), Kind::Global(_)));
        catalogued.filter(move |command| after(without_no(command.text()), phrase).is_some())
    }

    /// Works out what can be told only once every line has been read.
    fn complete(mut self, tree: Tree<Kind>) -> Config {
        opaque::mark_definitions(&mut self, &tree);
        self.tree = Arc::new(tree);
        for (name, place) in self.interfaces.values().filter_map(|port| port.bundle.clone()).collect_vec() {
            self.interfaces.entry(name.clone()).or_insert_with(|| interface::with_defaults(name, place));
        }
        self.objects = acl::read_objects(&self);
        let samefate_device::config::Config { guards, acls, .. } = &mut *self;
        acl::guards::finish(guards, acls);
        vlans::take_vlans(&mut self);
        self.platform.hostname.get_or_insert(name_digest("Router"));
        self.tracked_routes =
            self.globals("track").filter_map(|line| route::tracked_route(line.text(), line.place())).collect();
        self.take_routing_lines();
        self.settle_states();
        self.flag_overlapping_subnets();
        self.features = features::take_from(&mut self);
        self
    }

    /// Takes `arp` and `ipv6 unicast-routing` out of the unmodelled lines.
    fn take_routing_lines(&mut self) {
        let samefate_device::config::Config { opaque_lines, static_arp, routes_ipv6, .. } = &mut **self;
        opaque_lines.retain(|line| {
            let negation = after(&line.text, "no");
            let command = negation.unwrap_or(&line.text);
            let entry = whole(command, (keyword("arp"), address, opt((mac, keyword("a[rpa]")))));
            if is_just(command, "ipv6 uni[cast-routing]") {
                *routes_ipv6 = negation.is_none();
            } else if let Some((_, address, hardware)) = entry.filter(|entry| entry.2.is_some() || negation.is_some()) {
                let (address, place) = (address.into(), line.place);
                static_arp.retain(|row| row.address != address);
                let row = |(mac, _)| ArpRow { address, mac, interface: None, is_permanent: true, place };
                static_arp.extend(hardware.filter(|_| negation.is_none()).map(row));
            } else {
                return true;
            }
            false
        });
    }

    /// IOS refuses an address whose subnet overlaps another interface's, so a running config has none.
    fn flag_overlapping_subnets(&mut self) {
        let routed =
            self.live_interfaces().filter(|it| !matches!(it.name.medium(), Medium::PointToPoint | Medium::Loopback));
        let subnets = routed
            .flat_map(|it| it.addresses().map(|(net, place)| (it.vrf.clone(), net.trunc(), place, it.name.clone())));
        for ((vrf, outer, _, first), (other_vrf, inner, place, second)) in subnets.sorted().tuple_windows() {
            if first == second || vrf != other_vrf || !outer.contains(&inner) {
                continue;
            }
            let warning = Diagnostic::new(place, format!("{inner} on {second} overlaps {outer} on {first}"));
            self.warnings.push(warning.hint("IOS refuses whichever address comes second"));
            if let Some(interface) = self.interfaces.get_mut(&second).filter(|_| inner == outer) {
                opaque::record(
                    interface,
                    place,
                    &inner.to_string(),
                    Footprint::Packets(PacketScope::Any),
                    "a subnet on two interfaces",
                );
            }
        }
    }
}
