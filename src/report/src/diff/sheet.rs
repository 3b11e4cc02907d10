//! A comparison as a [`Sheet`]: an item for each cause, as in the text.

use itertools::Itertools;
use samefate_analysis::diff::{Difference, IntentAnswer, MissingChange, SIDES, Undecided, kind_name};
use samefate_analysis::drawing::edits::EditedFile;
use samefate_analysis::drawing::route::Wiring;
use samefate_analysis::fate::StepView;
use samefate_analysis::text::counted;
use samefate_analysis::verdict::Verdict;

use super::causes::CauseGroup;
use super::session;
use super::view::{UNLISTED_PORTS, UPPER_BOUND, View, why_accepted};
use crate::Format;
use crate::formats::sequence::Session;
use crate::formats::sheet::{Citation, Fact, Item, Sheet, Side, Status, facts};

const MAX_PACKET_LINES: usize = 8;
const MAX_FATES: usize = 3;
const MAX_STEPS: usize = 8;
const MAX_SUSPECTS: usize = 6;
const MAX_TRACED: usize = 200;

/// `drawn` is the wiring and the edited files, for a format that draws.
pub(super) fn fill(view: &View, drawn: Option<(Wiring, Vec<EditedFile>)>) -> Sheet {
    let answer = view.answer;
    let mut sheet = Sheet::new("diff", Some(answer.overall_verdict()), view.claim());
    (sheet.facts, sheet.panels) = (opening(view), view.overview());
    sheet.items = view.causes.iter().map(|cause| item(view, cause)).collect();
    sheet.notes.clone_from(&answer.notes);
    sheet.home.clone_from(&answer.compared.home);
    if let Some(drawn) = drawn {
        (sheet.wiring, sheet.edits) = drawn;
        let traced = if view.is_of_lists { &[] } else { view.head(&view.causes, MAX_TRACED) };
        for (item, cause) in sheet.items.iter_mut().zip(traced) {
            item.sides.iter_mut().zip(answer.paths(cause.differences[0])).for_each(|(side, path)| side.route = path);
            sheet.wiring.add_device(&item.device);
        }
    }
    sheet.items.extend(view.announcements().into_iter().map(|change| view.announcement_item(change)));
    if let Some(intent) = &answer.intent {
        add_intent(view, &mut sheet, intent);
    }
    sheet.items.extend(answer.open_doubts().into_iter().map(|doubt| undecided(view, doubt)));
    sheet
}

fn opening(view: &View) -> Vec<Fact> {
    let answer = view.answer;
    let mut facts = vec![("scope", answer.scope.clone()), ("before", view.path(0)), ("after", view.path(1))];
    facts.extend(answer.compared.acl.clone().map(|names| ("lists", names)));
    facts.extend(answer.compared.policies.as_ref().map(|(kind, names)| ("policies", format!("{kind} {names}"))));
    facts.extend(answer.compared.device.clone().map(|names| ("device", names)));
    let renamed = answer.ports.iter().filter(|pair| pair.before != pair.after);
    let renamed =
        renamed.map(|pair| format!("{} = {}", view.port(&pair.device, &pair.before), pair.after)).collect_vec();
    if !renamed.is_empty() && !view.is_of_lists {
        facts.push(("ports", first_few(view, &renamed)));
    }
    if answer.verdict != Verdict::Equivalent && !answer.equivalent_ignoring.is_empty() {
        let words = answer.ignored.iter().chain(&answer.equivalent_ignoring).join(",");
        facts.push(("hint", format!("the two sides are equivalent under --ignore {words}")));
    }
    facts
}

fn first_few(view: &View, names: &[String]) -> String {
    match view.first_few(names) {
        (shown, 0) => shown,
        (shown, hidden) => format!("{shown}, and {hidden} more"),
    }
}

fn capped(view: &View, mut lines: Vec<String>, usual: usize) -> Vec<String> {
    let hidden = lines.len().saturating_sub(view.rendering.cap(usual));
    lines.truncate(lines.len() - hidden);
    lines.extend((hidden > 0).then(|| format!("... and {} (--all shows them)", counted(hidden, "more line"))));
    lines
}

