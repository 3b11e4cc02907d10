//! Words for a set of packets.

use itertools::Itertools;
use samefate_hsa::tcp_flag::{ACK, FIN, RST, SYN};
use samefate_hsa::{Constraint, Description, Field, Notation, Pattern, eth_type, frag, proto, vlan};

pub const TCP_FLAG_NAMES: [&str; 9] = ["fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr", "ns"];

/// Wider than this, a description takes a line for each row.
const WIDTH: usize = 104;

/// A list of more patterns than this says less than a few samples do.
const MAX_BRIEF_PATTERNS: usize = 2;
const MAX_FLAG_SAMPLES: usize = 3;
const USUAL_FLAGS: [(u128, &str); 8] = [
    (SYN, "SYN"),
    (SYN | ACK, "SYN-ACK"),
    (ACK, "ACK"),
    (FIN | ACK, "FIN-ACK"),
    (RST, "RST"),
    (RST | ACK, "RST-ACK"),
    (FIN, "FIN"),
    (0, "none"),
];

/// Words for a constraint on a field outside the five-tuple.
type Qualifier = fn(&Constraint) -> String;

/// Lines for each kind of packet. `own_mac` is the device's MAC on the ingress port.
pub fn describe_all(kinds: &[Description], own_mac: Option<u64>) -> Vec<String> {
    describe_with(kinds, own_mac, qualifier)
}

fn describe_with(kinds: &[Description], own_mac: Option<u64>, qualifier: Qualifier) -> Vec<String> {
    let own_mac = own_mac.map(|mac| Field::ETH_DST.format(mac.into()));
    let shorten = |line: String, mac: &String| {
        line.replace(&format!("to MAC {mac}"), "to own MAC").replace(&format!("except {mac}"), "except its own")
    };
    let shorten = |line: String| own_mac.iter().fold(line, shorten);
    kinds.iter().flat_map(|kind| describe(kind, qualifier)).map(shorten).collect()
}

/// As [`describe_all`], but fragments that come with whole packets are only mentioned, and so are long lists of
/// flags and MACs.
pub fn describe_briefly(kinds: &[Description], own_mac: Option<u64>) -> Vec<String> {
    let frag_test = |kind: &Description| kind.common.iter().find(|constraint| constraint.field == Field::FRAG).cloned();
    let (fragments, whole): (Vec<_>, Vec<_>) =
        kinds.iter().partition(|kind| frag_test(kind).is_some_and(|test| !accepts(&test, frag::NO)));
    if fragments.is_empty() || whole.iter().all(|kind| frag_test(kind).is_none()) {
        return describe_with(kinds, own_mac, brief_qualifier);
    }
    let without_frag = |kind: &&Description| Description {
        common: kind.common.iter().filter(|constraint| constraint.field != Field::FRAG).cloned().collect(),
        ..(*kind).clone()
    };
    let mut lines = describe_with(&whole.iter().map(without_frag).collect_vec(), own_mac, brief_qualifier);
    lines.push("some fragments (--all describes them)".into());
    lines
}

/// Leaves it unsaid that a port is not zero, which a connection's never is.
pub fn without_port_zero(kinds: &[Description]) -> Vec<Description> {
    let is_plain = |Constraint { field, within, except, .. }: &Constraint| {
        [Field::SRC_PORT, Field::DST_PORT].contains(field)
            && within[..] == [Pattern::Range { low: 1, high: field.ones() }]
            && except.is_empty()
    };
    let shorten = |row: &Vec<Constraint>| match row.iter().filter(|test| !is_plain(test)).cloned().collect_vec() {
        shorter if shorter.is_empty() => row.clone(),
        shorter => shorter,
    };
    let shorten_all = |kind: &Description| Description {
        common: shorten(&kind.common),
        rows: kind.rows.iter().map(shorten).collect(),
        ..kind.clone()
    };
    kinds.iter().map(shorten_all).collect()
}

