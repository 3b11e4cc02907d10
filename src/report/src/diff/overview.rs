//! The rows of a network's overview, which the text and the sheet share.

use itertools::Itertools;
use samefate_analysis::diff::overview::{Overview, Topic, Traffic, TrafficChange, first_few};
use samefate_analysis::text::counted;

use super::view::View;
use crate::formats::sheet::{Fact, Panel, facts};

const MAX_ROWS: usize = 3;

impl View<'_> {
    /// What happens in the network, and then what becomes of hosts' traffic.
    pub fn overview(&self) -> Vec<Panel> {
        let Some(Overview { given, events, traffic }) = self.answer.overview.as_deref() else { return vec![] };
        let topics = events.chunk_by(|a, b| a.topic == b.topic);
        let rows =
            topics.flat_map(|events| self.rows(label(events[0].topic), events.iter().map(|event| event.text.clone())));
        let mut panels = vec![Panel { title: "In short", facts: rows.collect() }];
        panels.extend(traffic.iter().map(|traffic| Panel { title: "End to end", facts: self.traffic(traffic) }));
        panels.retain(|panel| !panel.facts.is_empty());
        if let Some(first) = panels.first_mut() {
            first.facts.splice(..0, facts("if", given.iter().cloned()));
        }
        panels
    }

    fn traffic(&self, Traffic { lost, let_in, rerouted, unknown }: &Traffic) -> Vec<Fact> {
        let mut rows = Vec::new();
        for (label, changes) in [("lost", lost), ("let in", let_in), ("rerouted", rerouted), ("unknown", unknown)] {
            let mut lines = changes.iter().map(|change| self.change(change)).collect_vec();
            if let Some(first) = lines.first_mut().filter(|_| changes.iter().all(|change| change.is_for_devices)) {
                first.insert_str(0, "no traffic to hosts; only ");
            }
            rows.extend(self.rows(label, lines.into_iter()));
            if changes.is_empty() && ["lost", "let in"].contains(&label) {
                rows.push((label, if unknown.is_empty() { "nothing" } else { "nothing for certain" }.into()));
            }
        }
        if self.answer.differences.iter().any(|difference| !difference.session.is_empty()) {
            rows.push(("also", "replies or later packets of connections differ, as the causes below tell".into()));
        }
        rows
    }

    fn change(&self, TrafficChange { from, to, packets, .. }: &TrafficChange) -> String {
        let [from, to] = [from, to].map(|zones| if self.rendering.all { zones.join(", ") } else { first_few(zones) });
        let mut words = format!("from {from} to {to}");
        for (line, index) in packets.iter().zip(0..) {
            let lead = match (index, line.starts_with(' ')) {
                (0, _) => ": ",
                (_, true) => " ",
                _ => "; ",
            };
            words += &format!("{lead}{}", line.trim_start());
        }
        words
    }

    /// The count of the rows that are left out goes on the last that is shown.
    fn rows(&self, label: &'static str, rows: impl Iterator<Item = String>) -> Vec<Fact> {
        let mut rows = rows.collect_vec();
        let hidden = rows.len().saturating_sub(self.rendering.cap(MAX_ROWS));
        rows.truncate(rows.len() - hidden);
        if let (Some(last), 1..) = (rows.last_mut(), hidden) {
            *last += &format!(" (and {}, see --all)", counted(hidden, "more line"));
        }
        facts(label, rows).collect()
    }
}

fn label(topic: Topic) -> &'static str {
    match topic {
        Topic::Port => "ports",
        Topic::Vlan => "VLANs",
        Topic::Address => "subnets",
        Topic::Session => "sessions",
        Topic::Gateway => "gateways",
        Topic::SpanningTree => "tree",
        Topic::Route => "routes",
    }
}
