//! Works out which files make a device, where no `samefate.yaml` says.

use std::collections::HashSet;

use itertools::Itertools;
use samefate_device::translator::{FileKind, Translator};

use super::content::Content;
use super::files::File;
use super::plan::{Bridge, Plan, Shape};
use crate::error::{Code, Error};

/// What people add to a device's name to name its file.
const SUFFIXES: [&str; 8] =
    ["running-config", "startup-config", "config", "confg", "dump-flows", "flows", "openflow", "dump"];
const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];

/// A config or a dump of flows, with the files that belong to it.
struct Group {
    /// The name that the file itself gives.
    stated_name: Option<String>,
    translator: &'static dyn Translator,
    files: Vec<usize>,
}

pub(super) fn plans(files: &[File], root_name: &str) -> Result<Vec<Plan>, Error> {
    let routers = groups(files, Content::Config, Content::Table)?;
    let router =
        |group: Group| Plan::new(Some(name(&group, files, root_name)), group.translator, Shape::Router(group.files));
    let mut plans = routers.into_iter().map(router).collect_vec();

    let bridges = groups(files, Content::Flows, Content::BridgeDetail)?;
    let Some(translator) = bridges.first().map(|bridge| bridge.translator) else { return Ok(plans) };
    if bridges.len() > 1 {
        for file in bridges.iter().map(|bridge| &files[bridge.files[0]]) {
            translator.check_stands_alone(&file.text).map_err(|part| Error::from_diagnostic(part).at(&file.path))?;
        }
    }
    let wiring = files.iter().positions(|file| file.content == Content::Wiring).collect();
    let bridges = bridges.into_iter().map(|group| Bridge { name: name(&group, files, root_name), files: group.files });
    plans.push(Plan::new(None, translator, Shape::Switches { bridges: bridges.collect(), wiring }));
    Ok(plans)
}

/// Gives each file of the `detail` kind to the closest file of the `main` kind, whichever translator recognised it.
fn groups(files: &[File], main: Content, detail: Content) -> Result<Vec<Group>, Error> {
    let recognised = || files.iter().enumerate().filter_map(|(index, file)| Some((index, file, file.translator?)));
    let of = |content| recognised().filter(move |(_, file, _)| file.content == content);
    // With no config, a listing of access lists stands for one.
    let lacks_config = main == Content::Config && of(main).next().is_none();
    let (lists, details): (Vec<_>, Vec<_>) = of(detail).partition(|(_, file, translator)| {
        lacks_config && translator.recognise(&file.text) == Some(FileKind::AccessLists)
    });
    let group = |(index, file, translator): (_, &File, &'static dyn Translator)| Group {
        stated_name: translator.device_name(&file.text),
        translator,
        files: vec![index],
    };
    let mut groups = of(main).chain(lists).map(group).collect_vec();
    // Another vendor's config is not read, but it keeps its own tables from being taken for a router's.
    let readable = groups.len();
    if main == Content::Config {
        groups.extend(recognised().filter(|(_, file, _)| matches!(file.content, Content::OtherVendor(_))).map(group));
    }
    let has_name = |group: &Group, name: &str| {
        let own = group.stated_name.as_deref().unwrap_or_else(|| stem(&files[group.files[0]]));
        own.eq_ignore_ascii_case(name)
    };
    let folders = details.iter().map(|(_, file, _)| parent_and_name(file.folder())).unique();
    let of_devices = folders.filter(|(_, name)| groups.iter().any(|group| has_name(group, name)));
    let parents_of_devices: HashSet<&str> = of_devices.map(|(parent, _)| parent).collect();
    for (index, file, translator) in details {
        let prompt = translator.device_name(&file.text);
        let closeness = |group: &Group| {
            let main = &files[group.files[0]];
            let is_named = |name: &str| has_name(group, name);
            let in_its_folder = !file.folder().is_empty() && file.folder() == main.folder();
            let shared = shared_prefix(file.base_name(), main.base_name()).len();
            let is_stated = |name: &str| group.stated_name.is_some() && is_named(name);
            let named_after = file.base_name().split(SEPARATORS).any(is_stated);
            let by_folder = file.folder().split('/').any(|folder| is_named(folder) || folder == stem(main));
            (prompt.as_deref().is_some_and(is_named), by_folder, in_its_folder, named_after, shared)
        };
        let owners = (0..groups.len()).max_set_by_key(|&group| closeness(&groups[group]));
        let Some(&first) = owners.first() else {
            let message = match main {
                Content::Config => "this `show` output has no config beside it",
                _ => "this output has no flows beside it",
            };
            let hint = format!("add the output of `{}`", translator.vendor().main_command);
            return Err(Error::of(Code::Missing, message).at(&file.path).hint(hint));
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
            let error = Error::of(Code::Ambiguous, format!("this could belong to {first} or to {second}"));
            return Err(error.at(&file.path).hint("give each device a folder, or list its files in a samefate.yaml"));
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
