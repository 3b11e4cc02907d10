//! The tracked objects whose states no config tells, such as those that follow a probe.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_device::routing::StaticTrack;

use crate::links::wiring::TrackedObject;
use crate::plane::ControlPlane;

/// Every state of the objects is tried with each thing that the providers may announce.
const MAX_OBJECTS: usize = 4;

pub struct Track {
    /// Words such as `track 1 of R1`.
    pub name: String,
    /// The object in each plane whose static routes depend on it.
    pub objects: Vec<Option<TrackedObject>>,
}

/// The objects that watch the same thing wherever they are used. There are none if too many would have to be tried.
pub fn find(planes: &[&ControlPlane]) -> Vec<Track> {
    let mut all: IndexMap<String, (Track, Vec<u128>)> = IndexMap::new();
    for (side, plane) in planes.iter().enumerate() {
        for (router, (device, table)) in plane.routers().iter().enumerate() {
            let settings = plane.settings(router);
            // A device tries the objects of a VRF that has only static routes by itself.
            for route in settings.statics.iter().filter(|_| table.vrf.is_none() || settings.rests_on_others()) {
                let Some(StaticTrack::Object { id, meaning }) = route.track else { continue };
                let name = format!("track {id} of {}", plane.name(*device));
                let new = || (Track { name: name.clone(), objects: vec![None; planes.len()] }, vec![]);
                let (track, meanings) = all.entry(name.to_lowercase()).or_insert_with(new);
                track.objects[side] = Some((*device, id));
                meanings.push(meaning);
            }
        }
    }
    let shared =
        all.into_values().filter(|(_, meanings)| meanings.iter().all_equal()).map(|(track, _)| track).collect_vec();
    if shared.len() > MAX_OBJECTS { vec![] } else { shared }
}

/// A sentence on the state in which the tracks with these indices are down.
pub fn words(tracks: &[Track], down: &[usize]) -> String {
    let state = |(index, track): (usize, &Track)| {
        format!("{} is {}", track.name, if down.contains(&index) { "down" } else { "up" })
    };
    tracks.iter().enumerate().map(state).join(", and ")
}
