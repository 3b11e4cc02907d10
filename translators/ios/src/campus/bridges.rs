//! A router's bridges: `bridge-group` with a BVI, and service instances in a `bridge-domain` with a BDI.
//!
//! A bridge is read whole or not at all. One with a line that isn't read keeps all its lines opaque.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use nom::Parser;
use samefate_device::config::{BridgeDomain, BridgeMember, Config};
use samefate_device::interface::{Interface, VLAN_IDS};
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::interface_name;
use crate::interface_name::read_name;
use crate::opaque::statements;
use crate::words::{after, has_word, keyword, number, starts_with_any, whole, without_no};

/// A bridge as far as it has been read, with the lines that it would take out of the opaque ones.
#[derive(Default)]
struct Draft {
    members: Vec<BridgeMember>,
    lines: Vec<(Option<InterfaceName>, Place)>,
    is_unread: bool,
}

type Drafts = BTreeMap<u16, Draft>;

pub fn take_bridges(config: &mut Config) {
    for (kind, drafts) in [("BVI", groups(config)), ("BDI", domains(config))] {
        for (number, draft) in drafts {
            let routed = config.interfaces.get(&read_name(&format!("{kind}{number}")));
            let has_tag = routed
                .is_some_and(|own| statements(&own.opaque_lines).any(|line| line.after("enc[apsulation]").is_some()));
            if draft.is_unread || has_tag {
                continue;
            }
            let (routed, taken) = (routed.map(|own| own.name.clone()), draft.lines.into_iter().collect::<HashSet<_>>());
            config.opaque_lines.retain(|line| !taken.contains(&(None, line.place)));
            for Interface { name, opaque_lines, has_bridge, .. } in config.interfaces.values_mut() {
                *has_bridge |= routed.as_ref() == Some(name);
                opaque_lines.retain(|line| !taken.contains(&(Some(name.clone()), line.place)));
            }
            config.bridge_domains.push(BridgeDomain { number, members: draft.members, routed });
        }
    }
    if !config.bridge_domains.is_empty() {
        let is_setting = |line: &&mut OpaqueLine| {
            let rest = after(&line.text, "bridge").map(|rest| number::<u16>(rest).map_or(rest, |(rest, _)| rest));
            rest.is_some_and(|rest| starts_with_any(rest, "irb, protocol, priority"))
        };
        for line in config.opaque_lines.iter_mut().filter(is_setting) {
            (line.footprint, line.what) = (Footprint::State, "how a router bridges".into());
        }
    }
}

/// Whether a port or a subinterface does nothing but carry frames.
fn only_carries(config: &Config, interface: &Interface) -> bool {
    let carrier = config.interfaces.get(interface.name.carrier());
    let is_ethernet = carrier.is_some_and(|port| {
        matches!(port.name.medium(), Medium::Ethernet | Medium::Bundle)
            && port.bundle.is_none()
            && config.port_vlans(port).is_none()
    });
    is_ethernet
        && !interface.runs_ip()
        && interface.ipv6.is_empty()
        && interface.access_groups.iter().flatten().all(Option::is_none)
}

/// With `bridge irb` and `bridge N route ip`, a group routes the packets for its BVI and bridges all others.
fn groups(config: &Config) -> Drafts {
    let mut drafts = Drafts::new();
    for interface in config.interfaces.values() {
        let lines = statements(&interface.opaque_lines).filter_map(|line| line.after("bridge-g[roup]")).collect_vec();
        let is_plain = only_carries(config, interface)
            && (interface.name.is_port()
                || interface.name.medium() == Medium::Bundle
                || interface.tag.is_some_and(|tag| !tag.is_native))
            && !statements(&interface.opaque_lines)
                .any(|line| line.starts_with_any("service-policy, ser[vice] ins[tance]"));
        for line in &lines {
            let Ok((options, number)) = number::<u16>(line.text) else { continue };
            let draft = drafts.entry(number).or_default();
            draft.is_unread |= !is_plain || line.is_negated || !options.trim().is_empty() || lines.len() > 1;
            draft.members.push(BridgeMember {
                interface: interface.name.clone(),
                tag: interface.tag.map(|tag| tag.vlan),
                place: line.place,
            });
            draft.lines.push((Some(interface.name.clone()), line.place));
        }
    }
    let globals = statements(&config.opaque_lines).filter_map(|line| line.after("bridge")).collect_vec();
    let has_irb = globals.iter().rev().find_map(|line| line.switch("irb")) == Some(true);
    for (&id, draft) in &mut drafts {
        let own = globals.iter().filter_map(|line| {
            let (text, _) = number::<u16>(line.text).ok().filter(|&(_, other)| other == id)?;
            Some(Statement { text, ..*line })
        });
        let (routing, others): (Vec<_>, Vec<_>) = own.partition(|line| line.is_just("route ip"));
        let is_tuning = |line: &Statement| !line.is_negated && line.starts_with_any("protocol, priority");
        draft.is_unread |=
            !has_irb || routing.last().is_none_or(|line| line.is_negated) || !others.iter().all(is_tuning);
        draft.is_unread |=
            config.routing_off().is_some() || config.opaque_lines.iter().any(|line| line.text == "no ip routing");
        draft.lines.extend(routing.iter().map(|line| (None, line.place)));
    }
    drafts
}

