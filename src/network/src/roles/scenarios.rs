//! The ways of breaking ties under which two networks must be compared.
//!
//! A switch has one MAC on both sides, and routers come up in one order. So each election is held on both sides at once.

use itertools::Itertools;
use samefate_device::interface::VLAN_IDS;
use samefate_hsa::Source;

use super::domains::Domain;
use super::elections::MAX_OUTCOMES;
use super::groups::Contest;
use super::ties::{Fact, Ties};
use crate::topology::{DeviceId, Down, Topology};

/// The sides are compared at most so many times in one state of the links.
const MAX_DRAFTS: usize = 8;

pub struct Scenario {
    pub ties: [Ties; 2],
    /// What it takes as given, where that sets the sides' roles apart. Each is a sentence.
    pub given: Vec<String>,
}

pub struct Scenarios {
    /// The first is the one that `trace` shows first.
    pub all: Vec<Scenario>,
    /// The side, a device and a line of each election that has too many outcomes to try.
    pub left_out: Vec<(usize, DeviceId, Source)>,
}

/// The roles that an election gives on one side: each is a device's name, and a port's name or a duty.
type Outcome = Vec<(String, String)>;

struct Finder<'a> {
    sides: [(&'a Topology, &'a Down); 2],
    usual: [Ties; 2],
    is_end_to_end: bool,
    /// The facts of each scenario, and those of them to state.
    drafts: Vec<[Vec<Fact>; 2]>,
    left_out: Vec<(usize, DeviceId, Source)>,
}

/// Device by device, only the outcomes in which the sides' roles differ are needed: the comparison of a device covers
/// any roles that both sides share. End to end, each outcome is, unless it decides only the way that frames take.
pub fn scenarios(sides: [(&Topology, &Down); 2], is_end_to_end: bool) -> Scenarios {
    let usual = usual_ties(sides.map(|(topology, _)| topology));
    let mut finder = Finder { sides, usual, is_end_to_end, drafts: vec![Default::default()], left_out: vec![] };
    finder.add_trees();
    finder.add_gateways();
    let Finder { usual, drafts, left_out, .. } = finder;
    let scenario = |[facts, stated]: [Vec<Fact>; 2]| Scenario {
        ties: usual.each_ref().map(|ties| ties.with(&facts)),
        given: stated.iter().map(Fact::to_string).collect(),
    };
    Scenarios { all: drafts.into_iter().map(scenario).collect(), left_out }
}

/// Output that both sides share was captured before the change. What only one side could compute, neither does.
fn usual_ties(topologies: [&Topology; 2]) -> [Ties; 2] {
    let sides @ [old, new] = topologies.map(|topology| &*topology.elections);
    let mut usual = match (old.captured, new.captured) {
        (None, _) => [new; 2],
        (before, after) if after.is_none() || after == before => [old; 2],
        _ => sides,
    }
    .map(|side| side.usual.clone());
    let unread = sides.iter().flat_map(|side| &side.domains).filter(|domain| domain.unread.is_some());
    let vlans = unread.fold(usual[0].kept_vlans.with(usual[1].kept_vlans), |all, domain| all.with(domain.vlans));
    let unread = sides.iter().flat_map(|side| &side.contests).filter(|contest| contest.is_unread);
    let addresses = unread.flat_map(|contest| &contest.members).map(|member| member.group.address.value);
    let addresses = addresses.chain(usual.iter().flat_map(|ties| ties.kept_addresses.clone())).unique().collect_vec();
    usual.iter_mut().for_each(|ties| (ties.kept_vlans, ties.kept_addresses) = (vlans, addresses.clone()));
    usual
}

