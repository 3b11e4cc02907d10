//! Tells from its contents what a file is, and whose.

mod vendors;

use samefate_device::translator::FileKind;
use samefate_hsa::{FileId, Text};

use self::vendors::{dialect_of, heads_foreign_table, named_by_header, vendor_of};
use crate::capture::{Line, Lines};
use crate::commands::is_modelled;
use crate::tables::{Command, Table};
use crate::words::{after, starts_with_any, whole, word};
use crate::{acl, capture, catalogue};

/// This is enough to get past the certificates at the top of a config. A run of known commands is followed further.
const LINES_EXAMINED: usize = 5000;
/// IOS shortens a longer name in its prompt.
const SHORTEST_CUT_PROMPT: usize = 20;
/// A sentence speaks against a config this many times as much as an unknown command does.
const WEIGHT_OF_SENTENCE: usize = 4;

fn lines(text: &str) -> Lines<'_> {
    capture::lines(Text { file: FileId::default(), text })
}

fn head(text: &str) -> impl Iterator<Item = Line<'_>> {
    lines(text).flatten().take(LINES_EXAMINED)
}

/// It gives `None` for any other file, prose that quotes a config included.
pub fn recognise(text: &str) -> Option<FileKind> {
    let (mut telling, mut known, mut unknown) = (0, 0, 0);
    let (mut vendor, mut dialect) = (None, None);
    let (mut has_table, mut has_lists, mut in_listing) = (false, false, false);
    let mut has_foreign_table = false;
    let mut lines = lines(text);
    for (count, line) in lines.by_ref().flatten().enumerate() {
        let text = &*line.text;
        if count >= LINES_EXAMINED && (telling > 0 || has_table || known <= unknown) {
            break;
        }
        if text.starts_with("```") {
            return None;
        }
        if let Some(vendor) = named_by_header(text) {
            return Some(FileKind::OtherVendor(vendor));
        }
        has_foreign_table |= heads_foreign_table(text);
        if line.is_exec {
            in_listing = after(text, "sh[ow]").is_some();
            has_table |= Command::read(text).is_some_and(|command| command.table.is_some());
        } else if let Some(table) = Table::headed_by(text) {
            has_lists |= table == Table::AccessLists;
            (has_table, in_listing) = (true, true);
        } else if line.indent == 0 && is_sentence(text) {
            unknown += if in_listing { 0 } else { WEIGHT_OF_SENTENCE };
        } else if !text.starts_with(|c: char| c.is_ascii_digit()) {
            // Most lines of a large config are entries, and no entry shows a vendor.
            let is_entry = text.starts_with("permit ") || text.starts_with("deny ");
            let marked = if is_entry { None } else { vendor_of(&line) };
            vendor = vendor.or(marked);
            if !is_entry {
                dialect = dialect.or_else(|| dialect_of(text));
            }
            if marked.is_some() || is_telling(text) {
                (telling, in_listing) = (telling + 1, false);
            } else if !in_listing && line.indent == 0 && !text.starts_with(['!', '}', '#']) {
                *(if is_known(text) { &mut known } else { &mut unknown }) += 1;
            }
        }
    }
    // A printed config may be cut off above its first telling line. It must be refused, not passed over.
    let is_printed = lines.take_unended_config().is_some() && !has_table;
    let is_config = (telling > 0 || is_printed) && 2 * (telling + known) >= unknown;
    match vendor.or(dialect) {
        Some(vendor) if is_config => Some(FileKind::OtherVendor(vendor)),
        _ if is_config => Some(FileKind::Config),
        _ if has_foreign_table => None,
        _ if has_lists => Some(FileKind::AccessLists),
        _ => has_table.then_some(FileKind::Table),
    }
}

fn is_sentence(text: &str) -> bool {
    text.starts_with(char::is_uppercase)
        && text.contains(char::is_lowercase)
        && text.ends_with(['.', ':', '?'])
        && text.split_whitespace().count() > 3
}

/// Whether this is a line that hardly anything but a config holds.
pub fn is_telling(text: &str) -> bool {
    let (words, has_digit) = (text.split_whitespace().count(), text.contains(|c: char| c.is_ascii_digit()));
    let is_short = words <= 3 || has_digit;
    let is_interface = after(text, "int[erface]").is_some();
    let is_heading = is_interface && text.starts_with("Interface") && (words > 3 || words == 3 && !has_digit)
        || after(text, "interface is").is_some();
    is_modelled(text) && (!is_interface || is_short && !is_heading)
        || hostname(text).is_some()
        || dialect_of(text).is_some()
}

fn is_known(text: &str) -> bool {
    acl::takes(text)
        || starts_with_any(text, "ip, no, end, exit, vlan, name")
        || catalogue::global(text).is_some()
        || catalogue::in_interface(text).is_some()
        || catalogue::is_subcommand(text)
}

pub fn hostname(text: &str) -> Option<&str> {
    whole(after(text, "hostn[ame]")?, word)
}

/// The config's `hostname`, or else the name in a prompt.
pub fn device_name(text: &str) -> Option<String> {
    let (mut stated, mut prompted) = (None, None);
    for line in head(text) {
        prompted = prompted.or(line.device);
        // A nested `hostname`, as under `crypto`, names something else.
        if let Some(name) = hostname(&line.text)
            && !line.is_exec
            && (line.indent == 0 || stated.is_none())
        {
            stated = Some(name.trim_matches('"').to_owned());
        }
    }
    stated.or(prompted.map(str::to_owned))
}

/// Every name that a config gives its device, as one in a log may be renamed.
pub fn hostnames(text: &str) -> Vec<String> {
    let commands = head(text).filter(|line| !line.is_exec);
    commands.filter_map(|line| Some(hostname(&line.text)?.trim_matches('"').to_owned())).collect()
}

/// Whether a device of this name shows this prompt.
pub fn is_prompt_of(prompt: &str, name: &str) -> bool {
    let is_cut = prompt.len() >= SHORTEST_CUT_PROMPT;
    prompt.eq_ignore_ascii_case(name) || is_cut && capture::starts_in_any_case(name, prompt)
}
