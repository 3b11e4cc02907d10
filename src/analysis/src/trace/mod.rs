//! `trace`: what happens to one packet, and why.

mod batch;
mod network;

use itertools::Itertools;
use samefate_hsa::{Field, Variable, Walk, vlan, with_deep_stacks};
use samefate_network::Wanted;
use samefate_network::topology::Links;
use serde_json::json;

use crate::apply::read_changed;
use crate::device::{Model, find_arrival, find_device, pick_device};
use crate::error::Error;
use crate::fate::{FateView, FateViewer, StepView};
use crate::network::{find_place, link, links_down};
use crate::options::{Options, in_flag};
use crate::page::{BOLD, CYAN, DIM, PLAIN, Page, counted};
use crate::report::Report;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::trip::could_be_a_routers;

pub use batch::trace_batch;

const MAX_FATES_SHOWN: usize = 8;
const MAX_STEPS_SHOWN: usize = 40;

/// Follows a packet, in `ovs-ofctl` syntax, that arrives `at` a `[DEVICE:]PORT`.
pub fn trace(snapshot: &Snapshot, at: &str, packet: &str, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        let packet = samefate_openflow::parse_packet(packet).map_err(|problem| in_flag("--packet", problem))?;
        let sources = Sources::new(&[snapshot], options)?;
        // With --apply, --device names the device that the change is for.
        let picks_change = options.apply.is_some() && options.device.is_some();
        let (devices, mut notes) = read_changed(snapshot, if picks_change { "" } else { at }, &sources, options)?;
        notes.extend(snapshot.unread_notes());
        let (device, port_name) = pick_device(&devices, options.device.as_deref(), at)?;
        let mut model = device.model.clone();
        if devices.len() > 1 || !options.down.is_empty() {
            let linked = link(snapshot, 0, &devices, &sources, true)?;
            let state = linked.network.state(links_down(&linked.network, &options.down)?, false);
            let find = |port: &str| find_place(&linked.network, &format!("{}:{port}", device.name), "--at").ok();
            let place = find(port_name).filter(|_| options.device.is_none() || picks_change);
            if let Some(place) =
                place.filter(|&place| packet.in_port.as_deref().is_none_or(|it| find(it) == Some(place)))
            {
                let warnings = crate::notes::warnings(&linked.warnings, &sources, options);
                return network::Tracer { state: &state, sources: &sources, options, notes, warnings }
                    .trace(place, &packet);
            }
            let standing = state.standing(find_device(&devices, &device.name)?, &Wanted::ALL, &mut Links::new());
            model = model.in_situation(&standing.situation)?;
        }
        if let Model::Configured(router) = &mut model {
            router.expose_control_port(port_name);
        }
        let mut pipeline = model.lower(&device.name, &sources)?;
        let (port, tag) = find_arrival(device, &pipeline, port_name)?;
        if let Some(other) = packet
            .in_port
            .as_deref()
            .filter(|other| find_arrival(device, &pipeline, other).map_or(true, |found| found.0 != port))
        {
            return Err(Error::new(format!("in_port={other} is not the port that --at names"))
                .at("--packet")
                .hint("leave in_port out"));
        }

        let mut header = packet.header;
        if let Some(tag) = tag.filter(|_| !packet.given.contains(Field::VLAN)) {
            header.set(Field::VLAN, vlan::PRESENT | u128::from(tag));
        }
        if let Some(interface) = pipeline.interface_for(port, &header).cloned() {
            let addressed_to = header.get(Field::ETH_DST);
            // On a switch port the frame may be for any host, but on a routed port it can only be for the router.
            let is_routed = samefate_ios::same_interface(
                interface.name.split('.').next().unwrap_or_default(),
                &pipeline.port_name(port),
            );
            if !packet.given.contains(Field::ETH_DST) {
                header.set(Field::ETH_DST, interface.mac.into());
            } else if let Model::Configured(router) = &device.model
                && interface.mac_is_symbol
                && is_routed
                && could_be_a_routers(addressed_to)
            {
                let mut router = router.clone();
                router.set_mac(&interface.name, addressed_to as u64);
                pipeline = Model::Configured(router).lower(&device.name, &sources)?;
                notes.push(format!("no file gives the MAC of {}, so dl_dst is taken to be it", interface.name));
            }
        }
        notes.extend((devices.len() > 1).then(|| format!("the trace ends where the packet leaves {}", device.name)));

        let stated = |variable: &Variable, _| {
            packet.state.iter().find(|(label, _)| *label == variable.label).map(|state| state.1)
        };
        let fates = samefate_hsa::trace(&pipeline, port, &header, Walk { values: Some(&stated), ..Walk::default() })
            .map_err(|limit| Error::limit(limit.to_string()))?;
        let viewer = FateViewer { device: &device.name, pipeline: &pipeline, sources: &sources };
        let fates = fates.iter().map(|fate| viewer.view(fate, &header)).collect_vec();

        let warnings = crate::notes::warnings(pipeline.warnings(), &sources, options);
        notes.extend(warnings.iter().cloned());
        let mut page = Page::default();
        let arrival = format!(" arrives at {} on {}", device.name, pipeline.port_name(port));
        page.line(&[
            (
                BOLD,
                &samefate_openflow::format_packet(
                    &header,
                    [Field::ETH_DST].into_iter().filter(|&mac| !packet.given.contains(mac)).collect(),
                ),
            ),
            (PLAIN, &arrival),
        ]);
        write_fates(&mut page, &fates, &sources, options);
        page.list("Notes", &notes, options.cap(8));
        Ok(Report::new(None, page.finish(), json!({ "fates": fates, "notes": notes }), warnings))
    })
}

fn write_fates(page: &mut Page, fates: &[FateView], sources: &Sources, options: &Options) {
    for (fate, number) in fates.iter().take(options.cap(MAX_FATES_SHOWN)).zip(1..) {
        page.line(&[]);
        if fates.len() > 1 {
            page.line(&[(BOLD, &format!("Fate {number} of {}", counted(fates.len(), "possible one")))]);
        }
        fate.given.iter().for_each(|given| page.item("if", &[(PLAIN, given)]));
        write_steps(page, &fate.steps, sources, options);
        fate.lines(options.all).iter().for_each(|line| page.line(&[(DIM, "=> "), (BOLD, line)]));
    }
    page.more(fates.len().saturating_sub(options.cap(MAX_FATES_SHOWN)), "more fate");
}

fn write_steps(page: &mut Page, all: &[StepView], sources: &Sources, options: &Options) {
    let steps = all.iter().take(options.cap(MAX_STEPS_SHOWN)).map(|step| step.columns(sources)).collect_vec();
    let width = steps.iter().map(|(place, _)| place.chars().count()).max().unwrap_or(0);
    steps.iter().for_each(|(place, text)| page.line(&[(CYAN, &format!("   {place:<width$}  ")), (PLAIN, text)]));
    page.more(all.len() - steps.len(), "more step");
}
