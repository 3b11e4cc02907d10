//! The lists that guard the router itself. A line that isn't read here stays an opaque setting.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map, opt, verify};
use nom::sequence::preceded;
use samefate_hsa::Place;

use crate::digest::digest;
use crate::routes::Family;
use crate::words::{after, is_just, keyword, named, number, whole, word};

const LAST_VTY: u16 = 2000;
const NTP_LEVELS: &[(&str, usize)] = &[("p[eer]", 0), ("serve", 1), ("serve-[only]", 2), ("q[uery-only]", 3)];
const NTP_PORTS: [&str; 4] = ["ntp-peer", "ntp-serve", "ntp-serve-only", "ntp-query-only"];
const FAMILIES: &[(&str, Family)] = &[("ipv4", Family::V4), ("ipv6", Family::V6)];

#[derive(Clone, Debug, Default)]
pub enum Access {
    #[default]
    Open,
    Closed,
    List(String, Place),
}

/// The access for each family.
pub type Door = [Access; 2];

const CLOSED: Door = [Access::Closed, Access::Closed];

/// A way in, as a port. A session meets any one of its doors.
#[derive(Clone, Debug)]
pub struct Guard {
    pub port: String,
    pub doors: Vec<Door>,
}

#[derive(Clone, Debug, Default)]
struct Vty {
    door: Door,
    vrf_also: bool,
    no_exec: bool,
    no_transport: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Guards {
    vtys: BTreeMap<u16, Vty>,
    /// By a digest of the community string or the group's name.
    snmp: IndexMap<u128, Door>,
    ntp: [Door; 4],
    http: Door,
}

fn vty_numbers(header: &str) -> Option<std::ops::RangeInclusive<u16>> {
    let (first, last) = whole(after(header, "lin[e] v[ty]")?, (number::<u16>, opt(number::<u16>)))?;
    Some(first..=last.unwrap_or(first).min(LAST_VTY))
}

fn access(list: Option<&str>, place: Place) -> Access {
    list.map_or(Access::Open, |name| Access::List(name.to_owned(), place))
}

fn names(door: &Door) -> [Option<&str>; 2] {
    door.each_ref().map(|access| if let Access::List(name, _) = access { Some(name.as_str()) } else { None })
}

impl Guards {
    /// Runs a global line. `true` if there is no more to it.
    pub fn run(&mut self, line: &str, place: Place) -> bool {
        let negation = after(line, "no");
        let (line, is_on) = (negation.unwrap_or(line), negation.is_none());
        for number in vty_numbers(line).into_iter().flatten() {
            if is_on {
                self.vtys.entry(number).or_default();
            } else if number > 4 {
                self.vtys.remove(&number);
            }
        }
        if !is_on && is_just(line, "snmp[-server]") {
            self.snmp.clear();
        }
        self.run_service(line, is_on, place).or_else(|| self.run_snmp(line, is_on, place)).is_some()
    }

    fn run_service(&mut self, line: &str, is_on: bool, place: Place) -> Option<()> {
        let (door, family, list) = if let Some(rest) = after(line, "ntp ac[cess-group]") {
            let terms = (opt(named(FAMILIES)), named(NTP_LEVELS), opt(word), opt(keyword("kod")));
            let (family, level, list, _) = whole(rest, terms)?;
            (&mut self.ntp[level], family, list)
        } else {
            let (family, list) = whole(after(line, "ip http acce[ss-class]")?, (opt(named(FAMILIES)), opt(word)))?;
            (&mut self.http, family, list)
        };
        door[family.unwrap_or_default() as usize] = access(if is_on { Some(list?) } else { None }, place);
        Some(())
    }

    fn run_snmp(&mut self, line: &str, is_on: bool, place: Place) -> Option<()> {
        let lists = || (opt(preceded(keyword("ipv6"), word)), opt(word));
        let (identity, (ipv6, ipv4)) = if let Some(rest) = after(line, "snmp[-server] com[munity]") {
            // Where an encrypted or quoted string ends is not sure.
            let string = verify(word, |string: &str| string.len() > 1 || !string.starts_with(char::is_numeric));
            let (view, mode) = (opt((keyword("view"), word)), opt(alt((keyword("ro"), keyword("rw")))));
            let (string, _, _, lists) = whole(rest, (string, view, mode, lists())).filter(|_| !rest.contains('"'))?;
            (digest(string), lists)
        } else {
            let level = opt(named(&[("auth", 0), ("noauth", 1), ("priv", 2)]));
            let version = map(word, str::to_ascii_lowercase);
            let (rest, group) = (word, version, level).parse(after(line, "snmp[-server] g[roup]")?).ok()?;
            let (rest, context) = opt((keyword("context"), word, opt((keyword("match"), word)))).parse(rest).ok()?;
            let view = || (alt((keyword("read"), keyword("write"), keyword("notify"))), word);
            let guard = opt(preceded(keyword("access"), lists()));
            (
                digest((group, context)),
                whole(rest, (opt(view()), opt(view()), opt(view()), guard))?.3.unwrap_or_default(),
            )
        };
        match is_on {
            true => drop(self.snmp.insert(identity, [ipv4, ipv6].map(|list| access(list, place)))),
            false => drop(self.snmp.shift_remove(&identity)),
        }
        Some(())
    }

