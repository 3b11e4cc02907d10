//! What we don't model. Both sides share an opaque action or condition only if its key is the same,
//! so a key must cover all that the real effect depends on and the model does not show.

use itertools::Itertools;
use samefate_hsa::{Action, Certainty, Field, Opaque, Power, Test, Variable};

use super::survey::{digest, next_table};
use super::{Lowering, Site};
use crate::actions::Reach;
use crate::fields::{self, pipeline_state};
use crate::flows::Flow;
use crate::port_number::spell;
use crate::quote::excerpt;

/// What may run after an action, besides what follows it in its flow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follows {
    RestOfFlow,
    Anything,
}

/// The registers that a piece of text names, and the ingress port if it does.
pub fn state_named_in(text: &str) -> Vec<Field> {
    let named = fields::mentioned(text).collect_vec();
    pipeline_state().filter(|field| named.contains(field)).collect()
}

impl Lowering<'_> {
    pub(super) fn opaque(&mut self, key: String, why: String, reads: Vec<Field>, power: Power, site: &Site) -> Action {
        self.opaques_made += 1;
        let key = self.qualified(site.bridge, ' ', key);
        self.builder.opaque(Opaque { key: key.into(), why, source: site.source, reads, power })
    }

    pub(super) fn switch_digest(&self) -> u64 {
        digest((self.surveys.iter().map(|survey| survey.whole_digest()).collect_vec(), &self.switch.wires))
    }

    /// Identifies the ports that an action may pick for itself, and what lies behind the wired ones.
    pub(super) fn reach_digest(&self, bridge: usize) -> u64 {
        if self.switch.wires.is_empty() { self.survey(bridge).port_digest() } else { self.switch_digest() }
    }

    /// Also covers what each port number stands for, since sides pair ports by name, and what `NORMAL` reads.
    pub(super) fn named_reach_digest(&self, bridge: usize) -> u64 {
        let names = self.surveys.iter().map(|survey| survey.name_digest()).collect_vec();
        digest((self.reach_digest(bridge), names))
    }

    /// An action after which the model no longer knows the header. It is unchanged only if all that can
    /// run after it is unchanged too.
    pub(super) fn rewriting(&mut self, why: String, follows: Follows, site: &Site) -> Action {
        let survey = self.survey(site.bridge);
        let after = if follows == Follows::RestOfFlow && survey.is_single_pass {
            digest((next_table(site.list).map(|table| survey.digest_from(table)), self.named_reach_digest(site.bridge)))
        } else {
            digest((self.switch_digest(), self.named_reach_digest(site.bridge), site.table))
        };
        let key = format!("{why} in {:x} before {after:x}", digest(site.list));
        self.opaque(key, why, pipeline_state().collect(), Power::Decides, site)
    }

    pub(super) fn unmodelled(&mut self, text: &str, reach: Reach, site: &Site) -> Action {
        let why = format!("the action {} is not modelled", excerpt(text));
        match reach {
            Reach::Observes | Reach::Drops => {
                self.opaque(text.into(), why, state_named_in(text), Power::Observes, site)
            }
            Reach::Forwards => {
                let key = format!("{text} {:x}", self.named_reach_digest(site.bridge));
                self.opaque(key, why, vec![Field::IN_PORT], Power::Sends, site)
            }
            Reach::Rewrites => self.rewriting(why, Follows::RestOfFlow, site),
        }
    }

    /// A controller such as OVN's runs the actions that the message holds, on the registers that come with it.
    pub(super) fn instruction(&mut self, options: &str, site: &Site) -> Action {
        let why = "what the controller does depends on this action's id, reason, userdata and meter".into();
        let reads = if options.contains("userdata=") { pipeline_state().collect() } else { vec![] };
        self.opaque(format!("controller({options})"), why, reads, Power::Observes, site)
    }

    pub(super) fn normal(&mut self, site: &Site) -> Action {
        let settings = self.bridge(site.bridge).settings.iter().map(|setting| &setting.text).sorted().collect_vec();
        let key = format!("NORMAL {:x}", digest((settings, self.reach_digest(site.bridge))));
        let why = "NORMAL depends on learnt addresses and port settings";
        self.opaque(key, why.into(), vec![Field::IN_PORT], Power::Sends, site)
    }

    pub(super) fn flood_to_unknown_ports(&mut self, how: u16, site: &Site) -> Action {
        let key = format!("{} {:x}", spell(how), self.reach_digest(site.bridge));
        let why = format!("{} needs the list of ports: add the output of `ovs-ofctl show`", spell(how));
        self.opaque(key, why, vec![Field::IN_PORT], Power::Sends, site)
    }

    /// A free condition in place of a term that we can't read.
    pub(super) fn unmodelled_test(&mut self, bridge: usize, flow: &Flow, term: &str) -> Test {
        // These terms read what modelled actions write, so their truth rests on the flows before them.
        let depends_on_flows = ["actset_output", "vlan_vid"].iter().any(|name| term.starts_with(name));
        let context = depends_on_flows.then(|| self.switch_digest());
        let key = self.qualified(bridge, ' ', format!("table {} {term} {context:x?}", flow.table));
        let label = format!("the unmodelled match {}", excerpt(term.trim_end_matches('=')));
        let source = self.bridge(bridge).flows.place(flow).into();
        let variable = Variable::boolean(key.into(), label, ["false", "true"], Certainty::Unknown, source);
        Test::exact(self.builder.variable(variable).field(), 1)
    }
}