/// The session in words, unless it is drawn, and the flags that play it.
fn example(view: &View, difference: &Difference) -> Vec<Fact> {
    let mut rows = Vec::new();
    if !difference.session.is_empty() && view.rendering.format != Some(Format::Html) {
        for (index, exchange) in session::exchanges(view, difference).iter().enumerate() {
            rows.push(session::heading(index, exchange));
            if index < difference.session.len() {
                let outlines = SIDES.iter().zip(session::outlines(view, exchange));
                rows.extend(outlines.map(|(side, outline)| format!("   {side:<7} {outline}")));
            }
        }
    }
    facts("session", rows).chain(facts("example", view.replay(difference))).collect()
}

fn drawn_session(view: &View, difference: &Difference) -> Option<Session> {
    let owner = if view.answer.end_to_end { "the network" } else { &difference.device };
    let is_drawn = !difference.session.is_empty() && view.rendering.format == Some(Format::Html);
    is_drawn.then(|| Session { owner: owner.into(), exchanges: session::exchanges(view, difference) })
}

fn item(view: &View, cause: &CauseGroup) -> Item {
    let first = cause.differences[0];
    let mut all = packets(view, &cause.differences);
    all.extend(first.upper_bound.then(|| ("", UPPER_BOUND.into())));
    all.extend(facts("if", first.given.clone()));
    all.extend(example(view, first));
    all.extend(cause.ignorable_as().map(|word| ("scope", format!("--ignore {word} leaves these out"))));
    all.extend(facts("likewise", cause.repeats().map(|(lead, names)| format!("{lead} {}", first_few(view, &names)))));
    Item {
        status: Status::Failed,
        kind: kind_name(first.kind).into(),
        device: first.device.clone(),
        title: first.cause.clone(),
        facts: all,
        sides: vec![side(view, 0, first), side(view, 1, first)],
        anchors: cause.by_device.iter().filter_map(|difference| anchor(view, difference)).collect(),
        down: first.failed.down.clone(),
        session: drawn_session(view, first),
    }
}

fn packets(view: &View, differences: &[&Difference]) -> Vec<Fact> {
    let port = |found: &Difference| {
        view.port(&found.device, if found.on_unlisted_ports { UNLISTED_PORTS } else { &found.in_port })
    };
    let mut all = Vec::new();
    for (lines, ports) in view.ports_by_packets(differences, port) {
        if !view.is_of_lists {
            all.push(format!("in on {}:", first_few(view, &ports.into_iter().unique().collect_vec())));
        }
        all.extend(lines.iter().map(|line| format!("  {line}")));
    }
    facts("packets", capped(view, all, MAX_PACKET_LINES)).collect()
}

fn side(view: &View, side: usize, difference: &Difference) -> Side {
    let fates = difference.fates(side);
    let worded = fates.iter().map(|fate| view.fate_lines(fate).join("; ")).unique().enumerate();
    let worded = worded.map(|(nth, words)| if nth > 0 { format!("or {words}") } else { words });
    let changed = difference.changed.iter().chain(view.head(&difference.suspects, MAX_SUSPECTS));
    let changed = changed.filter(|step| view.answer.side_of(step) == Some(side));
    let changed = changed.unique_by(|step| step.source.place).collect_vec();
    let is_among =
        |steps: &[&StepView], step: &StepView| steps.iter().any(|other| other.source.place == step.source.place);

    // The last steps say why the packet ends as it does.
    let met = fates.iter().flat_map(|fate| &fate.steps).unique_by(|step| step.source).collect_vec();
    let skipped = met.len().saturating_sub(view.rendering.cap(MAX_STEPS));
    let is_kept = |at: usize, step| at >= skipped || is_among(&changed, step) || difference.blames(step);
    let kept = met.iter().enumerate().filter(|&(at, step)| is_kept(at, step));
    let passed_by = changed.iter().filter(|step| !is_among(&met, step) && !difference.is_met_earlier(step));
    let steps = kept.map(|(_, step)| step).chain(passed_by);
    let earlier = (0..difference.session.len()).flat_map(|index| {
        let lines = session::state_lines(view, difference, index, side).into_iter();
        lines.map(move |step| Citation {
            is_changed: difference.is_changed(step),
            packet: Some(index + 1),
            ..Citation::of(step)
        })
    });
    let line = |step: &&StepView| Citation {
        is_changed: is_among(&changed, step),
        is_passed_by: !is_among(&met, step),
        ..Citation::of(step)
    };
    let mut fate = capped(view, worded.collect(), MAX_FATES);
    fate.extend(session::found(fates));
    Side { label: SIDES[side], fate, lines: earlier.chain(steps.map(line)).collect(), ..Side::default() }
}

