use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_analysis::trace::{trace, trace_batch};
use samefate_report::trace::{batch_report, report};
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate trace r1.cfg --at Gi0/0 --packet tcp,nw_dst=10.1.0.10,tp_dst=443";

/// What happens to this packet, and why?
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Trace {
    /// A file, a folder or a samefate.yaml
    snapshot: PathBuf,
    /// Where the packet arrives
    #[arg(long, value_name = "[DEVICE:]PORT", required = true)]
    at: Option<String>,
    /// In ovs-ofctl syntax: tcp,nw_src=10.0.0.1,nw_dst=10.0.1.1,tp_dst=80
    #[arg(long, required = true)]
    packet: Option<String>,
    /// Take this port's link down, at both ends
    #[arg(long, value_name = "DEVICE:PORT")]
    down: Vec<String>,
    /// For the project's tests: read a port and a packet from each line of standard input
    #[arg(long, hide = true, conflicts_with_all = ["at", "packet", "down"])]
    batch: bool,
}

impl Trace {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        options.down = self.down;
        let snapshot = Snapshot::open(self.snapshot)?;
        Ok(match self.at.zip(self.packet) {
            Some((at, packet)) => report(trace(&snapshot, &at, &packet, &options)?, rendering),
            None => batch_report(trace_batch(&snapshot, std::io::stdin(), &options)?),
        })
    }
}
