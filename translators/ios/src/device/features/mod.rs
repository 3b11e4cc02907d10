//! What a device does to a packet besides filtering and routing it.
