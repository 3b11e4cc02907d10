//! Accounts for the files and the settings that no device's model holds. A proof stands only if they are unchanged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use itertools::Itertools;
use samefate_hsa::FileId;

use super::answer::Undecided;
use super::pairing::DevicePair;
use crate::device::{Model, NamedDevice};
use crate::options::Options;
use crate::quote::Quote;
use crate::snapshot::{Content, File, Snapshot, config_of};
use crate::sources::{Sources, is_same_file};

#[derive(Default)]
pub(super) struct Unread {
    /// What changed, or may have changed.
    pub undecided: Vec<Undecided>,
    /// One for each file that is unchanged.
    pub notes: Vec<String>,
}

/// The file and the reason of each change that a rollout can't model. A lossy capture is among them, since nothing
/// shows what changed in it.
pub(crate) fn changes(
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    sources: &Sources,
    options: &Options,
) -> Vec<(Option<String>, String)> {
    let unread = account_for(snapshots, devices, None, sources, options, options.policy.as_deref());
    let losses = devices.iter().flatten().flat_map(NamedDevice::losses);
    let lossy = losses.map(|loss| (Quote::of(loss.source, sources).file, loss.why.clone()));
    unread.undecided.into_iter().map(|doubt| (doubt.line.file, doubt.why)).chain(lossy).collect()
}

/// `chosen` is the pair that `--device` picked. `rules` is the intent or policy file, which may lie in a snapshot.
pub(super) fn account_for(
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    chosen: Option<&DevicePair>,
    sources: &Sources,
    options: &Options,
    rules: Option<&Path>,
) -> Unread {
    let arguments = [options.apply.as_deref(), options.read_ports.as_deref(), rules];
    let content = |file: FileId| {
        let lines = sources.text(file).text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        (lines.collect_vec(), sources.file(file).undecoded)
    };
    let unread = [0, 1].map(|side| {
        let ids = snapshots[side].unread().into_iter().map(|index| sources.id(side, index));
        ids.filter(|&id| !arguments.iter().flatten().any(|path| is_same_file(sources.file(id), path)))
            .filter(|&id| chosen.is_none_or(|pair| may_concern(sources.file(id), pair, devices)))
            .map(|id| (&sources.file(id).name, (id, content(id))))
            .collect::<BTreeMap<_, _>>()
    });
    // Only a name that the other side lacks can have been renamed. Files that trade contents have changed.
    let renamed = [0, 1].map(|side| {
        let alone = unread[side].iter().filter(|(name, _)| !unread[1 - side].contains_key(*name));
        alone.map(|(_, (_, content))| content).collect::<BTreeSet<_>>()
    });
    let (mut undecided, mut notes) = (changed_settings(devices, chosen, sources), Vec::new());
    for (name, (id, content)) in unread[1].iter().chain(&unread[0]).unique_by(|(name, (_, content))| (*name, content)) {
        let (file, other) = (sources.file(*id), 1 - sources.side(*id));
        let what = match file.content {
            Content::OtherVendor(vendor) => config_of(vendor),
            Content::Unknown => "no kind of file that samefate recognises".into(),
            Content::LfsPointer => "a git LFS pointer".into(),
            Content::Hidden => "hidden".into(),
            _ => "part of no device".into(),
        };
        let is_unchanged = match unread[other].get(name) {
            Some((_, namesake)) => namesake == content,
            None => renamed[other].contains(content),
        };
        // An empty file that came or went changes nothing, whereas a file that was emptied has changed.
        let is_placeholder = content.0.is_empty() && snapshots[other].files.iter().all(|file| file.name != **name);
        let why = if file.is_lost_config() && file.content == Content::LfsPointer {
            "this is a git LFS pointer, so the file itself was not read; compare checkouts after `git lfs pull`".into()
        } else if file.is_lost_config() {
            "this config is empty, a failed capture or not text, so its device was not read; capture it again".into()
        } else if is_unchanged || is_placeholder {
            notes.push(format!("{}: unchanged, and not read: it is {what}", file.path));
            continue;
        } else {
            format!("this file changed, and was not read: it is {what}")
        };
        let line = Quote { file: Some(file.path.clone()), line: Some(1), text: None };
        undecided.push(Undecided { why, line, ..Undecided::default() });
    }
    Unread { undecided, notes }
}

/// A file that we can't recognise may be the chosen device's, unless its path names only another.
fn may_concern(file: &File, chosen: &DevicePair, devices: &[Vec<NamedDevice>; 2]) -> bool {
    let words = |name: &str| format!(" {} ", name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
    let path = words(&file.name);
    let is_named = |device: &NamedDevice| path.contains(&words(&device.name));
    matches!(file.content, Content::Unknown | Content::Hidden | Content::LfsPointer)
        && (chosen.devices.into_iter().flatten().any(is_named) || !devices.iter().flatten().any(is_named))
}

/// The settings of a bridge that both sides have captured, and that differ.
fn changed_settings(devices: &[Vec<NamedDevice>; 2], chosen: Option<&DevicePair>, sources: &Sources) -> Vec<Undecided> {
    let pairs = match (chosen, &devices[0][..], &devices[1][..]) {
        (Some(pair), ..) => Vec::from_iter(pair.both()),
        (None, [before], [after]) => vec![[before, after]],
        (None, before, after) => {
            let by_name: HashMap<_, _> = after.iter().map(|device| (device.name.to_lowercase(), device)).collect();
            before.iter().filter_map(|device| Some([device, by_name.get(&device.name.to_lowercase())?])).collect()
        }
    };
    let mut doubts = Vec::new();
    for [before, after] in pairs {
        let (Model::Programmed(old), Model::Programmed(new)) = (&before.model, &after.model) else { continue };
        let values: HashMap<_, _> = old.readings.iter().map(|reading| (&reading.subject, &reading.value)).collect();
        for reading in new.readings.iter() {
            if values.get(&reading.subject).is_some_and(|old| **old != reading.value) {
                let why = format!("this changed, and is not modelled: {}", reading.subject);
                doubts.push(Undecided::at(Some(&before.name), why, reading.place.into(), sources));
            }
        }
    }
    doubts
}
