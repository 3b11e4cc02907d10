//! The other management services: NTP, HTTP, and those that are only switched on or off.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_hsa::Place;

use super::access::{AccessByFamily, CLOSED, Guard, has_list, needed_pairs, unknown};
use crate::digest::digest;

const NTP_PORTS: [&str; 4] = ["ntp-peer", "ntp-serve", "ntp-serve-only", "ntp-query-only"];
const WEB: [&str; 2] = ["http", "https"];

#[derive(Clone, Debug, Default)]
pub struct Service {
    /// Whether the config switches it on or off, and where.
    pub switch: Option<(bool, Place)>,
    /// Its lines that aren't modelled, in order. They are only compared.
    pub settings: Vec<(String, Place)>,
}

#[derive(Clone, Debug, Default)]
pub struct Services {
    /// Who may be an NTP peer, who may get the time and query, who may only get the time, and who may only query.
    pub ntp: [AccessByFamily; 4],
    /// Who may reach the `http` and `https` servers.
    pub http: AccessByFamily,
    /// The services that the config mentions.
    pub by_name: BTreeMap<&'static str, Service>,
    /// Whether each known service runs if the config doesn't say, or `None` where platforms differ.
    pub runs_by_default: BTreeMap<&'static str, Option<bool>>,
}

impl Services {
    /// Returns `None` if the answer depends on the platform, or on lines that aren't modelled.
    fn runs(&self, service: &str) -> Option<bool> {
        let stated = self.by_name.get(service).and_then(|service| service.switch).map(|(is_on, _)| is_on);
        stated.or_else(|| *self.runs_by_default.get(service)?)
    }

    fn settings(&self, service: &str) -> Vec<&String> {
        match self.by_name.get(service) {
            Some(stated) if self.runs(service) != Some(false) => stated.settings.iter().map(|(line, _)| line).collect(),
            _ => vec![],
        }
    }

    /// The guards of the services that take lists, each with whether it needs a port.
    fn guarded(&self) -> Vec<(Guard, bool)> {
        let serves_web = WEB.into_iter().any(|server| self.runs(server) != Some(false));
        let web = if serves_web { self.http.clone() } else { CLOSED };
        let mut all = vec![(Guard::new("http", vec![web]), serves_web && has_list(&self.http))];
        for (port, access) in NTP_PORTS.into_iter().zip(&self.ntp) {
            let is_needed = has_list(access) || port == NTP_PORTS[0] && self.ntp.iter().any(has_list);
            all.push((Guard::new(port, vec![access.clone()]), is_needed));
        }
        all
    }

    fn server(&self, service: &str) -> Guard {
        let (runs, settings) = (self.runs(service), self.settings(service));
        let access = match runs {
            Some(false) => CLOSED,
            Some(true) if settings.is_empty() && WEB.contains(&service) => self.http.clone(),
            Some(true) if settings.is_empty() => AccessByFamily::default(),
            _ => unknown(digest((runs, settings))),
        };
        let last_line = |stated: &Service| stated.settings.last().map(|line| line.1).or(stated.switch.map(|on| on.1));
        let place = self.by_name.get(service).and_then(last_line);
        Guard { place, ..Guard::new(&format!("{service}-server"), vec![access]) }
    }

    pub(super) fn pair([old, new]: [&Services; 2]) -> Vec<[Guard; 2]> {
        let needed = needed_pairs([old.guarded(), new.guarded()]);
        let stated = old.by_name.keys().merge(new.by_name.keys()).dedup();
        let changed =
            stated.filter(|name| (old.runs(name), old.settings(name)) != (new.runs(name), new.settings(name)));
        needed.chain(changed.map(|name| [old.server(name), new.server(name)])).collect()
    }

    pub(super) fn named(&self, port: &str) -> Option<Guard> {
        let is_known = |name: &&str| self.by_name.contains_key(name) || self.runs_by_default.contains_key(name);
        let server = port.strip_suffix("-server").filter(is_known).map(|name| self.server(name));
        server.or_else(|| self.guarded().into_iter().map(|(guard, _)| guard).find(|guard| guard.port == port))
    }
}
