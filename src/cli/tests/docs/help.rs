//! `--help`, the completions and the man pages.

use itertools::Itertools;

use crate::desk::Desk;

/// The indented lines under a heading.
fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    help.lines().skip_while(|line| *line != heading).skip(1).map_while(|line| line.strip_prefix("  ")).collect()
}

fn commands(desk: &Desk) -> Vec<String> {
    let help = desk.must("samefate --help");
    let names = section(&help, "Commands:").into_iter().filter_map(|line| line.split(' ').next());
    let names = names.filter(|name| !["", "help"].contains(name)).map(String::from).collect_vec();
    assert!(names.contains(&"diff".into()), "{help}");
    names
}

#[test]
fn every_command_has_examples_that_get_an_answer() {
    let desk = Desk::new();
    for command in commands(&desk) {
        // A narrow terminal would wrap the examples.
        let help = desk.must(&format!("COLUMNS=200 samefate {command} --help"));
        let examples = section(&help, "Examples:");
        assert!(examples.iter().any(|example| example.starts_with(&format!("samefate {command} "))), "{help}");
        for (example, run) in examples.iter().zip(desk.run_each(&examples)) {
            assert!(run.status <= 1, "`{example}` exits {}:\n{}{}", run.status, run.stdout, run.stderr);
        }
    }
}

#[test]
fn completions_know_every_command() {
    let desk = Desk::new();
    let commands = commands(&desk);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = desk.must(&format!("samefate completions {shell}"));
        assert!(commands.iter().all(|command| script.contains(command)) && script.contains("end-to-end"), "{shell}");
    }
    assert_eq!(desk.run("samefate completions dos").status, 2);
}

#[test]
fn every_command_has_a_man_page_with_its_examples() {
    let desk = Desk::new();
    desk.must("samefate man pages/man1");
    assert!(desk.must("cat pages/man1/samefate.1").contains("Exit status"));
    for command in commands(&desk) {
        let page = desk.must(&format!("cat pages/man1/samefate-{command}.1"));
        assert!(page.contains(".SH SYNOPSIS") && page.contains("Examples:"), "{page}");
    }
    let refusal = desk.run("samefate man r1.cfg");
    assert!(refusal.status == 2 && refusal.stderr.contains("r1.cfg"), "{refusal:?}");
}