/// Says what all the packets share, and then lists the rows or the exceptions.
fn describe(description: &Description, qualifier: Qualifier) -> Vec<String> {
    let Description { common, rows, except, is_cut } = description;
    let (flow, qualifiers): (Vec<_>, Vec<_>) = common.iter().partition(|constraint| is_of_the_flow(constraint.field));
    let (head, qualifiers) = (phrase(&flow, "any packet", qualifier), qualifiers.into_iter().map(qualifier).join(", "));
    let qualifiers = Some(format!("({qualifiers})")).filter(|text| text.len() > 2);
    let (first, next) = if rows.is_empty() { ("except ", "except ") } else { ("", "or ") };
    let listed = rows.iter().chain(except).zip([first].into_iter().chain(std::iter::repeat(next)));
    let mut listed = listed
        .map(|(row, lead)| format!("{lead}{}", phrase(&row.iter().collect_vec(), "", qualifier).trim_start()))
        .collect_vec();
    listed.extend(is_cut.then(|| format!("{next}others (--all shows more)")));

    let flow = if listed.is_empty() { head.clone() } else { format!("{head}: {}", listed.join("; ")) };
    let whole = [flow.clone()].into_iter().chain(qualifiers.clone()).join(" ");
    let indented = |line: String| format!("  {line}");
    if whole.len() <= WIDTH {
        vec![whole]
    } else if flow.len() <= WIDTH || listed.is_empty() {
        [flow].into_iter().chain(qualifiers.map(indented)).collect()
    } else {
        let heading = [head].into_iter().chain(qualifiers).join(" ") + ":";
        [heading].into_iter().chain(listed.into_iter().map(indented)).collect()
    }
}

fn is_of_the_flow(field: Field) -> bool {
    field == Field::ETH_TYPE || (Field::IP_DST..=Field::SRC_PORT).contains(&field)
}

/// A phrase such as "tcp from A port 1 to B port 2", followed by any other fields.
fn phrase(row: &[&Constraint], anything: &str, qualifier: Qualifier) -> String {
    let constraint = |fields: &[Field]| row.iter().copied().find(|constraint| fields.contains(&constraint.field));
    let find = |fields: &[Field]| constraint(fields).map(values);
    let kind = match (constraint(&[Field::ETH_TYPE]), constraint(&[Field::PROTO])) {
        (Some(frame), Some(protocol)) if only_excludes(protocol) => {
            format!("{}, protocol {},", values(frame), values(protocol))
        }
        (None, Some(protocol)) if only_excludes(protocol) => format!("protocol {},", values(protocol)),
        (Some(frame), Some(protocol)) if !is_exactly(frame, eth_type::IPV4) => {
            format!("{} {}", values(frame), values(protocol))
        }
        (Some(frame), None) if only_excludes(frame) => {
            format!("any frame except {},", list(frame.field, &frame.except))
        }
        (frame, protocol) => protocol.or(frame).map_or(anything.into(), values),
    };
    let end = |word: &str, addresses: [Field; 2], port: Field| match (find(&addresses), find(&[port])) {
        (None, None) => String::new(),
        (Some(address), None) => format!(" {word} {address}"),
        (None, Some(port)) => format!(" {word} port {port}"),
        (Some(address), Some(port)) => {
            format!(" {word} {address}{} port {port}", if address.contains(' ') { ", on" } else { "" })
        }
    };
    let from = end("from", [Field::IP_SRC, Field::IPV6_SRC], Field::SRC_PORT);
    let to = end("to", [Field::IP_DST, Field::IPV6_DST], Field::DST_PORT);
    let flow = format!("{kind}{from}{to}");
    let others =
        row.iter().filter(|constraint| !is_of_the_flow(constraint.field)).map(|constraint| qualifier(constraint));
    [flow.trim_end_matches(',').to_string()].into_iter().filter(|flow| !flow.is_empty()).chain(others).join(", ")
}

/// Whether the constraint allows every value but those that it lists.
fn only_excludes(constraint: &Constraint) -> bool {
    constraint.within.is_empty() && !constraint.except.is_empty() && constraint.cut_from.is_none()
}

fn is_exactly(Constraint { field, within, except, cut_from }: &Constraint, value: u128) -> bool {
    let exact = [Pattern::Bits { value, mask: field.ones() }, Pattern::Range { low: value, high: value }];
    matches!(within[..], [only] if exact.contains(&only)) && except.is_empty() && cut_from.is_none()
}

fn accepts(constraint: &Constraint, value: u128) -> bool {
    let in_any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.accepts(value));
    (constraint.within.is_empty() || in_any(&constraint.within)) && !in_any(&constraint.except)
}

fn qualifier(constraint: &Constraint) -> String {
    let label = match constraint.field {
        Field::FRAG => return fragments(constraint).into(),
        Field::VLAN => return tags(constraint),
        Field::ETH_DST => "to MAC",
        Field::ETH_SRC => "from MAC",
        Field::TTL => "TTL",
        Field::TCP_FLAGS => "flags",
        Field::ICMP_TYPE => "ICMP type",
        Field::ICMP_CODE => "code",
        other => other.name(),
    };
    format!("{label} {}", values(constraint))
}

