//! The lines that are neither modelled nor inert, and what each may touch.

use samefate_hsa::Place;

use crate::interface_name::InterfaceName;
use crate::roles::Election;
use crate::routing::Family;

/// The packets that an unmodelled line can touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PacketScope {
    /// All; for a line of an interface, all that enter or leave by it.
    Any,
    /// As `Any`, but it only adds copies, or is assumed to: a difference in the packet's own fate stands.
    Beside,
    /// As `Beside`, where nothing that we model reads or writes the DSCP. Otherwise as `Any`.
    Dscp,
    /// As `Any`, but it takes only some packets off their path, and leaves the rest as they are. An interface's line
    /// leads none to another list or route.
    Chosen,
    /// As `Any`, but it only drops packets that exceed a rate.
    Metered,
    /// Fragments. If both sides have it, it is taken to pass them as they are.
    Fragments,
    /// Those that enter by the line's interface.
    Ingress,
    /// Those on ports where some other unmodelled line switches the feature on.
    Featured,
    /// Those on switch ports.
    Switched,
    Ipv6,
    /// Multicasts and broadcasts.
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Footprint {
    Packets(PacketScope),
    /// Gives the router routes that the config doesn't state.
    Learning,
    /// Matters only to a routing protocol.
    Metric,
    /// Guards the router itself, if it names an access list.
    Guard,
    /// Shapes state that we take as given, such as which router is active. Only a change to it is in doubt.
    State,
    /// No packet meets it, but it could change fates.
    Setting,
}

/// What a line is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// The translator doesn't know the command.
    Unknown,
    /// A phrase for reports, such as "port mirroring".
    Named(&'static str),
}

impl From<&'static str> for Feature {
    fn from(phrase: &'static str) -> Feature {
        Feature::Named(phrase)
    }
}

/// A line that is neither modelled nor inert. Only its translator reads its text: all else compares it as a whole.
#[derive(Clone, Debug)]
pub struct OpaqueLine {
    pub place: Place,
    /// The header of the block that holds it, if any.
    pub context: String,
    /// The headers of the blocks between that one and the line, outermost first.
    pub submodes: Vec<String>,
    pub text: String,
    pub footprint: Footprint,
    pub what: Feature,
    pub traits: LineTraits,
}

/// What the translator knows of an opaque line, though it doesn't model it. The default assumes nothing.
#[derive(Clone, Debug, Default)]
pub struct LineTraits {
    /// The text to compare in its place, where a change to some word, such as a credential, changes no fate.
    pub compared_as: Option<String>,
    /// No word within so many bytes of its start is a name.
    pub nameless_bytes: usize,
    /// It guards the device only if it names a list.
    pub list_is_optional: bool,
    /// It lets no unicast frame in, or no ARP request.
    pub stops_all_traffic: bool,
    /// It hands broadcasts such as DHCP's to the device.
    pub relays_broadcasts: bool,
    /// The model holds all that it says, as far as a comparison with another configured device goes.
    pub is_modelled: bool,
    /// It adds nothing to the difference that its port makes by being up on one side only.
    pub concerns_own_port: bool,
    pub tunes_spanning_tree: bool,
    /// It starts a routing protocol, as opposed to tuning one.
    pub starts_process: bool,
    /// It brings routes of one VRF into another.
    pub imports_routes: bool,
    /// The only family whose routes it can give.
    pub family: Option<Family>,
    /// The model holds all that it says, so it is in doubt only where this election isn't computed.
    pub election: Option<Election>,
    /// The interfaces that a global line may take over, as a mirror does its destination.
    pub takes_over: Vec<InterfaceName>,
    /// The copies that it makes meet no list or route.
    pub copies_stay_on_path: bool,
}

impl OpaqueLine {
    /// The words that could be the names of lists, maps or interfaces.
    pub fn names(&self) -> &str {
        self.text.get(self.traits.nameless_bytes..).unwrap_or_default()
    }
}

/// A route map, an object group or the like, which matters only to the lines that name it.
#[derive(Clone, Debug)]
pub struct Definition {
    pub place: Place,
    /// Headers and their blocks, as the device would print them.
    pub lines: Vec<String>,
    pub places: Vec<Place>,
    /// It holds times of day, as the lifetime of a key does.
    pub follows_clock: bool,
    /// No line applies it, but an AAA server may do so by its name.
    pub is_open_to_server: bool,
}
