//! Which packets must have a claim's fate, and which differences a claim covers.

use itertools::Itertools;
use samefate_hsa::{
    Action, Becomes, Builder, Call, Certainty, Claim, Comparison, Coverage, Field, Gate, Intent, Interface, Key, Match,
    Opaque, Output, Pipeline, PortId, PortInfo, Rule, Side, Source, Test, Variable, Word, eth_type, frag, proto, vlan,
};

use crate::devices::{compare_with, out, question};
use crate::sketch::opaque;

const MAC: u64 = 0x0200_0000_0001;
const SEND: &[Action] = &[Action::Output(Output { port: PortId::listed(1), unless_ingress: false, interface: None })];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Finding {
    Kept,
    Broken,
    InDoubt,
}
use Finding::{Broken, InDoubt, Kept};

/// The tests of each rule and its actions, the first on top.
type Rules = Vec<(Vec<Test>, Vec<Action>)>;

/// The port, the tag and the addresses of each routed interface.
type Interfaces<'a> = &'a [(usize, Option<u16>, &'a [&'a str])];

const ROUTED: Interfaces =
    &[(0, None, &["10.0.0.1/24", "2001:db8:1::1/120"]), (1, None, &["10.1.0.1/24", "2001:db8:2::1/120"])];
const TRUNKS: Interfaces = &[
    (0, None, &[]),
    (0, Some(10), &["10.0.0.1/24"]),
    (0, Some(20), &["10.2.0.1/24"]),
    (1, None, &["10.4.0.1/24"]),
    (1, Some(10), &["10.1.0.1/24"]),
    (1, Some(30), &["10.3.0.1/24"]),
];

/// Three ports that share one table. The last one leads to the CPU.
fn router(interfaces: Interfaces, first: PortInfo, rules: impl FnOnce(&mut Builder) -> Rules) -> Pipeline {
    let mut builder = Builder::default();
    let infos = [first, PortInfo::default(), PortInfo { control: true, ..PortInfo::default() }];
    let ports = infos.into_iter().zip(1..).map(|(info, number)| builder.port(info, number)).collect_vec();
    for &(port, tag, addresses) in interfaces {
        let addresses = addresses.iter().map(|address| address.parse().unwrap()).collect();
        let (name, attachments) = (String::new(), vec![(ports[port], tag)]);
        builder.interface(Interface { name, mac: MAC, mac_is_symbol: false, attachments, addresses, shared: vec![] });
    }
    let stage = builder.stage("table");
    for ((tests, actions), priority) in rules(&mut builder).into_iter().rev().zip(0..) {
        let (matches, program) = (Match::all(tests), builder.program(actions));
        builder.stage_mut(stage).rules.push(Rule { priority, matches, program, source: Source::default() });
    }
    let entry = builder.program([Action::Call(stage, Call::Inline)]);
    ports.iter().for_each(|&port| builder.set_entry(port, entry));
    builder.set_other_ports(entry);
    builder.finish().unwrap()
}

fn switch(rules: Rules) -> Pipeline {
    router(&[], PortInfo::default(), |_| rules)
}

fn gate(port: usize, vlan: Option<u16>) -> Gate {
    Gate { port: PortId::listed(port), vlan }
}

fn claim(packets: &[Test], becomes: Option<Becomes>) -> Claim {
    let (at, packets) = (vec![(Side::After, gate(0, None))], vec![Match::all(packets.iter().copied())]);
    Claim { at, packets, becomes, ..Claim::default() }
}

fn forwarded_to(port: usize, vlan: Option<u16>) -> Option<Becomes> {
    Some(Becomes::Forwarded(Some(vec![gate(port, vlan)])))
}

fn compare(pipelines: [&Pipeline; 2], claims: &[Claim], coverage: &Coverage) -> Comparison {
    let pairs = [0, 1, 2].map(|index| [PortId::listed(index); 2]);
    compare_with(question(pipelines, &pairs, coverage), Intent { claims, drafts: false }).unwrap()
}

fn audit_ignoring(words: &[Word], after: &Pipeline, claim: &Claim) -> Finding {
    let coverage = Coverage { ignored: words.iter().copied().collect(), ..Coverage::default() };
    match &compare([after; 2], std::slice::from_ref(claim), &coverage).audits[0] {
        audit if !audit.breaches.is_empty() => Broken,
        audit if audit.doubt.is_some() => InDoubt,
        _ => Kept,
    }
}

