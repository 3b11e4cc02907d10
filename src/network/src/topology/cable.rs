//! Finds the cables whose two ends disagree.
//!
//! A cable that only a subnet implies may have a switch in it, which would settle most disagreements on Ethernet. There
//! the link is in doubt, where one that a file states is down.

use std::fmt;

use itertools::Itertools;
use samefate_device::link::{BundleMode, Encapsulation, Interface, LinkTerms, Node, Stated, Switching};
use samefate_hsa::Source;
use samefate_routing::wiring::{End, InterfaceId, Link, LinkId, Wiring};

use super::fault::{Fault, FaultKind, Impact};
use super::layout::Topology;

/// At this speed and below, a port that finds no negotiation falls back to half duplex.
const HALF_DUPLEX_FALLBACK_MEGABITS: u32 = 100;

const USUAL_CRC_BITS: u8 = 16;
const USUAL_KEEPALIVE_SECONDS: u16 = 10;
/// HDLC takes its line down after this many keepalives without an answer.
const KEEPALIVE_RETRIES: u16 = 3;

/// One end of a cable, with its terms. It is shown as `DEVICE:PORT`.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub end: End,
    node: &'a Node,
    terms: &'a LinkTerms,
}

impl<'a> Side<'a> {
    pub fn switching(self) -> Option<&'a Switching> {
        self.terms.switching.as_ref()
    }
}

impl fmt::Display for Side<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.node.end_name(self.end.port))
    }
}

/// A check holds the first side against the second.
type Check<'a> = fn(&Cable<'a>, Side, Side) -> Option<Fault>;

pub(super) struct Cable<'a> {
    pub topology: &'a Topology,
    link: LinkId,
    sides: [Side<'a>; 2],
    is_stated: bool,
}

impl Topology {
    pub(super) fn find_faults(&self) -> Vec<Fault> {
        (0..self.links().len() as LinkId).filter_map(|link| self.cable(link)).flat_map(|cable| cable.faults()).collect()
    }

    /// Whether the far end of a port is read, and its settings are held against the port's.
    pub fn has_known_far_end(&self, end: End) -> bool {
        self.link_at(end).and_then(|link| self.cable(link)).is_some_and(|cable| cable.is_direct())
    }

    fn cable(&self, link: LinkId) -> Option<Cable<'_>> {
        let Link::Cable([near, far]) = *self.link(link) else { return None };
        let side = |end: End| {
            Some(Side { end, node: &self.nodes[end.device], terms: self.nodes[end.device].terms_of(end.port)? })
        };
        Some(Cable { topology: self, link, sides: [side(near)?, side(far)?], is_stated: self.is_stated(link) })
    }

    /// The routed interfaces that have a port to themselves or share it by tags. An SVI is not among them.
    pub(super) fn routed_on(&self, end: End) -> impl Iterator<Item = (usize, &Interface, Option<u16>)> + Clone {
        let interfaces = self.nodes[end.device].interfaces.iter().enumerate();
        let sockets = interfaces.flat_map(|(index, own)| own.sockets.iter().map(move |&socket| (index, own, socket)));
        sockets
            .filter(move |&(.., socket)| socket.0 == end.port && !self.bridges(end.device, socket))
            .map(|(index, interface, (_, tag))| (index, interface, tag))
    }
}

