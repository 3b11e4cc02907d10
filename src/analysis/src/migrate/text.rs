//! The report of `migrate`, for people.

use super::Migrated;
use super::proof::Protection;
use crate::options::Options;
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, YELLOW, counted};
use crate::report::{Report, Verdict};

const MAX_LISTED: usize = 12;
const MAX_LINES_OF_A_DUTY: usize = 3;

pub(super) fn write(migrated: &Migrated, proof: &Report, options: &Options) -> String {
    let (mut page, is_proved) = (Page::default(), migrated.verdict == Verdict::Equivalent);
    if is_proved {
        page.line(&[(GREEN.bold(), "EQUIVALENT"), (BOLD, ": the flows give every packet in scope the same fate")]);
        page.item("scope", &[(PLAIN, migrated.proof["scope"].as_str().unwrap_or_default())]);
    } else {
        page.heading(YELLOW, "The flows are written, but not proved, so load.sh refuses them without --unproved");
    }
    let limit = options.cap(MAX_LISTED);
    for device in migrated.devices.iter().take(limit) {
        let folder = std::path::Path::new(&migrated.out).join(&device.folder);
        let sizes = [(device.flows, "flow"), (device.groups, "group"), (device.ports.len(), "port")];
        let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
        page.item(
            "wrote",
            &[(CYAN, &folder.display().to_string()), (PLAIN, &format!(" for {}: {sizes}", device.name))],
        );
    }
    page.more(migrated.devices.len().saturating_sub(limit), "more device");
    migrated.protection.iter().for_each(|it| write_protection(&mut page, it, limit));
    let is_told = |note: &&String| !is_proved && proof.warnings().contains(note);
    page.list("Notes", &migrated.notes.iter().filter(|it| !is_told(it)).cloned().collect::<Vec<_>>(), limit);

    page.heading(PLAIN, "Left to a controller");
    let limit = options.cap(MAX_LINES_OF_A_DUTY);
    for duty in &migrated.duties {
        page.line(&[(PLAIN, " - "), (PLAIN, duty.message)]);
        for line in duty.lines.iter().take(limit) {
            page.line(&[(CYAN, &format!("   {}:{}", line.file, line.line)), (DIM, &format!("  {}", line.text))]);
        }
        page.more(duty.lines.len().saturating_sub(limit), "more line");
    }
    if migrated.duties.is_empty() {
        page.line(&[(PLAIN, " - Nothing that a line calls for")]);
    }
    if is_proved { page.finish() } else { proof.to_ansi() + &page.finish() }
}

fn write_protection(page: &mut Page, protection: &Protection, limit: usize) {
    page.heading(PLAIN, "With one link down");
    let Protection { protected_routes, unprotected_routes, failures, undecided, .. } = protection;
    let routes = counted(protected_routes + unprotected_routes, "route");
    page.line(&[(PLAIN, &format!(" - {protected_routes} of {routes} with one next hop have a loop-free backup"))]);
    if protection.verdict == Some(Verdict::Equivalent) {
        page.line(&[(PLAIN, " - Every packet between edge ports meets the same fate as with the routers, TTL aside")]);
    }
    for failure in failures.iter().take(limit) {
        let what = counted(failure.differences, "difference");
        page.line(&[
            (PLAIN, " - "),
            (BOLD, &failure.down),
            (PLAIN, &format!(" is worse than with the routers: {what}")),
        ]);
        page.line(&[(DIM, &format!("   {} at {}: {}", failure.kind, failure.at, failure.example))]);
    }
    page.more(failures.len().saturating_sub(limit), "more link");
    for why in undecided.iter().take(limit) {
        page.line(&[(YELLOW, " - Undecided: "), (PLAIN, why)]);
    }
    page.more(undecided.len().saturating_sub(limit), "more line");
}
