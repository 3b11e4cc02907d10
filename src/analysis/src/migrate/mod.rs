//! `migrate`: writes each router as an OpenFlow bridge, and proves that what it wrote gives the same fates.

mod bridge;
mod duties;
mod files;
mod folder;
mod proof;
mod routers;
mod text;

use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_hsa::with_deep_stacks;
use serde::Serialize;

use crate::device::read_devices;
use crate::error::Error;
use crate::notes;
use crate::options::{Options, word_names};
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use bridge::Bridge;
use folder::Folder;

/// The flags that only `migrate` has.
#[derive(Clone, Debug, Default)]
pub struct Migration {
    /// `--out`.
    pub out: PathBuf,
    /// `--force`.
    pub force: bool,
    /// `--allow-undefined`.
    pub allow_undefined: bool,
    /// `--protect`.
    pub protect: bool,
}

#[derive(Serialize)]
struct Migrated {
    verdict: Verdict,
    ignored: Vec<&'static str>,
    out: String,
    devices: Vec<bridge::Summary>,
    /// The report of `diff`.
    proof: serde_json::Value,
    protection: Option<proof::Protection>,
    duties: Vec<duties::Duty>,
    notes: Vec<String>,
}

/// Writes the folder whatever the verdict, but its script loads only a proved bridge without being told twice.
pub fn migrate(snapshot: &Snapshot, migration: &Migration, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        if options.apply.is_some() {
            return Err(Error::new("migrate reads the files as they are").at("--apply").hint("edit the config first"));
        }
        let mut options = options.clone();
        options.ignore.extend(options.ignore.is_empty().then(|| "control".into()));
        let (options, ignored) = (&options, word_names(&options.coverage()?.ignored));
        snapshot.refuse_lost_configs()?;
        let folder = Folder::beside(migration, snapshot)?;
        let sources = Sources::new(&[snapshot], options)?;
        let mut devices = read_devices(snapshot, 0, &sources)?;
        let (routers, links) = routers::prepare(snapshot, &mut devices, migration, (&sources, options))?;
        let bridges: Vec<_> = routers.into_par_iter().map(|router| Bridge::of(router, &sources)).collect();
        let mut bridges: Vec<Bridge> = bridges.into_iter().try_collect()?;
        if !migration.allow_undefined {
            bridge::refuse_undefined(&bridges, &sources)?;
        }
        files::write_snapshot(&folder, &mut bridges, &links)?;

        let written = folder.snapshot()?;
        let proof = proof::prove(snapshot, &written, migration, options)?;
        let verdict = proof.verdict().unwrap_or(Verdict::Inconclusive);
        let protection = (migration.protect && verdict == Verdict::Equivalent)
            .then(|| proof::protection(snapshot, &written, &bridges, options))
            .transpose()?;
        files::write_scripts(&folder, &bridges, verdict == Verdict::Equivalent)?;
        folder.publish()?;

        let warnings = bridges.iter().flat_map(|it| it.pipeline.warnings().iter().cloned()).collect_vec();
        let warnings = notes::warnings(&warnings, &sources, options);
        let migrated = Migrated {
            verdict,
            ignored,
            out: migration.out.display().to_string(),
            devices: bridges.iter().map(Bridge::summary).collect(),
            proof: proof::as_json(&proof),
            protection,
            duties: duties::list(&bridges, &sources),
            notes: [bridge::notes(&bridges), warnings.clone()].concat(),
        };
        let text = text::write(&migrated, &proof, options);
        Ok(Report::new(Some(verdict), text, migrated, warnings))
    })
}
