//! Finds what only a drawing of a comparison shows: the wiring, the edited files, and the paths of the examples.

use std::panic::AssertUnwindSafe;

use itertools::Itertools;
use samefate_hsa::with_deep_stacks;
use samefate_network::Network;

use super::answer::{DiffAnswer, Difference, Drawing, PortPair};
use super::pairing::DevicePair;
use crate::device::NamedDevice;
use crate::drawing::edits;
use crate::drawing::route::{Route, Wiring, node_key};
use crate::fate::FateView;
use crate::snapshot::Content;
use crate::sources::Sources;

pub(super) fn draw(pairs: &[DevicePair], networks: [Option<Network>; 2], sources: &Sources) -> Drawing {
    let mut wiring = Wiring::default();
    networks.iter().flatten().for_each(|network| wiring.add(network.topology()));
    let (mut edits, mut names) = (Vec::new(), Vec::new());
    for [before, after] in pairs.iter().filter_map(DevicePair::both) {
        for content in [Content::Config, Content::Flows, Content::BridgeDetail] {
            let files = |device: &NamedDevice| {
                device.files.iter().copied().filter(|&file| sources.file(file).content == content).collect_vec()
            };
            let namesakes = files(before).into_iter().zip(files(after));
            edits.extend(namesakes.filter_map(|(old, new)| edits::compare([old, new], sources)));
        }
        names.push([before.name.clone(), after.name.clone()]);
    }
    Drawing { wiring, edits, networks: AssertUnwindSafe(networks), names }
}

impl DiffAnswer {
    /// The path of a difference's example on each side. Without a `drawing`, it shows only the ingress device.
    pub fn paths(&self, difference: &Difference) -> [Route; 2] {
        // A packet that stops at once is not traced, since `trace` takes any MAC to be that of a router whose MAC no
        // file gives.
        let stops_at_once = |fate: &FateView| fate.outputs.is_empty() && (!self.end_to_end || fate.steps.len() <= 1);
        let path = |side: usize| {
            // A trace of the example alone would miss the state that its session makes.
            let is_traced = difference.session.is_empty() && !difference.fates(side).iter().all(stops_at_once);
            let traced = is_traced.then(|| self.traced(side, difference)).flatten();
            traced.unwrap_or_else(|| self.through_one_device(side, difference))
        };
        with_deep_stacks(|| [0, 1].map(path))
    }

    /// Returns `None` if this side is no network.
    fn traced(&self, side: usize, difference: &Difference) -> Option<Route> {
        let Drawing { networks, names, .. } = self.drawing.as_ref()?;
        let Difference { device, in_port, after_port, example, failed, supposition, .. } = difference;
        let device = names.iter().find(|names| names[0] == *device).map_or(device, |names| &names[side]);
        let at = match (side, after_port) {
            (1, Some(port)) if self.end_to_end => port.clone(),
            (1, Some(port)) => format!("{device}:{port}"),
            _ => format!("{device}:{in_port}"),
        };
        let down = [&failed.down_before, &failed.down_after][side];
        let mut route = Route::traced(networks[side].as_ref()?, &at, example, down, *supposition).unwrap_or_default();
        route.entrance = route.entrance.map(|port| self.as_before(side, port));
        route.exits = route.exits.into_iter().map(|port| self.as_before(side, port)).collect();
        Some(route)
    }

    fn through_one_device(&self, side: usize, difference: &Difference) -> Route {
        let (node, fates) = (node_key(&difference.device), difference.fates(side));
        let outputs = fates.iter().flat_map(|fate| &fate.outputs);
        Route {
            entrance: (!fates.is_empty()).then(|| (node.clone(), difference.in_port.clone())),
            exits: outputs.map(|output| self.as_before(side, (node.clone(), output.port.clone()))).unique().collect(),
            stops: Vec::from_iter(fates.iter().any(|fate| fate.outputs.is_empty()).then(|| node.clone())),
            crossings: vec![],
        }
    }

    /// Gives a port the name that it has on the first side, so that paired ports are drawn as one.
    fn as_before(&self, side: usize, (node, port): (String, String)) -> (String, String) {
        let port = self.port_before(side, &node, &port).into();
        (node, port)
    }

    /// The first side's name for a port of either side.
    pub fn port_before<'a>(&'a self, side: usize, device: &str, port: &'a str) -> &'a str {
        let is_it = |pair: &&PortPair| side == 1 && pair.after == port && node_key(&pair.device) == node_key(device);
        self.ports.iter().find(is_it).map_or(port, |pair| &pair.before)
    }
}
