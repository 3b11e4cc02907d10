use std::path::PathBuf;

use clap::Args;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::protocol::{Drawing, ProtocolQuestion, list_models, protocol};
use samefate_analysis::snapshot::Snapshot;
use samefate_report::protocol::{list_report, report};
use samefate_report::{Rendering, Report};

const EXAMPLES: &str = "Examples:
  samefate protocol --list
  samefate protocol aodv --set A1=false --property loop_free
  samefate protocol rip --network configs --down R1:Gi0/1";

/// Check a model of a protocol in every order of events
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Protocol {
    /// A name from --list, or a model's file
    #[arg(required_unless_present = "list")]
    model: Option<String>,
    /// Give one of the model's parameters a value
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Check only this property
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// List the built-in models, or MODEL alone, with their parameters and properties
    #[arg(long, conflicts_with_all = ["print", "property", "network"])]
    list: bool,
    /// Print the model's source, and check nothing
    #[arg(long)]
    print: bool,
    /// Stop after this many states. With --network it is for each prefix, and a million by default
    #[arg(long, value_name = "COUNT")]
    max_states: Option<u64>,
    /// For rip: take the routers, links and split horizon from this snapshot
    #[arg(long, value_name = "SNAPSHOT", requires = "down")]
    network: Option<PathBuf>,
    /// With --network: the port whose link fails
    #[arg(long, value_name = "DEVICE:PORT", requires = "network")]
    down: Vec<String>,
    #[arg(skip)]
    pub drawing: Option<Drawing>,
}

impl Protocol {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        options.down = self.down;
        let Protocol { model, set, property: properties, print, max_states, drawing, .. } = self;
        let network = self.network.map(Snapshot::open).transpose()?;
        let question = ProtocolQuestion { model, set, properties, print, max_states, network, drawing };
        if self.list {
            return list_models(&question).map(list_report);
        }
        Ok(report(protocol(&question, &options)?, drawing, rendering))
    }
}
