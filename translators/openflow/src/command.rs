//! What a shell's command line says about the output under it.

use crate::version::Version;
use crate::words::table_number;

const VERBS: [&str; 4] = ["dump-flows", "dump-groups", "dump-ports-desc", "show"];
/// The options of `ovs-ofctl` whose value may be the next word, besides the version's.
const OPTIONS_WITH_VALUE: [&str; 4] = ["-F", "--flow-format", "-t", "--timeout"];
/// Programs that pass on every line that they are given.
const COPIERS: [&str; 5] = ["cat", "tee", "sort", "less", "more"];
/// Programs that print a part of a file.
const PICKERS: [&str; 7] = ["grep", "egrep", "rg", "head", "tail", "awk", "sed"];

/// Which part of its list a command asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// All the flows of this table, and no others.
    Table(u8),
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Command<'a> {
    pub bridge: Option<&'a str>,
    pub dumps_flows: bool,
    pub filter: Option<Filter>,
    /// The version that it speaks, if it is `ovs-ofctl` or Mininet's `dpctl`.
    pub version: Option<Version>,
    /// The prompt is a bare `#`, so this may be a comment.
    pub may_be_comment: bool,
}

impl<'a> Command<'a> {
    /// The line must still have its prompt.
    pub fn read(line: &'a str) -> Command<'a> {
        let mut stages = line.split('|');
        let command = stages.by_ref().find_map(Command::of_ofctl);
        let copies =
            |stage: &str| words(stage).find(|word| *word != "sudo").is_none_or(|program| COPIERS.contains(&program));
        let is_narrowed = match command {
            Some(_) => !stages.all(copies),
            None => line.split([' ', '|']).any(|word| PICKERS.contains(&word)),
        };
        let command = command.unwrap_or_default();
        if is_narrowed { Command { filter: Some(Filter::Other), ..command } } else { command }
    }

    fn of_ofctl(stage: &'a str) -> Option<Command<'a>> {
        let mut words = words(stage);
        // Mininet runs the command on each switch, so it names none.
        let is_mininet = words.find(|word| word.ends_with("ovs-ofctl") || *word == "dpctl")? == "dpctl";
        let (mut version, mut operands) = (Some(Version::OLDEST), Vec::new());
        while let Some(word) = words.next() {
            match word.strip_prefix("-O").or(word.strip_prefix("--protocols")) {
                Some("") => version = words.next().and_then(Version::of_option),
                Some(list) => version = Version::of_option(list.trim_start_matches('=').trim_matches(QUOTES)),
                None if OPTIONS_WITH_VALUE.contains(&word) => _ = words.next(),
                None if word.starts_with('-') => {}
                None if word.trim_start_matches(['1', '2']).starts_with(['>', ';', '&', '#']) => break,
                None => operands.push(word),
            }
        }
        let mut operands = operands.into_iter().skip_while(|word| !VERBS.contains(word));
        let dumps_flows = operands.next()? == "dump-flows";
        let bridge = if is_mininet { None } else { operands.next() };
        let table = |term: &str| table_number(term.strip_prefix("table=")?.trim_end_matches(','));
        let filter = operands.next().map(|first| match (table(first), operands.next()) {
            (Some(table), None) => Filter::Table(table),
            _ => Filter::Other,
        });
        Some(Command { bridge, dumps_flows, filter, version, may_be_comment: false })
    }
}

const QUOTES: [char; 2] = ['"', '\''];

fn words(stage: &str) -> impl Iterator<Item = &str> {
    stage.split_whitespace().map(|word| word.trim_matches(QUOTES)).filter(|word| !word.is_empty())
}
