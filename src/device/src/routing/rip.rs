//! The settings of RIP version 2.

use ipnet::Ipv4Net;
use samefate_hsa::Source;

use super::policy::{PolicyChain, Redistribution};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rip {
    pub interfaces: Vec<RipInterface>,
    pub redistributions: Vec<Redistribution>,
    pub originates_default: bool,
    /// A subnet is announced to another classful network as its own classful network.
    pub auto_summary: bool,
    pub timers: RipTimers,
    pub distance: u8,
    pub max_paths: usize,
    pub source: Source,
}

/// All times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RipTimers {
    pub update: u32,
    pub invalid: u32,
    pub holddown: u32,
    pub flush: u32,
}

impl Default for RipTimers {
    fn default() -> RipTimers {
        RipTimers { update: 30, invalid: 180, holddown: 180, flush: 240 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RipInterface {
    pub interface: usize,
    pub prefixes: Vec<Ipv4Net>,
    /// It listens, but sends nothing.
    pub is_passive: bool,
    pub split_horizon: bool,
    /// A digest of the authentication, which neighbours must agree on.
    pub key: Option<u64>,
    /// The seconds between its updates, if they are not those of the process.
    pub update_seconds: Option<u32>,
    /// The policies of both directions may add to the metric.
    pub import: PolicyChain,
    pub export: PolicyChain,
    pub summaries: Vec<Ipv4Net>,
}
