//! The steps between an interface's access lists and the route lookup, in IOS's order.

use samefate_hsa::Action;

use super::Lowering;
use crate::config::Interface;
use crate::routes::Family;

/// What the features share between interfaces.
#[derive(Default)]
pub(super) struct FeatureStages {}

impl<'a> Lowering<'a> {
    /// Runs the inbound list, which is `filter`, and all else before the route lookup. `Exit` ends the packet.
    pub(super) fn on_arrival(
        &mut self,
        _interface: &'a Interface,
        _family: Family,
        filter: Vec<Action>,
    ) -> Vec<Action> {
        filter
    }

    /// Runs the outbound list, which is `filter`, and all else between lowering the TTL and framing.
    pub(super) fn on_departure(
        &mut self,
        _interface: &'a Interface,
        _family: Family,
        filter: Vec<Action>,
    ) -> Vec<Action> {
        filter
    }
}
