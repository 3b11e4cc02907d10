//! Reads the definitions of VRFs.

use std::collections::BTreeMap;

use nom::combinator::opt;
use samefate_device::config::RoutingLine;
use samefate_device::routing::policy::RouteTarget;
use samefate_device::routing::{Family, GapKind, Protocol, RoutingSettings};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::lists::route_target;
use super::policies::Named;
use super::reader::Reader;
use crate::config::Config;
use crate::words::{after, is_just, keyword, named, number, whole, word};

/// A map between a VRF and the global table takes this many prefixes, unless it states a limit.
const MAX_GLOBAL_PREFIXES: u32 = 1000;
const DIRECTIONS: &[(&str, [bool; 2])] =
    &[("i[mport]", [true, false]), ("e[xport]", [false, true]), ("b[oth]", [true; 2])];

/// What a VRF says of the routes that come in, or of those that go out.
#[derive(Default)]
pub(super) struct Exchange<'a> {
    /// The targets outside any address family, and those under IPv4's.
    targets: [BTreeMap<RouteTarget, Place>; 2],
    pub map: Option<Named<'a>>,
    /// The map between it and the global table, with its limit on prefixes.
    pub global_map: Option<(Named<'a>, u32)>,
}

#[derive(Default)]
pub(super) struct Vrf<'a> {
    pub has_ipv4: bool,
    pub has_distinguisher: bool,
    pub import: Exchange<'a>,
    pub export: Exchange<'a>,
    pub statuses: Vec<(Place, RoutingLine)>,
    pub unread: Vec<Statement<'a>>,
}

impl Exchange<'_> {
    pub fn targets(&self) -> impl Iterator<Item = (RouteTarget, Place)> + Clone {
        self.targets.iter().flatten().map(|(&target, &place)| (target, place))
    }

    /// A target of the whole VRF, where IPv4 has others of its own. It is not documented whether both count.
    pub fn overridden_target(&self) -> Option<Place> {
        let [whole, own] = &self.targets;
        whole.iter().find(|(target, _)| !own.is_empty() && !own.contains_key(target)).map(|(_, &place)| place)
    }

    /// A line by which it takes part in a VPN.
    pub fn vpn_line(&self) -> Option<Place> {
        self.targets().map(|(_, place)| place).chain(self.map.map(|(_, place)| place)).min()
    }
}

/// The VRF that a header defines, and whether it is of the older kind, which is only for IPv4.
pub(super) fn defined_by(header: &str) -> Option<(&str, bool)> {
    let name = |phrase| whole(after(header, phrase)?, word);
    name("vrf def[inition]").map(|name| (name, false)).or(name("ip vrf").map(|name| (name, true)))
}

pub(super) fn read(config: &Config) -> BTreeMap<&str, Vrf<'_>> {
    let mut vrfs: BTreeMap<&str, Vrf> = BTreeMap::new();
    let learns_ipv6 = config.learning_line(Family::V6).is_some();
    for stated in &config.opaque_lines {
        let is_header = stated.context.is_empty();
        let Some((name, is_older)) = defined_by(if is_header { &stated.text } else { &stated.context }) else {
            continue;
        };
        let (vrf, line) = (vrfs.entry(name).or_default(), Statement::new(&stated.text, stated.place));
        let is_ipv4 =
            |mode: &str| is_just(mode, "address-f[amily] ipv4") || is_just(mode, "address-f[amily] ipv4 u[nicast]");
        let is_in_family = is_older || !stated.submodes.is_empty();
        if is_header || is_ipv4(&stated.text) {
            vrf.has_ipv4 |= is_older || !is_header;
            vrf.statuses.push((line.place, RoutingLine::Modelled));
        } else if stated.submodes.first().is_none_or(|mode| is_ipv4(mode))
            && line.after("address-f[amily] ipv6").is_none()
        {
            match vrf.run(line, is_in_family) {
                // Outside any family, it serves IPv6 too, whose routes are not computed.
                Some(()) if learns_ipv6 && !is_in_family => {}
                Some(()) => vrf.statuses.push((line.place, RoutingLine::Modelled)),
                None => vrf.unread.push(line),
            }
        }
    }
    vrfs
}

impl Reader<'_> {
    /// Notes the gaps that a VRF's definition leaves. `vpn_neighbour` is a line that exchanges VPN routes with others.
    pub fn note_definition(&mut self, vrf: &Vrf, settings: &RoutingSettings, vpn_neighbour: Option<Place>) {
        if vpn_neighbour.is_some()
            && let Some(line) = vrf.import.vpn_line().or(vrf.export.vpn_line())
        {
            self.table_gap(GapKind::Unread, line, "a VPN between routers");
        }
        if let Some(place) = settings.bgp.as_ref().and_then(|bgp| bgp.source.place).filter(|_| !vrf.has_distinguisher) {
            self.gap(Protocol::Bgp, place, "BGP in a VRF that has no route distinguisher");
        }
        for line in &vrf.unread {
            let may_import = line.starts_with_any("route-t[arget], imp[ort]");
            if may_import || settings.protocols().next().is_some() && !line.has_word("w[arning-only]") {
                self.table_gap(GapKind::Unread, line.place, "a setting of a VRF");
            }
        }
    }
}

impl<'a> Vrf<'a> {
    fn run(&mut self, line: Statement<'a>, is_in_family: bool) -> Option<()> {
        if let Some(distinguisher) = line.value("rd", word) {
            // Removing it also removes the VRF's targets and its part of BGP.
            self.has_distinguisher = distinguisher.map(|_| true)?;
        } else if let Some(line) = line.after("route-t[arget]") {
            let (directions, target) = whole(line.text, (opt(named(DIRECTIONS)), route_target))?;
            let directions = directions.unwrap_or([true; 2]);
            for (exchange, _) in [&mut self.import, &mut self.export].into_iter().zip(directions).filter(|way| way.1) {
                // It is not documented whether `no` also removes a target at the other level.
                if line.is_negated && exchange.targets[usize::from(!is_in_family)].contains_key(&target) {
                    return None;
                }
                let targets = &mut exchange.targets[usize::from(is_in_family)];
                targets.remove(&target);
                targets.extend(line.stating((target, line.place)));
            }
        } else if let Some(line) = line.after("imp[ort]") {
            self.import.run(line)?;
        } else {
            self.export.run(line.after("exp[ort]")?)?;
        }
        Some(())
    }
}

impl<'a> Exchange<'a> {
    /// Runs what follows `import` or `export`.
    fn run(&mut self, line: Statement<'a>) -> Option<()> {
        if let Some(name) = line.value("m[ap]", word) {
            self.map = name.map(|name| (name, line.place));
        } else {
            let stated = line.value("ipv4 u[nicast]", (opt(number), keyword("m[ap]"), word))?;
            self.global_map = stated.map(|(limit, _, name)| ((name, line.place), limit.unwrap_or(MAX_GLOBAL_PREFIXES)));
        }
        Some(())
    }
}
