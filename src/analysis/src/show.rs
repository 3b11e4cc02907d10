//! `show`: the composed function of a device, as ternary rules in normal form.

use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{
    Effect, Field, FieldSet, FlatRule, Pipeline, RuleCounts, Table, Ternary, Transfer, Unprintable, Word, Write,
    accepted_macs, normal_form, syntax, with_deep_stacks,
};
use samefate_network::Wanted;
use samefate_network::topology::{Down, Links};
use serde::{Serialize, Serializer};

use crate::apply::read_changed;
use crate::common::as_map;
use crate::device::{accept_any_mac, find_arrival, find_device, pick_device};
use crate::error::{Code, Error};
use crate::network::link;
use crate::options::{Options, no_packets, word_names};
use crate::snapshot::Snapshot;
use crate::sources::Sources;

const MAX_RULES_SHOWN: usize = 1000;
/// This limit holds even with `--all`.
const MAX_RULES: usize = 1_000_000;
const FIRST_PACKETS: &str =
    "the device tracks connections, and these rules are for the first packet of each; trace --session plays later ones";

#[derive(Serialize)]
pub struct ShowAnswer {
    pub device: String,
    pub ignored: Vec<&'static str>,
    pub counts: Counts,
    /// Whether `rules` holds all that were counted.
    pub complete: bool,
    pub rules: Vec<Rule>,
    pub notes: Vec<String>,
    /// How many rules were left out, in decimal.
    #[serde(skip)]
    pub unlisted: String,
    #[serde(skip)]
    pub scope: String,
    /// With `--bits`, the fields that make up each vector.
    #[serde(skip)]
    pub vector_fields: Option<Vec<Field>>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// The numbers of rules, in decimal, since they can outgrow any integer type.
#[derive(Serialize)]
pub struct Counts {
    pub transfer: String,
    pub controller: String,
    pub drop: String,
}

#[derive(Serialize)]
pub struct Rule {
    pub in_ports: Vec<String>,
    #[serde(rename = "match")]
    pub matches: String,
    pub given: Vec<String>,
    /// There are several only where the device chooses among them.
    pub fates: Vec<RuleFate>,
}

#[derive(Serialize)]
pub struct RuleFate {
    pub outputs: Vec<RuleOutput>,
    pub controller: bool,
    pub local: bool,
    #[serde(serialize_with = "joined_or_null")]
    pub unknown: Vec<String>,
}

/// One copy of the packet, whose header becomes `old & mask | rewrite`.
#[derive(Serialize)]
pub struct RuleOutput {
    pub mask: HeaderBits,
    pub rewrite: HeaderBits,
    pub out_port: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum HeaderBits {
    /// Digits for all of [`ShowAnswer::vector_fields`].
    Vector(String),
    /// The name and value of each field that is not kept whole.
    #[serde(serialize_with = "as_map")]
    ByField(Vec<(&'static str, String)>),
}

fn joined_or_null<S: Serializer>(reasons: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    Some(reasons.join("; ")).filter(|joined| !joined.is_empty()).serialize(serializer)
}

/// Lists what a device does to every packet, as rules of which the first match decides.
pub fn show(snapshot: &Snapshot, options: &Options) -> Result<ShowAnswer, Error> {
    with_deep_stacks(|| {
        let coverage = options.coverage()?;
        let sources = Sources::new(&[snapshot], options)?;
        let named_port = options.at.as_deref().or(options.split_packets()?.0);
        let (devices, mut notes) = read_changed(snapshot, named_port.unwrap_or_default(), &sources, options)?;
        let (device, at) = pick_device(&devices, options.device.as_deref(), named_port.unwrap_or_default())?;
        let mut model = device.model.clone();
        if model.has_leaks() {
            let network = link(snapshot, 0, &devices, &sources, true)?.network;
            let (state, id) = (network.state(Down::default(), false), find_device(&devices, &device.name)?);
            model = model.in_situation(&state.device_routes(id, &Wanted::ALL, &mut Links::new()).situation)?;
        }
        let mut pipeline = model.lower(&device.name, &sources)?;
        if coverage.ignored.contains(&Word::Mac) {
            let accepted = accepted_macs(&pipeline);
            accept_any_mac(Arc::make_mut(&mut pipeline), &accepted);
        }
        let only = named_port.map(|_| find_arrival(device, &pipeline, at)).transpose()?.map(|(port, _)| port);
        let limit = options.cap(MAX_RULES_SHOWN).min(MAX_RULES);
        let tables = normal_form(&pipeline, &coverage, only, limit).map_err(|problem| match problem {
            Unprintable::NoPackets => no_packets(),
            Unprintable::TooLarge => {
                Error::of(Code::Limit, problem.to_string()).hint("narrow it with --at or --packets")
            }
        })?;

        let namer = RuleNamer { pipeline: &pipeline, vector_fields: options.bits.then(|| used_fields(&tables)) };
        let rules =
            tables.iter().flat_map(|table| table.rules.iter().map(|rule| namer.rule(table, rule))).collect_vec();
        let RuleCounts { mut transfer, mut controller, mut drop } = RuleCounts::default();
        for table in &tables {
            transfer += &table.counts.transfer;
            controller += &table.counts.controller;
            drop += &table.counts.drop;
        }
        let unlisted = &transfer + &controller + &drop - rules.len();
        let [transfer, controller, drop] = [transfer, controller, drop].map(|count| count.to_string());
        let warnings = crate::notes::warnings(pipeline.warnings(), &sources, options);
        notes.extend(pipeline.tracks_connections().then(|| FIRST_PACKETS.into()));
        Ok(ShowAnswer {
            device: device.name.clone(),
            ignored: word_names(&coverage.ignored),
            counts: Counts { transfer, controller, drop },
            complete: unlisted.bits() == 0,
            rules,
            notes: [notes, warnings.clone(), snapshot.unread_notes()].concat(),
            unlisted: unlisted.to_string(),
            scope: options.scope(&coverage),
            vector_fields: namer.vector_fields,
            warnings,
        })
    })
}

fn used_fields(tables: &[Table]) -> Vec<Field> {
    let rules = || tables.iter().flat_map(|table| &table.rules);
    let transfers = rules().flat_map(|rule| &rule.effects).flat_map(|effect| &effect.transfers);
    let written = transfers.flat_map(|transfer| &transfer.writes).map(|write| write.field);
    let tested = rules().flat_map(|rule| &rule.tests).map(|test| test.field());
    tested.chain(written).collect::<FieldSet>().iter().collect()
}

/// Puts the engine's rules in terms of the names of ports and fields.
struct RuleNamer<'a> {
    pipeline: &'a Pipeline,
    vector_fields: Option<Vec<Field>>,
}

impl RuleNamer<'_> {
    fn vector(&self, of_field: impl Fn(&[Field]) -> Ternary) -> Option<String> {
        Some(self.vector_fields.as_ref()?.iter().map(|&field| of_field(&[field])).join(" "))
    }

    fn rule(&self, table: &Table, rule: &FlatRule) -> Rule {
        let in_port = |port: &Option<_>| port.map_or("any other".into(), |port| self.pipeline.port_name(port));
        let fate = |effect: &Effect| RuleFate {
            outputs: effect.transfers.iter().map(|transfer| self.output(transfer)).collect(),
            controller: effect.controller,
            local: effect.local,
            unknown: effect.unknown.clone(),
        };
        let vector = self.vector(|field| Ternary::of_match(field, &rule.tests));
        Rule {
            in_ports: table.in_ports.iter().map(in_port).collect(),
            matches: vector.unwrap_or_else(|| syntax::format_match(&rule.tests)),
            given: rule.conditions.clone(),
            fates: rule.effects.iter().map(fate).collect(),
        }
    }

    fn output(&self, Transfer { out_port, writes }: &Transfer) -> RuleOutput {
        let bits = |ternary: fn(&[Field], &[Write]) -> Ternary, value: fn(&Write) -> String| {
            let by_field = || writes.iter().map(|write| (write.field.name(), value(write))).collect();
            self.vector(|field| ternary(field, writes))
                .map_or_else(|| HeaderBits::ByField(by_field()), HeaderBits::Vector)
        };
        let new_value = |write: &Write| write.computed.clone().unwrap_or_else(|| write.field.format(write.rewrite));
        RuleOutput {
            mask: bits(Ternary::of_mask, |write| write.field.format(write.mask)),
            rewrite: bits(Ternary::of_rewrite, new_value),
            out_port: out_port.map_or("IN_PORT".into(), |port| self.pipeline.port_name(port)),
        }
    }
}
