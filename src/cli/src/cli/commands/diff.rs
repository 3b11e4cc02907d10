use std::path::PathBuf;

use clap::Args;
use samefate_analysis::diff::diff;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_report::{Rendering, Report};

use super::scope::Scope;

const EXAMPLES: &str = "Examples:
  samefate diff old.cfg new.cfg
  samefate diff r1.cfg --apply change.txt";

/// Does every packet meet the same fate in both snapshots?
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// A file, a folder or a samefate.yaml: on disk, or in git as REV:PATH
    before: PathBuf,
    /// With --apply, --acl A=B or --device A=B, it is BEFORE again unless given
    after: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    /// Pass only if the differences are the changes that this file lists
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Draft a new file for --expect from the differences
    #[arg(long, value_name = "FILE", conflicts_with = "expect")]
    write_expect: Option<PathBuf>,
    /// Pair two ports
    #[arg(long, value_name = "BEFORE=AFTER")]
    port: Vec<String>,
    /// Draft the port pairing in a new file, to check and edit
    #[arg(long, value_name = "FILE")]
    write_ports: Option<PathBuf>,
    /// Pair ports as this file says
    #[arg(long, value_name = "FILE")]
    read_ports: Option<PathBuf>,
    /// Compare two access lists and nothing else: NAME, or BEFORE=AFTER
    #[arg(long, value_name = "NAME", conflicts_with_all = ["port", "write_ports", "read_ports"])]
    acl: Option<String>,
    /// Compare two networks between their edge ports only, so that their insides may differ
    #[arg(long)]
    end_to_end: bool,
    /// Compare in every state with at most this many links down
    #[arg(long, value_name = "K|all")]
    failures: Option<String>,
    /// Take this port's link down, on both sides
    #[arg(long, value_name = "DEVICE:PORT")]
    down: Vec<String>,
    /// Use only the plain composer and comparator, on every device and link state. Slower, with the same verdict
    #[arg(long)]
    no_shortcuts: bool,
    /// Write the examples to this file as frames, to replay in a lab
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
}

impl Diff {
    pub fn answer(self, mut options: Options, rendering: Rendering) -> Result<Report, Error> {
        self.scope.narrow(&mut options);
        (options.end_to_end, options.failures, options.down) = (self.end_to_end, self.failures, self.down);
        (options.ports, options.write_ports, options.read_ports) = (self.port, self.write_ports, self.read_ports);
        (options.acl, options.wants_examples, options.no_shortcuts) =
            (self.acl, self.pcap.is_some(), self.no_shortcuts);
        (options.expect, options.write_expect) = (self.expect, self.write_expect);
        let answer = if let Some(after) = self.after {
            let (before, after) = rayon::join(|| Snapshot::open(self.before), || Snapshot::open(after));
            diff(&before?, &after?, &options)?
        } else {
            require_two_sides(&options);
            let only = Snapshot::open(self.before)?;
            diff(&only, &only, &options)?
        };
        if let Some(path) = &self.pcap {
            samefate_report::replay::write_pcap(path, &answer.examples, &options.watch)?;
        }
        samefate_report::diff::report(answer, rendering)
    }
}

/// A snapshot compared with itself would pass, and prove nothing.
fn require_two_sides(options: &Options) {
    let names_two = |flag: &Option<String>| flag.as_ref().is_some_and(|names| names.contains('='));
    if options.apply.is_none() && !names_two(&options.acl) && !names_two(&options.device) {
        let message = "nothing to compare with: give AFTER, --apply FILE, --acl A=B or --device A=B\n";
        clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit();
    }
}
