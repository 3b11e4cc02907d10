//! The links that files state. A port belongs to the first source that names it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::link::Node;
use samefate_device::translator::{Discovery, Neighbour};
use samefate_hsa::{Diagnostic, FileId, Place, PortInfo};
use samefate_network::topology::{DeviceId, End};

use super::names::{PortError, ends_of, find_on, find_owner, split};
use super::unread::{self, ForeignConfig, Sighting};
use crate::device::NamedDevice;
use crate::error::{Code, Error};
use crate::snapshot::{Content, LinkFile, NamedEnd, Snapshot};
use crate::sources::Sources;
use crate::translators::{full_interface_name, same_interface};

const ONE_BY_ONE: &str = "link the ports of a bundle one by one";

/// What one source says. A port that is paired with itself leads to something that the snapshot lacks.
type Claims = Vec<([End; 2], Option<Place>)>;

/// The ports at one end of a link: several for a bundle, and none if the snapshot lacks the device.
type Side = Result<Vec<End>, PortError>;

#[derive(Default)]
struct Linker<'a> {
    nodes: Vec<&'a Node>,
    links: BTreeSet<[End; 2]>,
    taken: BTreeSet<End>,
    foreign: &'a [ForeignConfig],
    sightings: Vec<Sighting>,
    warnings: Vec<Diagnostic>,
}

/// Adds to the nodes the numbered ports that only links name, and their neighbours that are not read.
pub(super) fn stated(
    snapshot: &Snapshot,
    side: usize,
    devices: &[NamedDevice],
    mut nodes: Vec<&mut Node>,
    sources: &Sources,
) -> Result<(Vec<[End; 2]>, Vec<Diagnostic>), Error> {
    let foreign = unread::foreign_configs(snapshot, side, sources);
    let mut linker =
        Linker { nodes: nodes.iter().map(|node| &**node).collect(), foreign: &foreign, ..Linker::default() };
    linker.add_manifest(snapshot)?;
    for kind in [LinkFile::Batfish, LinkFile::Containerlab] {
        let mut claims = Claims::new();
        for (index, file) in snapshot.files.iter().enumerate().filter(|(_, file)| file.content == Content::Links(kind))
        {
            for ends in kind.read(&file.path, &file.text)? {
                let sides =
                    ends.each_ref().map(|end| linker.find_named(end, sources.id(side, index), devices, sources));
                for (near, far) in [(0, 1), (1, 0)] {
                    linker.note_unread([&sides[near].0, &sides[far].0], &ends[far].device, Some(sides[far].1));
                }
                linker.claim(sides, &mut claims);
            }
        }
        linker.accept(claims);
    }
    let heard: Vec<Vec<Neighbour>> = devices.par_iter().map(|device| heard_by(device, sources)).collect();
    linker.refuse_cut_ports(&heard).map_err(|problem| sources.error(problem, &snapshot.path))?;
    linker.add_neighbours(&heard);

    let Linker { links, warnings, mut sightings, .. } = linker;
    // A neighbour that is heard across a device of the snapshot is not on the cable.
    let cabled: BTreeSet<End> = links.iter().filter(|[near, far]| near != far).flatten().copied().collect();
    sightings.retain(|sighting| !cabled.contains(&sighting.end) || sighting.place.is_none());
    unread::attach(&mut nodes, &foreign, &sightings);
    for end in links.iter().flatten().unique() {
        let info = |number: u16| PortInfo { name: number.to_string(), ..PortInfo::default() };
        let ports = &mut nodes[end.device].ports;
        if ports.iter().all(|(port, _)| *port != end.port) {
            ports.extend(end.port.as_unlisted().map(|number| (end.port, info(number))));
        }
    }
    Ok((links.into_iter().collect(), warnings))
}

