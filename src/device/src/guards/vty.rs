//! The virtual terminal lines, which take telnet and SSH sessions.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use samefate_hsa::Place;

use super::access::{Access, AccessByFamily, Guard, has_list, list_names, needed_pairs, unknown};

const PORTS: [(&str, Transport); 3] =
    [("vty-telnet", Transport::Telnet), ("vty-ssh", Transport::Ssh), ("vty-other", Transport::Other)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transport {
    Telnet,
    Ssh,
    /// Any other protocol, such as rlogin.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Vty {
    pub access: AccessByFamily,
    /// Its IPv4 list also judges sessions from a VRF. Otherwise a line with such a list refuses them all.
    pub serves_vrfs: bool,
    pub is_disabled: bool,
    /// The protocols that it takes, or `None` if that depends on the release.
    pub transports: Option<BTreeSet<Transport>>,
    /// The last config line that decided which sessions it takes.
    pub place: Option<Place>,
}

/// The terminal lines, by number.
#[derive(Clone, Debug, Default)]
pub struct Vtys(pub BTreeMap<u16, Vty>);

fn owned_names(access: &AccessByFamily) -> [Option<String>; 2] {
    list_names(access).map(|name| name.map(str::to_owned))
}

impl Vty {
    /// Returns `None` if the answer depends on the release.
    fn takes(&self, protocol: Transport) -> Option<bool> {
        if self.is_disabled { Some(false) } else { self.transports.as_ref().map(|taken| taken.contains(&protocol)) }
    }

    fn may_take_sessions(&self) -> bool {
        PORTS.iter().any(|&(_, protocol)| self.takes(protocol) != Some(false))
    }
}

impl Vtys {
    /// The guards for a session of any protocol, each with whether it needs a port.
    fn any_session(&self, has_vrfs: bool) -> [(Guard, bool); 3] {
        let lines = self.0.values().filter(|vty| vty.may_take_sessions());
        let lines = lines.unique_by(|vty| (list_names(&vty.access), vty.serves_vrfs)).collect_vec();
        let alternatives = lines.iter().map(|vty| vty.access.clone()).collect_vec();
        let from_vrf = lines.iter().map(|vty| match vty.access[0] {
            Access::List(..) if !vty.serves_vrfs => [Access::Closed, vty.access[1].clone()],
            _ => vty.access.clone(),
        });
        [
            // A session takes the lowest line that is free.
            (Guard::new("vty", alternatives.iter().take(1).cloned().collect()), alternatives.iter().any(has_list)),
            (Guard::new("vty-busy", alternatives.clone()), !alternatives.iter().map(list_names).all_equal()),
            (Guard::new("vty-vrf", from_vrf.collect()), has_vrfs && lines.iter().any(|vty| vty.serves_vrfs)),
        ]
    }

    /// The guard for one protocol. A default that both sides leave to the release is taken to let sessions in.
    fn by_protocol(&self, other: &Vtys, port: &str, protocol: Transport) -> Guard {
        let shares_default = other.0.values().any(|vty| vty.takes(protocol).is_none());
        let is_stated = |number| other.0.get(number).map_or(!shares_default, |vty| vty.takes(protocol).is_some());
        let access = |(number, vty): (_, &Vty)| match vty.takes(protocol) {
            Some(false) => None,
            None if is_stated(number) => Some(unknown(0)),
            _ => Some(vty.access.clone()),
        };
        let identity = |access: &AccessByFamily| (owned_names(access), matches!(access[0], Access::Unknown(_)));
        let alternatives = self.0.iter().filter_map(access).unique_by(identity).collect_vec();
        let differs = |(number, vty): &(&u16, &Vty)| {
            other.0.get(number).map(|theirs| theirs.takes(protocol)) != Some(vty.takes(protocol))
        };
        let place = self.0.iter().filter(differs).find_map(|(_, vty)| vty.place);
        Guard { place, ..Guard::new(port, alternatives) }
    }

    pub(super) fn pair([old, new]: [&Vtys; 2], has_vrfs: bool) -> Vec<[Guard; 2]> {
        let needed = needed_pairs([old, new].map(|side| side.any_session(has_vrfs)));
        let settings = |side: &Vtys, protocol| {
            side.0.iter().map(|(number, vty)| (*number, vty.takes(protocol), owned_names(&vty.access))).collect_vec()
        };
        // Where every line takes a protocol on both sides, the ports above already show all there is to it.
        let is_plain = |protocol| {
            let mut lines = old.0.values().chain(new.0.values()).filter(|vty| vty.may_take_sessions());
            let takes_sessions = |side: &Vtys| side.0.values().any(Vty::may_take_sessions);
            let first = lines.next().map(|vty| vty.takes(protocol));
            takes_sessions(old) == takes_sessions(new) && lines.all(|vty| Some(vty.takes(protocol)) == first)
        };
        let differs = |protocol| settings(old, protocol) != settings(new, protocol) && !is_plain(protocol);
        let guards = |(port, protocol)| [old.by_protocol(new, port, protocol), new.by_protocol(old, port, protocol)];
        needed.chain(PORTS.into_iter().filter(|&(_, protocol)| differs(protocol)).map(guards)).collect()
    }

    pub(super) fn named(&self, port: &str) -> Option<Guard> {
        let by_protocol = PORTS.map(|(port, protocol)| self.by_protocol(self, port, protocol));
        self.any_session(true).map(|(guard, _)| guard).into_iter().chain(by_protocol).find(|guard| guard.port == port)
    }
}
