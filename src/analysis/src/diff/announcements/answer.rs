//! A change to the routes that a router accepts from a neighbour or announces to it, as `diff` reports it.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_device::interface::Direction;
use samefate_device::routing::policy::{AsNotation, Attributes, Origin, write_community};
use samefate_routing::policies::{Announcement, PrefixSet};
use serde::{Serialize, Serializer};

use crate::diff::answer::FailedLinks;
use crate::quote::Quote;

/// The most ranges that the JSON lists for one change, and that its summary names.
const MAX_LISTED: usize = 20_000;
const MAX_SUMMARISED: usize = 4;

/// Some routes that one session treated in one way, and now treats in another.
#[derive(Clone, Serialize)]
pub struct AnnouncementChange {
    #[serde(flatten)]
    pub session: SessionName,
    pub kind: AnnouncementKind,
    /// Ranges in the notation of a prefix list.
    pub prefixes: Vec<String>,
    pub prefixes_complete: bool,
    /// The same prefixes, in a few words.
    pub summary: String,
    /// What the attributes of the routes must be like. Any one of these will do, and none means any route.
    pub when: Vec<String>,
    pub example: RouteView,
    /// What becomes of the example, or `None` if it is refused.
    pub before: Option<AttributesView>,
    pub after: Option<AttributesView>,
    /// What the second side sets on these routes, by attribute.
    pub sets: BTreeMap<&'static str, String>,
    /// The prefixes for which such a route exists with the snapshots as they are, or `None` if that is not known.
    pub today: Option<Vec<String>>,
    pub because: Vec<BlamedLine>,
    #[serde(flatten)]
    pub failed: FailedLinks,
    /// The name of the intended change that it falls under.
    pub expected_by: Option<String>,
    /// The session is up on one side only.
    #[serde(skip)]
    pub is_of_whole_session: bool,
    #[serde(skip)]
    pub(in crate::diff) set: PrefixSet,
}

/// Where two policies are compared by their names, there is only the device.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct SessionName {
    pub device: String,
    pub vrf: Option<String>,
    pub neighbour: Option<String>,
    #[serde(serialize_with = "serialize_direction")]
    pub direction: Option<Direction>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "&'static str")]
pub enum AnnouncementKind {
    Permitted,
    Denied,
    Changed,
}

#[derive(Clone, Serialize)]
pub struct RouteView {
    pub prefix: String,
    #[serde(flatten)]
    pub attributes: AttributesView,
}

/// An attribute that the route lacks, or that has no meaning where the route is, is left out.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct AttributesView {
    pub as_path: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub as_set: Vec<u32>,
    pub communities: Vec<String>,
    pub origin: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub med: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_preference: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric_type: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_hop: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct BlamedLine {
    #[serde(flatten)]
    pub line: Quote,
    pub side: &'static str,
    /// The other side has no such line.
    pub changed: bool,
}

pub fn direction_name(direction: Direction) -> &'static str {
    if direction == Direction::In { "in" } else { "out" }
}

fn serialize_direction<S: Serializer>(direction: &Option<Direction>, serializer: S) -> Result<S::Ok, S::Error> {
    direction.map(direction_name).serialize(serializer)
}

impl From<AnnouncementKind> for &'static str {
    fn from(kind: AnnouncementKind) -> &'static str {
        match kind {
            AnnouncementKind::Permitted => "newly-permitted",
            AnnouncementKind::Denied => "newly-denied",
            AnnouncementKind::Changed => "changed-attributes",
        }
    }
}

impl AnnouncementKind {
    pub const ALL: [AnnouncementKind; 3] =
        [AnnouncementKind::Permitted, AnnouncementKind::Denied, AnnouncementKind::Changed];

    pub fn words(self) -> String {
        <&str>::from(self).replace('-', " ")
    }
}

impl AnnouncementChange {
    /// `results` is what each side makes of the example.
    pub(super) fn new(
        session: SessionName,
        set: PrefixSet,
        example: &Announcement,
        results: [Option<Attributes>; 2],
    ) -> AnnouncementChange {
        let has_preference = session.direction == Some(Direction::In)
            || results.iter().flatten().any(|route| route.local_preference != 0);
        let [before, after] = results.map(|result| result.map(|route| AttributesView::new(&route, has_preference)));
        let mut prefixes = set.ranges(MAX_LISTED);
        let prefixes_complete = prefixes.len() <= MAX_LISTED;
        prefixes.truncate(MAX_LISTED);
        AnnouncementChange {
            session,
            kind: match (&before, &after) {
                (None, _) => AnnouncementKind::Permitted,
                (_, None) => AnnouncementKind::Denied,
                _ => AnnouncementKind::Changed,
            },
            prefixes: prefixes.iter().map(ToString::to_string).collect(),
            prefixes_complete,
            summary: set.words(MAX_SUMMARISED),
            when: vec![],
            example: RouteView {
                prefix: example.prefix.to_string(),
                attributes: AttributesView::new(&example.attributes, false),
            },
            before,
            after,
            sets: BTreeMap::new(),
            today: None,
            because: vec![],
            failed: FailedLinks::default(),
            expected_by: None,
            is_of_whole_session: false,
            set,
        }
    }