fn audit(after: &Pipeline, claim: &Claim) -> Finding {
    audit_ignoring(&[], after, claim)
}

fn from(prefix: &str) -> Test {
    Test::prefix(if prefix.contains(':') { Field::IPV6_SRC } else { Field::IP_SRC }, prefix.parse().unwrap())
}

fn to(prefix: &str) -> Test {
    Test::prefix(if prefix.contains(':') { Field::IPV6_DST } else { Field::IP_DST }, prefix.parse().unwrap())
}

fn tagged(id: u128) -> Test {
    Test::exact(Field::VLAN, vlan::PRESENT | id)
}

/// Whether a claim survives a router that drops these packets and sends on all others.
fn dropping(interfaces: Interfaces, dropped: &[Test], claim: &Claim) -> Finding {
    audit(
        &router(interfaces, PortInfo::default(), |_| vec![(dropped.to_vec(), vec![]), (vec![], SEND.to_vec())]),
        claim,
    )
}

#[test]
fn forwarding_is_asked_of_what_hosts_send_unless_the_claim_says_more() {
    let unusual = [
        Test::exact(Field::ETH_TYPE, eth_type::IPV6),
        Test::exact(Field::FRAG, frag::FIRST),
        Test::exact(Field::TTL, 1),
        Test::exact(Field::ETH_DST, 7),
        Test::exact(Field::TUN_ID, 1),
        Test::exact(Field::PKT_MARK, 1),
        tagged(0),
        tagged(7),
        from("10.9.0.0/16"),
        from("10.0.0.0/32"),
        from("10.0.0.1/32"),
        from("10.0.0.255/32"),
        to("10.0.0.0/24"),
        to("10.1.0.1/32"),
        to("10.1.0.255/32"),
    ];
    for test in unusual {
        assert_eq!(dropping(ROUTED, &[test], &claim(&[], forwarded_to(1, None))), Kept, "{test:?}");
        assert_eq!(dropping(ROUTED, &[test], &claim(&[test], forwarded_to(1, None))), Broken, "{test:?}");
    }
    for test in [from("10.0.0.2/32"), to("10.1.0.254/32"), Test::exact(Field::DST_PORT, 22)] {
        assert_eq!(dropping(ROUTED, &[test], &claim(&[], forwarded_to(1, None))), Broken, "{test:?}");
    }
    let stated =
        [(from("10.0.0.0/23"), from("10.0.1.5/32")), (Test::range(Field::TTL, 9, 99), Test::exact(Field::TTL, 9))];
    for (claimed, dropped) in stated {
        assert_eq!(dropping(ROUTED, &[dropped], &claim(&[claimed], forwarded_to(1, None))), Broken, "{claimed:?}");
    }
    let (expiring, first, second) = (Test::exact(Field::TTL, 1), to("10.1.0.8/32"), to("10.1.0.9/32"));
    let packets = vec![Match::all([first, expiring]), Match::all([second])];
    assert_eq!(dropping(ROUTED, &[second, expiring], &Claim { packets, ..claim(&[], forwarded_to(1, None)) }), Kept);
    let packets = vec![Match::all([first, Test::exact(Field::PKT_MARK, 1)]), Match::all([second])];
    let marked = Claim { packets, ..claim(&[], forwarded_to(1, None)) };
    assert_eq!(dropping(ROUTED, &[second, Test::exact(Field::PKT_MARK, 1)], &marked), Kept);
    let anywhere = claim(&[], Some(Becomes::Forwarded(None)));
    let destinations = ["224.0.0.0/4", "127.0.0.0/8", "8.8.8.8/32"];
    assert_eq!(destinations.map(|prefix| dropping(ROUTED, &[to(prefix)], &anywhere)), [Kept, Kept, Broken]);
}

