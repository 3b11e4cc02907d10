use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate routes configs --down R1:Gi0/1";

/// Print the converged route tables
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Routes {
    /// A file, a folder or a samefate.yaml
    snapshot: PathBuf,
    /// Take this port's link down, at both ends
    #[arg(long, value_name = "DEVICE:PORT")]
    down: Vec<String>,
}

impl Routes {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        options.down = self.down;
        let answer = samefate_analysis::routes::routes(&Snapshot::open(self.snapshot)?, &options)?;
        Ok(samefate_report::routes::report(answer, rendering))
    }
}
