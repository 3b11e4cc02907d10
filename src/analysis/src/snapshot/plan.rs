//! Which files of a snapshot make which devices.

use ipnet::IpNet;
use samefate_device::translator::Translator;

/// How to make devices from some of the files, which are given by their places in the list.
#[derive(Clone, Debug)]
pub struct Plan {
    /// `None` if the files are left to say.
    pub name: Option<String>,
    pub translator: &'static dyn Translator,
    pub shape: Shape,
    pub wires: Vec<[String; 2]>,
    pub port_names: Vec<(String, String)>,
    pub macs: Vec<(String, u64)>,
    /// The MAC of each interface of the router that a bridge replaces.
    pub router_macs: Vec<(String, u64)>,
    pub subnets: Vec<(String, IpNet)>,
    pub pairs: Vec<(String, String)>,
    /// The version of the protocol that the bridges' controller speaks.
    pub controller_version: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Router(Vec<usize>),
    /// Bridges that are wired together become one device.
    Switches {
        bridges: Vec<Bridge>,
        wiring: Vec<usize>,
    },
}

#[derive(Clone, Debug)]
pub struct Bridge {
    pub name: String,
    pub files: Vec<usize>,
}

impl Plan {
    pub(super) fn new(name: Option<String>, translator: &'static dyn Translator, shape: Shape) -> Plan {
        Plan {
            name,
            translator,
            shape,
            wires: vec![],
            port_names: vec![],
            macs: vec![],
            router_macs: vec![],
            subnets: vec![],
            pairs: vec![],
            controller_version: None,
        }
    }

    pub fn files(&self) -> Vec<usize> {
        match &self.shape {
            Shape::Router(files) => files.clone(),
            Shape::Switches { bridges, wiring } => {
                bridges.iter().flat_map(|bridge| &bridge.files).chain(wiring).copied().collect()
            }
        }
    }
}
