//! One device of a snapshot, whoever made it.

use std::sync::Arc;

use itertools::{Itertools, chain};
use rayon::prelude::*;
use samefate_device::Device;
use samefate_device::member::DeviceState;
use samefate_device::translator::{Datapath, Layout, Translation, Translator};
use samefate_hsa::{Diagnostic, FileId, Opaque, Pipeline, PortId, PortInfo};

use crate::error::{Code, Error, name_hint};
use crate::snapshot::{Plan, Shape, Snapshot};
use crate::sources::Sources;
use crate::translators::same_interface;
use crate::watch::Progress;

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there is one for each device")]
pub enum Model {
    /// This is not lowered yet, since it may borrow MACs and tables from the other side.
    Configured(Device),
    Programmed(Datapath),
}

#[derive(Clone)]
pub struct NamedDevice<'a> {
    pub name: String,
    pub model: Model,
    pub files: Vec<FileId>,
    pub plan: &'a Plan,
}

pub fn read_devices<'a>(snapshot: &'a Snapshot, side: usize, sources: &Sources) -> Result<Vec<NamedDevice<'a>>, Error> {
    let refusal = |code, message: &str, hint| Err(Error::of(code, message).at(&snapshot.path).hint(hint));
    if snapshot.is_nothing() {
        return refusal(Code::Missing, "there is no device here", "give a config, or a folder");
    }
    let read: Vec<_> = snapshot.plans.par_iter().map(|plan| read_plan(plan, snapshot, side, sources)).collect();
    let devices: Vec<NamedDevice> = read.into_iter().flatten_ok().try_collect()?;
    if devices.is_empty() {
        return refusal(Code::Missing, "no line is left to read", "narrow --ignore-line");
    }
    if let Some(namesake) = devices.iter().duplicates_by(|device| device.name.to_lowercase()).next() {
        let same_name = devices.iter().filter(|device| device.name.eq_ignore_ascii_case(&namesake.name));
        let files =
            same_name.filter_map(|device| device.files.first()).map(|&file| &sources.file(file).name).join(" and ");
        let hint = "keep one of them in this snapshot, or name the devices in a samefate.yaml";
        return refusal(Code::Conflict, &format!("{files} are both the device {}", namesake.name), hint);
    }
    sources.watch.progress(Progress::Read(&snapshot.path));
    Ok(devices)
}

fn read_plan<'a>(
    plan: &'a Plan,
    snapshot: &Snapshot,
    side: usize,
    sources: &Sources,
) -> Result<Vec<NamedDevice<'a>>, Error> {
    let ids = |files: &[usize]| files.iter().map(|&index| sources.id(side, index)).collect_vec();
    let files = ids(&plan.files());
    let texts = files.iter().map(|&file| sources.text(file)).collect_vec();
    let bridges = match &plan.shape {
        Shape::Router(_) => &[][..],
        Shape::Switches { bridges, .. } => bridges,
    };
    let layout = Layout {
        bridges: bridges.iter().map(|bridge| (bridge.name.clone(), ids(&bridge.files))).collect(),
        wires: plan.wires.clone(),
        port_names: plan.port_names.clone(),
        controller_version: sources.controller_version.clone().or(plan.controller_version.clone()),
    };
    let named = |name: &str, model| NamedDevice { name: name.into(), model, files: files.clone(), plan };
    let undefined = |message: String, name: &str, ports: Vec<PortInfo>| {
        let hint = name_hint(name, ports.iter().map(|port| port.name.as_str()));
        Err(Error::of(Code::UndefinedName, message).at(&snapshot.path).hint(hint))
    };
    let translation =
        plan.translator.read(&texts, &layout).map_err(|problem| sources.error(problem, &snapshot.path))?;
    let switches = match translation {
        Translation::Switches(switches) => switches,
        Translation::Device(mut router) => {
            if let Some((unknown, _)) = plan.macs.iter().find(|(interface, mac)| !router.set_mac(interface, *mac)) {
                let message = format!("samefate.yaml gives a MAC to {unknown}, which is no interface");
                return undefined(message, unknown, router.ports());
            }
            return Ok(vec![named(plan.name.as_deref().unwrap_or_default(), Model::Configured(*router))]);
        }
    };
    let stated = if switches.len() == 1 { plan.name.as_deref() } else { None };
    let devices = switches.into_iter().map(|(own_name, switch)| {
        let name = stated.or(own_name.as_deref()).or(bridges.first().map(|bridge| bridge.name.as_str()));
        named(name.unwrap_or_default(), Model::Programmed(switch))
    });
    let devices = devices.collect_vec();
    let stated_ports = chain(plan.macs.iter().map(|(port, _)| port), plan.port_names.iter().map(|(port, _)| port));
    let mut stated_ports = stated_ports.chain(plan.subnets.iter().map(|(port, _)| port));
    if let Some(unknown) = stated_ports.find(|port| !devices.iter().any(|device| device.has_port(port))) {
        let ports = devices.iter().flat_map(NamedDevice::ports).collect_vec();
        return undefined(format!("samefate.yaml names {unknown}, which is no port"), unknown, ports);
    }
    Ok(devices)
}

