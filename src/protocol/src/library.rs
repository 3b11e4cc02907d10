//! The models that are built in.

pub struct Entry {
    pub name: &'static str,
    pub text: &'static str,
}

impl Entry {
    /// Whether it is only for other models to import.
    pub fn is_part(&self) -> bool {
        self.name.ends_with("-rules")
    }
}

macro_rules! entries {
    ($($name:literal),* $(,)?) => {
        &[$(Entry { name: $name, text: include_str!(concat!("../models/", $name, ".model")) }),*]
    };
}

pub static LIBRARY: &[Entry] = entries![
    "aodv",
    "aodv-pair",
    "lar1",
    "lar2",
    "dream",
    "olsr-rebuild",
    "olsr-wrap",
    "olsr-relay",
    "rip",
    "washer",
    "wear",
    "philosophers",
    "ring",
    "aodv-rules",
    "flood-rules",
    "rip-rules",
];
