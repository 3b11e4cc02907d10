//! Places a small graph so that distances on the page follow distances in hops (stress majorisation).

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Sub};

use itertools::Itertools;
use serde::{Serialize, Serializer};

const ROUNDS: usize = 200;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Point(pub f64, pub f64);

/// Where each of `count` nodes goes, with a hop about 1 long, and the node `first` to the left of the middle.
pub(super) fn place(count: usize, edges: &[[usize; 2]], first: usize) -> Vec<Point> {
    let hops = hops(count, edges);
    // The start is fixed, so the same graph always gives the same picture.
    let on_circle = |node: usize| Point::at_angle(TAU * node as f64 / count as f64) * (1.0 + node as f64 / 100.0);
    let mut points = (0..count).map(on_circle).collect_vec();
    for node in (0..ROUNDS).flat_map(|_| 0..count) {
        let (mut sum, mut weights) = (Point::default(), 0.0);
        for other in (0..count).filter(|&other| other != node) {
            let (wanted, weight) = (hops[node][other], hops[node][other].powi(-2));
            sum = sum + (points[other] + (points[node] - points[other]).unit() * wanted) * weight;
            weights += weight;
        }
        if weights > 0.0 {
            points[node] = sum * weights.recip();
        }
    }
    // A page is wide, so the longest stretch lies flat. Among equals, it is one from `first`.
    let stretch = |&(a, b): &(usize, usize)| (((points[a] - points[b]).length() * 10.0).round() as i64, a == first);
    let longest = (0..count).cartesian_product(0..count).max_by_key(stretch);
    let along = longest.map_or(Point(1.0, 0.0), |(a, b)| (points[b] - points[a]).unit());
    let middle = points.iter().fold(Point::default(), |sum, &point| sum + point) * (count as f64).recip();
    let turn = |&point: &Point| Point((point - middle).dot(along), (point - middle).dot(along.left()));
    let turned = points.iter().map(turn).collect_vec();
    let flip = if turned.get(first).is_some_and(|point| point.0 > 0.0) { -1.0 } else { 1.0 };
    turned.into_iter().map(|Point(x, y)| Point(x * flip, y)).collect()
}

/// Nodes that no path joins count as a hop further apart than any that one does.
fn hops(count: usize, edges: &[[usize; 2]]) -> Vec<Vec<f64>> {
    let mut hops = vec![vec![f64::INFINITY; count]; count];
    for &[a, b] in edges {
        (hops[a][b], hops[b][a]) = (1.0, 1.0);
    }
    for (via, a, b) in itertools::iproduct!(0..count, 0..count, 0..count) {
        hops[a][b] = hops[a][b].min(hops[a][via] + hops[via][b]);
    }
    let apart = hops.iter().flatten().copied().filter(|distance| distance.is_finite()).fold(0.0, f64::max) + 1.0;
    hops.into_iter().map(|row| row.into_iter().map(|distance| distance.min(apart)).collect()).collect()
}

impl Point {
    pub fn at_angle(angle: f64) -> Point {
        Point(angle.cos(), angle.sin())
    }

    pub fn dot(self, other: Point) -> f64 {
        self.0 * other.0 + self.1 * other.1
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn unit(self) -> Point {
        if self.length() > 0.0 { self * self.length().recip() } else { Point(1.0, 0.0) }
    }

    /// Turns the vector by a quarter.
    pub fn left(self) -> Point {
        Point(self.1, -self.0)
    }
}

impl Add for Point {
    type Output = Point;
    fn add(self, other: Point) -> Point {
        Point(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Point {
    type Output = Point;
    fn sub(self, other: Point) -> Point {
        Point(self.0 - other.0, self.1 - other.1)
    }
}

impl Mul<f64> for Point {
    type Output = Point;
    fn mul(self, factor: f64) -> Point {
        Point(self.0 * factor, self.1 * factor)
    }
}

impl Serialize for Point {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [self.0, self.1].map(|value| (value * 10.0).round() / 10.0).serialize(serializer)
    }
}
