use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate reach configs --from R3:Gi0/0 --to R1:Gi0/0 --failures 1";

/// In which states of the links does this traffic arrive?
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Reach {
    /// A file, a folder or a samefate.yaml
    snapshot: PathBuf,
    /// Where the traffic comes in
    #[arg(long, value_name = "DEVICE:PORT")]
    from: String,
    /// Where it should leave. Without this, list where it gets
    #[arg(long, value_name = "DEVICE:PORT")]
    to: Option<String>,
    /// In ovs-ofctl syntax: tcp,tp_dst=80. By default, from the hosts of one subnet to those of the other
    #[arg(long, value_name = "MATCH")]
    packets: Option<String>,
    /// Cover every state with at most this many links down
    #[arg(long, value_name = "K|all")]
    failures: Option<String>,
    /// Take this port's link down in every state
    #[arg(long, value_name = "DEVICE:PORT")]
    down: Vec<String>,
    /// It is enough that a packet arrives on one of its equal-cost paths
    #[arg(long)]
    any_path: bool,
    /// Ask the opposite: that none of the traffic gets through
    #[arg(long, conflicts_with = "any_path")]
    blocked: bool,
    /// Give bounds on availability, if each link fails by itself with this probability
    #[arg(long, value_name = "P")]
    link_failure_probability: Option<f64>,
    /// Write the examples to this file as frames, to replay in a lab
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
}

impl Reach {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        (options.packets, options.failures, options.down) = (self.packets, self.failures, self.down);
        (options.any_path, options.blocked) = (self.any_path, self.blocked);
        (options.link_failure_probability, options.wants_examples) =
            (self.link_failure_probability, self.pcap.is_some());
        let snapshot = Snapshot::open(self.snapshot)?;
        let answer = samefate_analysis::reach::reach(&snapshot, &self.from, self.to.as_deref(), &options)?;
        if let Some(path) = &self.pcap {
            samefate_report::replay::write_pcap(path, &answer.examples, &options.watch)?;
        }
        samefate_report::reach::report(answer, rendering)
    }
}
