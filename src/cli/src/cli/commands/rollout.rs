use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate rollout main:configs configs
  samefate rollout main:configs configs --policy policy.yaml";

/// Find a safe order in which to switch the changed devices over
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Rollout {
    /// The network as it is: a folder, a samefate.yaml or REV:PATH
    before: PathBuf,
    /// The network as it is to be
    after: PathBuf,
    /// Keep the policies in this YAML file at every step
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Pair two ports
    #[arg(long, value_name = "BEFORE=AFTER")]
    port: Vec<String>,
    /// Pair ports as this file says
    #[arg(long, value_name = "FILE")]
    read_ports: Option<PathBuf>,
}

impl Rollout {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        (options.policy, options.ports, options.read_ports) = (self.policy, self.port, self.read_ports);
        let (before, after) = (Snapshot::open(self.before)?, Snapshot::open(self.after)?);
        let answer = samefate_analysis::rollout::rollout(&before, &after, &options)?;
        Ok(samefate_report::rollout::report(answer, rendering))
    }
}
