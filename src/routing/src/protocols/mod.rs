//! The routing protocols. A new one is a module here and a line in [`all`].

mod bgp;
mod classful;
mod eigrp;
mod link;
mod local;
mod ospf;
mod redistribution;
pub mod rip;

use std::sync::Arc;

pub use self::bgp::Peerings;
use crate::links::Routers;
use crate::solver::RoutingProtocol;

/// The protocols, in the order in which they make their offers. A distance-vector protocol passes on only the routes that
/// win in its router's table, so it comes after those that could beat it.
pub fn all(routers: &mut Routers) -> Vec<Arc<dyn RoutingProtocol>> {
    vec![
        Arc::new(local::LocalRoutes::new(routers)),
        Arc::new(ospf::OspfProtocol::new(routers)),
        Arc::new(bgp::Peerings::new(routers)),
        Arc::new(eigrp::EigrpProtocol::new(routers)),
        Arc::new(rip::RipProtocol::new(routers)),
    ]
}
