//! The forwarding graph.