impl NamedDevice<'_> {
    /// The translator that read it.
    pub fn translator(&self) -> &'static dyn Translator {
        self.plan.translator
    }

    pub fn vendor(&self) -> &'static str {
        self.translator().vendor().name
    }

    /// What its capture has lost, once for each reason.
    pub fn losses(&self) -> Vec<&Opaque> {
        let Model::Programmed(switch) = &self.model else { return vec![] };
        switch.opaques().iter().filter(|opaque| opaque.is_unseen()).unique_by(|opaque| &opaque.why).collect()
    }

    pub fn has_port(&self, name: &str) -> bool {
        find_port(&self.ports(), name).is_some()
            || matches!(&self.model, Model::Programmed(pipeline) if unlisted_port(pipeline, name).is_some())
    }

    /// Its ports, with the names, MACs and subnets that `samefate.yaml` adds.
    pub fn ports(&self) -> Vec<PortInfo> {
        let mut ports = match &self.model {
            Model::Configured(router) => router.ports(),
            Model::Programmed(pipeline) => pipeline.ports().map(|(_, port)| port.info.clone()).collect(),
        };
        for (port, name) in &self.plan.port_names {
            if let Some(index) = find_port(&ports, port).filter(|&index| !ports[index].aliases.contains(name)) {
                ports[index].aliases.push(name.clone());
            }
        }
        for (port, mac) in &self.plan.macs {
            find_port(&ports, port).into_iter().for_each(|index| ports[index].macs = vec![*mac]);
        }
        for (port, subnet) in &self.plan.subnets {
            find_port(&ports, port).into_iter().for_each(|index| ports[index].subnets.push(subnet.trunc()));
        }
        ports
    }
}

impl Model {
    pub fn has_leaks(&self) -> bool {
        matches!(self, Model::Configured(router) if router.has_leaks())
    }

    /// The device in one state of the links. Its ports keep their ids.
    pub fn in_situation(&self, state: &DeviceState) -> Result<Model, Error> {
        let unplaced = |problem: Diagnostic| Error::of(problem.code, problem.message);
        Ok(match self {
            Model::Configured(router) => Model::Configured(router.in_situation(state)),
            Model::Programmed(switch) => Model::Programmed(switch.in_situation(state).map_err(unplaced)?),
        })
    }

    pub fn lower(&self, device: &str, sources: &Sources) -> Result<Arc<Pipeline>, Error> {
        let lowered = match self {
            Model::Programmed(switch) => return Ok(switch.pipeline.clone()),
            Model::Configured(router) if router.ports().is_empty() => {
                router.lower_acls(&router.acl_names().into_iter().map(|name| (name.clone(), name)).collect_vec())
            }
            Model::Configured(router) => router.lower(),
        };
        lowered.map(Arc::new).map_err(|problem| sources.error(problem, device))
    }
}

pub fn find_port(ports: &[PortInfo], name: &str) -> Option<usize> {
    find_port_among(ports.iter(), name)
}

