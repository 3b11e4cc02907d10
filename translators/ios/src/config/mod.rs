//! The state that a config leaves a router in.

pub mod catalogue;
mod interface;
mod route;
mod script;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use samefate_hsa::{Diagnostic, Place};

pub use catalogue::{Effect, Reach};
pub use interface::{Direction, Interface};
pub use route::StaticRoute;
pub use script::{Script, is_modelled};

use crate::acl::Acl;
use crate::interface_name::InterfaceName;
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

    /// Adds the line to a list, unless it is the `no` form of lines there, which it removes.
    fn record(self, lines: &mut Vec<Unmodelled>) {
        // An unknown feature may be on by default, so its `no` form is more than an undo.
        if let Some(undone) = after(&self.text, "no").map(str::trim).filter(|_| self.what != catalogue::UNKNOWN) {
            let count = lines.len();
            lines.retain(|line| !(line.text == undone && line.context == self.context || line.context == undone));
            if lines.len() < count {
                return;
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

    /// A line through which the router gets routes that the config doesn't state.
    pub fn learning_line(&self) -> Option<Place> {
        let lines = self.unmodelled.iter().chain(self.live_interfaces().flat_map(|interface| &interface.unmodelled));
        lines.into_iter().find(|line| line.effect == Effect::Learning).map(|line| line.place)
    }

    /// The list that filters one direction of an interface. A missing or empty one filters nothing.
    pub fn filter<'a>(&'a self, interface: &'a Interface, direction: Direction) -> Option<(&'a str, &'a Acl)> {
        let (name, _) = interface.access_group(direction)?;
        self.acls.get(name).filter(|acl| acl.entries().next().is_some()).map(|acl| (name.as_str(), acl))
    }
}
