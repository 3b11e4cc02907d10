//! Files as editors, terminals and Windows save them.

use crate::sandbox::*;

fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let coloured: String = text.lines().map(|line| format!("\x1b[1;32m{line}\x1b[m\x1b[K\n")).collect();
    vec![
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', " \t").replace('\n', "  \n\n").into(),
        text.trim_end().into(),
        coloured.into(),
    ]
}

#[test]
fn every_form_reads_as_the_plain_file_does() {
    let stricter = with_entry(CONFIG, "deny ip any any");
    for (plain, edited) in [(CONFIG, stricter.as_str()), (FLOWS, DRAFT)] {
        let sandbox = Sandbox::new(&[("a", plain)]);
        for (text, verdict) in [(plain, "equivalent"), (edited, "different")] {
            for bytes in saved_forms(text) {
                sandbox.write("b", bytes);
                sandbox.diff("", verdict);
            }
        }
    }
}

#[test]
fn a_comment_ends_at_a_lone_carriage_return() {
    let flows = |port| format!("in_port=1 actions=output:2\r# back\rin_port=2 actions=output:{port}\r");
    Sandbox::pair(&flows(1), &flows(3)).diff("", "different");
}

#[test]
fn a_terminal_log_reads_as_its_config() {
    let paged = CONFIG.replace("ip route", " --More-- \x08\x08\x08   \x08\x08\x08ip route");
    let log = format!("branch#show run\nBuilding configuration...\n\n{paged}\nbranch#\n");
    Sandbox::pair(CONFIG, &log).diff("", "equivalent");
    Sandbox::pair(CONFIG, &CONFIG.to_uppercase()).diff("", "equivalent");
}

#[test]
fn utf16_without_a_mark_is_refused() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("a", CONFIG.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.refuses("show a", &["UTF-16"]);
}