    /// What changed, without the name of the device, such as `newly announces 10.0.0.0/8 to 192.0.2.1`.
    pub fn headline(&self) -> String {
        use AnnouncementKind::{Changed, Denied, Permitted};
        let SessionName { vrf, neighbour, direction, .. } = &self.session;
        let (verb, link) = match (direction, self.kind) {
            (Some(Direction::In), Permitted) => ("newly accepts", "from"),
            (Some(Direction::In), Denied) => ("no longer accepts", "from"),
            (Some(Direction::In), Changed) => ("accepts", "from"),
            (Some(Direction::Out), Permitted) => ("newly announces", "to"),
            (Some(Direction::Out), Denied) => ("no longer announces", "to"),
            (Some(Direction::Out), Changed) => ("announces", "to"),
            (None, Permitted) => ("newly permits", ""),
            (None, Denied) => ("newly denies", ""),
            (None, Changed) => ("permits", ""),
        };
        let peer = neighbour.iter().map(|address| format!(" {link} {address}")).join("");
        let vrf = vrf.iter().map(|name| format!(" in VRF {name}")).join("");
        let changes = match self.before.as_ref().zip(self.after.as_ref()) {
            Some((before, after)) => format!(" with {}", after.changes_from(before)),
            None => String::new(),
        };
        format!("{verb} {}{peer}{vrf}{changes}", self.summary)
    }
}

impl AttributesView {
    fn new(route: &Attributes, has_preference: bool) -> AttributesView {
        let unless_zero = |value: u32| (value != 0).then_some(value);
        AttributesView {
            as_path: route.as_path.clone(),
            as_set: route.as_set.iter().copied().collect(),
            communities: route.communities.iter().copied().map(write_community).collect(),
            origin: route.origin.name(),
            med: route.metric,
            local_preference: unless_zero(route.local_preference).or(has_preference.then_some(0)),
            weight: unless_zero(route.weight),
            tag: unless_zero(route.tag),
            metric_type: route.is_type_1.then_some(1),
            next_hop: route.next_hop.map(|hop| if hop.is_unspecified() { "self".into() } else { hop.to_string() }),
        }
    }

    /// Each attribute's key, its name in a sentence, and its value if that is worth a word.
    fn values(&self) -> [(&'static str, &'static str, Option<String>); 9] {
        let path = AsNotation::Plain.write_path(&self.as_path, &self.as_set.iter().copied().collect());
        let (number, text) =
            (|value: Option<u32>| value.map(|own| own.to_string()), |own: String| (!own.is_empty()).then_some(own));
        [
            ("as_path", "AS path", text(path)),
            ("communities", "communities", text(self.communities.join(" "))),
            ("med", "MED", number(self.med)),
            ("local_preference", "local preference", number(self.local_preference)),
            ("weight", "weight", number(self.weight)),
            ("tag", "tag", number(self.tag)),
            ("origin", "origin", (self.origin != Origin::Igp.name()).then(|| self.origin.into())),
            ("metric_type", "metric type", number(self.metric_type.map(Into::into))),
            ("next_hop", "next hop", self.next_hop.clone()),
        ]
    }

    pub(super) fn by_key(&self) -> BTreeMap<&'static str, String> {
        self.values().into_iter().filter_map(|(key, _, value)| Some((key, value?))).collect()
    }

    /// Such as `AS path 64501, MED 10`. It is empty for a route with nothing to tell.
    pub fn words(&self) -> String {
        self.values().into_iter().filter_map(|(_, name, value)| Some(format!("{name} {}", value?))).join(", ")
    }

    fn changes_from(&self, before: &AttributesView) -> String {
        let changed = self.values().into_iter().zip(before.values()).filter(|(new, old)| new != old);
        let words = changed.map(|((key, name, new), (.., old))| {
            let absent = match key {
                "origin" => Origin::Igp.name(),
                "metric_type" => "2",
                "weight" | "tag" => "0",
                "next_hop" => "unchanged",
                _ => "none",
            };
            format!("{name} {} (was {})", new.as_deref().unwrap_or(absent), old.as_deref().unwrap_or(absent))
        });
        Some(words.collect_vec().join(", ")).filter(|words| !words.is_empty()).unwrap_or("other attributes".into())
    }
}