#[test]
fn an_ipv6_subnet_has_no_broadcast_address_and_a_point_to_point_one_no_reserved_address() {
    let ipv6 = claim(&[Test::exact(Field::ETH_TYPE, eth_type::IPV6)], forwarded_to(1, None));
    let sources = ["2001:db8:1::/128", "2001:db8:1::1/128", "2001:db8:9::/48", "2001:db8:1::ff/128"];
    assert_eq!(sources.map(|prefix| dropping(ROUTED, &[from(prefix)], &ipv6)), [Kept, Kept, Kept, Broken]);

    let links: Interfaces = &[(0, None, &["10.0.0.1/24", "10.5.0.1/31", "10.6.0.1/30"]), ROUTED[1]];
    let sources = ["10.5.0.0/32", "10.6.0.0/32", "10.6.0.2/32", "10.6.0.3/32"];
    let found = sources.map(|prefix| dropping(links, &[from(prefix)], &claim(&[], forwarded_to(1, None))));
    assert_eq!(found, [Broken, Kept, Broken, Kept]);
}

#[test]
fn each_vlan_of_a_trunk_has_its_own_hosts() {
    let retagging = |dropped: &[Test], exit: Option<u16>| {
        let tag = exit.filter(|&id| id != 0).map_or(0, |id| vlan::PRESENT | u128::from(id));
        let rules = vec![(dropped.to_vec(), vec![]), (vec![], vec![Action::set(Field::VLAN, tag), out(1)])];
        audit(&router(TRUNKS, PortInfo::default(), |_| rules), &claim(&[], forwarded_to(1, exit)))
    };
    assert_eq!(retagging(&[Test::exact(Field::VLAN, 0)], None), Kept);
    assert_eq!(retagging(&[tagged(20), from("10.0.0.0/24")], None), Kept);
    assert_eq!(retagging(&[tagged(20), from("10.2.0.9/32")], None), Broken);
    assert_eq!(retagging(&[tagged(0x2000 | 20)], None), Kept);
    let exits = [None, Some(0), Some(10), Some(30)];
    assert_eq!(exits.map(|exit| retagging(&[to("10.3.0.9/32")], exit)), [Broken, Kept, Kept, Broken]);
    assert_eq!(exits.map(|exit| retagging(&[to("10.4.0.9/32")], exit)), [Broken, Broken, Kept, Kept]);
    assert_eq!(dropping(TRUNKS, &[from("10.0.0.0/24")], &claim(&[tagged(20)], forwarded_to(1, None))), Kept);
    let one_vlan = Claim { at: vec![(Side::After, gate(0, Some(10)))], ..claim(&[], forwarded_to(1, None)) };
    assert_eq!([10, 20].map(|id| dropping(TRUNKS, &[tagged(id)], &one_vlan)), [Broken, Kept]);
    assert_eq!(dropping(TRUNKS, &[to("9.9.9.9/32")], &claim(&[], forwarded_to(1, Some(30)))), Broken);
}

#[test]
fn a_port_without_an_interface_has_the_hosts_that_its_files_give() {
    let port = || PortInfo { macs: vec![MAC], subnets: vec!["10.0.0.0/24".parse().unwrap()], ..PortInfo::default() };
    let dropping = |interfaces, test| {
        let after = router(interfaces, port(), |_| vec![(vec![test], vec![]), (vec![], SEND.to_vec())]);
        audit(&after, &claim(&[], forwarded_to(1, None)))
    };
    let tests = [Test::exact(Field::ETH_DST, 7), from("10.9.0.0/16"), from("10.0.0.255/32"), from("10.0.0.9/32")];
    assert_eq!(tests.map(|test| dropping(&[], test)), [Kept, Kept, Kept, Broken]);
    assert_eq!(dropping(&[(0, Some(10), &[])], tagged(10)), Broken);
}

#[test]
fn a_packet_for_the_device_itself_need_not_be_forwarded() {
    let after = switch(vec![(vec![to("10.1.0.7/32")], vec![Action::Local]), (vec![], SEND.to_vec())]);
    let claimed = [to("10.1.0.0/24"), to("10.1.0.7/32")];
    assert_eq!(claimed.map(|test| audit(&after, &claim(&[test], forwarded_to(1, None)))), [Kept, Broken]);
}

