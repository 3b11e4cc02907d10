//! Lowers a device to stages.
//!
//! A frame meets its port and tag, then bridging, the inbound list and features, one shared stage for its route table,
//! the outbound features and list, and last the framing for its next hop.

mod acl;
mod bridge_domains;
mod checkpoints;
mod classes;
mod connections;
mod crypto;
mod dynamic_nat;
mod egress;
mod entries;
mod feature_order;
mod feature_settings;
mod guards;
mod host_checks;
mod ingress;
mod inspection;
mod lists;
mod lowering;
mod nat;
mod nat_terms;
mod opaque_lines;
mod parts;
mod passing_lines;
mod policy_routing;
mod ports;
mod probes;
mod questions;
mod reflexive;
mod relay;
mod routing;
mod source_check;
mod static_nat;
mod switch;
mod switching;
#[cfg(test)]
mod tests;
mod zones;

pub use ports::sockets;
use samefate_hsa::{Diagnostic, Pipeline};

use crate::device::Device;
use lowering::Lowering;

impl Device {
    /// Lowers the device to stages. Its ports are those of [`ports`](Self::ports), in that order, then a control port for
    /// each guarded way into the device. After [`reconcile`](crate::reconcile), both sides have those in one order.
    pub fn lower(&self) -> Result<Pipeline, Diagnostic> {
        let mut lowering = Lowering::new(self);
        lowering.declare_ports();
        lowering.place_opaque_lines();
        lowering.fill_entries();
        lowering.set_aside_zone_policies();
        lowering.set_aside_inspection_tuning();
        lowering.add_guard_ports();
        lowering.warn_of_missing_lists();
        lowering.builder.finish()
    }
}