impl<'a> Cable<'a> {
    fn faults(&self) -> Vec<Fault> {
        let mut found = Vec::from_iter(self.either_way(Cable::min_links));
        if found.iter().any(Fault::is_down) {
            return found;
        }
        if self.is_direct() {
            let checks: [Check<'a>; 4] = [Cable::encapsulation, Cable::authentication, Cable::speed, Cable::bpdu_guard];
            if let Some(fatal) = checks.into_iter().find_map(|check| self.either_way(check)) {
                return vec![fatal];
            }
            let checks: [Check<'a>; 11] = [
                Cable::checksum,
                Cable::keepalive,
                Cable::negotiation,
                Cable::bundling,
                Cable::split_bundle,
                Cable::duplex,
                Cable::trunking,
                Cable::tag_type,
                Cable::native_vlan,
                Cable::bridge_assurance,
                Cable::root_guard,
            ];
            found.extend(checks.into_iter().filter_map(|check| self.either_way(check)));
        }
        found.extend(self.either_way(Cable::storm_control));
        found.extend(self.tags());
        found.extend(self.either_way(Cable::subnets));
        found
    }

    /// Whether the two ports are taken to face each other, with no switch between them.
    fn is_direct(&self) -> bool {
        let both = |has: fn(&LinkTerms) -> bool| self.sides.iter().all(|side| has(side.terms));
        let mut interfaces = self.topology.routed_on(self.sides[0].end);
        self.is_stated
            || both(|terms| terms.encapsulation.is_some())
            || both(|terms| terms.bundling.is_some())
            || interfaces.any(|(_, interface, _)| interface.is_transit())
    }

    fn either_way(&self, check: Check<'a>) -> Option<Fault> {
        let [near, far] = self.sides;
        check(self, near, far).or_else(|| check(self, far, near))
    }

    fn both_down(&self) -> Impact {
        Impact::Down(self.sides.map(|side| side.end).into())
    }

    fn if_stated(&self, impact: Impact) -> Impact {
        if self.is_stated { impact } else { Impact::Unreliable }
    }

    pub fn fault(&self, kind: FaultKind, impact: Impact, side: Side, source: Source, cause: String) -> Option<Fault> {
        let outcome = match impact {
            Impact::Down(_) => "their link is down",
            Impact::Unreliable => "their link may not carry traffic",
            Impact::UnreliableFor(_) => "their link may not carry that traffic",
            Impact::Misplaced => "the link may be wrong",
        };
        Some(Fault { link: self.link, kind, impact, at: side.end, why: format!("{cause}, so {outcome}"), source })
    }

    fn encapsulation(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = (near.terms.encapsulation?, far.terms.encapsulation?);
        // The end that has a line for it is the one to show.
        if own.value == other.value || own.value == Encapsulation::Hdlc {
            return None;
        }
        let cause = format!("{near} speaks {} and {far} {}", own.value.name(), other.value.name());
        self.fault(FaultKind::Encapsulation, self.both_down(), near, own.source, cause)
    }

    fn authentication(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = (near.terms.ppp.as_ref()?, far.terms.ppp.as_ref()?);
        if !own.rejects(other) {
            return None;
        }
        let cause = format!("{far} has no name and password that {near} accepts");
        self.fault(FaultKind::Authentication, self.both_down(), near, own.demands.source, cause)
    }

    /// Frame Relay ends at the carrier's switch, so its ends need not agree. Where no line states the length of the CRC,
    /// that depends on the card.
    fn checksum(&self, near: Side, far: Side) -> Option<Fault> {
        near.terms.encapsulation.filter(|stated| stated.value != Encapsulation::FrameRelay)?;
        let (own, stated) = (near.terms.crc_bits?, far.terms.crc_bits);
        let other = Some(stated.map_or(USUAL_CRC_BITS, |stated| stated.value)).filter(|&bits| bits != own.value)?;
        let impact = if stated.is_some() { self.both_down() } else { Impact::Unreliable };
        let cause = format!("the CRC has {} bits on {near} and {other} on {far}", own.value);
        self.fault(FaultKind::Checksum, impact, near, own.source, cause)
    }

    /// PPP answers keepalives even if it sends none. HDLC doesn't.
    fn keepalive(&self, near: Side, far: Side) -> Option<Fault> {
        near.terms.encapsulation.filter(|stated| stated.value == Encapsulation::Hdlc)?;
        let own = near.terms.keepalive_seconds?;
        let other = far.terms.keepalive_seconds.map_or(USUAL_KEEPALIVE_SECONDS, |stated| stated.value);
        if own.value == other || own.value.max(other) < own.value.min(other).saturating_mul(KEEPALIVE_RETRIES) {
            return None;
        }
        let cause = format!("{near} and {far} disagree on HDLC keepalives");
        self.fault(FaultKind::Keepalive, Impact::Unreliable, near, own.source, cause)
    }

    /// At a gigabit and above, a port that negotiates waits for a partner that does.
    fn negotiation(&self, near: Side, far: Side) -> Option<Fault> {
        let own = near.terms.never_negotiates;
        let speed = near.terms.megabits.map(|stated| stated.value).or(near.terms.top_megabits);
        let is_slow = speed.is_some_and(|megabits| megabits <= HALF_DUPLEX_FALLBACK_MEGABITS);
        if !own.value || is_slow || far.terms.never_negotiates.value || far.terms.megabits.is_some() {
            return None;
        }
        let cause = format!("autonegotiation is off on {near} and on at {far}");
        self.fault(FaultKind::Speed, Impact::Unreliable, near, own.source, cause)
    }

    /// Only LACP is sure to heed the minimum.
    fn min_links(&self, near: Side, _: Side) -> Option<Fault> {
        let (least, mode) = (near.terms.unmet_min_links?, near.terms.bundling?.value.mode);
        let is_lacp = matches!(mode, BundleMode::LacpActive | BundleMode::LacpPassive);
        let impact = if is_lacp { self.if_stated(self.both_down()) } else { Impact::Unreliable };
        let cause = format!("the bundle of {near} needs {} members and has fewer", least.value);
        self.fault(FaultKind::Bundling, impact, near, least.source, cause)
    }

    fn storm_control(&self, near: Side, _: Side) -> Option<Fault> {
        let line = Some(near.terms.stops_traffic).filter(|stated| stated.value)?;
        let cause = format!("{near} has storm control at level zero");
        self.fault(FaultKind::StormControl, Impact::Unreliable, near, line.source, cause)
    }

    fn tag_type(&self, near: Side, far: Side) -> Option<Fault> {
        let own = near.terms.tag_type.filter(|&own| Some(own) != far.terms.tag_type)?;
        near.switching().filter(|switching| switching.is_trunk)?;
        let cause = format!("{near} marks tags with the type {:#06x} and {far} doesn't", own.value);
        self.fault(FaultKind::Trunking, Impact::Unreliable, near, own.source, cause)
    }

    fn speed(&self, near: Side, far: Side) -> Option<Fault> {
        let own = near.terms.megabits?;
        let other = match (far.terms.megabits, far.terms.top_megabits) {
            (Some(fixed), _) if fixed.value != own.value => format!("at {}", fixed.value),
            (None, Some(top)) if top < own.value => format!("can do only {top}"),
            _ => return None,
        };
        let cause = format!("{near} is fixed at {} Mbit/s and {far} {other}", own.value);
        self.fault(FaultKind::Speed, self.if_stated(self.both_down()), near, own.source, cause)
    }

    fn duplex(&self, near: Side, far: Side) -> Option<Fault> {
        let own = near.terms.is_full_duplex.filter(|duplex| duplex.value)?;
        let is_slow = near.terms.megabits.is_some_and(|speed| speed.value <= HALF_DUPLEX_FALLBACK_MEGABITS);
        let other = match far.terms.is_full_duplex {
            Some(Stated { value: false, .. }) => "at half duplex",
            None if is_slow => "falls back to half duplex",
            _ => return None,
        };
        let cause = format!("{near} is fixed at full duplex and {far} {other}");
        self.fault(FaultKind::Duplex, Impact::Unreliable, near, own.source, cause)
    }

    fn bundling(&self, near: Side, far: Side) -> Option<Fault> {
        let own = near.terms.bundling?;
        let other = far.terms.bundling.map(|bundling| bundling.value.mode);
        let (mode, is_routed) = (own.value.mode, near.terms.switching.is_none());
        let cause = match other {
            Some(other) if mode.bundles_with(other) || mode == BundleMode::On => return None,
            Some(other) => format!("{far} in mode {}", other.name()),
            None => format!("{far} is in no bundle"),
        };
        // A switch port that finds no partner is suspended on some platforms, and works alone on others.
        let is_suspended = is_routed && mode != BundleMode::On;
        let waits = |side: &&Side| side.terms.bundling.is_some_and(|stated| stated.value.mode != BundleMode::On);
        let waiting = self.sides.iter().filter(waits).map(|side| side.end).collect();
        let impact = if is_suspended { self.if_stated(Impact::Down(waiting)) } else { Impact::Unreliable };
        let cause = format!("{near} bundles in mode {} and {cause}", mode.name());
        self.fault(FaultKind::Bundling, impact, near, own.source, cause)
    }

    /// The members of one bundle must all lead to one bundle.
    fn split_bundle(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = (near.terms.bundling?, far.terms.bundling?);
        let topology = self.topology;
        let group = |end: End| Some(topology.nodes[end.device].terms_of(end.port)?.bundling?.value.group);
        let ports = topology.nodes[near.end.device].terms.iter().map(|(port, _)| End { port: *port, ..near.end });
        let members = ports.filter(|&end| group(end) == Some(own.value.group));
        let mut partners = members.filter_map(|end| topology.far_end(end));
        let elsewhere = partners
            .find(|&end| end.device == far.end.device && group(end).is_some_and(|group| group != other.value.group))?;
        let elsewhere = topology.end_name(elsewhere);
        let cause = format!("the bundle of {near} leads to {far} and to {elsewhere}, which are in two bundles");
        self.fault(FaultKind::Bundling, Impact::Unreliable, near, own.source, cause)
    }

    fn bpdu_guard(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = near.switching().zip(far.switching())?;
        if !(own.has_bpdu_guard.value && other.sends_bpdus) {
            return None;
        }
        let cause = format!("{near} has BPDU guard and faces the switch port {far}");
        self.fault(FaultKind::BpduGuard, self.if_stated(self.both_down()), near, own.has_bpdu_guard.source, cause)
    }

    /// Spanning tree blocks an access port that hears a trunk's BPDUs.
    fn trunking(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = near.switching().zip(far.switching()).filter(|(own, _)| own.is_trunk)?;
        let cause = if !other.is_trunk && own.sends_bpdus && other.sends_bpdus {
            format!("{near} is a trunk and {far} an access port")
        } else if other.is_trunk && own.uses_isl && !other.uses_isl && !other.mode.value.is_dynamic() {
            format!("{near} trunks with ISL and {far} with 802.1Q")
        } else {
            return None;
        };
        self.fault(FaultKind::Trunking, Impact::Unreliable, near, own.mode.source, cause)
    }

    /// Per-VLAN spanning tree blocks both VLANs. Without it, they leak into each other.
    fn native_vlan(&self, near: Side, far: Side) -> Option<Fault> {
        let (own, other) = near.switching().zip(far.switching())?;
        let [ours, theirs] = [own, other].map(|side| side.untagged_vlan.value);
        if !(own.is_trunk && other.is_trunk && own.sends_bpdus && other.sends_bpdus) || ours <= theirs {
            return None;
        }
        let cause = format!("the native VLAN is {ours} on {near} and {theirs} on {far}");
        let impact = Impact::UnreliableFor(vec![None, Some(ours), Some(theirs)]);
        self.fault(FaultKind::NativeVlan, impact, near, own.untagged_vlan.source, cause)
    }

    /// On a stated cable such interfaces simply don't hear each other. On another, only a switch that translates one
    /// tag to the other could join them.
    fn tags(&self) -> Option<Fault> {
        let [near, far] = self.sides;
        let tagged = |side: Side| {
            self.topology.routed_on(side.end).filter_map(|(_, interface, tag)| {
                let is_native = interface.sockets.iter().any(|(_, tag)| tag.is_none());
                if is_native { None } else { Some((interface, tag?)) }
            })
        };
        let mut pairs = tagged(near).cartesian_product(tagged(far));
        let ((own, ours), (_, theirs)) = pairs.find(|(own, other)| own.1 != other.1 && own.0.shares_subnet(other.0))?;
        let cause = format!("one subnet has the tag {ours} on {near} and {theirs} on {far}");
        let tags = if self.is_stated { vec![] } else { vec![Some(ours), Some(theirs)] };
        self.fault(FaultKind::Tags, Impact::UnreliableFor(tags), near, own.source, cause)
    }

    /// A stated cable that leads a routed interface away from the device that shares its subnet.
    fn subnets(&self, near: Side, far: Side) -> Option<Fault> {
        let topology = self.topology;
        let is_on_far_port = |&(device, index): &InterfaceId| {
            device == far.end.device
                && topology.interface(device, index).sockets.iter().any(|&(port, _)| port == far.end.port)
        };
        let (interface, (device, index)) = topology.routed_on(near.end).find_map(|(index, interface, tag)| {
            let leads_on = topology.bridges(far.end.device, (far.end.port, tag));
            let unheard = topology.unheard((near.end.device, index)).iter().find(|unheard| !is_on_far_port(unheard))?;
            (self.is_stated && !leads_on).then_some((interface, *unheard))
        })?;
        let (owner, name) = (&topology.nodes[device].name, &topology.interface(device, index).name);
        let cause = format!("a file links {near} to {far}, but its subnet is that of {owner}:{name}");
        self.fault(FaultKind::Subnets, Impact::Misplaced, near, interface.source, cause)
    }
}
