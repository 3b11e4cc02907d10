//! The table of translators.
