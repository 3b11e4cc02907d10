//! Reads the router's other services: NTP, HTTP, and those that a line only switches on or off.

use nom::combinator::opt;
use samefate_device::guards::{Access, Services};
use samefate_device::routing::Family;
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::words::{after, is_just, keyword, named, whole, word};

const NTP_LEVELS: &[(&str, usize)] = &[("p[eer]", 0), ("serve", 1), ("serve-[only]", 2), ("q[uery-only]", 3)];
const FAMILIES: &[(&str, Family)] = &[("ipv4", Family::V4), ("ipv6", Family::V6)];

/// Each service, the command that switches it, and whether it runs by default. `None` means that platforms differ.
const SWITCHES: [(&str, &str, Option<bool>); 11] = [
    ("http", "ip http ser[ver]", None),
    ("https", "ip http secure-ser[ver]", None),
    ("netconf", "netconf-yang", Some(false)),
    ("restconf", "restconf", Some(false)),
    ("dns", "ip dns server", Some(false)),
    ("finger", "ip finger", Some(false)),
    ("finger", "service finger", Some(false)),
    ("ident", "ip identd", Some(false)),
    ("tcp-small", "service tcp-small-servers", Some(false)),
    ("udp-small", "service udp-small-servers", Some(false)),
    ("smart-install", "vstack", None),
];

/// Runs a global line. Returns `None` if it is not about one of these services.
pub fn run(services: &mut Services, line: Statement) -> Option<()> {
    let (is_on, place) = (!line.is_negated, line.place);
    if let Some(&(service, ..)) = SWITCHES.iter().find(|(_, command, _)| is_just(line.text, command)) {
        services.by_name.entry(service).or_default().switch = Some((is_on, place));
        return Some(());
    }
    if !is_on && is_just(line.text, "ntp") {
        services.ntp = Default::default();
        return Some(());
    }
    let (access, family, list) = if let Some(rest) = after(line.text, "ntp ac[cess-group]") {
        let terms = (opt(named(FAMILIES)), named(NTP_LEVELS), opt(word), opt(keyword("kod")));
        let (family, level, list, _) = whole(rest, terms)?;
        (&mut services.ntp[level], family, list)
    } else {
        let (family, list) = whole(after(line.text, "ip http acce[ss-class]")?, (opt(named(FAMILIES)), opt(word)))?;
        (&mut services.http, family, list)
    };
    access[family.unwrap_or_default() as usize] = Access::new(if is_on { Some(list?) } else { None }, place);
    Some(())
}

/// Adds a setting whose order and repeats don't count.
pub fn add_grant(services: &mut Services, service: &'static str, grant: String, place: Place) {
    let settings = &mut services.by_name.entry(service).or_default().settings;
    if let Err(position) = settings.binary_search_by(|(held, _)| held.cmp(&grant)) {
        settings.insert(position, (grant, place));
    }
}

/// Fills in what IOS does without being told.
pub fn add_defaults(services: &mut Services) {
    services.runs_by_default = SWITCHES.iter().map(|&(service, _, runs)| (service, runs)).collect();
    // Once one level of NTP has a list, the levels without one are granted to nobody.
    for family in [0, 1] {
        if services.ntp.iter().any(|level| matches!(level[family], Access::List(..))) {
            for level in services.ntp.iter_mut().filter(|level| matches!(level[family], Access::Open)) {
                level[family] = Access::Closed;
            }
        }
    }
}