/// One service instance, as its lines leave it.
#[derive(Default)]
struct Instance {
    /// `Some(None)` takes untagged frames.
    tag: Option<Option<u16>>,
    pops_tag: bool,
    domain: Option<(u16, Place)>,
    is_shut: bool,
    is_unread: bool,
    lines: Vec<Place>,
}

impl Instance {
    fn run(&mut self, line: Statement) -> Option<()> {
        if let Some(rest) = line.after("enc[apsulation]") {
            let tagged = || {
                rest.read((keyword("d[ot1q]"), number)).map(|(_, id)| Some(id).filter(|id| VLAN_IDS.contains(id)))?
            };
            self.tag = Some(if rest.is_just("u[ntagged]") && !line.is_negated { None } else { Some(tagged()?) });
        } else if let Some(is_on) = line.switch("rew[rite] i[ngress] t[ag] pop 1 s[ymmetric]") {
            self.pops_tag = is_on;
        } else if let Some(is_shut) = line.switch("sh[utdown]") {
            self.is_shut = is_shut;
        } else {
            self.domain = Some((line.after("bridge[-domain]")?.read(number)?, line.place));
        }
        Some(())
    }
}

fn instances(port: &Interface) -> BTreeMap<u32, Instance> {
    let mut all: BTreeMap<u32, Instance> = BTreeMap::new();
    for line in &port.opaque_lines {
        // A line of an inner mode comes after its header.
        let (header, inner) = line.text.split_once(" > ").map_or((&line.text[..], None), |(a, b)| (a, Some(b)));
        let header = Statement::new(header, line.place);
        let Some(rest) = header.after("ser[vice] ins[tance]") else { continue };
        let id = rest.read((number, keyword("e[thernet]"))).map(|(id, _)| id);
        let instance = all.entry(id.unwrap_or(0)).or_default();
        instance.lines.push(line.place);
        let is_read = inner.is_none_or(|text| instance.run(Statement::new(text, line.place)).is_some());
        instance.is_unread |= id.is_none() || !is_read;
    }
    all
}

fn domains(config: &Config) -> Drafts {
    let mut drafts = Drafts::new();
    let mut by_port: BTreeMap<_, _> = config.interfaces.values().map(|port| (&port.name, instances(port))).collect();
    for line in &config.opaque_lines {
        let header = if line.context.is_empty() { &line.text } else { &line.context };
        let Some((_, (_, id))) = (keyword("bridge-domain"), number::<u16>).parse(without_no(header)).ok() else {
            continue;
        };
        let terms = (keyword("member"), interface_name::name, keyword("service-instance"), number::<u32>);
        let member =
            whole(&line.text, terms).and_then(|(_, port, _, instance)| by_port.get_mut(&port)?.get_mut(&instance));
        let draft = drafts.entry(id).or_default();
        draft.is_unread |= member.is_none() && whole(&line.text, (keyword("bridge-domain"), number::<u16>)).is_none();
        member.into_iter().for_each(|instance| instance.domain = Some((id, line.place)));
        draft.lines.push((None, line.place));
    }
    for (name, instances) in by_port {
        let Some(port) = config.interfaces.get(name) else { continue };
        // An instance that isn't read may take the frames of any other.
        let is_plain =
            only_carries(config, port) && name.parent().is_none() && instances.values().all(|own| !own.is_unread);
        for Instance { tag, pops_tag, domain, is_shut, lines, .. } in instances.into_values() {
            let Some((id, place)) = domain else { continue };
            let draft = drafts.entry(id).or_default();
            draft.is_unread |= !is_plain || tag.map(|tag| tag.is_some()) != Some(pops_tag);
            draft.members.extend((!is_shut).then(|| BridgeMember {
                interface: name.clone(),
                tag: tag.flatten(),
                place,
            }));
            draft.lines.extend(lines.into_iter().map(|place| (Some(name.clone()), place)));
        }
    }
    // On a switch, a bridge domain is the VLAN of that number. Other lines may join a domain too.
    let joins_otherwise = |line: &OpaqueLine| {
        let is_of_instance = starts_with_any(&line.text, "ser[vice] ins[tance]");
        has_word(&line.text, "bridge-domain")
            && (!is_of_instance || has_word(&line.text, "trunk") || has_word(&line.text, "split-horizon"))
    };
    let is_open =
        config.can_switch || config.interfaces.values().flat_map(|own| &own.opaque_lines).any(joins_otherwise);
    drafts
        .values_mut()
        .for_each(|draft| draft.is_unread |= is_open || draft.lines.iter().all(|(port, _)| port.is_none()));
    drafts
}
