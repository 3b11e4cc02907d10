//! Tells when a copy that goes from device to device has come full circle.
//!
//! Only one earlier crossing is kept, and renewed at each power of two (Brent's method). Short paths keep none, so
//! those that meet are one from there on.

use super::ids::ProgramId;

const MAX_RECENT: usize = 6;
const FIRST_LANDMARK: u16 = 16;
/// More than any TTL allows, with a switch between any two routers.
const MAX_HOPS: u16 = 600;

/// The way that one copy has come. `H` is a header.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Trail<H> {
    hops: u16,
    landmark: Option<(ProgramId, H)>,
    /// The last crossings, once the path has forked. The ways round a loop with choices multiply at every lap.
    recent: Option<Vec<(ProgramId, H)>>,
}

/// What has become of the copies of one packet that went round.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Circling {
    #[default]
    None,
    /// One copy came full circle, and was dropped.
    Once,
    /// Further copies were not followed, since they could multiply without end.
    Storm,
}

impl<H: Clone + PartialEq> Trail<H> {
    pub fn note_choice(&mut self) {
        self.recent.get_or_insert_default();
    }

    /// The trail after one more crossing, unless the copy ends here.
    pub fn cross(&self, to: ProgramId, header: H, circling: &mut Circling) -> Option<Trail<H>> {
        let (hops, here) = (self.hops + 1, (to, header));
        if *circling != Circling::None || hops > MAX_HOPS {
            *circling = Circling::Storm;
        } else if self.landmark.iter().chain(self.recent.iter().flatten()).any(|earlier| *earlier == here) {
            *circling = Circling::Once;
        }
        let recent =
            self.recent.as_ref().map(|earlier| [&here].into_iter().chain(earlier).take(MAX_RECENT).cloned().collect());
        let landmark =
            if hops >= FIRST_LANDMARK && hops.is_power_of_two() { Some(here) } else { self.landmark.clone() };
        (*circling == Circling::None).then_some(Trail { hops, landmark, recent })
    }
}

impl Circling {
    /// A loop that sends copies on its way sends a number that depends on where it is cut.
    pub fn is_unknown(self, has_copies: bool) -> bool {
        self == Circling::Storm || self == Circling::Once && has_copies
    }
}
