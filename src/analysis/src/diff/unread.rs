//! Accounts for the files and the settings that no device's model holds: a proof stands only if they are unchanged.

mod readings;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use samefate_hsa::FileId;

use super::findings::Open;
use super::{DevicePair, Findings};
use crate::device::NamedDevice;
use crate::options::Options;
use crate::snapshot::{Content, File, Snapshot, config_of};
use crate::sources::{Sources, is_same_file};

/// Lists them, and returns whether all are unchanged. `chosen` is the pair that `--device` picked.
pub(super) fn account_for(
    all: &mut Findings,
    snapshots: [&Snapshot; 2],
    devices: &[Vec<NamedDevice>; 2],
    chosen: Option<DevicePair>,
    sources: &Sources,
    options: &Options,
) -> bool {
    let is_argument = |file| {
        options.apply.iter().chain(&options.read_ports).chain(&options.expect).any(|path| is_same_file(file, path))
    };
    let content = |file: FileId| {
        let lines = sources.text(file).text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        (lines.collect_vec(), sources.file(file).undecoded)
    };
    let unread = [0, 1].map(|side| {
        let ids = snapshots[side].unread().into_iter().map(|index| sources.id(side, index));
        ids.filter(|&id| !is_argument(sources.file(id)))
            .filter(|&id| chosen.is_none_or(|pair| may_concern(sources.file(id), pair, devices)))
            .map(|id| (&sources.file(id).name, (id, content(id))))
            .collect::<BTreeMap<_, _>>()
    });
    // Only a name that the other side lacks can have been renamed. Files that trade contents have changed.
    let renamed = [0, 1].map(|side| {
        let alone = unread[side].iter().filter(|(name, _)| !unread[1 - side].contains_key(*name));
        alone.map(|(_, (_, content))| content).collect::<BTreeSet<_>>()
    });
    let undecided = all.undecided.len();
    all.undecided.extend(readings::changed(devices, chosen, sources));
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
        // A file that was emptied is no empty file that came or went.
        let is_placeholder = content.0.is_empty() && snapshots[other].files.iter().all(|file| file.name != **name);
        let why = if file.is_lost_config() && file.content == Content::LfsPointer {
            "this is a git LFS pointer, so the file itself was not read; compare checkouts after `git lfs pull`".into()
        } else if file.is_lost_config() {
            "this config is empty, a failed capture or not text, so its device was not read; capture it again".into()
        } else if is_unchanged || is_placeholder {
            all.notes.push(format!("{}: unchanged, and not read: it is {what}", file.path));
            continue;
        } else {
            format!("this file changed, and was not read: it is {what}")
        };
        all.undecided.push(Open { why, file: Some(file.path.clone()), line: Some(1), ..Open::default() });
    }
    all.undecided.len() == undecided
}

/// A file that we can't recognise may be the chosen device's, unless its path names only another.
fn may_concern(file: &File, chosen: DevicePair, devices: &[Vec<NamedDevice>; 2]) -> bool {
    let words = |name: &str| format!(" {} ", name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
    let path = words(&file.name);
    let is_named = |device: &NamedDevice| path.contains(&words(&device.name));
    matches!(file.content, Content::Unknown | Content::Hidden | Content::LfsPointer)
        && (chosen.into_iter().flatten().any(is_named) || !devices.iter().flatten().any(is_named))
}
