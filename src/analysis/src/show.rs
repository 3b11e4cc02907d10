//! `show`: the composed function of a device, as ternary rules in normal form.

use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{
    Effect, Field, FieldSet, FlatRule, Pipeline, PortId, RuleCounts, Table, Ternary, Transfer, Unprintable, Word,
    Write, accepted_macs, normal_form, with_deep_stacks,
};
use serde_json::{Map, Value, json};

use crate::apply::read_changed;
use crate::device::accept_any_mac;
use crate::device::{find_arrival, pick_device};
use crate::error::Error;
use crate::options::{Options, no_packets, word_names};
use crate::page::{BOLD, CYAN, DIM, PLAIN, Page, counted};
use crate::report::Report;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

const MAX_RULES_SHOWN: usize = 1000;
/// Even with `--all`.
const MAX_RULES: usize = 1_000_000;

/// Lists what a device does to every packet, as rules of which the first match decides.
pub fn show(snapshot: &Snapshot, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        let coverage = options.coverage()?;
        let sources = Sources::new(&[snapshot], options)?;
        let named_port = options.at.as_deref().or(options.split_packets()?.0);
        let (devices, mut notes) = read_changed(snapshot, named_port.unwrap_or_default(), &sources, options)?;
        let (device, at) = pick_device(&devices, options.device.as_deref(), named_port.unwrap_or_default())?;
        let mut pipeline = device.model.lower(&device.name, &sources)?;
        if coverage.ignored.contains(&Word::Mac) {
            let accepted = accepted_macs(&pipeline);
            accept_any_mac(Arc::make_mut(&mut pipeline), &accepted);
        }
        let only = named_port.map(|_| find_arrival(device, &pipeline, at)).transpose()?.map(|arrival| arrival.0);
        let limit = options.cap(MAX_RULES_SHOWN).min(MAX_RULES);
        let tables = normal_form(&pipeline, &coverage, only, limit).map_err(|problem| match problem {
            Unprintable::NoPackets => no_packets(),
            Unprintable::TooLarge => Error::limit(problem.to_string()).hint("narrow it with --at or --packets"),
        })?;

        let printer = Printer { pipeline: &pipeline, fields: used_fields(&tables), bits: options.bits };
        let RuleCounts { transfer, controller, drop } =
            tables.iter().map(|table| &table.counts).fold(RuleCounts::default(), |sum, more| RuleCounts {
                transfer: sum.transfer + &more.transfer,
                controller: sum.controller + &more.controller,
                drop: sum.drop + &more.drop,
            });
        let unlisted = &transfer + &controller + &drop - tables.iter().map(|table| table.rules.len()).sum::<usize>();
        let warnings = crate::notes::warnings(pipeline.warnings(), &sources, options);
        notes.extend(warnings.iter().cloned());
        notes.extend(snapshot.unread_notes());

        let mut page = Page::default();
        let totals = [(&transfer, "transfer rule"), (&controller, "controller rule"), (&drop, "drop rule")];
        page.line(&[(
            BOLD,
            &format!("{}: {}", device.name, totals.map(|(count, noun)| counted(count, noun)).join(", ")),
        )]);
        page.line(&[(PLAIN, &format!("Scope: {}. The first rule that matches decides.", options.scope(&coverage)))]);
        if options.bits {
            page.line(&[(PLAIN, &format!("Fields: {}", printer.fields.iter().map(|field| field.name()).join(" ")))]);
        }
        tables.iter().filter(|table| !table.rules.is_empty()).for_each(|table| printer.write_table(&mut page, table));
        if unlisted.bits() > 0 {
            page.line(&[(
                DIM,
                &format!(
                    "   ... and {} (use --all, or narrow it with --at or --packets)",
                    counted(&unlisted, "more rule")
                ),
            )]);
        }
        page.list("Notes", &notes, options.cap(8));

        let json = json!({
            "device": device.name,
            "ignored": word_names(&coverage.ignored),
            "counts": { "transfer": transfer.to_string(), "controller": controller.to_string(), "drop": drop.to_string() },
            "complete": unlisted.bits() == 0,
            "rules": tables.iter().flat_map(|table| table.rules.iter().map(|rule| printer.json(table, rule))).collect_vec(),
            "notes": notes,
        });
        Ok(Report::new(None, page.finish(), json, warnings))
    })
}

fn used_fields(tables: &[Table]) -> Vec<Field> {
    let rules = || tables.iter().flat_map(|table| &table.rules);
    let writes = rules()
        .flat_map(|rule| &rule.effects)
        .flat_map(|effect| &effect.transfers)
        .flat_map(|transfer| &transfer.writes);
    let tested = rules().flat_map(|rule| &rule.tests).map(|test| test.field());
    tested.chain(writes.map(|write| write.field)).collect::<FieldSet>().iter().collect()
}

