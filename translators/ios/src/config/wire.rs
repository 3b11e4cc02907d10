//! Settings of a link that change no fate by themselves, but that routing protocols go by.

use crate::words::{after, number, whole};

#[derive(Clone, Debug, Default)]
pub struct Wire {
    pub megabits: Option<u32>,
    pub mtu: Option<u32>,
    pub ip_mtu: Option<u32>,
}

impl Wire {
    pub(super) fn note(&mut self, command: &str, negated: bool) {
        for (phrase, value) in [("spe[ed]", &mut self.megabits), ("mtu", &mut self.mtu), ("ip mtu", &mut self.ip_mtu)] {
            if let Some(rest) = after(command, phrase) {
                *value = whole(rest, number).filter(|_| !negated);
            }
        }
    }
}
