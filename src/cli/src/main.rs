//! The `samefate` command.

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anstyle::AnsiColor;
use anyhow::Context;
use clap::{Args, Parser, Subcommand, ValueEnum};
use samefate::{Options, Report, Snapshot, Verdict};

const DIFFERENT: u8 = 1;
const BAD_INPUT: u8 = 2;
const INCONCLUSIVE: u8 = 3;
const MAX_WARNINGS: usize = 10;

/// Proves that two routers or switches give every packet the same fate, or shows which packets differ.
///
/// A snapshot is a Cisco IOS config, a dump of OpenFlow flows, a folder of such files, or a samefate.yaml.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 equivalent or holds, 1 different or fails, 2 bad input or usage, 3 inconclusive."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Pick one device out of a network: NAME, or BEFORE=AFTER
    #[arg(long, global = true, value_name = "NAME")]
    device: Option<String>,
    /// Run these IOS commands first, as if they were pasted in. `diff` runs them on AFTER
    #[arg(long, global = true, value_name = "FILE")]
    apply: Option<PathBuf>,
    /// Vouch for the lines that match: they are read as if blank
    #[arg(long, global = true, value_name = "REGEX")]
    ignore_line: Vec<String>,
    /// Stop a search of link states after this long, and report what it covered
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Don't cap long lists
    #[arg(long, global = true)]
    all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Does every packet meet the same fate in both snapshots?
    Diff {
        before: PathBuf,
        /// With --apply, --acl A=B or --device A=B, it is BEFORE again unless given
        after: Option<PathBuf>,
        #[command(flatten)]
        scope: Scope,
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
    },
    /// What happens to this packet, and why?
    Trace {
        snapshot: PathBuf,
        /// Where the packet arrives
        #[arg(long, value_name = "[DEVICE:]PORT")]
        at: String,
        /// In ovs-ofctl syntax: tcp,nw_src=10.0.0.1,nw_dst=10.0.1.1,tp_dst=80
        #[arg(long)]
        packet: String,
        /// Take this port's link down, at both ends
        #[arg(long, value_name = "DEVICE:PORT")]
        down: Vec<String>,
    },
    /// In which states of the links does this traffic arrive?
    Reach(Reach),
    /// Print the converged route tables
    Routes {
        snapshot: PathBuf,
        /// Take this port's link down, at both ends
        #[arg(long, value_name = "DEVICE:PORT")]
        down: Vec<String>,
    },
    /// Print what a device does to every packet, as ternary rules in normal form
    Show {
        snapshot: PathBuf,
        #[command(flatten)]
        scope: Scope,
        /// Only the rules of this port
        #[arg(long, value_name = "[DEVICE:]PORT")]
        at: Option<String>,
        /// Print matches, masks and rewrites as vectors of 0, 1 and X
        #[arg(long)]
        bits: bool,
    },
}

#[derive(Args)]
struct Reach {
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
}

#[derive(Args)]
struct Scope {
    /// Leave out any of: ttl, control, fragments, hairpin, tagged, ipv6, multicast, own-mac, mac, exodus
    #[arg(long, value_name = "LIST")]
    ignore: Vec<String>,
    /// Only the packets that match, in ovs-ofctl syntax: tcp,nw_dst=10.0.0.0/8
    #[arg(long, value_name = "MATCH")]
    packets: Option<String>,
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.trim().parse()?)?)
}

fn answer(cli: Cli) -> Result<Report, samefate::Error> {
    let mut options = Options::default();
    (options.device, options.ignore_lines, options.all) = (cli.device, cli.ignore_line, cli.all);
    (options.apply, options.timeout) = (cli.apply, cli.timeout);
    match cli.command {
        Command::Diff { before, after, scope, port, write_ports, read_ports, acl, end_to_end, failures, down } => {
            (options.end_to_end, options.failures, options.down) = (end_to_end, failures, down);
            (options.ignore, options.packets, options.ports) = (scope.ignore, scope.packets, port);
            (options.write_ports, options.read_ports, options.acl) = (write_ports, read_ports, acl);
            let Some(after) = after else {
                require_two_sides(&options);
                let only = Snapshot::open(before)?;
                return samefate::diff(&only, &only, &options);
            };
            let (before, after) = rayon::join(|| Snapshot::open(before), || Snapshot::open(after));
            samefate::diff(&before?, &after?, &options)
        }
        Command::Trace { snapshot, at, packet, down } => {
            options.down = down;
            samefate::trace(&Snapshot::open(snapshot)?, &at, &packet, &options)
        }
        Command::Reach(asked) => {
            (options.packets, options.failures, options.down) = (asked.packets, asked.failures, asked.down);
            (options.any_path, options.blocked) = (asked.any_path, asked.blocked);
            options.link_failure_probability = asked.link_failure_probability;
            samefate::reach(&Snapshot::open(asked.snapshot)?, &asked.from, asked.to.as_deref(), &options)
        }
        Command::Routes { snapshot, down } => {
            options.down = down;
            samefate::routes(&Snapshot::open(snapshot)?, &options)
        }
        Command::Show { snapshot, scope, at, bits } => {
            (options.ignore, options.packets, options.at, options.bits) = (scope.ignore, scope.packets, at, bits);
            samefate::show(&Snapshot::open(snapshot)?, &options)
        }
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

fn run(cli: Cli) -> anyhow::Result<u8> {
    let format = cli.format;
    let report = answer(cli)?;
    // Someone who sends the report elsewhere would not see the warnings in it.
    if !std::io::stdout().is_terminal() {
        report.warnings().iter().take(MAX_WARNINGS).for_each(|warning| tell(AnsiColor::Yellow, "warning", warning));
    }
    let written = match format {
        Format::Text => report.write_ansi(anstream::stdout().lock()),
        Format::Json => {
            let mut out = BufWriter::new(std::io::stdout().lock());
            report.write_json(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush())
        }
    };
    // A reader that stops early, such as `head`, does not change the verdict.
    written
        .or_else(|problem| if problem.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(problem) })
        .context("can't write the report")?;
    Ok(match report.verdict() {
        None | Some(Verdict::Equivalent | Verdict::Holds) => 0,
        Some(Verdict::Different | Verdict::Fails) => DIFFERENT,
        Some(_) => INCONCLUSIVE,
    })
}

fn tell(colour: AnsiColor, label: &str, message: &str) {
    let style = colour.on_default().bold();
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {message}");
}

fn main() -> ExitCode {
    ExitCode::from(run(Cli::parse()).unwrap_or_else(|error| {
        tell(AnsiColor::Red, "error", &format!("{error:#}"));
        if error.downcast_ref().is_some_and(samefate::Error::is_limit) { INCONCLUSIVE } else { BAD_INPUT }
    }))
}
