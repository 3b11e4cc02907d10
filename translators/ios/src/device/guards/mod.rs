//! The ways into the device itself.