    /// Runs a line of a block. `true` if there is no more to it.
    pub fn run_under(&mut self, header: &str, line: &str, place: Place) -> bool {
        let Some(numbers) = vty_numbers(header) else { return false };
        let negation = after(line, "no");
        let (line, is_on) = (negation.unwrap_or(line), negation.is_none());
        let (family, rest) = after(line, "ipv6").map_or((Family::V4, line), |rest| (Family::V6, rest));
        let class = whole(rest, (keyword("access-c[lass]"), word, keyword("i[n]"), opt(keyword("vrf-also"))));
        for number in numbers {
            let vty = self.vtys.entry(number).or_default();
            if let Some((_, list, _, vrf_also)) = class {
                vty.door[family as usize] = access(is_on.then_some(list), place);
                vty.vrf_also = if family == Family::V4 { vrf_also.is_some() } else { vty.vrf_also };
            } else if let Some(protocols) = after(line, "trans[port] in[put]") {
                vty.no_transport = !is_on || is_just(protocols, "n[one]");
            } else if is_just(line, "exec") {
                vty.no_exec = !is_on;
            }
        }
        class.is_some()
    }

    /// Every way in but SNMP, each with whether it needs a port.
    fn services(&self, has_vrfs: bool) -> Vec<(Guard, bool)> {
        let mut lines = self.vtys.clone();
        (0..=4).for_each(|number| _ = lines.entry(number).or_default());
        let takes_sessions = |vty: &Vty| !vty.no_exec && !vty.no_transport;
        let any_does = lines.values().any(takes_sessions);
        let lines = lines.values().filter(|vty| takes_sessions(vty) || !any_does);
        let lines = lines.unique_by(|vty| (names(&vty.door), vty.vrf_also)).collect_vec();
        let doors = lines.iter().map(|vty| vty.door.clone()).collect_vec();
        let from_vrf = lines.iter().map(|vty| match vty.door[0] {
            Access::List(..) if !vty.vrf_also => [Access::Closed, vty.door[1].clone()],
            _ => vty.door.clone(),
        });
        let guard = |port: &str, doors, is_needed| (Guard { port: port.to_owned(), doors }, is_needed);
        let mut all = vec![
            // A session takes the lowest line that is free.
            guard("vty", doors.iter().take(1).cloned().collect(), doors.iter().any(is_guarded)),
            guard("vty-busy", doors.clone(), !doors.iter().map(names).all_equal()),
            guard("vty-vrf", from_vrf.collect(), has_vrfs && lines.iter().any(|vty| vty.vrf_also)),
            guard("http", vec![self.http.clone()], is_guarded(&self.http)),
        ];
        // Once one level has a list, the levels without one are granted to nobody.
        let is_limited = [0, 1].map(|family| self.ntp.iter().any(|door| names(door)[family].is_some()));
        for (port, door) in NTP_PORTS.into_iter().zip(&self.ntp) {
            let is_needed = is_guarded(door) || port == NTP_PORTS[0] && is_limited.contains(&true);
            let door = [0, 1].map(|family| match &door[family] {
                Access::Open if is_limited[family] => Access::Closed,
                access => access.clone(),
            });
            all.push(guard(port, vec![door], is_needed));
        }
        all
    }

    /// The ports that either side needs, for both sides in one order.
    pub fn pair(sides: [&Guards; 2], has_vrfs: bool) -> [Vec<Guard>; 2] {
        let [old, new] = sides.map(|side| side.services(has_vrfs));
        let services = old.into_iter().zip(new).filter(|(old, new)| old.1 || new.1).map(|(old, new)| (old.0, new.0));

        let [old, new] = sides.map(|side| &side.snmp);
        let kept = old.keys().enumerate().filter_map(|(at, key)| Some((Some(at), Some(new.get_index_of(key)?))));
        // A string that was replaced is told by its lists.
        let [gone, added] = [(old, new), (new, old)].map(|(own, other)| {
            let lone = own.iter().enumerate().filter(|(_, (key, _))| !other.contains_key(*key));
            lone.sorted_by_key(|(_, (_, door))| std::cmp::Reverse(names(door))).map(|(at, _)| at)
        });
        let community = |side: &IndexMap<u128, Door>, at: Option<usize>, spare: usize| Guard {
            port: snmp_port(at.unwrap_or(side.len() + spare)),
            doors: vec![at.map_or(CLOSED, |at| side[at].clone())],
        };
        let replaced = gone.zip_longest(added).map(|pair| pair.left_and_right());
        let snmp =
            kept.chain(replaced).map(|(a, b)| (community(old, a, b.unwrap_or(0)), community(new, b, a.unwrap_or(0))));
        let snmp = snmp.filter(|(old, new)| old.doors.iter().chain(&new.doors).any(is_guarded));
        <(Vec<_>, Vec<_>)>::from_iter(services.chain(snmp)).into()
    }

    /// The way in that a port's name stands for, guarded or not.
    pub fn named(&self, port: &str) -> Option<Guard> {
        let position = port.strip_prefix("snmp-").map_or(Some(0), |count| count.parse::<usize>().ok()?.checked_sub(1));
        if let Some(at) = position.filter(|&at| snmp_port(at) == port) {
            let door = self.snmp.get_index(at).map(|(_, door)| door.clone());
            return Some(Guard { port: port.to_owned(), doors: vec![door.unwrap_or(CLOSED)] });
        }
        self.services(true).into_iter().map(|(guard, _)| guard).find(|guard| guard.port == port)
    }

    pub fn named_lists(&self) -> impl Iterator<Item = &str> {
        let doors = self.vtys.values().map(|vty| &vty.door).chain(self.snmp.values());
        doors.chain(&self.ntp).chain([&self.http]).flat_map(names).flatten()
    }
}

fn is_guarded(door: &Door) -> bool {
    names(door) != [None; 2]
}

/// Communities go by their order, so that no report holds their strings.
fn snmp_port(position: usize) -> String {
    if position == 0 { "snmp".to_owned() } else { format!("snmp-{}", position + 1) }
}
