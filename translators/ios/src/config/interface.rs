//! An interface, and the commands of its block that we model.

use indexmap::IndexMap;
use ipnet::IpNet;
use nom::Parser;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::u16 as unit;
use nom::combinator::opt;
use samefate_hsa::{Diagnostic, Place};

use super::{Effect, Reach, Unmodelled};
use crate::interface_name::InterfaceName;
use crate::words::{Parsed, address_and_mask, after, end, is_just, keyword, mac, named, whole, word};

const MAX_RANGE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub name: InterfaceName,
    pub place: Place,
    primary: Option<(IpNet, Place)>,
    secondaries: IndexMap<IpNet, Place>,
    pub shutdown: Option<Place>,
    pub mac: Option<u64>,
    access_groups: [Option<(String, Place)>; 2],
    /// Its addresses are not in the global table.
    pub in_vrf: bool,
    /// It runs IP on an address that the config doesn't state.
    pub has_unstated_address: bool,
    /// A line says that it is no switch port.
    pub is_routed: bool,
    pub unmodelled: Vec<Unmodelled>,
}

impl Interface {
    pub fn new(name: InterfaceName, place: Place) -> Interface {
        Interface {
            name,
            place,
            primary: None,
            secondaries: IndexMap::new(),
            shutdown: None,
            mac: None,
            access_groups: [None, None],
            in_vrf: false,
            has_unstated_address: false,
            is_routed: false,
            unmodelled: vec![],
        }
    }

    /// The primary first. Secondaries count only beside a primary.
    pub fn addresses(&self) -> impl Iterator<Item = (IpNet, Place)> + Clone {
        let secondaries = self.secondaries.iter().map(|(&address, &place)| (address, place));
        self.primary.into_iter().chain(secondaries.filter(|_| self.primary.is_some()))
    }

    pub fn subnets(&self) -> Vec<IpNet> {
        self.addresses().map(|(address, _)| address).collect()
    }

    pub fn runs_ip(&self) -> bool {
        self.primary.is_some() || self.has_unstated_address
    }

    pub fn access_group(&self, direction: Direction) -> Option<&(String, Place)> {
        self.access_groups[direction as usize].as_ref()
    }

