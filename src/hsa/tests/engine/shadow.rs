//! Dead lines against every packet of a small space.

use samefate_hsa::{Contest, Field, FileId, Match, Place, ProgramId, Rule, Stage, Test, eth_type};

const FIELDS: [Field; 2] = [Field::IP_SRC, Field::IP_DST];

#[test]
fn the_hidden_lines_are_those_that_no_packet_reaches() {
    let mut random = fastrand::Rng::with_seed(6);
    let packets = || (0..64).map(|n| move |field| if field == Field::IP_SRC { n / 8 } else { n % 8 });
    for _ in 0..200 {
        let mut rule = |line| Rule {
            priority: 100 - line,
            matches: Match::all(FIELDS.map(|field| Test::masked(field, random.u128(..8), random.u128(..8)))),
            program: ProgramId::NOTHING,
            source: Place { file: FileId(0), line }.into(),
        };
        let rules: Vec<Rule> = (0..12).map(&mut rule).collect();
        let takes = |line: u32, mut packet| rules[line as usize].matches.holds(&mut packet);
        let live: Vec<u32> = packets().filter_map(|packet| (0..12).find(|&line| takes(line, packet))).collect();
        let stage = Stage { rules: rules.clone(), ..Stage::new("") };
        let hidden = Contest::new(&stage, &Match::all([Test::exact(Field::ETH_TYPE, eth_type::IPV4)]))
            .unwrap()
            .hidden()
            .unwrap();
        assert!(hidden.iter().map(|rule| rule.place.line).eq((0..12).filter(|line| !live.contains(line))));
        for found in hidden {
            let mut own = packets().filter(|&packet| takes(found.place.line, packet));
            assert!(own.all(|packet| found.by.iter().any(|by| by.line < found.place.line && takes(by.line, packet))));
        }
    }
}
