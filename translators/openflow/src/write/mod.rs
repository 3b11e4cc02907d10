//! Writes a pipeline of neutral stages as the flows and groups of one bridge.
//!
//! Each [role](samefate_hsa::Role) has a table. The stages that share one are its sections, told apart by a register.
//! What a bridge can't do is left out or sent to the controller, so only a comparison says whether the result is right.

mod arp;
mod layout;
mod patterns;
mod sections;
mod steps;
mod text;

use std::collections::BTreeSet;

use samefate_hsa::{Diagnostic, Pipeline};

pub use text::{Legend, port_list};

pub struct Written {
    pub flows: String,
    pub groups: String,
    pub flow_count: usize,
    pub group_count: usize,
    /// The IP versions for which no file gives the next hops' MACs. Such packets go to the controller.
    pub unresolved: BTreeSet<u8>,
}

/// The bridge's ports have the pipeline's numbers. Control ports are left out.
pub fn write(pipeline: &Pipeline, legend: &dyn Legend) -> Result<Written, Diagnostic> {
    let mut writer = sections::Writer::new(pipeline);
    writer.add_ports()?;
    let (flows, flow_count) = text::flows(&writer.bridge, legend)?;
    let (groups, group_count) = text::groups(&writer.bridge)?;
    Ok(Written { flows, groups, flow_count, group_count, unresolved: writer.unresolved })
}