/// The line to annotate: what is blamed, what changed, or else the last that the example meets. Any such line of the
/// second side goes before those of the first.
fn anchor(view: &View, difference: &Difference) -> Option<Citation> {
    let Difference { blamed_step, changed, suspects, before, after, .. } = difference;
    let blamed_change = if difference.blames_a_change { blamed_step.as_slice() } else { &[] };
    let met = after.iter().chain(before).flat_map(|fate| fate.because.iter().rev());
    let steps = blamed_change.iter().chain(changed).chain(suspects).chain(blamed_step).chain(met);
    let on = |side| steps.clone().find(|step| view.answer.side_of(step) == Some(side));
    on(1).or_else(|| on(0)).map(Citation::of)
}

fn undecided(view: &View, doubt @ Undecided { device, why, line, failed, .. }: &Undecided) -> Item {
    let device = device.as_deref().unwrap_or_default();
    let mut item = Item::undecided(device, why, Citation::of_quote(line), &failed.down);
    item.facts.extend(doubt.example.is_some().then(|| ("example", view.replay_doubt(doubt).join("\n"))));
    item
}

/// Marks the items so far as unexpected, and adds one for each change that the intent file lists.
fn add_intent(view: &View, sheet: &mut Sheet, intent: &IntentAnswer) {
    sheet.word = match intent.verdict {
        Verdict::Holds => "As intended",
        Verdict::Fails => "Not as intended",
        _ => sheet.word,
    };
    sheet.facts.push(("intent", intent.file.clone()));
    sheet.items.iter_mut().for_each(|item| item.title = format!("Unexpected: {}", item.title));
    for MissingChange { change, why, file, line, counterexamples } in &intent.missing {
        let mut item = Item {
            status: Status::Failed,
            kind: "missing-change".into(),
            title: format!("{}: {why}", change.name),
            facts: vec![("stated", format!("{file}:{line}"))],
            anchors: Vec::from_iter(Citation::at(Some(file), Some(*line), None)),
            ..Item::default()
        };
        let breaches = counterexamples.iter().map(|witness| &witness.details).collect_vec();
        if let Some(first) = breaches.first() {
            item.facts.extend(packets(view, &breaches));
            item.facts.extend(example(view, first));
            item.session = drawn_session(view, first);
            (item.sides, item.down) = (vec![side(view, 1, first)], first.failed.down.clone());
        }
        sheet.items.push(item);
    }
    let expected = intent.expected.iter().map(|change| (Status::Passed, "expected-change", change));
    let undecided = intent.undecided.iter().map(|change| (Status::Undecided, "undecided", change));
    for (status, kind, change) in expected.chain(undecided) {
        let routes = change.announcements.iter().filter_map(|&index| view.answer.announcements.get(index));
        let routes = facts("routes", routes.map(|own| format!("{} {}", own.session.device, own.headline())));
        let facts = packets(view, &view.answer.covered_by(change).collect_vec()).into_iter().chain(routes).collect();
        sheet.items.push(Item { status, kind: kind.into(), title: change.name.clone(), facts, ..Item::default() });
    }
    for accepted in &intent.accepted {
        let (kind, title, facts) =
            ("accepted-line".into(), accepted.line.clone(), vec![("reason", why_accepted(accepted))]);
        sheet.items.push(Item { status: Status::Passed, kind, title, facts, ..Item::default() });
    }
}
