//! What a bridge's files fail to show. Nothing is proved about a packet that it may concern.

use std::collections::BTreeSet;

use samefate_hsa::{Code, Diagnostic, Influence, Place};

use crate::command::Filter;
use crate::lines::OutputKind;
use crate::sections::Section;
use crate::version::Version;

/// Actions that OpenFlow 1.0 has no way to print.
const NEWER_ACTIONS: [&str; 5] = ["goto_table:", "write_actions(", "clear_actions", "push_vlan:", "meter:"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Any packet may meet a flow that the dump lacks.
    AnyFlow,
    /// Every table but this one may have flows.
    TablesBesides(u8),
    /// Any flow may have more actions than it shows.
    FlowActions,
    /// Any bucket may have more actions than it shows.
    BucketActions,
    /// A group that a bucket watches may exist although no file has it.
    WatchedGroups,
    /// Nothing tells where these ports lead.
    Ports(BTreeSet<u16>),
}

#[derive(Clone, Debug)]
pub struct Loss {
    pub place: Place,
    pub extent: Extent,
    pub influence: Influence,
    what: String,
    remedy: String,
}

impl Loss {
    pub fn new(place: Place, extent: Extent, what: impl Into<String>, remedy: impl Into<String>) -> Loss {
        Loss { place, extent, influence: Influence::Decides, what: what.into(), remedy: remedy.into() }
    }

    /// The losses of a list of flows or of groups. `assumed` is the version that the bridge's controller speaks.
    pub fn of_dump(section: &Section, assumed: Option<Version>) -> impl Iterator<Item = Loss> {
        [Loss::by_filter(section), Loss::by_version(section, assumed)].into_iter().flatten()
    }

    fn by_filter(section: &Section) -> Option<Loss> {
        let (place, filter) = section.filter?;
        let (extent, what) = match (section.kind, filter) {
            (OutputKind::Flows, Filter::Table(table)) => (Extent::TablesBesides(table), "flows"),
            (OutputKind::Flows, Filter::Other) => (Extent::AnyFlow, "flows"),
            _ => (Extent::WatchedGroups, "groups"),
        };
        let what = format!("this command shows only some of the bridge's {what}");
        Some(Loss::new(place, extent, what, "dump them again with no filter"))
    }

    fn by_version(section: &Section, assumed: Option<Version>) -> Option<Loss> {
        let (place, version) = section.version.filter(|(_, version)| assumed.is_none_or(|spoken| spoken > *version))?;
        let (lost, influence) = version.losses()?;
        // A shell's alias can add the `-O` that the prompt doesn't show.
        let is_newer = |text: &str| NEWER_ACTIONS.iter().any(|action| text.contains(action));
        if place < section.place() && version == Version::OLDEST && section.lines.iter().any(|line| is_newer(line.text))
        {
            return None;
        }
        let extent = match (section.kind, influence) {
            (OutputKind::Flows, _) => Extent::FlowActions,
            // A bucket can't have a meter.
            (_, Influence::Observes) => return None,
            _ => Extent::BucketActions,
        };
        let what = format!("this dump speaks OpenFlow {version}, which leaves out {lost}");
        let remedy = format!(
            "dump with `ovs-ofctl -O OpenFlow15`, or give --assume-openflow {version} if the controller speaks that"
        );
        (!section.lines.is_empty()).then(|| Loss { influence, ..Loss::new(place, extent, what, remedy) })
    }

    pub fn why(&self) -> String {
        format!("{}; {}", self.what, self.remedy)
    }

    pub fn warning(&self) -> Diagnostic {
        Code::LossyCapture.at(self.place, &self.what).hint(&self.remedy)
    }
}
