//! Reads which sources may reach each management service. A line that isn't read here stays opaque.

mod services;
mod snmp;
mod vty;

use std::collections::BTreeMap;

use samefate_device::acl::Acl;
use samefate_device::guards::Guards;
use samefate_hsa::Place;

use crate::words::after;

/// Runs a global line. Returns whether the line is now modelled in full.
pub fn run(guards: &mut Guards, line: &str, place: Place) -> bool {
    let negation = after(line, "no");
    let (line, is_on) = (negation.unwrap_or(line), negation.is_none());
    vty::run_header(&mut guards.vtys, line, is_on);
    if is_on && let Some(grant) = snmp::grant(line) {
        services::add_grant(&mut guards.services, "snmp", grant, place);
        if after(line, "snmp[-server] u[ser]").is_some() {
            return true;
        }
    }
    services::run(&mut guards.services, line, is_on, place).is_some()
        || snmp::run(&mut guards.snmp, line, is_on, place).is_some()
}

/// Runs a line of a block. Returns whether the line is now modelled in full.
pub fn run_under(guards: &mut Guards, header: &str, line: &str, place: Place) -> bool {
    vty::run(&mut guards.vtys, header, line, place)
}

/// Adds the defaults of IOS, once every line and list has been read.
pub fn finish(guards: &mut Guards, acls: &BTreeMap<String, Acl>) {
    vty::add_built_in(&mut guards.vtys);
    services::add_defaults(&mut guards.services);
    guards.snmp.digest_sources(acls);
}
