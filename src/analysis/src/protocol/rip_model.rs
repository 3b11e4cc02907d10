//! Writes the model of one prefix in a real network. It is tables for `rip-rules`, which holds all the behaviour.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_protocol::{Trace, Value};
use samefate_routing::rip_failure::{Feed, Held};

/// The declarations that are the same for every network.
const LOOKUPS: &str = include_str!("rip_network.model");
/// The names in the model that begin with a capital.
const TAKEN: &str = "Router ROUTERS Remedy Metric HEARS CUT SPLITS PORT PATHS FIRST FIRST_HOPS LAST LAST_HOPS";

pub(super) struct Routers<'a> {
    names: Vec<String>,
    /// The routers' names as a model can spell them.
    symbols: Vec<String>,
    max_paths: Vec<usize>,
    feeds: &'a [Feed<'a>],
}

impl<'a> Routers<'a> {
    pub fn new(names: Vec<String>, max_paths: Vec<usize>, feeds: &'a [Feed<'a>]) -> Routers<'a> {
        let mut symbols: Vec<String> = Vec::new();
        for name in &names {
            let mut symbol = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            if !symbol.starts_with(|c: char| c.is_ascii_alphabetic()) {
                symbol.insert(0, '_');
            }
            // No keyword, and none of the model's other names, has a capital or a digit, or ends with `_`.
            let is_safe = |name: &str| {
                name.ends_with('_') || name.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit())
            };
            while !is_safe(&symbol) || TAKEN.split(' ').contains(&symbol.as_str()) || symbols.contains(&symbol) {
                symbol.push('_');
            }
            symbols.push(symbol);
        }
        Routers { names, symbols, max_paths, feeds }
    }

    fn table<T: ToString>(&self, name: &str, of: &str, cell: impl Fn(usize, usize) -> T) -> String {
        let routers = || 0..self.symbols.len();
        let row = |a: usize| {
            format!("    [{}],  # {}\n", routers().map(|b| cell(a, b).to_string()).join(", "), self.symbols[a])
        };
        format!("const {name}: array[Router] of array[Router] of {of} = [\n{}]\n", routers().map(row).join(""))
    }

    pub fn model(&self, title: &str, [before, after]: &[Vec<Held>; 2]) -> String {
        let feeds: HashMap<_, _> = self.feeds.iter().map(|feed| ((feed.sender, feed.listener), feed)).collect();
        let feed = |sender, listener| feeds.get(&(sender, listener));
        let port = |i, j| feed(i, j).map(|feed| feed.interfaces[0]).or(feed(j, i).map(|feed| feed.interfaces[1]));
        let row = |name: &str, values: String| format!("const {name}: array[Router] of 0..1000 = [{values}]\n");
        let routes = |name: &str, held: &[Held]| {
            row(name, held.iter().map(|route| route.metric).join(", "))
                + &self.table(&format!("{name}_HOPS"), "bool", |r, i| held[r].next_hops.contains(&i))
        };
        [
            format!("# RIP for {title}\n"),
            format!("type Router = {{{}}}\nconst ROUTERS = {}\n", self.symbols.join(", "), self.symbols.len()),
            self.table("HEARS", "bool", |j, i| feed(i, j).is_some()),
            self.table("CUT", "bool", |j, i| feed(i, j).is_some_and(|feed| feed.is_cut)),
            self.table("SPLITS", "bool", |i, j| feed(i, j).is_some_and(|feed| feed.split_horizon)),
            self.table("PORT", "0..1000000", |i, j| port(i, j).map_or(0, |index| index + 1)),
            row("PATHS", self.max_paths.iter().map(|&paths| paths.clamp(1, 1000)).join(", ")),
            routes("FIRST", before),
            routes("LAST", after),
            LOOKUPS.into(),
        ]
        .join("\n")
    }

    /// The routers on a cycle of next hops at the end of a trace.
    pub fn forwarding_loop(&self, trace: &Trace) -> Vec<String> {
        let next_hops = |symbol: &String| {
            let name = format!("router[{symbol}].via");
            match trace.steps.iter().rev().flat_map(|step| &step.changes).find(|(changed, _)| *changed == name) {
                Some((_, Value::Set(hops))) => {
                    self.symbols.iter().positions(|hop| hops.contains(&Value::Symbol(hop.clone()))).collect()
                }
                _ => vec![],
            }
        };
        let mut next_hops: Vec<Vec<usize>> = self.symbols.iter().map(next_hops).collect();
        // Once the hops that lead to a dead end are gone, any walk goes round.
        for _ in 0..next_hops.len() {
            let is_dead = next_hops.iter().map(Vec::is_empty).collect_vec();
            next_hops.iter_mut().for_each(|hops| hops.retain(|&hop| !is_dead[hop]));
        }
        let walk = |from: Option<usize>| std::iter::successors(from, |&router| next_hops[router].first().copied());
        let first = walk(next_hops.iter().position(|hops| !hops.is_empty())).duplicates().next();
        walk(first).take(next_hops.len()).unique().map(|router| self.names[router].clone()).collect()
    }
}
