//! The state that a config leaves a router in.

pub mod catalogue;
mod interface;
mod route;
mod script;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::{Diagnostic, Place};

pub use catalogue::{Effect, Reach};
pub use interface::{Direction, Interface};
pub use route::StaticRoute;
pub use script::{Script, is_modelled};

use crate::acl::Acl;
use crate::interface_name::{InterfaceName, Medium};
use crate::words::{after, tidy};

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub interfaces: IndexMap<InterfaceName, Interface>,
    pub acls: BTreeMap<String, Acl>,
    pub static_routes: route::StaticRoutes,
    /// Route maps, object groups and the like, by name alone. They matter only to the lines that name them.
    pub definitions: BTreeMap<String, Definition>,
    pub unmodelled: Vec<Unmodelled>,
    /// Where `ip routing` is switched on.
    pub ip_routing: Option<Place>,
    /// Some static route is among the unmodelled lines.
    pub has_conditional_route: bool,
    /// Some line shows that the device has switch ports.
    pub can_switch: bool,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub place: Place,
    pub lines: Vec<String>,
}

/// A line that is neither modelled nor harmless.
#[derive(Clone, Debug)]
pub struct Unmodelled {
    pub place: Place,
    /// The header of the block that holds it, if any.
    pub context: String,
    pub text: String,
    pub effect: Effect,
    /// What it is, for reports.
    pub what: &'static str,
}

impl Unmodelled {
    pub fn new(place: Place, text: &str, effect: Effect, what: &'static str) -> Unmodelled {
        Unmodelled { place, context: String::new(), text: tidy(text), effect, what }
    }

    /// Adds the line to a list, unless it is a `no` that surely does nothing but undo lines there.
    fn record(self, lines: &mut Vec<Unmodelled>) {
        if let Some(undone) = after(&self.text, "no").map(str::trim).filter(|line| catalogue::is_off_by_default(line)) {
            let is_undone = |line: &Unmodelled| line.text == undone && line.context == self.context;
            // A line may have replaced an earlier one of its kind, which the `no` doesn't bring back.
            let mut rivals = lines.iter().filter(|line| line.what == self.what && line.context == self.context);
            let is_exact = self.effect == Effect::Learning || rivals.all(is_undone);
            if is_exact && lines.iter().any(is_undone) {
                return lines.retain(|line| !is_undone(line) && line.context != undone);
            }
        }
        lines.push(self);
    }
}

impl Config {
    /// Not shut down, itself or through the port that carries it.
    pub fn is_up(&self, interface: &Interface) -> bool {
        let parent = interface.name.parent().and_then(|parent| self.interfaces.get(&parent));
        interface.shutdown.is_none() && parent.is_none_or(|parent| parent.shutdown.is_none())
    }

    pub fn live_interfaces(&self) -> impl Iterator<Item = &Interface> + Clone {
        self.interfaces.values().filter(|interface| self.is_up(interface))
    }

    pub fn ports(&self) -> impl Iterator<Item = &Interface> + Clone {
        self.interfaces.values().filter(|interface| interface.name.is_port())
    }

    /// IOS refuses an address whose subnet overlaps another interface's, so a running config has none.
    pub fn flag_overlapping_subnets(&mut self) {
        let routed = self.live_interfaces().filter(|it| !it.in_vrf && it.name.medium() == Medium::Ethernet);
        let subnets = routed.flat_map(|it| it.addresses().map(|(net, place)| (net.trunc(), place, it.name.clone())));
        for ((outer, _, first), (inner, place, second)) in subnets.sorted().tuple_windows() {
            if first == second || !outer.contains(&inner) {
                continue;
            }
            let warning = Diagnostic::new(place, format!("{inner} on {second} overlaps {outer} on {first}"));
            self.warnings.push(warning.hint("IOS refuses whichever address comes second"));
            if let Some(interface) = self.interfaces.get_mut(&second).filter(|_| inner == outer) {
                interface.record(place, &inner.to_string(), Effect::Packets(Reach::Any), "a subnet on two interfaces");
            }
        }
    }

    /// A line through which the router gets routes that the config doesn't state.
    pub fn learning_line(&self) -> Option<Place> {
        let lines = self.unmodelled.iter().chain(self.live_interfaces().flat_map(|interface| &interface.unmodelled));
        lines.filter(|line| line.effect == Effect::Learning).map(|line| line.place).min()
    }

    /// The list that filters one direction of an interface. A missing or empty one filters nothing.
    pub fn filter<'a>(&'a self, interface: &'a Interface, direction: Direction) -> Option<(&'a str, &'a Acl)> {
        let (name, _) = interface.access_group(direction)?;
        self.acls.get(name).filter(|acl| acl.entries().next().is_some()).map(|acl| (name.as_str(), acl))
    }
}