#[test]
fn a_claim_is_judged_on_every_copy_in_scope() {
    let doing = |actions: &[Action]| switch(vec![(vec![], actions.to_vec())]);
    let dropped = claim(&[], Some(Becomes::Dropped));
    for (word, action) in [(Word::Control, Action::Controller), (Word::Control, Action::Local), (Word::Hairpin, out(0))]
    {
        let after = doing(&[action]);
        assert_eq!([audit(&after, &dropped), audit_ignoring(&[word], &after, &dropped)], [Broken, Kept], "{word:?}");
    }
    let untagged = claim(&[Test::exact(Field::VLAN, 0)], Some(Becomes::Dropped));
    let retag = |tag| Action::set(Field::VLAN, vlan::PRESENT | tag);
    for actions in [vec![retag(0), out(0)], vec![out(1)]] {
        assert_eq!(audit_ignoring(&[Word::Hairpin], &doing(&actions), &untagged), Broken);
    }
    let tagged_frames = claim(&[tagged(5)], Some(Becomes::Dropped));
    assert_eq!(audit_ignoring(&[Word::Hairpin], &doing(&[retag(6), out(0)]), &tagged_frames), Broken);
    let reprioritised = doing(&[retag(0x2005), out(0)]);
    assert_eq!(
        audit_ignoring(&[Word::Hairpin], &reprioritised, &claim(&[tagged(5)], Some(Becomes::Forwarded(None)))),
        Broken
    );
    assert_eq!(audit_ignoring(&[Word::Hairpin], &doing(&[out(0), out(1)]), &claim(&[], forwarded_to(1, None))), Kept);
    assert_eq!(audit(&doing(&[out(0)]), &claim(&[], forwarded_to(1, None))), Broken);

    let back = doing(&[Action::OutputTo { number: Field::IN_PORT.into(), unless_ingress: false }]);
    let unlisted = |number| Gate { port: PortId::unlisted(number), vlan: None };
    let turning = |exit| Claim {
        at: vec![(Side::After, unlisted(7))],
        ..claim(&[], Some(Becomes::Forwarded(Some(vec![unlisted(exit)]))))
    };
    assert_eq!([7, 8].map(|exit| audit(&back, &turning(exit))), [Kept, Broken]);
}

#[test]
fn a_claim_holds_on_the_ports_that_it_names() {
    let sending_from = |number| switch(vec![(vec![Test::exact(Field::IN_PORT, number)], SEND.to_vec())]);
    let everywhere = Claim { at: vec![], is_everywhere: true, ..claim(&[], Some(Becomes::Dropped)) };
    assert_eq!([2, 3, 9].map(|number| audit(&sending_from(number), &everywhere)), [Broken, Kept, Broken]);
    let at = |port| Claim { at: vec![(Side::Before, Gate { port, vlan: None })], ..claim(&[], Some(Becomes::Dropped)) };
    assert_eq!([1, 2, 9].map(|number| audit(&sending_from(number), &at(PortId::listed(0)))), [Broken, Kept, Kept]);
    assert_eq!([1, 8, 9].map(|number| audit(&sending_from(number), &at(PortId::unlisted(9)))), [Kept, Kept, Broken]);
}

#[test]
fn frames_that_pass_an_svi_by_need_not_be_dropped() {
    let bridged = Claim { bridged: vec![(gate(0, Some(10)), MAC)], ..claim(&[], Some(Becomes::Dropped)) };
    let sending =
        |id, mac: u64| switch(vec![(vec![tagged(id), Test::exact(Field::ETH_DST, mac.into())], SEND.to_vec())]);
    assert_eq!(
        [(10, 7), (10, MAC), (20, 7)].map(|(id, mac)| audit(&sending(id, mac), &bridged)),
        [Kept, Broken, Broken]
    );
}

/// A test that a variable has this value. Only 0 and 1 are possible.
fn state(builder: &mut Builder, certainty: Certainty, value: u128) -> Test {
    let variable =
        Variable::boolean(samefate_hsa::Key::new("state"), "state".into(), ["off", "on"], certainty, Source::default());
    Test::exact(builder.variable(Variable { width: 2, ..variable }).field(), value)
}

/// Does `then` while a variable has this value, and `otherwise` at all other times.
fn depending(certainty: Certainty, value: u128, then: &[Action], otherwise: &[Action]) -> Pipeline {
    router(&[], PortInfo::default(), |builder| {
        vec![(vec![state(builder, certainty, value)], then.to_vec()), (vec![], otherwise.to_vec())]
    })
}

