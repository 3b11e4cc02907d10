//! What a translator does.