    /// Runs a line. `false` if it is not a command that we model.
    pub(super) fn run(&mut self, line: &str, place: Place) -> Result<bool, Diagnostic> {
        let negation = after(line, "no");
        let (command, negated) = (negation.unwrap_or(line), negation.is_some());
        if let Some(rest) = after(command, "ip add[ress]") {
            self.is_routed = true;
            if negated { self.remove_address(rest, place)? } else { self.add_address(line, rest, place)? }
        } else if let Some(rest) = after(command, "ip access-g[roup]") {
            self.set_access_group(rest, negated, place)?;
        } else if is_just(command, "sh[utdown]") {
            self.shutdown = (!negated).then_some(place);
        } else if let Some(rest) = after(command, "mac-a[ddress]") {
            let bad = || Diagnostic::new(place, "can't read this MAC address").hint("write it as 0011.2233.4455");
            self.mac = if negated { None } else { Some(whole(rest, mac).ok_or_else(bad)?) };
        } else if is_just(line, "no sw[itchport]") {
            self.is_routed = true;
            self.unmodelled.retain(|line| after(&line.text, "sw[itchport]").is_none());
        } else if after(command, "vrf for[warding]").or(after(command, "ip vrf for[warding]")).is_some() {
            // IOS erases the addresses when an interface changes tables.
            if self.in_vrf || !negated {
                self.clear_addresses();
            }
            self.in_vrf = !negated;
            self.record(place, line, Effect::Packets(Reach::Any), "a VRF");
        } else if after(command, "ip unn[umbered]").is_some() {
            if !negated {
                self.clear_addresses();
            }
            self.has_unstated_address = !negated;
            self.record(place, line, Effect::Packets(Reach::Any), "a borrowed address");
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn record(&mut self, place: Place, line: &str, effect: Effect, what: &'static str) {
        Unmodelled::new(place, line, effect, what).record(&mut self.unmodelled);
    }

    fn clear_addresses(&mut self) {
        (self.primary, self.has_unstated_address) = (None, false);
        self.secondaries.clear();
        self.unmodelled.retain(|line| after(&line.text, "ip add[ress]").is_none());
    }

    fn add_address(&mut self, line: &str, rest: &str, place: Place) -> Result<(), Diagnostic> {
        if ["dhcp", "nego[tiated]", "pool"].iter().any(|source| after(rest, source).is_some()) {
            self.clear_addresses();
            self.has_unstated_address = true;
            for effect in [Effect::Packets(Reach::Any), Effect::Learning] {
                self.record(place, line, effect, "an address that the router is given");
            }
            return Ok(());
        }
        let (address, is_secondary) = read_address(rest, place)?;
        let is_host = address.addr() != address.network() && address.addr() != address.broadcast();
        if address.prefix_len() == 0 || address.prefix_len() < 31 && !is_host {
            return Err(Diagnostic::new(place, format!("{address} is not the address of a host"))
                .hint("IOS refuses it as a bad mask: check the address and the mask"));
        }
        if is_secondary {
            self.secondaries.insert(address, place);
        } else {
            if self.has_unstated_address {
                self.clear_addresses();
            }
            self.primary = Some((address, place));
        }
        Ok(())
    }

    fn remove_address(&mut self, rest: &str, place: Place) -> Result<(), Diagnostic> {
        if end(rest).is_ok() || is_just(rest, "dhcp") && self.has_unstated_address {
            self.clear_addresses();
            return Ok(());
        }
        match read_address(rest, place)? {
            (address, true) => drop(self.secondaries.shift_remove(&address)),
            (address, false)
                if self.primary.is_some_and(|(held, _)| held == address) && self.secondaries.is_empty() =>
            {
                self.primary = None;
            }
            _ => {
                return Err(Diagnostic::new(place, "IOS refuses to remove this address")
                    .hint("name the primary address as it is set, after removing any secondary ones"));
            }
        }
        Ok(())
    }

    fn set_access_group(&mut self, rest: &str, negated: bool, place: Place) -> Result<(), Diagnostic> {
        let direction = || named(&[("i[n]", Direction::In), ("o[ut]", Direction::Out)]);
        let parsed = whole(rest, (word.map(Some), direction()))
            .or_else(|| whole(rest, direction()).filter(|_| negated).map(|direction| (None, direction)));
        let Some((name, direction)) = parsed else {
            return Err(Diagnostic::new(place, "can't read this `ip access-group`")
                .hint("it takes the name of a list, then `in` or `out`"));
        };
        let group = &mut self.access_groups[direction as usize];
        if negated && name.zip(group.as_ref()).is_some_and(|(name, (held, _))| name != held) {
            return Err(Diagnostic::new(place, "this removes a list other than the one that is applied")
                .hint("releases differ on what that does: name the list that is applied"));
        }
        *group = name.filter(|_| !negated).map(|name| (name.to_owned(), place));
        Ok(())
    }
}

fn read_address(text: &str, place: Place) -> Result<(IpNet, bool), Diagnostic> {
    whole(text, (address_and_mask, opt(keyword("sec[ondary]")).map(|word| word.is_some()))).ok_or_else(|| {
        Diagnostic::new(place, "can't read this address and mask")
            .hint("write `ip address 10.0.0.1 255.255.255.0`; a mask has no gaps")
    })
}

/// The interfaces that follow the keyword `interface`: one, or a `range`.
pub fn read_names(text: &str, place: Place) -> Result<Vec<InterfaceName>, Diagnostic> {
    let names = match after(text, "ra[nge]") {
        Some(ranges) => ranges.split(',').map(range).collect::<Option<Vec<_>>>().map(|ranges| ranges.concat()),
        None => {
            let link_type = opt(named(&[("point[-to-point]", ()), ("multi[point]", ())]));
            whole(text, (name, link_type, opt((keyword("type"), word)))).map(|(name, ..)| vec![name])
        }
    };
    names.ok_or_else(|| {
        Diagnostic::new(place, "can't read this interface name").hint("write `interface GigabitEthernet0/1`")
    })
}

/// A name in one word, or in two as in `Gig 0/1`.
pub fn name(input: &str) -> Parsed<'_, InterfaceName> {
    let (rest, first) = word(input)?;
    if let Ok((rest, unit)) = word(rest)
        && !first.contains(|c: char| c.is_ascii_digit())
        && unit.matches('.').count() < 2
        && let name = InterfaceName::new(&format!("{first}{unit}"))
        && name.is_standard()
    {
        return Ok((rest, name));
    }
    Ok((rest, InterfaceName::new(first)))
}

/// `Gi0/1` or `Gi0/1 - 4`.
fn range(text: &str) -> Option<Vec<InterfaceName>> {
    let text: String = text.split_whitespace().collect();
    let single = InterfaceName::new(&text);
    if single.is_standard() {
        return Some(vec![single]);
    }
    let stem = text.rsplit_once('-')?.0.trim_end_matches(|c: char| c.is_ascii_digit());
    let (_, first, _, last) = whole(&text, (tag(stem), unit, take_while(|c| c == '-'), unit))?;
    let names: Vec<_> = (first..=last).take(MAX_RANGE + 1).map(|n| InterfaceName::new(&format!("{stem}{n}"))).collect();
    (names.first()?.is_standard() && names.len() <= MAX_RANGE).then_some(names)
}