fn brief_qualifier(constraint: &Constraint) -> String {
    let patterns = || constraint.within.iter().chain(&constraint.except);
    let tests_many = |pattern: &Pattern| matches!(pattern, Pattern::Bits { mask, .. } if mask.count_ones() > 4);
    match constraint.field {
        Field::TCP_FLAGS if patterns().count() > MAX_BRIEF_PATTERNS || patterns().any(tests_many) => {
            let samples = USUAL_FLAGS.iter().filter(|&&(flags, _)| accepts(constraint, flags));
            match samples.take(MAX_FLAG_SAMPLES).map(|(_, name)| name).join(" or ") {
                samples if samples.is_empty() => qualifier(constraint),
                samples => format!("flags such as {samples}"),
            }
        }
        Field::ETH_DST if constraint.within.is_empty() && constraint.except.len() > MAX_BRIEF_PATTERNS => {
            "to most MACs".into()
        }
        Field::ETH_DST if constraint.cut_from.is_some() || patterns().count() > MAX_BRIEF_PATTERNS => {
            "to some MACs".into()
        }
        _ => qualifier(constraint),
    }
}

fn fragments(constraint: &Constraint) -> &'static str {
    match [frag::NO, frag::FIRST, frag::LATER].map(|kind| accepts(constraint, kind)) {
        [true, false, false] => "unfragmented",
        [true, true, false] => "whole or first fragment",
        [true, false, true] => "whole or later fragment",
        [false, true, true] => "any fragment",
        [false, true, false] => "first fragment",
        [false, false, true] => "later fragment",
        _ => "whole or fragment",
    }
}

fn tags(constraint: &Constraint) -> String {
    // For each VLAN, a bit for each priority that is allowed.
    let mut allowed = vec![if constraint.within.is_empty() { u8::MAX } else { 0 }; vlan::ID as usize + 1];
    for (patterns, is_allowed) in [(&constraint.within, true), (&constraint.except, false)] {
        for tag in patterns.iter().flat_map(|&pattern| tags_in(pattern)).filter(|tag| tag & vlan::PRESENT != 0) {
            let (priorities, bit) = (&mut allowed[(tag & vlan::ID) as usize], 1 << (tag >> 13));
            *priorities = if is_allowed { *priorities | bit } else { *priorities & !bit };
        }
    }
    let by_priorities = allowed.into_iter().zip(0..).filter(|&(priorities, _)| priorities != 0).into_group_map();
    let tagged = by_priorities.into_iter().sorted_by_key(|(_, ids)| ids[0]).map(|(bits, ids)| {
        let vlans = if ids.len() > vlan::ID as usize { "tagged".into() } else { format!("VLAN {}", runs(&ids)) };
        let priorities = (0..8).filter(|priority| bits >> priority & 1 == 1).collect_vec();
        if bits == u8::MAX { vlans } else { format!("{vlans} at priority {}", runs(&priorities)) }
    });
    let more = constraint.cut_from.as_ref().map(|_| "others".into());
    accepts(constraint, 0).then(|| "untagged".to_string()).into_iter().chain(tagged).chain(more).join(" or ")
}

/// The values of the VLAN field that a pattern accepts.
fn tags_in(pattern: Pattern) -> Vec<u128> {
    match pattern {
        Pattern::Range { low, high } => (low..=high.min(Field::VLAN.ones())).collect(),
        Pattern::Bits { value, mask } => {
            let free = Field::VLAN.ones() & !mask;
            let subsets = std::iter::successors(Some(free), |bits| Some(bits.checked_sub(1)? & free));
            subsets.map(|bits| value & Field::VLAN.ones() | bits).collect()
        }
    }
}

/// Joins sorted numbers into runs, such as "1-3, 7".
pub(crate) fn runs(numbers: &[u128]) -> String {
    let run = |run: &[u128]| if let [first, .., last] = run { format!("{first}-{last}") } else { run.iter().join("") };
    numbers.chunk_by(|a, b| a + 1 == *b).map(run).join(", ")
}

