//! The shapes of one finding's picture: devices, wires, failed links, and each side's path as arrows.

use std::f64::consts::TAU;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use samefate_analysis::drawing::route::{WireKey, Wiring};
use samefate_analysis::text::counted;
use serde::Serialize;
use serde_json::{Value, json};

use super::layout::{Point, place};
use crate::formats::sheet::Item;

/// Of a larger network, only the paths and what is next to them are drawn.
const MAX_NODES: usize = 24;
/// Paths over more nodes than this make no picture that can be read.
const MAX_NODES_ON_PATHS: usize = 60;
const MAX_PORTS: usize = 12;
/// More ports of one node than this are drawn as one.
const MAX_FAN: usize = 2;
const MAX_LABEL_CHARS: usize = 24;
const HOP: f64 = 170.0;
const STUB: f64 = 100.0;
const RADIUS: f64 = 19.0;
/// The distance from a wire to an arrow beside it.
const LANE: f64 = 7.0;
const CHAR_WIDTH: f64 = 7.5;
/// Covering a node or a label is this much worse than covering a bit of a wire.
const TEXT_WEIGHT: f64 = 40.0;

/// A node and its port.
type Port = (String, String);

#[derive(Default, Serialize)]
pub(super) struct Drawing {
    corner: Point,
    size: Point,
    nodes: Vec<Dot>,
    wires: Vec<Value>,
    arrows: Vec<Value>,
    labels: Vec<Label>,
    /// Where a side's packet goes no further.
    stops: Vec<(&'static str, Point)>,
    is_partial: bool,
}

#[derive(Serialize)]
struct Dot {
    at: Point,
    name: String,
    is_segment: bool,
}

#[derive(Serialize)]
struct Label {
    at: Point,
    text: String,
    is_port: bool,
}

struct Painter<'a> {
    drawing: Drawing,
    spots: IndexMap<&'a String, Point>,
    /// What is drawn, as boxes: the middle of each, half its size, and how bad it is to cover it.
    taken: Vec<(Point, Point, f64)>,
}

pub(super) fn overview(wiring: &Wiring) -> Option<Drawing> {
    (2..=MAX_NODES).contains(&wiring.nodes.len()).then(|| paint(&Item::default(), wiring, None))?
}

/// The node `leftmost` is the same for a whole page, so that the network is not turned from one picture to the next.
pub(super) fn draw(item: &Item, wiring: &Wiring, leftmost: Option<&String>) -> Option<Drawing> {
    item.sides.iter().any(|side| side.route.entrance.is_some()).then(|| paint(item, wiring, leftmost))?
}

fn paint<'a>(item: &'a Item, wiring: &Wiring, leftmost: Option<&String>) -> Option<Drawing> {
    let is_down = |ends: &[String]| item.down.iter().any(|end| ends.contains(end));
    let routes = || item.sides.iter().map(|side| &side.route);
    let entrances = routes().flat_map(|route| &route.entrance);
    let crossed = routes().flat_map(|route| &route.crossings).flat_map(|((nodes, _), _)| nodes);
    let failed = wiring.wires.iter().filter(|(_, ends)| is_down(ends)).flat_map(|((nodes, _), _)| nodes);
    let nodes = choose(entrances.clone().map(|(node, _)| node).chain(crossed).chain(failed).collect(), wiring)?;
    let indices = |key: &WireKey| Some([nodes.get_index_of(&key.0[0])?, nodes.get_index_of(&key.0[1])?]);
    let first = leftmost.and_then(|node| nodes.get_index_of(node)).unwrap_or(0);
    let points = place(nodes.len(), &wiring.wires.keys().filter_map(indices).collect_vec(), first);
    let mut painter = Painter {
        drawing: Drawing { is_partial: nodes.len() < wiring.nodes.len(), ..Drawing::default() },
        spots: nodes.iter().copied().zip(points.into_iter().map(|Point(x, y)| Point(x, y * 0.8) * HOP)).collect(),
        taken: vec![],
    };
    painter.taken.extend(painter.spots.values().map(|&at| (at, Point(RADIUS, RADIUS) * 0.9, TEXT_WEIGHT)));
    let wires: IndexMap<_, _> =
        wiring.wires.iter().filter_map(|(key, ends)| Some((key, painter.wire(key, ends, is_down(ends))?))).collect();
    // A packet that comes in by a link between two of the nodes is drawn on that link.
    let wired = |port: &'a Port| {
        let name = format!("{}:{}", wiring.nodes.get(&port.0)?.name, port.1);
        let (key, _) = wiring.wires.iter().find(|(key, ends)| key.0.contains(&port.0) && ends.contains(&name))?;
        Some((wires.get(key)?, key.0[0] == port.0))
    };
    let ways_in = entrances.filter(|port| wired(port).is_none()).unique().map(|port| (vec![port], true));
    let ways = ways_in.chain(grouped_exits(item).into_iter().map(|ports| (ports, false))).collect_vec();
    painter.drawing.is_partial |= ways.len() > MAX_PORTS;
    let mut stubs = IndexMap::new();
    for (ports, is_entrance) in ways.into_iter().take(MAX_PORTS) {
        let Some(stub) = painter.stub(&ports, is_entrance) else { continue };
        stubs.insert((ports[0], is_entrance), stub);
    }

    for (side, lane) in item.sides.iter().zip([LANE, -LANE]) {
        let route = &side.route;
        let over_wires = route.crossings.iter().filter_map(|(key, from)| Some((wires.get(key)?, *from != key.0[0])));
        let way_in = route.entrance.iter().filter_map(|port| wired(port).or(stubs.get(&(port, true)).zip(Some(true))));
        let ways_out = route.exits.iter().filter_map(|port| Some((stubs.get(&(port, false))?, false)));
        for (&[a, b], is_reversed) in over_wires.chain(way_in).chain(ways_out) {
            painter.arrow(side.label, if is_reversed { [b, a] } else { [a, b] }, lane);
        }
        let stops = route.stops.iter().filter_map(|node| painter.spots.get(node));
        painter.drawing.stops.extend(stops.map(|&at| (side.label, at + Point(RADIUS - 4.0, -2.0 * lane))));
    }
    for key in nodes {
        let node = wiring.nodes.get(key)?;
        painter.node(key, &node.name, node.is_segment);
    }
    Some(painter.framed())
}

