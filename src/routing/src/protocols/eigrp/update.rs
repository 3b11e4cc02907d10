//! What one EIGRP neighbour makes of another's route.

use std::net::IpAddr;

use ipnet::Ipv4Net;
use samefate_device::routing::policy::{Attributes, PolicyChain, Subject};
use samefate_device::routing::{Eigrp, EigrpInterface, EigrpMetric, RouteKind};

use super::graph::Graph;
use crate::links::{Links, Routers};
use crate::solver::{Adjacency, Hop};

/// How a process came by a route, which tells whether it announces that route as a stub.
#[derive(Clone, Copy, PartialEq)]
pub enum Provenance {
    Connected,
    Static,
    Redistributed,
    Summary,
    Learnt,
}

/// A route in the topology table of a process.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub metric: EigrpMetric,
    pub is_external: bool,
    pub provenance: Provenance,
    pub tag: u32,
    /// The id of the router that brought it into the autonomous system.
    pub originator: u32,
    pub hop_count: u8,
    pub hops: Vec<Hop>,
    pub support: Links,
}

/// A route as one neighbour offers it, without its next hop and its links.
pub struct Offer {
    pub entry: Entry,
    /// The receiver's composite metrics: that of the whole path, and that which the neighbour reports.
    pub composite: u64,
    pub reported: u64,
    pub next_hop: IpAddr,
    /// Split horizon keeps the neighbour from sending it.
    pub is_withheld: bool,
}

impl Entry {
    pub fn own(eigrp: &Eigrp, metric: EigrpMetric, provenance: Provenance) -> Entry {
        let (originator, hops, support) = (eigrp.router_id, vec![], Links::new());
        Entry { metric, is_external: false, provenance, tag: 0, originator, hop_count: 0, hops, support }
    }

    pub fn kind(&self) -> RouteKind {
        if self.is_external { RouteKind::EigrpExternal } else { RouteKind::EigrpInternal }
    }
}

impl Offer {
    /// An internal route beats an external one, whatever their metrics.
    pub fn rank(&self) -> (bool, u64) {
        (self.entry.is_external, self.composite)
    }
}

/// The updates that one instance sends to one neighbour.
pub struct Update<'a> {
    sender: &'a Eigrp,
    receiver: &'a Eigrp,
    sending: &'a EigrpInterface,
    receiving: &'a EigrpInterface,
    link: EigrpMetric,
    pub adjacency: &'a Adjacency,
}

impl<'a> Update<'a> {
    pub fn new(graph: &'a Graph, routers: &'a Routers, sender: usize, adjacency: &'a Adjacency) -> Update<'a> {
        let [sender, hearer] = [sender, adjacency.from].map(|instance| &graph.instances[instance]);
        let (sender, receiver) = (sender.settings(routers), hearer.settings(routers));
        let (sending, receiving) =
            (&sender.interfaces[adjacency.settings[1]], &receiver.interfaces[adjacency.settings[0]]);
        Update { sender, receiver, sending, receiving, link: hearer.link_metrics[adjacency.interface], adjacency }
    }

    /// Whether the prefix goes out as a summary.
    pub fn summarises(&self, prefix: Ipv4Net) -> bool {
        self.sending.summaries.iter().any(|summary| summary.prefix == prefix)
    }

    /// Whether the sender is a stub that keeps all that it has learnt to itself.
    pub fn ends_at_stub(&self) -> bool {
        self.sender.stub.as_ref().is_some_and(|stub| stub.leaks.is_none())
    }

    /// Returns `None` if the route is not sent, or is refused.
    pub fn offer(&self, prefix: Ipv4Net, route: &Entry) -> Option<Offer> {
        let metric = self.sender.table_metric(self.sender.composite(route.metric)?);
        let subject = Subject { metric, hops: &route.hops, ..Subject::bare(prefix, route.kind()) };
        let start = |tag| Attributes { tag, ..Attributes::default() };
        let leaks = |leaks: &Option<PolicyChain>| {
            leaks.as_ref().and_then(|map| subject.through(map, start(route.tag))).is_some()
        };
        if !self.is_sent(prefix, route, &leaks) || self.is_own(route) || route.hop_count >= self.receiver.max_hops {
            return None;
        }
        let sent = subject.through(&self.sending.export, start(route.tag))?;
        let offset = |by: &Eigrp, attributes: &Attributes| u64::from(attributes.metric.unwrap_or(0)) * by.delay_unit();
        let longer =
            |metric: EigrpMetric, delay: u64| EigrpMetric { delay: metric.delay.saturating_add(delay), ..metric };
        let reported = longer(route.metric, offset(self.sender, &sent));

        let is_sent_back = |hop: &&Hop| hop.interface() == Some(&self.sending.interface);
        let way_back = route.hops.iter().find(is_sent_back);
        let kept = way_back.and_then(Hop::next_hop).filter(|_| self.sending.keeps_next_hop);
        let next_hop = kept.map_or(self.adjacency.next_hop, IpAddr::from);
        let hops = [Hop::Neighbour(self.adjacency.interface, next_hop)];
        let metric = self.receiver.table_metric(self.receiver.composite(reported.plus(self.link))?);
        let received = Subject { metric, hops: &hops, ..subject }.through(&self.receiving.import, start(sent.tag))?;
        let reported = longer(reported, offset(self.receiver, &received));

        let entry = Entry {
            metric: reported.plus(self.link),
            provenance: Provenance::Learnt,
            tag: received.tag,
            hop_count: route.hop_count + 1,
            hops: vec![],
            support: Links::new(),
            ..*route
        };
        // A redistributed route was not learnt on its exit, so split horizon lets it pass.
        let is_redistributed = route.is_external && route.provenance != Provenance::Learnt;
        Some(Offer {
            composite: self.receiver.composite(entry.metric)?,
            reported: self.receiver.composite(reported)?,
            is_withheld: self.sending.split_horizon && way_back.is_some() && !is_redistributed,
            next_hop,
            entry,
        })
    }

    /// Whether the sender's summaries, and its being a stub, let the route out.
    fn is_sent(&self, prefix: Ipv4Net, route: &Entry, leaks: &dyn Fn(&Option<PolicyChain>) -> bool) -> bool {
        let summaries = self.sending.summaries.iter();
        let mut covering =
            summaries.filter(|summary| summary.prefix != prefix && summary.prefix.contains(&prefix)).peekable();
        let is_hidden = route.provenance != Provenance::Summary
            && covering.peek().is_some()
            && !covering.any(|summary| leaks(&summary.leaks));
        let Some(stub) = &self.sender.stub else { return !is_hidden };
        let is_listed = match route.provenance {
            Provenance::Connected => stub.connected || route.is_external && stub.redistributed,
            Provenance::Static => stub.statics || route.is_external && stub.redistributed,
            Provenance::Redistributed => stub.redistributed,
            Provenance::Summary => stub.summaries,
            Provenance::Learnt => false,
        };
        !is_hidden && (is_listed || leaks(&stub.leaks))
    }

    /// Whether the receiver takes the route for one that it originated itself.
    fn is_own(&self, route: &Entry) -> bool {
        route.originator == self.receiver.router_id && (route.is_external || self.receiver.checks_internal_ids)
    }
}
