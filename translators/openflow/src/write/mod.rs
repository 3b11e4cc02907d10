//! Writes a pipeline of neutral stages as the flows and groups of one bridge.
//!
//! Each [role](samefate_hsa::Role) has a table. The stages that share one are its sections, told apart by a register.
//! What a bridge can't do is left out or sent to the controller, so only a comparison says whether the result is right.

mod arp;
mod layout;
mod patterns;
mod ports;
mod sections;
mod state;
mod steps;
mod text;

use std::collections::BTreeSet;

use samefate_hsa::{Diagnostic, Pipeline, Place, Source};

pub use ports::port_list;

/// Leads from a flow back to its line.
pub trait Legend {
    fn cookie(&self, place: Place) -> u64;
    /// A comment of one line for the flows of this source. It holds no secrets.
    fn remark(&self, source: Source) -> String;
}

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
