//! Puts a command's question to the analysis, and has the answer rendered.

use std::path::PathBuf;

use samefate_analysis::error::Error;
use samefate_analysis::options::{Options, Severity};
use samefate_analysis::protocol::{Drawing, ProtocolQuestion};
use samefate_analysis::snapshot::Snapshot;
use samefate_analysis::{check, diff, migrate, protocol, reach, rollout, routes, show, trace};
use samefate_report::{self as render, Rendering, Report};

use super::commands::{Command, FailOn, Scope};

/// `common` holds the flags that all commands share.
pub fn answer(
    command: Command,
    common: Options,
    rendering: Rendering,
    drawing: Option<Drawing>,
) -> Result<Report, Error> {
    let watch = common.watch.clone();
    let write_pcap = |path: Option<PathBuf>, examples: &[_]| {
        path.map_or(Ok(()), |path| render::replay::write_pcap(&path, examples, &watch))
    };
    match command {
        Command::Diff {
            before,
            after,
            scope: Scope { ignore, packets },
            expect,
            write_expect,
            port: ports,
            write_ports,
            read_ports,
            acl,
            route_map,
            prefix_list,
            end_to_end,
            failures,
            down,
            no_shortcuts,
            pcap,
        } => {
            let options = Options { ignore, packets, acl, end_to_end, failures, down, no_shortcuts, ..common };
            let options =
                Options { ports, write_ports, read_ports, expect, write_expect, route_map, prefix_list, ..options };
            let answer = compare(before, after, &Options { wants_examples: pcap.is_some(), ..options })?;
            write_pcap(pcap, &answer.examples)?;
            render::diff::report(answer, rendering)
        }
        Command::Check { snapshot, policy, fail_on, pcap } => {
            let fail_on = match fail_on {
                FailOn::Error => Severity::Error,
                FailOn::Warning => Severity::Warning,
                FailOn::Note => Severity::Note,
            };
            let options = Options { policy, fail_on, wants_examples: pcap.is_some(), ..common };
            let answer = check::check(&Snapshot::open(snapshot)?, &options)?;
            write_pcap(pcap, &answer.examples)?;
            render::check::report(answer, rendering)
        }
        Command::Trace { snapshot, at, packet, quotes, session, down, batch } => {
            let (snapshot, options) = (Snapshot::open(snapshot)?, Options { down, ..common });
            if batch {
                return trace::trace_batch(&snapshot, std::io::stdin(), &options).map(render::trace::batch_report);
            }
            let session = match session {
                Some(path) => trace::Session::read(&path)?,
                None => trace::Session::of_flags(&at, &packet, &quotes)?,
            };
            Ok(render::trace::report(trace::trace(&snapshot, &session, &options)?, rendering))
        }
        Command::Reach {
            snapshot,
            from,
            to,
            packets,
            failures,
            down,
            any_path,
            blocked,
            both_ways,
            link_failure_probability,
            pcap,
        } => {
            let options = Options { packets, failures, down, any_path, blocked, link_failure_probability, ..common };
            let options = Options { both_ways, wants_examples: pcap.is_some(), ..options };
            let answer = reach::reach(&Snapshot::open(snapshot)?, &from, to.as_deref(), &options)?;
            write_pcap(pcap, &answer.examples)?;
            render::reach::report(answer, rendering)
        }
        Command::Routes { snapshot, down, vrf } => {
            let answer = routes::routes(&Snapshot::open(snapshot)?, &Options { down, vrf, ..common })?;
            Ok(render::routes::report(answer, rendering))
        }
        Command::Show { snapshot, scope: Scope { ignore, packets }, at, bits } => {
            let answer = show::show(&Snapshot::open(snapshot)?, &Options { ignore, packets, at, bits, ..common })?;
            Ok(render::show::report(answer, rendering))
        }
        Command::Migrate { snapshot, out, force, ignore, allow_undefined, protect } => {
            let migration = migrate::Migration { out, force, allow_undefined, protect };
            let answer = migrate::migrate(&Snapshot::open(snapshot)?, &migration, &Options { ignore, ..common })?;
            Ok(render::migrate::report(answer, rendering))
        }
        Command::Rollout { before, after, policy, port: ports, read_ports } => {
            let options = Options { policy, ports, read_ports, ..common };
            let answer = rollout::rollout(&Snapshot::open(before)?, &Snapshot::open(after)?, &options)?;
            Ok(render::rollout::report(answer, rendering))
        }
        Command::Protocol { model, set, property: properties, list, print, max_states, network, down } => {
            let network = network.map(Snapshot::open).transpose()?;
            let question = ProtocolQuestion { model, set, properties, print, max_states, network, drawing };
            if list {
                return protocol::list_models(&question).map(render::protocol::list_report);
            }
            let answer = protocol::protocol(&question, &Options { down, ..common })?;
            Ok(render::protocol::report(answer, drawing, rendering))
        }
    }
}

fn compare(before: PathBuf, after: Option<PathBuf>, options: &Options) -> Result<diff::DiffAnswer, Error> {
    if let Some(after) = after {
        let (before, after) = rayon::join(|| Snapshot::open(before), || Snapshot::open(after));
        return diff::diff(&before?, &after?, options);
    }
    // A snapshot compared with itself would pass, and prove nothing.
    let names_two = |flag: &Option<String>| flag.as_ref().is_some_and(|names| names.contains('='));
    if options.apply.is_none()
        && ![&options.acl, &options.route_map, &options.prefix_list, &options.device].into_iter().any(names_two)
    {
        let message = "nothing to compare with: give AFTER, --apply FILE, --acl A=B or --device A=B\n";
        clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit();
    }
    let only = Snapshot::open(before)?;
    diff::diff(&only, &only, options)
}