fn values(Constraint { field, within, except, cut_from }: &Constraint) -> String {
    let list = |patterns| list(*field, patterns);
    match (&within[..], &except[..], cut_from) {
        (_, _, Some(count)) => format!("{}, ... ({count} in all)", list(within)),
        (_, [], _) => list(within),
        ([], ..) => format!("any except {}", list(except)),
        _ => format!("{} except {}", list(within), list(except)),
    }
}

fn list(field: Field, patterns: &[Pattern]) -> String {
    patterns.iter().map(|&each| pattern(field, each)).join(", ")
}

pub(crate) fn pattern(field: Field, pattern: Pattern) -> String {
    let is_address = matches!(field.notation(), Notation::Ipv4 | Notation::Ipv6);
    match pattern {
        Pattern::Bits { value, mask } if field == Field::TCP_FLAGS => {
            let tested = (0..field.width()).filter(|bit| mask >> bit & 1 == 1);
            let name = |bit: u8| {
                TCP_FLAG_NAMES.get(usize::from(bit)).map_or(format!("[{:x}]", 1 << bit), |name| name.to_string())
            };
            tested.map(|bit| format!("{}{}", if value >> bit & 1 == 1 { '+' } else { '-' }, name(bit))).join("")
        }
        Pattern::Bits { value, mask } if mask == field.ones() => one_value(field, value),
        Pattern::Range { low, high } if low == high => one_value(field, low),
        Pattern::Bits { value, mask }
            if is_address && mask.count_ones() + mask.trailing_zeros() == u32::from(field.width()) =>
        {
            format!("{}/{}", field.format(value), mask.count_ones())
        }
        Pattern::Bits { value, mask } if field.notation() == Notation::Decimal => format!("{value:#x}/{mask:#x}"),
        Pattern::Bits { value, mask } => format!("{}/{}", field.format(value), field.format(mask)),
        Pattern::Range { low, high } => match low ^ high {
            free if is_address && free & free.wrapping_add(1) == 0 && low & free == 0 => {
                self::pattern(field, Pattern::Bits { value: low, mask: field.ones() & !free })
            }
            _ => format!("{}-{}", field.format(low), field.format(high)),
        },
    }
}

fn one_value(field: Field, value: u128) -> String {
    match (field, value) {
        (Field::ETH_TYPE, eth_type::IPV4) => "IPv4".into(),
        (Field::ETH_TYPE, eth_type::IPV6) => "IPv6".into(),
        (Field::ETH_TYPE, eth_type::ARP) => "ARP".into(),
        (Field::ETH_TYPE, _) => format!("EtherType {value:#06x}"),
        (Field::PROTO, proto::ICMP) => "icmp".into(),
        (Field::PROTO, proto::TCP) => "tcp".into(),
        (Field::PROTO, proto::UDP) => "udp".into(),
        (Field::PROTO, proto::ICMPV6) => "icmp6".into(),
        (Field::PROTO, proto::SCTP) => "sctp".into(),
        (Field::PROTO, _) => format!("protocol {value}"),
        _ => field.format(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exactly(field: Field, value: u128) -> Constraint {
        Constraint { field, within: vec![Pattern::Range { low: value, high: value }], except: vec![], cut_from: None }
    }

    #[test]
    fn a_brief_gives_samples_of_a_long_list_of_flags() {
        let within = [(SYN, 0x3f), (RST, 0x3f), (ACK, SYN | ACK)].map(|(value, mask)| Pattern::Bits { value, mask });
        let flags = Constraint { field: Field::TCP_FLAGS, within: within.into(), except: vec![], cut_from: None };
        let kinds = [Description { common: vec![exactly(Field::PROTO, proto::TCP), flags], ..Description::default() }];
        assert_eq!(describe_briefly(&kinds, None), ["tcp (flags such as SYN or ACK or FIN-ACK)"]);
        assert!(describe_all(&kinds, None)[0].contains("-syn+ack"));
    }

    #[test]
    fn fragments_are_spelt_out_only_where_no_whole_packet_differs() {
        let kind = |fragment| Description {
            common: vec![exactly(Field::PROTO, proto::TCP), exactly(Field::FRAG, fragment), exactly(Field::ETH_DST, 7)],
            ..Description::default()
        };
        assert_eq!(describe_briefly(&[kind(frag::LATER)], Some(7)), ["tcp (later fragment, to own MAC)"]);
        assert_eq!(
            describe_briefly(&[kind(frag::NO), kind(frag::LATER)], None),
            ["tcp (to MAC 00:00:00:00:00:07)", "some fragments (--all describes them)"]
        );
    }
}
