//! The settings of a bridge that only some captures hold. One counts as changed only if both sides have it.

use itertools::Itertools;
use samefate_device::translator::CapturedSetting;
use samefate_hsa::syntax::port_number::LOCAL;

use crate::actions::Act;
use crate::switch::{End, Switch};

pub fn of(switch: &Switch) -> Vec<CapturedSetting> {
    let mut settings = Vec::new();
    for (index, bridge) in switch.bridges.iter().enumerate() {
        let owner = if switch.bridges.len() == 1 { "the bridge" } else { bridge.label() };
        let mut add = |what: &str, value: String, place| {
            settings.push(CapturedSetting { subject: format!("{what} of {owner}"), value, place });
        };
        if let Some(local) = bridge.listed(LOCAL)
            && (bridge.actions().contains(&Act::Output(LOCAL)) || bridge.matched_ports().contains(&LOCAL))
        {
            add("the state of the local port", local.is_down().to_string(), local.place);
        }
        let Some(record) = &bridge.record else { continue };
        add("the fail mode", record.is_secure.to_string(), record.place);
        add("the controller", record.controllers.iter().join(" "), record.place);
        for interface in &record.interfaces {
            let end = bridge.names.known(&interface.name).map(|port| End { bridge: index, port });
            if end.is_none_or(|end| !switch.wires.contains_key(&end)) {
                let kind = interface.kind.as_deref().unwrap_or("system");
                let value = format!("{kind} {:?}", interface.peer.as_ref().map(|(_, peer)| peer));
                add(&format!("the type or the peer of port {}", interface.name), value, interface.place);
            }
        }
    }
    settings
}