/// Picks the nodes to draw. They keep the wiring's order, so that a small network keeps its shape from one finding to the next.
fn choose<'a>(mut chosen: IndexSet<&'a String>, wiring: &'a Wiring) -> Option<IndexSet<&'a String>> {
    if chosen.len() > MAX_NODES_ON_PATHS {
        return None;
    }
    let touching = wiring.wires.keys().filter(|key| key.0.iter().any(|node| chosen.contains(node)));
    for node in touching.flat_map(|key| &key.0).collect_vec() {
        if chosen.len() < MAX_NODES {
            chosen.insert(node);
        }
    }
    Some(wiring.nodes.keys().filter(|node| wiring.nodes.len() <= MAX_NODES || chosen.contains(node)).collect())
}

impl Painter<'_> {
    fn wire(&mut self, (nodes, nth): &WireKey, names: &[String], is_down: bool) -> Option<[Point; 2]> {
        let [a, b] = [*self.spots.get(&nodes[0])?, *self.spots.get(&nodes[1])?];
        let along = (b - a).unit();
        // Parallel links lie on alternate sides of the first.
        let aside = along.left() * (nth.div_ceil(2).min(2) as f64 * if nth % 2 == 0 { -9.0 } else { 9.0 });
        Some(self.line([a + aside, b + aside], names.join(" - "), is_down))
    }

    fn line(&mut self, ends: [Point; 2], name: String, is_down: bool) -> [Point; 2] {
        let middle = (ends[0] + ends[1]) * 0.5;
        self.taken.extend(points_on(ends).map(|point| (point, Point(LANE, LANE), 1.0)));
        self.drawing.wires.push(json!({ "ends": ends, "middle": middle, "name": name, "is_down": is_down }));
        ends
    }

    /// Writes a label at some distance from a node, in the direction nearest to `wish` that has room, and returns that.
    fn label(&mut self, at: Point, (wish, distance): (Point, f64), text: &str, is_port: bool) -> Point {
        let cut = text.char_indices().nth(MAX_LABEL_CHARS);
        let text = cut.map_or(text.into(), |(end, _)| format!("{}…", &text[..end]));
        let half = half_size(&text);
        let middle = |way: Point| at + way * distance + Point((1.5 * way.0).clamp(-1.0, 1.0) * half.0, way.1 * half.1);
        let worth = |&way: &Point| {
            let stub =
                points_on([at + way * (RADIUS + 3.0 * LANE), at + way * distance]).filter(|_| distance > 2.0 * RADIUS);
            let crowding =
                stub.map(|point| self.covered(point, Point(LANE, LANE))).sum::<f64>() + self.covered(middle(way), half);
            way.dot(wish) - crowding
        };
        let directions = (0..24).map(|step| Point::at_angle(TAU * f64::from(step) / 24.0));
        let best = directions.max_by(|a, b| worth(a).total_cmp(&worth(b))).unwrap_or(wish);
        self.taken.push((middle(best), half, TEXT_WEIGHT));
        self.drawing.labels.push(Label { at: middle(best), text, is_port });
        best
    }

    /// How much a box would cover of what is drawn.
    fn covered(&self, middle: Point, half: Point) -> f64 {
        let overlaps = |&&(other, its, _): &&(Point, Point, f64)| {
            (middle.0 - other.0).abs() < half.0 + its.0 && (middle.1 - other.1).abs() < half.1 + its.1
        };
        self.taken.iter().filter(overlaps).map(|&(.., weight)| weight).sum()
    }

    /// Some ports of one node by which the packet enters or leaves the picture.
    fn stub(&mut self, ports: &[&Port], is_entrance: bool) -> Option<[Point; 2]> {
        let (node, first) = ports.first()?;
        let at = *self.spots.get(node)?;
        let is_left = if at.0.abs() < RADIUS { is_entrance } else { at.0 < 0.0 };
        let text = if ports.len() > 1 { counted(ports.len(), "port") } else { first.clone() };
        let direction =
            self.label(at, (Point(if is_left { -1.0 } else { 1.0 }, 0.0), STUB - RADIUS + 6.0), &text, true);
        self.line([at, at + direction * (STUB - RADIUS)], ports.iter().map(|(_, name)| name).join(", "), false);
        Some([at, at + direction * STUB])
    }

    fn node(&mut self, key: &String, name: &str, is_segment: bool) {
        let Some(&at) = self.spots.get(key) else { return };
        self.label(at, (Point(0.0, if at.1 < -1.0 { -1.0 } else { 1.0 }), RADIUS + 8.0), name, is_segment);
        self.drawing.nodes.push(Dot { at, name: name.into(), is_segment });
    }

    fn arrow(&mut self, side: &'static str, [from, to]: [Point; 2], lane: f64) {
        let along = (to - from).unit();
        let aside = along.left() * lane;
        let tip = to + aside - along * (RADIUS + 2.0);
        let base = tip - along * 11.0;
        let head = [tip, base + along.left() * 5.5, base - along.left() * 5.5];
        let ends = [from + aside + along * (RADIUS + 2.0), base];
        self.drawing.arrows.push(json!({ "side": side, "ends": ends, "head": head }));
    }

    fn framed(self) -> Drawing {
        let dots = self.drawing.nodes.iter().map(|dot| (dot.at, Point(RADIUS, RADIUS)));
        let boxes = dots.chain(self.drawing.labels.iter().map(|label| (label.at, half_size(&label.text))));
        let (low, high) = boxes.fold((Point::default(), Point::default()), |(low, high), (at, half)| {
            let (near, far) = (at - half, at + half);
            (Point(low.0.min(near.0), low.1.min(near.1)), Point(high.0.max(far.0), high.1.max(far.1)))
        });
        let margin = Point(12.0, 12.0);
        Drawing { corner: low - margin, size: high - low + margin * 2.0, ..self.drawing }
    }
}

fn half_size(text: &str) -> Point {
    Point(text.chars().count() as f64 * CHAR_WIDTH / 2.0, 9.0)
}

/// Points along a line, close enough together that no label fits between them.
fn points_on([from, to]: [Point; 2]) -> impl Iterator<Item = Point> {
    let count = ((to - from).length() / 10.0).ceil().clamp(1.0, 200.0);
    (0..=count as u32).map(move |step| from + (to - from) * (f64::from(step) / count))
}

/// The ways out of the picture. Where a frame is flooded, the ports that both sides treat alike are one way.
fn grouped_exits(item: &Item) -> Vec<Vec<&Port>> {
    let mut groups: IndexMap<_, Vec<&Port>> = IndexMap::new();
    for port in item.sides.iter().flat_map(|side| &side.route.exits).unique() {
        let sides = item.sides.iter().map(|side| side.route.exits.contains(port)).collect_vec();
        groups.entry((&port.0, sides)).or_default().push(port);
    }
    let size = |ports: &[_]| if ports.len() > MAX_FAN { ports.len() } else { 1 };
    groups.values().flat_map(|ports| ports.chunks(size(ports)).map(Vec::from)).collect()
}
