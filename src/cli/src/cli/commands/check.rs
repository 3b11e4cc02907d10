use std::path::PathBuf;

use clap::{Args, ValueEnum};
use samefate_analysis::error::Error;
use samefate_analysis::options::{Options, Severity};
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate check configs
  samefate check configs --policy policy.yaml --fail-on error";

/// Find dead lines, undefined names, loops, black holes and broken policies
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// A file, a folder or a samefate.yaml
    snapshot: PathBuf,
    /// Check the policies in this YAML file too
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Fail if a finding is this severe, or more
    #[arg(long, value_name = "SEVERITY", value_enum, ignore_case = true, default_value_t = FailOn::Warning)]
    fail_on: FailOn,
    /// Write the examples to this file as frames, to replay in a lab
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Note,
}

impl Check {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        (options.policy, options.wants_examples) = (self.policy, self.pcap.is_some());
        options.fail_on = match self.fail_on {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
            FailOn::Note => Severity::Note,
        };
        let answer = samefate_analysis::check::check(&Snapshot::open(self.snapshot)?, &options)?;
        if let Some(path) = &self.pcap {
            samefate_report::replay::write_pcap(path, &answer.examples, &options.watch)?;
        }
        samefate_report::check::report(answer, rendering)
    }
}