impl Finder<'_> {
    fn add_trees(&mut self) {
        let sides = self.sides;
        let all = sides.map(|(topology, _)| &topology.elections.domains);
        let has_tie = |side: usize| {
            all[side].iter().any(|domain| domain.tree(sides[side].0, sides[side].1, &self.usual[side]).has_tie())
        };
        if !has_tie(0) && !has_tie(1) {
            return;
        }
        let holding = |vlan| all.map(|domains| domains.iter().positions(|own| own.vlans.contains(vlan)).collect_vec());
        for indices in VLAN_IDS.map(holding).unique() {
            let domains = [0, 1].map(|side| indices[side].iter().map(|&index| &all[side][index]).collect_vec());
            let [old, new] = [0, 1].map(|side| {
                let blocking = domains[side].iter().filter(|domain| domain.may_block());
                blocking.map(|domain| domain.shape(sides[side].0, sides[side].1)).collect_vec()
            });
            let is_plain = domains.iter().flatten().all(|domain| domain.is_plain);
            let Some((side, first)) =
                [1, 0].into_iter().find_map(|side| Some((side, &domains[side].first()?.switches[0])))
            else {
                continue;
            };
            if if self.is_end_to_end { !is_plain } else { old != new } {
                let hold = |side: usize, ties: &Ties| blocked(&domains[side], sides[side], ties);
                self.add_election((side, first.device, first.source), hold);
            }
        }
    }

    fn add_gateways(&mut self) {
        let sides = self.sides;
        let by_address =
            sides.map(|(topology, _)| topology.elections.contests.iter().into_group_map_by(|contest| contest.address));
        for address in by_address.iter().flat_map(|side| side.keys()).sorted().dedup() {
            let contests = by_address.each_ref().map(|side| side.get(address).map_or(&[][..], Vec::as_slice));
            let first = [1, 0].into_iter().find_map(|side| Some((side, contests[side].first()?.members.first()?)));
            let Some((side, first)) = first else { continue };
            let hold = |side: usize, ties: &Ties| duties(contests[side], sides[side], ties);
            self.add_election((side, first.id.0, first.group.address.source), hold);
        }
    }

    /// `hold` gives one side's outcome, and the facts that it asked for.
    fn add_election(&mut self, at: (usize, DeviceId, Source), hold: impl Fn(usize, &Ties) -> (Outcome, Vec<Fact>)) {
        let mut outcomes: Vec<([Outcome; 2], Vec<Fact>)> = Vec::new();
        let mut is_whole = self.usual[0].explore(MAX_OUTCOMES, |ties| {
            let [(old, asked), (new, more)] = [0, 1].map(|side| hold(side, ties));
            let asked = asked.into_iter().chain(more).unique().collect_vec();
            if outcomes.iter().all(|(known, _)| (&known[0], &known[1]) != (&old, &new)) {
                outcomes.push(([old, new], asked.clone()));
            }
            asked
        });
        let always_differs = is_whole && outcomes.iter().all(|([old, new], _)| old != new);
        for (index, ([old, new], facts)) in outcomes.into_iter().enumerate() {
            if index == 0 {
                self.drafts[0][1].extend(facts.into_iter().filter(|_| old != new && !always_differs));
            } else if old != new || self.is_end_to_end {
                is_whole &= self.add_outcome(facts);
            }
        }
        self.left_out.extend((!is_whole).then_some(at));
    }

    /// Joins the first further scenario that the facts fit. Returns `false` if there is no room for them.
    fn add_outcome(&mut self, facts: Vec<Fact>) -> bool {
        let joined = |known: &[Fact]| {
            facts.iter().try_fold(known.to_vec(), |mut all, fact| {
                let fits = fact.fits(&all);
                all.extend((!all.contains(fact)).then(|| fact.clone()));
                fits.then_some(all)
            })
        };
        let room = self.drafts.iter().enumerate().skip(1).find_map(|(index, [known, _])| Some((index, joined(known)?)));
        match room {
            Some((index, all)) => self.drafts[index] = [all.clone(), all],
            None if self.drafts.len() < MAX_DRAFTS => self.drafts.push([facts.clone(), facts]),
            None => return false,
        }
        true
    }
}

fn blocked(domains: &[&Domain], (topology, down): (&Topology, &Down), ties: &Ties) -> (Outcome, Vec<Fact>) {
    let trees = domains.iter().map(|domain| domain.tree(topology, down, ties)).collect_vec();
    let ports = trees.iter().flat_map(|tree| &tree.blocked);
    let ports =
        ports.map(|port| (topology.nodes[port.device].name.to_lowercase(), port.name.clone())).sorted().collect();
    (ports, trees.into_iter().flat_map(|tree| tree.asked).collect())
}

fn duties(contests: &[&Contest], (topology, down): (&Topology, &Down), ties: &Ties) -> (Outcome, Vec<Fact>) {
    let (mut roles, mut asked) = (Outcome::new(), Vec::new());
    for contest in contests {
        let gateway = contest.gateway(topology, down, ties);
        for (member, duties) in contest.members.iter().zip(gateway.duties) {
            let held =
                duties.into_iter().flat_map(|duties| [(duties.answers, "answers"), (duties.forwards, "forwards")]);
            roles.extend(held.filter(|duty| duty.0).map(|(_, duty)| (member.name.to_string(), duty.to_owned())));
        }
        asked.extend(gateway.asked);
    }
    (roles.into_iter().sorted().collect(), asked)
}
