//! Refuses a line in which a byte that is not UTF-8 could make two names one.

use samefate_hsa::{Code, Diagnostic};

use crate::capture::Line;
use crate::words::{has_word, is_among, starts_with_any};

/// After one of these words, the rest of a line is free text.
const FREE_TEXT: [&str; 2] = ["des[cription]", "rem[ark]"];
/// Commands whose text no other line refers to.
const LABELS: &str = "name, snmp-server location, snmp-server contact, snmp-server chassis-id, alias, location, \
    contact-email-addr, street-address, login-message, vacant-message";

pub fn check(line: &Line) -> Result<(), Diagnostic> {
    let Some((decoded, _)) = line.text.split_once(char::REPLACEMENT_CHARACTER) else { return Ok(()) };
    let whole_words = decoded.trim_end_matches(|c: char| !c.is_whitespace());
    // The keyword opens the line, or follows a list's name, a sequence number or a neighbour's address.
    let opens_text = |(at, word): (usize, &str)| {
        let may_follow =
            starts_with_any(whole_words, "acc[ess-list], seq[uence], nei[ghbor], ip prefix-list, ipv6 prefix-list")
                || whole_words.starts_with(|c: char| c.is_ascii_digit());
        (at == 0 || may_follow) && is_among(word, &FREE_TEXT)
    };
    let is_harmless = decoded.starts_with('!')
        || whole_words.split_whitespace().enumerate().any(opens_text)
        || starts_with_any(whole_words, LABELS)
        || starts_with_any(whole_words, "ip route, ipv6 route") && has_word(whole_words, "name");
    if is_harmless {
        return Ok(());
    }
    Err(Code::Encoding
        .at(line.place, "this line holds a byte that is not UTF-8, so two names could be read as one")
        .hint("save the file as UTF-8; from Latin-1, `iconv -f latin1 -t utf-8` does that"))
}