#[test]
fn a_claim_that_hangs_on_a_variable_is_broken_only_by_a_value_that_occurs() {
    let certainties = [Certainty::EveryValue, Certainty::Zero, Certainty::Unknown];
    let (dropped, forwarded) = (claim(&[], Some(Becomes::Dropped)), claim(&[], Some(Becomes::Forwarded(None))));
    assert_eq!(
        certainties.map(|certainty| audit(&depending(certainty, 0, SEND, &[]), &dropped)),
        [Broken, Broken, InDoubt]
    );
    assert_eq!(certainties.map(|certainty| audit(&depending(certainty, 2, SEND, &[]), &dropped)), [Kept; 3]);
    assert_eq!(certainties.map(|certainty| audit(&depending(certainty, 0, &[], SEND), &forwarded)), [InDoubt; 3]);
    assert_eq!(audit(&depending(Certainty::Unknown, 2, SEND, &[]), &forwarded), Broken);
    assert_eq!(audit(&depending(Certainty::Unknown, 1, &[Action::Local], SEND), &forwarded), InDoubt);
    let never = router(&[], PortInfo::default(), |builder| {
        vec![(vec![state(builder, Certainty::Unknown, 2)], vec![builder.opaque(opaque(2))])]
    });
    assert_eq!(audit(&never, &dropped), Kept);
}

#[test]
fn each_opaque_action_leaves_a_doubt_of_its_own() {
    let after = router(&[], PortInfo::default(), |builder| {
        let deciding = |index: u128| {
            let action = builder.opaque(Opaque { key: Key::new(index), why: index.to_string(), ..opaque(2) });
            (vec![Test::exact(Field::PKT_MARK, index)], vec![action])
        };
        (0..3).map(deciding).collect()
    });
    for index in 0..3 {
        let claims = [claim(&[Test::exact(Field::PKT_MARK, index)], Some(Becomes::Dropped))];
        let found = compare([&after; 2], &claims, &Coverage::default());
        assert_eq!(found.audits[0].doubt.as_ref().map(|doubt| doubt.0.clone()), Some(index.to_string()));
    }
}

/// For the packets from the first port that are in scope: whether some differ under the claim, and some outside it.
fn covers(before: &Pipeline, after: &Pipeline, claim: &Claim, scope: &[Test]) -> [bool; 2] {
    let packets = Match::all(scope.iter().copied());
    let coverage = Coverage { packets, ingress: Some(PortId::listed(0)), ..Coverage::default() };
    let found = compare([before, after], std::slice::from_ref(claim), &coverage);
    let shares = [true, false]
        .map(|is_claimed| found.differences.iter().any(|difference| difference.claim.is_some() == is_claimed));
    assert_eq!(found.audits[0].changes_something, shares[0]);
    shares
}

const COVERED: [bool; 2] = [true, false];
const PARTLY: [bool; 2] = [true, true];
const UNCOVERED: [bool; 2] = [false, true];

#[test]
fn a_claim_covers_no_change_against_its_fate() {
    let doing = |actions: &[Action]| switch(vec![(vec![], actions.to_vec())]);
    let fates =
        [None, Some(Becomes::Dropped), Some(Becomes::Forwarded(None)), forwarded_to(1, None), forwarded_to(0, None)];
    let covered = |before: &Pipeline, after: &Pipeline| {
        fates.clone().map(|becomes| covers(before, after, &claim(&[], becomes), &[]) == COVERED)
    };
    let (drops, sends, receives) = (doing(&[]), doing(SEND), doing(&[Action::Local]));
    assert_eq!(covered(&drops, &sends), [true, false, true, true, false]);
    assert_eq!(covered(&sends, &drops), [true, true, false, false, false]);
    assert_eq!(covered(&drops, &receives), [true, false, true, true, true]);
    assert_eq!(covered(&receives, &drops), [true, true, false, false, false]);
    let straying = |value| depending(Certainty::Unknown, value, &[out(0)], SEND);
    assert_eq!([1, 2].map(|value| covered(&drops, &straying(value))[3]), [false, true]);

    let copying = doing(&[Action::copy(Field::ETH_DST, Field::ETH_SRC), out(1)]);
    assert_eq!(covers(&sends, &copying, &claim(&[], None), &[]), COVERED);
    let found = compare(
        [&sends, &copying],
        &[claim(&[Test::exact(Field::ETH_SRC, 1), Test::exact(Field::ETH_DST, 1)], None)],
        &Coverage::default(),
    );
    assert!(!found.audits[0].changes_something);
}

