//! Compares the routers with what was written for them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::Migration;
use super::bridge::Bridge;
use crate::diff::diff;
use crate::error::Error;
use crate::options::Options;
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;

#[derive(Serialize)]
pub(super) struct Protection {
    /// Of the comparison between edge ports, with any one link down.
    pub verdict: Option<Verdict>,
    pub protected_routes: usize,
    pub unprotected_routes: usize,
    pub failures: Vec<Failure>,
    /// Why some states could not be decided.
    pub undecided: Vec<String>,
}

/// A link whose failure the bridges take otherwise than the routers did, with one difference.
#[derive(Serialize)]
pub(super) struct Failure {
    pub down: String,
    pub differences: usize,
    pub kind: String,
    pub at: String,
    pub example: String,
}

pub(super) fn as_json(report: &Report) -> Value {
    serde_json::from_str(&report.to_json()).unwrap_or_default()
}

pub(super) fn prove(
    routers: &Snapshot,
    bridges: &Snapshot,
    migration: &Migration,
    options: &Options,
) -> Result<Report, Error> {
    // Standby buckets leave a comparison open unless it is about one state of the links.
    diff(routers, bridges, &Options { failures: migration.protect.then(|| "0".into()), ..options.clone() })
}

/// A backup path may be longer than the one that routing would find, so the TTL is left out.
pub(super) fn protection(
    routers: &Snapshot,
    written: &Snapshot,
    bridges: &[Bridge],
    options: &Options,
) -> Result<Protection, Error> {
    let mut options = Options { end_to_end: true, failures: Some("1".into()), ..options.clone() };
    options.ignore.push("ttl".into());
    let report = diff(routers, written, &options)?;
    let json = as_json(&report);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut failures = BTreeMap::new();
    for difference in json["differences"].as_array().into_iter().flatten() {
        let failure = failures.entry(text(&difference["down"][0])).or_insert_with_key(|down| Failure {
            down: down.clone(),
            differences: 0,
            kind: text(&difference["kind"]),
            at: format!("{}:{}", text(&difference["device"]), text(&difference["in_port"])),
            example: text(&difference["example"]),
        });
        failure.differences += 1;
    }
    let standbys = || bridges.iter().flat_map(|bridge| &bridge.settled.standbys);
    Ok(Protection {
        verdict: report.verdict(),
        protected_routes: standbys().filter(|it| it.backup.is_some()).count(),
        unprotected_routes: standbys().filter(|it| it.backup.is_none()).count(),
        failures: failures.into_values().collect(),
        undecided: json["undecided"].as_array().into_iter().flatten().map(|open| text(&open["why"])).unique().collect(),
    })
}
