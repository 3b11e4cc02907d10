use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::migrate::Migration;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate migrate old --out bridge";

/// Write routers as OpenFlow bridges, and prove that they give the same fates
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Migrate {
    /// A file, a folder or a samefate.yaml
    snapshot: PathBuf,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace the folder, with all that it holds
    #[arg(long)]
    force: bool,
    /// What the proof leaves out, as for diff [default: control]
    #[arg(long, value_name = "LIST")]
    ignore: Vec<String>,
    /// Migrate a name that is used but not defined as it acts on the router
    #[arg(long)]
    allow_undefined: bool,
    /// In a network, add loop-free backup next hops, and report the single failures that are still worse
    #[arg(long)]
    protect: bool,
}

impl Migrate {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        let Migrate { snapshot, out, force, ignore, allow_undefined, protect } = self;
        options.ignore = ignore;
        let migration = Migration { out, force, allow_undefined, protect };
        let answer = samefate_analysis::migrate::migrate(&Snapshot::open(snapshot)?, &migration, &options)?;
        Ok(samefate_report::migrate::report(answer, rendering))
    }
}
