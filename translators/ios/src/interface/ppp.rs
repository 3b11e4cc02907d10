//! The PPP authentication of one interface. Only digests of its names and passwords are kept.

use samefate_device::interface::PppSettings;
use samefate_device::link::{Authentication, Secret, Stated};
use samefate_syntax::Statement;

use crate::secrets::{name_digest, read_secret};
use crate::words::{after, spells, word};

const METHODS: [(&str, Authentication); 5] = [
    ("ch[ap]", Authentication::Chap),
    ("p[ap]", Authentication::Pap),
    ("e[ap]", Authentication::Other),
    ("ms-chap", Authentication::MsChap),
    ("ms-chap-v2", Authentication::MsChapV2),
];

/// Sees what follows `[no] ppp`.
pub(super) fn note(ppp: &mut PppSettings, line: Statement) {
    let refuses = |method| line.after(method).is_some_and(|rest| rest.is_just("ref[use]"));
    if let Some(rest) = line.after("authe[ntication]") {
        let method = |typed| METHODS.iter().find(|(name, _)| spells(typed, name)).map(|&(_, method)| method);
        // With these words, a peer that doesn't authenticate may still be let in.
        let demands_none = line.is_negated || rest.has_word("opt[ional]") || rest.has_word("calli[n]");
        let methods = if demands_none { vec![] } else { rest.text.split_whitespace().map_while(method).collect() };
        ppp.demands = Stated::new(methods, line.place);
    } else if let Some(rest) = line.after("chap host[name]") {
        ppp.chap_name = rest.read(word).map(name_digest);
    } else if let Some(rest) = line.after("chap pass[word]") {
        ppp.chap_secret = line.stating(read_secret(rest.text));
    } else if let Some(rest) = line.after("pap sent[-username]") {
        let secret = |rest| after(rest, "pass[word]").map_or(Secret::Hidden, read_secret);
        ppp.pap_login = word(rest.text).ok().and_then(|(rest, name)| line.stating((name_digest(name), secret(rest))));
    } else if let Some(&(_, method)) = METHODS.iter().find(|(name, _)| refuses(name)) {
        ppp.refuses.retain(|&refused| refused != method);
        ppp.refuses.extend(line.stating(method));
    }
}