#[test]
fn a_difference_falls_under_the_first_claim_that_covers_it() {
    let claims = ["10.0.0.0/24", "10.0.0.0/16"].map(|prefix| claim(&[to(prefix)], None));
    let after = switch(vec![(vec![to("10.0.0.0/25")], SEND.to_vec())]);
    let found = compare(
        [&switch(vec![]), &after],
        &claims,
        &Coverage { ingress: Some(PortId::listed(0)), ..Coverage::default() },
    );
    assert_eq!(found.differences.iter().map(|difference| difference.claim).dedup().collect_vec(), [Some(0)]);
}

#[test]
fn later_fragments_fall_under_a_claim_about_their_first_fragments() {
    let [tcp, ssh] =
        [(Field::PROTO, proto::TCP), (Field::DST_PORT, 22)].map(|(field, value)| Test::exact(field, value));
    let (host, later) = (to("10.0.0.9/32"), Test::exact(Field::FRAG, frag::LATER));
    let sending = |matches: &[&[Test]]| switch(matches.iter().map(|tests| (tests.to_vec(), SEND.to_vec())).collect());
    let (closed, open) = (sending(&[]), sending(&[&[tcp, host, ssh], &[tcp, host, later]]));
    let about_ssh = |becomes| claim(&[tcp, host, ssh], becomes);
    assert_eq!(covers(&closed, &open, &about_ssh(None), &[]), COVERED);
    assert_eq!(covers(&open, &closed, &about_ssh(Some(Becomes::Dropped)), &[]), COVERED);
    assert_eq!(
        covers(&closed, &sending(&[&[tcp, host, ssh], &[tcp, to("10.0.0.8/31"), later]]), &about_ssh(None), &[]),
        PARTLY
    );
    assert_eq!(covers(&closed, &sending(&[&[tcp, host]]), &about_ssh(None), &[]), PARTLY);
    assert_eq!(covers(&closed, &sending(&[&[tcp, host, later]]), &about_ssh(None), &[]), UNCOVERED);
    let whole = claim(&[tcp, host, ssh, Test::exact(Field::FRAG, frag::NO)], None);
    let without_first = sending(&[&[tcp, host, ssh, Test::exact(Field::FRAG, frag::NO)], &[tcp, host, later]]);
    assert_eq!(covers(&closed, &without_first, &whole, &[]), PARTLY);
    let astray = switch(vec![(vec![tcp, host, ssh], SEND.to_vec()), (vec![tcp, host, later], vec![out(2)])]);
    assert_eq!(covers(&closed, &astray, &about_ssh(forwarded_to(1, None)), &[]), PARTLY);

    // Web traffic still passes, and would lose its later fragments.
    let web = Test::exact(Field::DST_PORT, 80);
    let both = sending(&[&[tcp, host, ssh], &[tcp, host, web], &[tcp, host, later]]);
    assert_eq!(covers(&both, &sending(&[&[tcp, host, web]]), &about_ssh(None), &[]), PARTLY);
    assert_eq!(covers(&sending(&[&[tcp, host, web]]), &both, &about_ssh(None), &[]), COVERED);
    let not_web = Test::range(Field::DST_PORT, 0, 79);
    assert_eq!(covers(&both, &sending(&[&[tcp, host, web]]), &about_ssh(None), &[not_web]), COVERED);
    let whole_web: &[Test] = &[tcp, host, web, Test::exact(Field::FRAG, frag::NO)];
    let before = sending(&[&[tcp, host, ssh], whole_web, &[tcp, host, later]]);
    assert_eq!(covers(&before, &sending(&[whole_web]), &about_ssh(None), &[]), COVERED);
    let with_unknown_web = |rules: Rules| {
        router(&[], PortInfo::default(), |builder| {
            [vec![(vec![tcp, host, web], vec![builder.opaque(opaque(2))])], rules].concat()
        })
    };
    let before = with_unknown_web(vec![(vec![tcp, host, ssh], SEND.to_vec()), (vec![tcp, host, later], SEND.to_vec())]);
    assert_eq!(covers(&before, &with_unknown_web(vec![]), &about_ssh(None), &[]), PARTLY);
}
