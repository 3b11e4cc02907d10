//! The syntax of packets and matches, which users type and reports print.
