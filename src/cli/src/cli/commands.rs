//! Each command's flags, and its examples for `--help`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub enum Command {
    /// Does every packet meet the same fate in both snapshots?
    #[command(after_help = "Examples:
  samefate diff old.cfg new.cfg
  samefate diff r1.cfg --apply change.txt")]
    Diff {
        /// A file, a folder or a samefate.yaml: on disk, or in git as REV:PATH
        before: PathBuf,
        /// With --apply, or with A=B after --acl, --route-map, --prefix-list or --device, it is BEFORE again unless given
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
        /// Compare two route maps over every route, and nothing else: NAME, or BEFORE=AFTER
        #[arg(long, value_name = "NAME", conflicts_with_all = ["port", "write_ports", "read_ports"])]
        route_map: Option<String>,
        /// Compare two prefix lists and nothing else: NAME, or BEFORE=AFTER
        #[arg(long, value_name = "NAME", conflicts_with_all = ["port", "write_ports", "read_ports"])]
        prefix_list: Option<String>,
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
    },

    /// Find dead lines, undefined names, loops, black holes and broken policies
    #[command(after_help = "Examples:
  samefate check configs
  samefate check configs --policy policy.yaml --fail-on error")]
    Check {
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
    },

    /// What happens to this packet, and why?
    #[command(after_help = "Examples:
  samefate trace r1.cfg --at Gi0/0 --packet tcp,nw_dst=10.1.0.10,tp_dst=443
  samefate trace firewall.txt --session session.json")]
    Trace {
        /// A file, a folder or a samefate.yaml
        snapshot: PathBuf,
        /// Where the packet arrives
        #[arg(long, value_name = "[DEVICE:]PORT", required_unless_present_any = ["session", "batch"])]
        at: Vec<String>,
        /// In ovs-ofctl syntax: tcp,nw_src=10.0.0.1,nw_dst=10.0.1.1,tp_dst=80. Repeat --at and --packet for a session
        #[arg(long, required_unless_present_any = ["session", "batch"])]
        packet: Vec<String>,
        /// The packet inside an ICMP error
        #[arg(long, value_name = "PACKET")]
        quotes: Vec<String>,
        /// Play the packets that this JSON file lists, or one difference of a report. `-` is standard input
        #[arg(long, value_name = "FILE", conflicts_with_all = ["at", "packet", "quotes"])]
        session: Option<PathBuf>,
        /// Take this port's link down, at both ends
        #[arg(long, value_name = "DEVICE:PORT")]
        down: Vec<String>,
        /// For the project's tests: read a port and a packet from each line of standard input
        #[arg(long, hide = true, conflicts_with_all = ["at", "packet", "quotes", "session", "down"])]
        batch: bool,
    },

    /// In which states of the links does this traffic arrive?
    #[command(after_help = "Examples:\n  samefate reach configs --from R3:Gi0/0 --to R1:Gi0/0 --failures 1")]
    Reach {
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
        /// Ask that each reply comes back too, through the state that its packet left
        #[arg(long)]
        both_ways: bool,
        /// Give bounds on availability, if each link fails by itself with this probability
        #[arg(long, value_name = "P")]
        link_failure_probability: Option<f64>,
        /// Write the examples to this file as frames, to replay in a lab
        #[arg(long, value_name = "FILE")]
        pcap: Option<PathBuf>,
    },

    /// Print the converged route tables
    #[command(after_help = "Examples:\n  samefate routes configs --down R1:Gi0/1")]
    Routes {
        /// A file, a folder or a samefate.yaml
        snapshot: PathBuf,
        /// Take this port's link down, at both ends
        #[arg(long, value_name = "DEVICE:PORT")]
        down: Vec<String>,
        /// Print this VRF's table instead of the global one, for the routers that have it
        #[arg(long, value_name = "NAME")]
        vrf: Option<String>,
    },

    /// Print what a device does to every packet, as ternary rules in normal form
    #[command(after_help = "Examples:\n  samefate show r1.cfg --at Gi0/0 --ignore exodus")]
    Show {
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
    },

    /// Write routers as OpenFlow bridges, and prove that they give the same fates
    #[command(after_help = "Examples:\n  samefate migrate old --out bridge")]
    Migrate {
        /// A file, a folder or a samefate.yaml
        snapshot: PathBuf,
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Replace the folder, with all that it holds
        #[arg(long)]
        force: bool,
        /// What the proof leaves out, as for diff [default: control]
        #[arg(long, value_name = "LIST")]
        ignore: Vec<String>,
        /// Migrate a name that is used but not defined as it acts on the router
        #[arg(long)]
        allow_undefined: bool,
        /// In a network, add loop-free backup next hops, and report the single failures that are still worse
        #[arg(long)]
        protect: bool,
    },

    /// Find a safe order in which to switch the changed devices over
    #[command(after_help = "Examples:
  samefate rollout main:configs configs
  samefate rollout main:configs configs --policy policy.yaml")]
    Rollout {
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
    },

    /// Check a model of a protocol in every order of events
    #[command(after_help = "Examples:
  samefate protocol --list
  samefate protocol aodv --set A1=false --property loop_free
  samefate protocol rip --network configs --down R1:Gi0/1")]
    Protocol {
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
    },
}

// These flags narrow a question to some of the packets.
#[derive(Args)]
pub struct Scope {
    /// Leave out any of: ttl, control, fragments, hairpin, tagged, ipv6, multicast, own-mac, mac, invalid, exodus
    #[arg(long, value_name = "LIST")]
    pub ignore: Vec<String>,
    /// Only the packets that match, in ovs-ofctl syntax: tcp,nw_dst=10.0.0.0/8
    #[arg(long, value_name = "MATCH")]
    pub packets: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Note,
}
