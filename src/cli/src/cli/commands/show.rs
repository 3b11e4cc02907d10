use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

use super::scope::Scope;

const EXAMPLES: &str = "Examples:
  samefate show r1.cfg --at Gi0/0 --ignore exodus";

/// Print what a device does to every packet, as ternary rules in normal form
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Show {
    /// A file, a folder or a samefate.yaml
    snapshot: PathBuf,
    #[command(flatten)]
    scope: Scope,
    /// Only the rules of this port
    #[arg(long, value_name = "[DEVICE:]PORT")]
    at: Option<String>,
    /// Print matches, masks and rewrites as vectors of 0, 1 and X
    #[arg(long)]
    bits: bool,
}

impl Show {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        self.scope.narrow(&mut options);
        (options.at, options.bits) = (self.at, self.bits);
        let answer = samefate_analysis::show::show(&Snapshot::open(self.snapshot)?, &options)?;
        Ok(samefate_report::show::report(answer, rendering))
    }
}