/// The name within the snapshot of a path that starts in one of its folders. `None` if it leads outside.
fn resolve(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn heard_by(device: &NamedDevice, sources: &Sources) -> Vec<Neighbour> {
    device.translator().neighbours(&device.files.iter().map(|&file| sources.text(file)).collect_vec())
}

impl Linker<'_> {
    fn add_manifest(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let mut claims = Claims::new();
        let mut link_of: BTreeMap<End, BTreeSet<End>> = BTreeMap::new();
        for (location, names) in &snapshot.links {
            let (mut sides, mut unread) = (Vec::new(), Vec::new());
            for name in names {
                let owner = name.split_once(':').map(|(device, _)| device);
                let is_foreign = |device: &&str| self.foreign.iter().any(|config| config.is_called(device));
                if let Some(device) = owner.filter(is_foreign)
                    && split(&self.nodes, name).is_err()
                {
                    unread.push(device);
                    continue;
                }
                match split(&self.nodes, name).and_then(|(device, port)| self.find(device, &port)) {
                    Ok(ends) => sides.push(ends),
                    Err(error) if error.is_shut_down => {
                        let message = format!("{location}: {}, so its link is left out", error.message);
                        self.warnings.push(Code::LikelyMistake.at(None, message));
                    }
                    Err(error) => return Err(error.at(location)),
                }
            }
            let all: BTreeSet<End> = sides.iter().flatten().copied().collect();
            let seen = all.iter().cartesian_product(unread);
            self.sightings.extend(seen.map(|(&end, name)| Sighting { end, name: name.into(), place: None }));
            let conflict = |message, hint| Err(Error::of(Code::Conflict, message).at(location).hint(hint));
            let is_repeated = |end: &End| link_of.insert(*end, all.clone()).is_some_and(|other| other != all);
            if all.len() < sides.iter().map(Vec::len).sum() || all.iter().any(is_repeated) {
                return conflict(
                    "a port of this link is linked twice",
                    "list all the ports of a shared segment in one link",
                );
            }
            if !sides.iter().map(Vec::len).all_equal() {
                return conflict("the ends of this link differ in their number of ports", ONE_BY_ONE);
            }
            let others = sides.iter().skip(usize::from(sides.len() > 1));
            claims.extend(others.flat_map(|far| sides[0].iter().zip(far)).map(|(&near, &far)| ([near, far], None)));
        }
        self.accept(claims);
        Ok(())
    }

    /// At the very end of a file, `Gi0/1` may be what is left of `Gi0/12`. The far device's own listing settles it, and
    /// so does a subnet that both ports are on.
    fn refuse_cut_ports(&self, heard: &[Vec<Neighbour>]) -> Result<(), Diagnostic> {
        let rows = heard.iter().enumerate().flat_map(|(near, rows)| rows.iter().map(move |row| (near, row)));
        for (near, row) in rows.filter(|(_, row)| row.may_be_cut) {
            let Some((far, port)) = self.find_heard(row) else { continue };
            let name = full_interface_name(&port);
            let ports = |device: DeviceId| self.nodes[device].ports.iter().map(|(_, info)| info);
            let could_be_longer = self.find(far, &port).is_err_and(|error| !error.is_shut_down)
                || ports(far).any(|other| other.name.len() > name.len() && other.name.starts_with(&name));
            let subnets = |device, name| {
                ports(device).filter(move |port| same_interface(&port.name, name)).flat_map(|port| &port.subnets)
            };
            let is_confirmed = subnets(far, &port).any(|subnet| subnets(near, &row.local_port).contains(subnet))
                || heard[far].iter().any(|back| {
                    same_interface(&back.local_port, &port)
                        && self.find_heard(back).is_some_and(|(heard, _)| heard == near)
                });
            if could_be_longer && !is_confirmed {
                let problem =
                    Code::LossyCapture.at(row.place, "the file stops within this row, whose port may be cut short");
                return Err(problem.hint("capture the neighbours again, or add a line end if the row is whole"));
            }
        }
        Ok(())
    }

    fn add_neighbours(&mut self, heard: &[Vec<Neighbour>]) {
        let mut open = Claims::new();
        for discovery in [Discovery::Cdp, Discovery::Lldp] {
            let mut claims = Claims::new();
            for (device, neighbours) in heard.iter().enumerate() {
                for neighbour in neighbours.iter().filter(|row| row.discovery == discovery) {
                    let far = self.find_heard(neighbour).map_or(Ok(vec![]), |(far, port)| self.find(far, &port));
                    let sides = [self.find(device, &neighbour.local_port), far];
                    self.note_unread(sides.each_ref(), &neighbour.device, Some(neighbour.place));
                    self.claim(sides.map(|side| (side, neighbour.place)), &mut claims);
                }
            }
            // An unread device on a port doesn't rule out that the other protocol hears a device there.
            let (unread, links): (Claims, Claims) = claims.into_iter().partition(|([near, far], _)| near == far);
            open.extend(unread);
            self.accept(links);
        }
        self.accept(open);
    }

    /// Remembers the near ports of a link whose far end is on no device that was read.
    fn note_unread(&mut self, sides: [&Side; 2], name: &str, place: Option<Place>) {
        if let [Ok(near), Ok(far)] = sides
            && far.is_empty()
        {
            self.sightings.extend(near.iter().map(|&end| Sighting { end, name: name.into(), place }));
        }
    }

    /// A neighbour gives its name with a domain or a serial number, and a table may cut it off.
    fn find_heard(&self, neighbour: &Neighbour) -> Option<(DeviceId, String)> {
        let name = neighbour.device.split('(').next().unwrap_or_default();
        let mut shorter = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
        shorter.find_map(|name| find_owner(&self.nodes, name, &neighbour.port)).or_else(|| {
            let starts_so =
                |node: &&Node| node.name.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
            let device = self.nodes.iter().positions(starts_so).exactly_one().ok()?;
            (name.len() == neighbour.name_width).then(|| (device, neighbour.port.clone()))
        })
    }

    fn find_named(&self, end: &NamedEnd, file: FileId, devices: &[NamedDevice], sources: &Sources) -> (Side, Place) {
        let by_config = || {
            let path = resolve(sources.file(file).folder(), end.config.as_deref()?)?;
            let owner =
                devices.iter().position(|device| device.files.iter().any(|&own| sources.file(own).name == path));
            Some((owner?, end.port.clone()))
        };
        let side = by_config().or_else(|| find_owner(&self.nodes, &end.device, &end.port)).map(|(device, port)| {
            // A vendor may take `eth1` as short for Ethernet1, so what the image calls it comes first.
            let tried = end.aliases.iter().chain([&port]).map(|name| self.find(device, name));
            tried.min_by_key(|side| side.as_ref().err().map(|error| !error.is_shut_down)).unwrap_or(Ok(vec![]))
        });
        (side.unwrap_or(Ok(vec![])), Place { file, line: end.line })
    }

    fn find(&self, device: DeviceId, port: &str) -> Side {
        let node = self.nodes[device];
        let ends = ends_of(node, find_on(node, device, port)?);
        if ends.is_empty() {
            let message = format!("{}:{port} is no physical port", node.name);
            return Err(PortError::new(message, "name the port that the cable is in".into()));
        }
        Ok(ends)
    }

    fn claim(&mut self, sides: [(Side, Place); 2], claims: &mut Claims) {
        let place = sides[0].1;
        let [near, far] = sides.map(|(side, place)| match side {
            Ok(ends) => Some(ends),
            Err(error) => {
                let warning = Code::LikelyMistake.at(place, format!("a link is left out: {}", error.message));
                self.warnings.push(if error.is_shut_down { warning } else { warning.hint(error.hint) });
                error.is_shut_down.then(Vec::new)
            }
        });
        let Some((near, far)) = near.zip(far) else { return };
        if near.len() == far.len() {
            claims.extend(near.into_iter().zip(far).map(|(near, far)| ([near, far], Some(place))));
        } else if near.is_empty() || far.is_empty() {
            claims.extend(near.into_iter().chain(far).map(|end| ([end, end], Some(place))));
        } else {
            let message = "a link is left out: its ends differ in their number of ports";
            self.warnings.push(Code::Conflict.at(place, message).hint(ONE_BY_ONE));
        }
    }

    /// Takes all that one source says of the ports that no earlier source has named.
    fn accept(&mut self, claims: Claims) {
        let sorted = claims.into_iter().map(|([near, far], place)| ([near.min(far), near.max(far)], place));
        let (new, old): (Claims, Claims) =
            sorted.unique_by(|claim| claim.0).partition(|(ends, _)| !ends.iter().any(|end| self.taken.contains(end)));
        for (ends, place) in old {
            let partners = |end: End| self.links.iter().filter(move |link| link.contains(&end)).flatten();
            let is_known =
                || self.links.contains(&ends) || partners(ends[0]).any(|end| partners(ends[1]).contains(end));
            if ends[0] != ends[1] && !is_known() {
                let [near, far] = ends.map(|end| self.nodes[end.device].end_name(end.port));
                let message = format!("a link is overruled: another source links {near} or {far} differently");
                self.warnings.push(Code::Conflict.at(place, message).hint("remove whichever is out of date"));
            }
        }
        self.taken.extend(new.iter().flat_map(|claim| claim.0));
        self.links.extend(new.into_iter().map(|claim| claim.0));
    }
}
