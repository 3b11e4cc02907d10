//! Works out which files make a device, where no `samefate.yaml` says.

use std::collections::HashSet;

use itertools::Itertools;
use samefate_ios::Kind;

use super::files::{Content, File};
use super::{Bridge, Plan, Shape};
use crate::error::Error;

/// What people add to a device's name to name its file.
const SUFFIXES: [&str; 8] =
    ["running-config", "startup-config", "config", "confg", "dump-flows", "flows", "openflow", "dump"];
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];

/// A config or a dump of flows, with the files that belong to it.
struct Group {
    /// The name that the file itself gives.
    stated_name: Option<String>,
    files: Vec<usize>,
}

pub(super) fn plans(files: &[File], root_name: &str) -> Result<Vec<Plan>, Error> {
    let routers = groups(files, Content::Config, Content::Table, |file| samefate_ios::device_name(&file.text))?;
    let router = |group: Group| Plan::new(Some(name(&group, files, root_name)), Shape::Router(group.files));
    let mut plans = routers.into_iter().map(router).collect_vec();

    let bridges = groups(files, Content::Flows, Content::BridgeDetail, |_| None)?;
    if let [_, _, ..] = bridges[..]
        && let Some(part) = bridges.iter().map(|bridge| &files[bridge.files[0]]).find(|file| lacks_first_table(file))
    {
        let hint = "if it is part of another file's bridge, list both under `files` in a samefate.yaml";
        return Err(Error::new("no flow here is in table 0, so no packet would meet any").at(&part.path).hint(hint));
    }
    let wiring = files.iter().positions(|file| file.content == Content::Wiring).collect();
    let bridges = bridges
        .into_iter()
        .map(|group| Bridge { name: name(&group, files, root_name), files: group.files })
        .collect_vec();
    plans.extend((!bridges.is_empty()).then(|| Plan::new(None, Shape::Switches { bridges, wiring })));
    Ok(plans)
}

fn lacks_first_table(file: &File) -> bool {
    let mut flows = file.text.lines().filter(|line| line.contains("actions=")).peekable();
    // Under the switch's own heading, it is a whole bridge's.
    flows.peek().is_some()
        && !file.text.contains("_FLOW reply")
        && flows.all(|flow| {
            flow.split_once("table=").is_some_and(|(head, rest)| {
                !head.contains("actions=") && rest.starts_with(|c| ('1'..='9').contains(&c))
            })
        })
}

fn groups(
    files: &[File],
    main: Content,
    detail: Content,
    stated_name: fn(&File) -> Option<String>,
) -> Result<Vec<Group>, Error> {
    let of = |content| files.iter().enumerate().filter(move |(_, file)| file.content == content);
    // With no config, a listing of access lists stands for one.
    let lacks_config = main == Content::Config && of(main).next().is_none();
    let (lists, details): (Vec<_>, Vec<_>) = of(detail)
        .partition(|(_, file)| lacks_config && samefate_ios::recognise(&file.text) == Some(Kind::AccessLists));
    let group = |(index, file)| Group { stated_name: stated_name(file), files: vec![index] };
    let mut groups = of(main).chain(lists).map(group).collect_vec();
    // Another vendor's config is not read, but it keeps its own tables from being taken for a router's.
    let readable = groups.len();
    let is_foreign =
        |(_, file): &(_, &File)| main == Content::Config && matches!(file.content, Content::OtherVendor(_));
    groups.extend(files.iter().enumerate().filter(is_foreign).map(group));
    let has_name = |group: &Group, name: &str| {
        let own = group.stated_name.as_deref().unwrap_or_else(|| stem(&files[group.files[0]]));
        own.eq_ignore_ascii_case(name)
    };
    let folders = details.iter().map(|(_, file)| parent_and_name(file.folder())).unique();
    let of_devices = folders.filter(|(_, name)| groups.iter().any(|group| has_name(group, name)));
    let parents_of_devices: HashSet<&str> = of_devices.map(|(parent, _)| parent).collect();
    for (index, file) in details {
        let prompt = stated_name(file);
        let closeness = |group: &Group| {
            let main = &files[group.files[0]];
            let is_named = |name: &str| has_name(group, name);
            let in_its_folder = !file.folder().is_empty() && file.folder() == main.folder();
            let shared = shared_prefix(file.base_name(), main.base_name()).len();
            let is_stated = |name: &str| group.stated_name.is_some() && is_named(name);
            let named_after = file.base_name().split(SEPARATORS).any(is_stated);
            (
                prompt.as_deref().is_some_and(is_named),
                file.folder().split('/').any(|folder| is_named(folder) || folder == stem(main)),
                in_its_folder,
                named_after,
                shared,
            )
        };
        let owners = (0..groups.len()).max_set_by_key(|&group| closeness(&groups[group]));
        let Some(&first) = owners.first() else {
            let (message, hint) = match main {
                Content::Config => {
                    ("this `show` output has no config beside it", "add the output of `show running-config`")
                }
                _ => ("this output has no flows beside it", "add the output of `ovs-ofctl -O OpenFlow15 dump-flows`"),
            };
            return Err(Error::new(message).at(&file.path).hint(hint));
        };
        let (by_prompt, by_folder, in_its_folder, by_name, _) = closeness(&groups[first]);
        // `show/r9` beside `show/r1` is of a device that has no config here, and so is a prompt that fits none.
        let is_of_absent_device = !(by_prompt || by_folder || in_its_folder || by_name)
            && (!file.folder().is_empty() && parents_of_devices.contains(parent_and_name(file.folder()).0)
                || prompt.is_some() && owners.len() > 1);
        if is_of_absent_device || owners.iter().any(|&owner| owner >= readable) {
            continue;
        }
        if let Some(&second) = owners.get(1) {
            let [first, second] = [first, second].map(|group| &files[groups[group].files[0]].name);
            return Err(Error::new(format!("this could belong to {first} or to {second}"))
                .at(&file.path)
                .hint("give each device a folder, or list its files in a samefate.yaml"));
        }
        groups[first].files.push(index);
    }
    groups.truncate(readable);
    Ok(groups)
}

fn parent_and_name(folder: &str) -> (&str, &str) {
    folder.rsplit_once('/').unwrap_or(("", folder))
}

fn stem(file: &File) -> &str {
    file.base_name().rsplit_once('.').map_or(file.base_name(), |(stem, _)| stem)
}

/// What two names start with, in whole words: `r1` is no prefix of `r10`.
fn shared_prefix<'a>(name: &'a str, other: &str) -> &'a str {
    let words = name.split(SEPARATORS).zip(other.split(SEPARATORS)).take_while(|(a, b)| a.eq_ignore_ascii_case(b));
    &name[..words.map(|(word, _)| word.len() + 1).sum::<usize>().saturating_sub(1)]
}

fn name(group: &Group, files: &[File], root_name: &str) -> String {
    let main = &files[group.files[0]];
    let stem = stem(main);
    let shared = group.files[1..].iter().fold(stem, |prefix, &other| shared_prefix(prefix, files[other].base_name()));
    let stem = if shared.is_empty() { stem } else { shared };
    let bare =
        SUFFIXES.iter().find_map(|suffix| stem.strip_suffix(suffix)).unwrap_or(stem).trim_end_matches(SEPARATORS);
    let folder = main.folder().rsplit('/').next().unwrap_or_default();
    let candidates = [group.stated_name.as_deref().unwrap_or_default(), bare, folder, root_name, stem];
    candidates.into_iter().find(|name| !name.is_empty()).unwrap_or_default().to_string()
}
