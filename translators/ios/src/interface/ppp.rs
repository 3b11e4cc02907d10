//! The PPP authentication of one interface. Only digests of its names and passwords are kept.

use samefate_device::interface::PppSettings;
use samefate_device::link::{Authentication, Secret, Stated};
use samefate_hsa::Place;

use crate::secrets::{name_digest, read_secret};
use crate::words::{after, is_just, spells, whole, word};

const METHODS: [(&str, Authentication); 5] = [
    ("ch[ap]", Authentication::Chap),
    ("p[ap]", Authentication::Pap),
    ("e[ap]", Authentication::Other),
    ("ms-chap", Authentication::MsChap),
    ("ms-chap-v2", Authentication::MsChapV2),
];

/// Sees what follows `[no] ppp`.
pub(super) fn note(ppp: &mut PppSettings, text: &str, negated: bool, place: Place) {
    if let Some(rest) = after(text, "authe[ntication]") {
        let method = |typed| METHODS.iter().find(|(name, _)| spells(typed, name)).map(|&(_, method)| method);
        // With these words, a peer that doesn't authenticate may still be let in.
        let is_lenient = rest.split_whitespace().any(|typed| spells(typed, "opt[ional]") || spells(typed, "calli[n]"));
        let methods = if negated || is_lenient { vec![] } else { rest.split_whitespace().map_while(method).collect() };
        ppp.demands = Stated::new(methods, place);
    } else if let Some(rest) = after(text, "chap host[name]") {
        ppp.chap_name = if negated { None } else { whole(rest, word).map(name_digest) };
    } else if let Some(rest) = after(text, "chap pass[word]") {
        ppp.chap_secret = (!negated).then(|| read_secret(rest));
    } else if let Some(rest) = after(text, "pap sent[-username]") {
        let login = if negated { None } else { word(rest).ok() };
        let secret = |rest| after(rest, "pass[word]").map_or(Secret::Hidden, read_secret);
        ppp.pap_login = login.map(|(rest, name)| (name_digest(name), secret(rest)));
    } else if let Some(&(_, method)) =
        METHODS.iter().find(|(name, _)| after(text, name).is_some_and(|rest| is_just(rest, "ref[use]")))
    {
        ppp.refuses.retain(|&refused| refused != method);
        ppp.refuses.extend((!negated).then_some(method));
    }
}
