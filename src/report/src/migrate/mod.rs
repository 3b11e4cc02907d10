//! The report of `migrate`: the proof, what was written, and what is left to a controller.

use itertools::Itertools;
use samefate_analysis::migrate::{MigrateAnswer, Protection};
use samefate_analysis::text::counted;
use samefate_analysis::verdict::Verdict;

use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, YELLOW};
use crate::{Rendering, Report};

const MAX_LISTED: usize = 12;
const MAX_LINES_OF_A_DUTY: usize = 3;

pub fn report(answer: MigrateAnswer, rendering: Rendering) -> Report {
    let proof = &answer.proof.diff;
    let (mut page, is_proved) = (Page::default(), answer.verdict == Verdict::Equivalent);
    if is_proved {
        page.line(&[(GREEN.bold(), "EQUIVALENT"), (BOLD, ": the flows give every packet in scope the same fate")]);
        page.item("scope", &[(PLAIN, &proof.scope)]);
    } else {
        page.heading(YELLOW, "The flows are written, but not proved, so load.sh refuses them without --unproved");
    }
    let limit = rendering.cap(MAX_LISTED);
    page.capped(&answer.devices, limit, "more device", |page, device| {
        let folder = std::path::Path::new(&answer.out).join(&device.folder).display().to_string();
        let sizes = [(device.flows, "flow"), (device.groups, "group"), (device.ports.len(), "port")];
        let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
        page.item("wrote", &[(CYAN, &folder), (PLAIN, &format!(" for {}: {sizes}", device.name))]);
    });
    answer.protection.iter().for_each(|protection| write_protection(&mut page, protection, limit));
    // Without a proof, the text of the comparison comes first, and has its own warnings.
    let notes = answer.notes.iter().filter(|note| is_proved || !proof.warnings.contains(note));
    page.list("Notes", &notes.cloned().collect_vec(), limit);

    page.heading(PLAIN, "Left to a controller");
    for duty in &answer.duties {
        page.line(&[(PLAIN, " - "), (PLAIN, duty.message)]);
        page.capped(&duty.lines, rendering.cap(MAX_LINES_OF_A_DUTY), "more line", |page, line| {
            page.line(&[(CYAN, &format!("   {}:{}", line.file, line.line)), (DIM, &format!("  {}", line.text))]);
        });
    }
    if answer.duties.is_empty() {
        page.line(&[(PLAIN, " - Nothing that a line calls for")]);
    }
    let text = if is_proved { page.finish() } else { crate::diff::text(proof, rendering) + &page.finish() };
    let (verdict, warnings) = (answer.verdict, answer.warnings.clone());
    Report::new(Some(verdict), text, answer, warnings)
}

fn write_protection(page: &mut Page, protection: &Protection, limit: usize) {
    page.heading(PLAIN, "With one link down");
    let Protection { protected_routes, unprotected_routes, failures, undecided, .. } = protection;
    let routes = counted(protected_routes + unprotected_routes, "route");
    page.line(&[(PLAIN, &format!(" - {protected_routes} of {routes} with one next hop have a loop-free backup"))]);
    if protection.verdict == Verdict::Equivalent {
        page.line(&[(PLAIN, " - Every packet between edge ports meets the same fate as with the routers, TTL aside")]);
    }
    page.capped(failures, limit, "more link", |page, failure| {
        let worse = format!(" is worse than with the routers: {}", counted(failure.differences, "difference"));
        page.line(&[(PLAIN, " - "), (BOLD, &failure.down), (PLAIN, &worse)]);
        page.line(&[(DIM, &format!("   {} at {}: {}", failure.kind, failure.at, failure.example))]);
    });
    page.capped(undecided, limit, "more line", |page, why| page.line(&[(YELLOW, " - Undecided: "), (PLAIN, why)]));
}