struct Printer<'a> {
    pipeline: &'a Pipeline,
    fields: Vec<Field>,
    bits: bool,
}

impl Printer<'_> {
    fn in_ports(&self, table: &Table) -> Vec<String> {
        table
            .in_ports
            .iter()
            .map(|port| port.map_or("any other".into(), |port| self.pipeline.port_name(port)))
            .collect()
    }

    fn out_port(&self, port: Option<PortId>) -> String {
        port.map_or("IN_PORT".into(), |port| self.pipeline.port_name(port))
    }

    fn vector(&self, of_field: impl Fn(&[Field]) -> Ternary) -> String {
        self.fields.iter().map(|&field| of_field(&[field])).join(" ")
    }

    fn matches(&self, rule: &FlatRule) -> String {
        match self.bits {
            true => self.vector(|field| Ternary::of_match(field, &rule.tests)),
            false => samefate_openflow::format_match(&rule.tests),
        }
    }

    /// The mask, in which a 1 keeps a bit, and the rewrite. Fields that are kept whole are left out.
    fn mask_and_rewrite(&self, transfer: &Transfer) -> [Value; 2] {
        if self.bits {
            return [Ternary::of_mask, Ternary::of_rewrite]
                .map(|of| self.vector(|field| of(field, &transfer.writes)).into());
        }
        let by_field = |value: fn(&Write) -> String| {
            transfer
                .writes
                .iter()
                .map(|write| (write.field.name().to_string(), value(write).into()))
                .collect::<Map<_, _>>()
                .into()
        };
        [
            by_field(|write| write.field.format(write.mask)),
            by_field(|write| write.computed.clone().unwrap_or(write.field.format(write.rewrite))),
        ]
    }

    fn write_table(&self, page: &mut Page, table: &Table) {
        page.heading(PLAIN, &format!("In on {}", self.in_ports(table).join(", ")));
        for (rule, number) in table.rules.iter().zip(1..) {
            let matches = Some(self.matches(rule)).filter(|text| !text.is_empty()).unwrap_or("anything".into());
            let conditions = rule.conditions.iter().map(|condition| format!(", if {condition}")).join("");
            page.line(&[(DIM, &format!("{number:>4}  match    ")), (CYAN, &matches), (PLAIN, &conditions)]);
            for (effect, nth) in rule.effects.iter().zip(0..) {
                let mut lines = self.effect_lines(effect);
                lines.splice(0..0, (nth > 0).then(|| ("or", String::new())));
                lines.iter().for_each(|(label, text)| page.line(&[(DIM, &format!("      {label:<9}")), (PLAIN, text)]));
            }
        }
    }

    fn effect_lines(&self, effect: &Effect) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        for transfer in &effect.transfers {
            for (label, values) in ["mask", "rewrite"].into_iter().zip(self.mask_and_rewrite(transfer)) {
                let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
                let listed = values
                    .as_object()
                    .map(|fields| fields.iter().map(|(name, value)| format!("{name}={}", text(value))).join(","));
                lines.extend(Some((label, listed.unwrap_or_else(|| text(&values)))).filter(|line| !line.1.is_empty()));
            }
            lines.push(("out", self.out_port(transfer.out_port)));
        }
        lines.extend(effect.controller.then(|| ("out", "the controller".into())));
        lines.extend(effect.local.then(|| ("out", "the device itself".into())));
        lines.extend(effect.unknown.iter().map(|why| ("unknown", why.clone())));
        lines.extend(lines.is_empty().then(|| ("out", "none: dropped".into())));
        lines
    }

    fn json(&self, table: &Table, rule: &FlatRule) -> Value {
        let transfer = |transfer: &Transfer| {
            let [mask, rewrite] = self.mask_and_rewrite(transfer);
            json!({ "mask": mask, "rewrite": rewrite, "out_port": self.out_port(transfer.out_port) })
        };
        let fate = |effect: &Effect| {
            let outputs = effect.transfers.iter().map(transfer).collect_vec();
            let unknown = Some(effect.unknown.join("; ")).filter(|why| !why.is_empty());
            json!({ "outputs": outputs, "controller": effect.controller, "local": effect.local, "unknown": unknown })
        };
        let fates = rule.effects.iter().map(fate).collect_vec();
        json!({ "in_ports": self.in_ports(table), "match": self.matches(rule), "given": rule.conditions, "fates": fates })
    }
}
