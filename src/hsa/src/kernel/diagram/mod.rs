//! Reduced, hash-consed interval decision diagrams.
//!
//! A node tests one octet of a header, and splits its 256 values into intervals. Along any path the
//! levels rise, neighbouring intervals lead to different children, and no node is stored twice. So
//! two diagrams in one store are the same function exactly if they have the same id.
//!
//! Leaves are small numbers. A *set* is a diagram whose leaves are [`EMPTY`] and [`ALL`].
//!
//! Every operation that makes nodes can run into a limit, and then returns [`Exhausted`] in place of a diagram. No
//! partial result is ever stored, so the diagrams made before stay right.

mod algebra;
mod build;
mod query;
mod store;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use store::{ALL, EMPTY, Node, Store, from_octets, octet_count};
pub(crate) use sweep::{Contender, Winner};
