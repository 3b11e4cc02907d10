//! Reads access lists, the groups and time ranges that they name, and the lists that guard management services.

mod editor;
pub mod guards;
pub mod marking;
mod member;
mod names;
mod objects;
mod reader;
mod terms;

pub use editor::{is_remark, read, reads_whole, takes};
pub use objects::read_objects;
use samefate_device::acl::Style;

/// The names of protocols, ports, messages and options that an entry may hold.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    let numbered = [names::TCP_FLAGS, names::PROTOCOLS, names::DSCPS, names::PRECEDENCES, names::TYPES_OF_SERVICE];
    let ports = names::TCP_PORTS.iter().chain(names::UDP_PORTS).map(|row| row.0);
    let messages = names::ICMP_MESSAGES.iter().chain(names::ICMPV6_MESSAGES).map(|row| row.0);
    let bare = [names::IP_OPTIONS, names::IPV6_HEADERS, terms::UNMODELLED, terms::UNMODELLED_MESSAGES];
    let numbered = numbered.into_iter().flatten().map(|row| row.0);
    numbered.chain(ports).chain(messages).chain(bare.into_iter().flatten().copied())
}

/// The style of the IPv4 list that has this number, or `None` if the name is no such number.
pub fn style_of_number(name: &str) -> Option<Style> {
    match name.parse::<u16>().ok()? {
        1..=99 | 1300..=1999 => Some(Style::Standard),
        100..=199 | 2000..=2699 => Some(Style::Extended),
        _ => None,
    }
}
