//! Reads what EIGRP is set to on one interface: `ip ... eigrp` in classic mode, and `af-interface` in named mode.

use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use nom::Parser;
use nom::combinator::{map_opt, opt};
use nom::sequence::preceded;
use samefate_device::config::RoutingLine;
use samefate_device::digest::digest;
use samefate_syntax::Statement;

use crate::config::Config;
use crate::routing::key_chain::only_key;
use crate::routing::policies::Named;
use crate::routing::terms::{prefix, rest};
use crate::secrets::password;
use crate::words::{Parsed, keyword, number, whole, word};

/// The commands of classic mode. The number of the process follows each.
pub const CLASSIC: &str = "ip summary-address e[igrp], ip split-horizon e[igrp], ip next-hop-self e[igrp], \
    ip hello-interval e[igrp], ip hold-time e[igrp], ip authentication m[ode] e[igrp], \
    ip authentication k[ey-chain] e[igrp], ip bandwidth-percent e[igrp], ip dampening-change e[igrp], \
    ip dampening-interval e[igrp]";
const HELLO_SECONDS: u16 = 5;
const HOLD_SECONDS: u16 = 15;

#[derive(Clone, Copy)]
enum Command {
    Summary,
    SplitHorizon,
    NextHopSelf,
    Hello,
    Hold,
    Mode,
    KeyChain,
    Pacing,
    Bfd,
    Passive,
    Shutdown,
}

const COMMANDS: &[(&str, Command)] = &[
    ("su[mmary-address]", Command::Summary),
    ("sp[lit-horizon]", Command::SplitHorizon),
    ("ne[xt-hop-self]", Command::NextHopSelf),
    ("he[llo-interval]", Command::Hello),
    ("ho[ld-time]", Command::Hold),
    ("au[thentication] m[ode]", Command::Mode),
    ("au[thentication] k[ey-chain]", Command::KeyChain),
    ("ba[ndwidth-percent]", Command::Pacing),
    ("dampening-change", Command::Pacing),
    ("dampening-interval", Command::Pacing),
    ("bfd", Command::Bfd),
    ("p[assive-interface]", Command::Passive),
    ("sh[utdown]", Command::Shutdown),
];

#[derive(Clone, Copy)]
enum Authentication<'a> {
    Md5,
    Sha(&'a str),
}

#[derive(Clone, Default)]
pub struct Settings<'a> {
    /// Each summary has its distance and its leak map, if it states them.
    pub summaries: BTreeMap<Ipv4Net, (Option<u8>, Option<Named<'a>>)>,
    pub lacks_split_horizon: bool,
    pub keeps_next_hop: bool,
    pub is_passive: bool,
    pub is_shut_down: bool,
    hello: Option<u16>,
    hold: Option<u16>,
    authentication: Option<Authentication<'a>>,
    key_chain: Option<&'a str>,
}

/// An address with its mask, or with its length.
pub fn summary_prefix(input: &str) -> Parsed<'_, Ipv4Net> {
    prefix.or(map_opt(word, |typed| Some(typed.parse::<Ipv4Net>().ok()?.trunc()))).parse(input)
}

fn command(line: Statement<'_>) -> Option<(Command, Statement<'_>)> {
    COMMANDS.iter().find_map(|&(phrase, command)| Some((command, line.after(phrase)?)))
}

impl<'a> Settings<'a> {
    /// `asn` is the classic process that is being read, if it is one. A line for another is checked, and then passed over.
    pub fn run_classic(&mut self, line: Statement<'a>, asn: Option<u32>) -> Option<RoutingLine> {
        let (command, line) = command(line.after("ip")?)?;
        let (text, stated) = preceded(keyword("e[igrp]"), number::<u32>).parse(line.text).ok()?;
        let line = Statement { text, ..line };
        if asn == Some(stated) { self.run(command, line) } else { Settings::default().run(command, line) }
    }

    pub fn run_named(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        let (command, line) = command(line)?;
        self.run(command, line)
    }

    fn run(&mut self, command: Command, line: Statement<'a>) -> Option<RoutingLine> {
        let is_on = line.is_bare().then_some(!line.is_negated);
        let seconds = || if line.is_negated { Some(None) } else { whole(line.text, number).map(Some) };
        match command {
            Command::Pacing => return Some(RoutingLine::Inert),
            Command::Bfd => return Some(RoutingLine::InertInSnapshot),
            Command::SplitHorizon => self.lacks_split_horizon = !is_on?,
            Command::NextHopSelf => self.keeps_next_hop = !is_on?,
            Command::Passive => self.is_passive = is_on?,
            Command::Shutdown => self.is_shut_down = is_on?,
            Command::Hello => self.hello = seconds()?,
            Command::Hold => self.hold = seconds()?,
            Command::KeyChain => self.key_chain = if line.is_negated { None } else { Some(whole(line.text, word)?) },
            Command::Mode if line.is_negated => self.authentication = None,
            Command::Mode if line.is_just("m[d5]") => self.authentication = Some(Authentication::Md5),
            Command::Mode => self.authentication = line.value("h[mac-sha-256]", rest)?.map(Authentication::Sha),
            Command::Summary => {
                let leak_map = opt(preceded(keyword("l[eak-map]"), word));
                let (prefix, distance, leaks) = whole(line.text, (summary_prefix, opt(number), leak_map))?;
                self.summaries.remove(&prefix);
                self.summaries.extend(line.stating((prefix, (distance, leaks.map(|name| (name, line.place))))));
            }
        }
        Some(RoutingLine::Modelled)
    }

    pub fn expires_early(&self) -> bool {
        self.hold.unwrap_or(HOLD_SECONDS) <= self.hello.unwrap_or(HELLO_SECONDS)
    }

    /// A digest of its authentication, if it has any. The outer `None` is for keys that can't be compared.
    pub fn key(&self, config: &Config) -> Option<Option<u64>> {
        let Some(authentication) = self.authentication else { return Some(None) };
        let chained = |name| only_key(config, name).map(|key| (key.id, key.password));
        let (shared, key) = match (authentication, self.key_chain) {
            (Authentication::Md5, name) => (None, Some(chained(name?)?)),
            (Authentication::Sha(text), Some(name)) => (Some(password(text)?), Some(chained(name)?)),
            (Authentication::Sha(text), None) => (Some(password(text)?), None),
        };
        Some(Some(digest((shared, key)) as u64))
    }
}
