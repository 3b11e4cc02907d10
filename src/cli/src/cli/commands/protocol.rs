use std::path::PathBuf;

use clap::Args;

use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::protocol::{Drawing, Inquiry};
use samefate_analysis::report::Report;
use samefate_analysis::snapshot::Snapshot;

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
    pub fn answer(self, mut options: Options) -> Result<Report, Error> {
        options.down = self.down;
        let inquiry = Inquiry {
            model: self.model,
            settings: self.set,
            properties: self.property,
            prints: self.print,
            max_states: self.max_states,
            network: self.network.map(Snapshot::open).transpose()?,
            drawing: self.drawing,
        };
        if self.list {
            samefate_analysis::protocol::list_models(&inquiry)
        } else {
            samefate_analysis::protocol::protocol(&inquiry, &options)
        }
    }
}
