//! The findings of `check` as a [`Sheet`], and their examples as headers.

use itertools::Itertools;
use samefate_hsa::Header;
use samefate_network::Network;

use super::finding::{self, Checked, Finding};
use super::text::tally;
use crate::formats::route::Route;
use crate::formats::sheet::{Item, Line, Sheet, Side, Status, facts};
use crate::network::find_place;
use crate::options::{Options, Severity};
use crate::page::shell_word;
use crate::report::Verdict;
use crate::snapshot::Snapshot;
use crate::trip::arriving;

const MAX_TRACED: usize = 200;

pub(super) fn of(
    checked: &Checked,
    devices: usize,
    snapshot: &Snapshot,
    network: &Network,
    options: &Options,
) -> Sheet {
    let mut sheet = Sheet::new("check", Some(checked.verdict), tally(checked, devices));
    sheet.facts = vec![("snapshot", snapshot.path.clone()), ("fail on", checked.fail_on.name().into())];
    sheet.facts.extend(options.apply.iter().map(|path| ("with", path.display().to_string())));
    sheet.facts.extend(options.device.clone().map(|name| ("device", name)));
    sheet.items = checked.findings.iter().map(|finding| item(finding, checked.fail_on)).collect();
    if options.draws() {
        sheet.wiring.add(network.topology());
        let sent = sheet.items.iter_mut().zip(&checked.findings).filter_map(|(item, finding)| {
            Some((item.sides.first_mut()?, finding.at.as_ref()?, finding.example.as_ref()?, &finding.down))
        });
        for (side, at, example, down) in sent.take(options.cap(MAX_TRACED)) {
            side.route = Route::traced(network, at, example, down);
        }
    }
    sheet.items.extend(checked.undecided.iter().map(|open| {
        Item::undecided(open.device.as_deref().unwrap_or_default(), &open.why, line(&open.line), &open.down)
    }));
    // The others are among the findings, or what is undecided.
    sheet.items.extend(checked.policies.iter().filter(|policy| policy.verdict == Verdict::Holds).map(|policy| Item {
        status: Status::Passed,
        kind: "policy-holds".into(),
        title: policy.name.clone(),
        ..Item::default()
    }));
    Sheet { notes: checked.notes.clone(), home: snapshot.home(), ..sheet }
}

fn line(line: &finding::Line) -> Option<Line> {
    Line::at(line.file.as_deref(), line.line, line.text.as_deref())
}

fn item(finding: &Finding, bar: Severity) -> Item {
    let anchors = Vec::from_iter(line(&finding.line));
    let example = finding.example.as_ref().map(|packet| match &finding.at {
        None => packet.clone(),
        Some(at) => {
            let down = finding.down.iter().map(|link| format!(" --down {}", shell_word(link))).join("");
            format!("--at {} --packet {}{down}", shell_word(at), shell_word(packet))
        }
    });
    let side = Side {
        label: if finding.path.is_some() { "path" } else { "see" },
        fate: Vec::from_iter(finding.path.clone()),
        lines: finding.related.iter().filter_map(line).collect(),
        route: Route::default(),
    };
    Item {
        status: match finding.severity {
            severity if severity >= bar => Status::Failed,
            Severity::Note => Status::Note,
            _ => Status::Warning,
        },
        kind: finding.kind.into(),
        device: finding.device.clone(),
        title: finding.message.clone(),
        facts: facts("at", anchors.iter().map(Line::quoted))
            .chain(facts("packets", finding.summary.clone()))
            .chain(facts("example", example))
            .collect(),
        sides: Vec::from_iter((side.fate.len() + side.lines.len() > 0).then_some(side)),
        down: finding.down.clone(),
        anchors,
    }
}

/// As it arrives, if the finding says where.
pub(super) fn header(finding: &Finding, network: &Network) -> Option<Header> {
    let packet = samefate_openflow::parse_packet(finding.example.as_ref()?).ok()?;
    let place = finding.at.as_ref().and_then(|at| find_place(network, at, "--at").ok());
    let arrived = place.and_then(|place| arriving(network.topology(), place, &packet, &mut vec![]).ok());
    Some(arrived.map_or(packet.header, |it| it.1))
}
