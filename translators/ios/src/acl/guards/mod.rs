//! Reads which sources may reach each management service. A line that isn't read here stays opaque.

mod services;
mod snmp;
pub mod vty;

use std::collections::BTreeMap;

use samefate_device::acl::Acl;
use samefate_device::guards::Guards;
use samefate_syntax::Statement;

/// Runs a global line. Returns whether the line is now modelled in full.
pub fn run(guards: &mut Guards, line: Statement) -> bool {
    vty::run_header(&mut guards.vtys, line);
    if let Some(grant) = line.stating(line.text).and_then(snmp::grant) {
        services::add_grant(&mut guards.services, "snmp", grant, line.place);
        if line.after("snmp[-server] u[ser]").is_some() {
            return true;
        }
    }
    services::run(&mut guards.services, line).or_else(|| snmp::run(&mut guards.snmp, line)).is_some()
}

/// Adds the defaults of IOS, once every line and list has been read.
pub fn finish(guards: &mut Guards, acls: &BTreeMap<String, Acl>) {
    vty::add_built_in(&mut guards.vtys);
    services::add_defaults(&mut guards.services);
    guards.snmp.digest_sources(acls);
}