pub fn find_port_among<'p>(ports: impl Iterator<Item = &'p PortInfo> + Clone, name: &str) -> Option<usize> {
    let name = name.trim();
    let by = |same: fn(&str, &str) -> bool| {
        let alias = || ports.clone().position(|port| port.aliases.iter().any(|alias| same(alias, name)));
        ports.clone().position(|port| same(&port.name, name)).or_else(alias)
    };
    by(|a, b| a == b).or_else(|| by(str::eq_ignore_ascii_case)).or_else(|| by(same_interface))
}

/// A port that a pipeline with no port list has without mentioning it.
pub fn unlisted_port(pipeline: &Pipeline, name: &str) -> Option<PortId> {
    pipeline.port_numbered(name.trim().parse().ok()?).filter(|port| port.as_unlisted().is_some())
}

pub fn find_device(devices: &[NamedDevice], name: &str) -> Result<usize, Error> {
    devices.iter().position(|device| device.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        Error::of(Code::UndefinedName, format!("there is no device {name}"))
            .hint(name_hint(name, devices.iter().map(|device| device.name.as_str())))
    })
}

/// The device that `--device` or a `DEVICE:PORT` names, or the only one. With it comes what is left of `at`.
pub fn pick_device<'d, 'a, 'p>(
    devices: &'d [NamedDevice<'a>],
    named: Option<&str>,
    at: &'p str,
) -> Result<(&'d NamedDevice<'a>, &'p str), Error> {
    // A port's name may hold a colon too.
    let prefixed = at.split_once(':').map(|(device, port)| (find_device(devices, device), port));
    match (prefixed, named, devices) {
        (Some((Ok(index), port)), ..) => Ok((&devices[index], port)),
        (_, Some(name), _) => Ok((&devices[find_device(devices, name)?], at)),
        (_, None, [only]) => Ok((only, at)),
        (Some((Err(unknown), _)), ..) => Err(unknown),
        _ => {
            let names = devices.iter().take(12).map(|device| &device.name).join(", ");
            Err(Error::of(Code::Ambiguous, format!("the snapshot holds {} devices", devices.len()))
                .hint(format!("pick one with --device: {names}")))
        }
    }
}

/// Finds a port by any of its names, or a subinterface or SVI, which implies its tag.
pub fn find_arrival(device: &NamedDevice, pipeline: &Pipeline, name: &str) -> Result<(PortId, Option<u16>), Error> {
    let mut ports = device.ports();
    ports.extend(pipeline.ports().skip(ports.len()).map(|(_, port)| port.info.clone()));
    let listed = find_port(&ports, name).and_then(|index| pipeline.ports().nth(index)).map(|(port, _)| port);
    let routed = || {
        let interface = pipeline.interfaces().iter().find(|interface| same_interface(&interface.name, name))?;
        interface.attachments.first().copied()
    };
    listed.or_else(|| unlisted_port(pipeline, name)).map(|port| (port, None)).or_else(routed).ok_or_else(|| {
        let hint = name_hint(name, ports.iter().map(|port| port.name.as_str()));
        let message = format!("{} has no port {name} that a packet can arrive on", device.name);
        Error::of(Code::UndefinedName, message).at("--at").hint(hint)
    })
}

/// Switches off the check of the destination MAC on each port that has one MAC of its own.
/// Any other port picks a path by that address, and forcing it would hide the other paths.
pub fn accept_any_mac(pipeline: &mut Pipeline, accepted: &[(PortId, Vec<u64>)]) {
    for (port, macs) in accepted {
        let interfaces = pipeline.interfaces().iter();
        let routed = interfaces.filter(|interface| interface.attachments.iter().any(|attached| attached.0 == *port));
        let own = routed.map(|interface| interface.mac).all_equal_value().ok().filter(|mac| macs.contains(mac));
        if let Some(mac) = own.or(macs.iter().copied().exactly_one().ok()) {
            pipeline.address_arrivals_to(*port, mac);
        }
    }
}
