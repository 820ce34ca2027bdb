//! Finding the objects that a URL names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RemoteObject;
use super::walk::{GlobWalk, WILDCARDS};
use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::runtime::network::{
    Address, Client, ListedObject, ListingDepth, ObjectVersion, Presence, is_addressable,
};
use crate::runtime::text::{counted, printable, shown, without_secrets};
use crate::source::finder::shard_pattern;
use crate::source::{Search, SharedSource, SourceFiles, Unreadable, UnreadableKind};

/// Hadoop's older clients mark the folder `a` by an empty object `a_$folder$`.
const HADOOP_MARKER: &str = "_$folder$";
const ODD_KEY: &str = "its key has an empty part or a control character; copy it to another name";

/// The object at a URL, else those below it, else those that it matches as a glob or as `name@10`.
pub fn find(
    url: &str,
    anonymous: bool,
    runtime: &Arc<Runtime>,
    unreadable: &mut Vec<Unreadable>,
) -> Result<SourceFiles> {
    let search = UrlSearch::new(url, anonymous, runtime)?;
    if !search.client.is_bucket() {
        return search.web_file();
    }
    if let Some(glob) = as_glob(search.key) {
        return search.matches_of(&glob, unreadable);
    }
    let is_prefix = search.key.is_empty() || search.key.ends_with('/');
    if is_prefix {
        return search.all_below(unreadable);
    }
    match search.client.describe(search.key)? {
        Presence::Found(version) if version.size > 0 => Ok(search.one_object(version)),
        // Some tools mark a folder with an empty object of its name.
        Presence::Found(_) | Presence::Absent(_) => search.all_below(unreadable),
        // A policy for `a/*` denies the key `a`, which may be meant as a folder all the same.
        Presence::Denied(denial) => match search.all_below(unreadable) {
            Err(error) if !error.is_impatience() && !error.is_server_failing() => Err(denial),
            outcome => outcome,
        },
    }
}

/// The objects directly in a folder. Whoever may read an object may not always list its neighbours.
pub fn beside(folder: &Path, search: Search, anonymous: bool, runtime: &Arc<Runtime>) -> Vec<SharedSource> {
    let url = folder.to_string_lossy();
    match UrlSearch::new(&url, anonymous, runtime).and_then(|url| url.directly_inside(search)) {
        Ok(files) => files,
        Err(error) if search == Search::Glance && !error.is_server_failing() => {
            log::debug!("no metadata is looked for: {error}");
            Vec::new()
        }
        Err(error) => {
            log::warn!("no label map or metadata is looked for: {error}");
            Vec::new()
        }
    }
}

struct UrlSearch<'a> {
    client: Arc<Client>,
    /// What follows the bucket in the URL.
    key: &'a str,
    /// The URL for messages.
    subject: PathBuf,
    runtime: &'a Arc<Runtime>,
}

impl<'a> UrlSearch<'a> {
    fn new(url: &'a str, anonymous: bool, runtime: &'a Arc<Runtime>) -> Result<Self> {
        let address = Address::parse(url);
        let client = runtime.network.client(&address, anonymous)?;
        let subject = without_secrets(url).into();
        let key = address.key.strip_prefix('/').unwrap_or(address.key);
        let search = Self { client, key, subject, runtime };
        if !is_addressable(search.key_without_slash()) {
            return Err(search.refusal("the path has an empty or unusable part"));
        }
        Ok(search)
    }

    fn key_without_slash(&self) -> &str {
        self.key.strip_suffix('/').unwrap_or(self.key)
    }

    fn web_file(&self) -> Result<SourceFiles> {
        let version = match self.client.describe(self.key)? {
            Presence::Found(version) => version,
            Presence::Absent(error) | Presence::Denied(error) => return Err(error),
        };
        if version.size > 0 && !version.is_pinned() {
            self.runtime.warn(format!(
                "{}: the server states neither a strong ETag nor a lasting Last-Modified, so no index is \
                 saved, and a replacement of the same size may go unnoticed; download the file to be sure",
                shown(&self.subject)
            ));
        }
        Ok(self.one_object(version))
    }

    fn one_object(&self, version: ObjectVersion) -> SourceFiles {
        SourceFiles {
            files: self.sources(vec![ListedObject { key: self.key.into(), version }]),
            folder: self.subject.parent().unwrap_or(&self.subject).into(),
            is_named: true,
            // A web server's folders cannot be listed.
            is_whole: !self.client.is_bucket(),
        }
    }

    fn all_below(&self, unreadable: &mut Vec<Unreadable>) -> Result<SourceFiles> {
        let folder = self.key_without_slash();
        let listing = self.client.list(&self.subject, &prefix_of(folder), ListingDepth::AllLevels)?;
        self.several_objects(listing.objects, folder, unreadable)
    }

    fn matches_of(&self, glob: &str, unreadable: &mut Vec<Unreadable>) -> Result<SourceFiles> {
        let objects = GlobWalk { client: &self.client, subject: &self.subject }.matches_of(glob)?;
        let found = self.several_objects(objects, folder_before_wildcards(glob), unreadable)?;
        Ok(SourceFiles { is_whole: false, ..found })
    }

    fn directly_inside(&self, search: Search) -> Result<Vec<SharedSource>> {
        if !self.client.is_bucket() {
            return Ok(Vec::new());
        }
        let prefix = prefix_of(self.key_without_slash());
        let most_pages = if search == Search::Glance { 1 } else { usize::MAX };
        let listing = self.client.list_pages(&self.subject, &prefix, ListingDepth::OneLevel, most_pages)?;
        let mut objects = listing.objects;
        objects.retain(|object| is_addressable(&object.key));
        Ok(self.sources(objects))
    }

    fn several_objects(
        &self,
        mut objects: Vec<ListedObject>,
        folder: &str,
        unreadable: &mut Vec<Unreadable>,
    ) -> Result<SourceFiles> {
        drop_folder_markers(&mut objects);
        let prefix = prefix_of(folder);
        objects.retain(|object| is_visible_below(&object.key, &prefix));
        self.pass_over_odd_keys(&mut objects, unreadable);
        if objects.is_empty() {
            return Err(self.refusal("no object matches; check the URL"));
        }
        let folder = self.client.url_of(folder).into();
        Ok(SourceFiles { files: self.sources(objects), folder, is_named: false, is_whole: true })
    }

    fn pass_over_odd_keys(&self, objects: &mut Vec<ListedObject>, unreadable: &mut Vec<Unreadable>) {
        let odd: Vec<ListedObject> = objects.extract_if(.., |object| !is_addressable(&object.key)).collect();
        if let Some(first) = odd.first() {
            let count = counted(odd.len(), "object");
            let url = printable(self.client.url_of(&first.key));
            self.runtime.warn(format!("{count} cannot be read, such as {url}: {ODD_KEY}"));
        }
        for object in odd {
            let path = self.client.url_of(&object.key).into();
            unreadable.push(Unreadable { path, kind: UnreadableKind::Other, cause: ODD_KEY.into() });
        }
    }

    fn sources(&self, objects: Vec<ListedObject>) -> Vec<SharedSource> {
        objects.into_iter().map(|object| RemoteObject::found(object, &self.client, self.runtime)).collect()
    }

    fn refusal(&self, cause: &str) -> Error {
        Error::input(cause).about(shown(&self.subject))
    }
}

/// The glob that a key stands for, if it does.
fn as_glob(key: &str) -> Option<String> {
    shard_pattern(key).or_else(|| key.contains(WILDCARDS).then(|| key.into()))
}

/// `a/b` for `a/b/c*/d`.
fn folder_before_wildcards(glob: &str) -> &str {
    let first_wildcard = glob.find(WILDCARDS).unwrap_or(glob.len());
    match glob[..first_wildcard].rsplit_once('/') {
        Some((folder, _)) => folder,
        None => "",
    }
}

/// What the keys in a folder start with.
fn prefix_of(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}/") }
}

/// A bucket has no folders, so tools mark one by an object: `a/`, or an empty `a` beside `a/b`.
fn drop_folder_markers(objects: &mut Vec<ListedObject>) {
    let mut folders = HashSet::new();
    for object in objects.iter() {
        for (slash, _) in object.key.match_indices('/') {
            let folder = &object.key[..slash];
            if !folders.contains(folder) {
                folders.insert(folder.to_owned());
            }
        }
    }
    objects.retain(|ListedObject { key, version }| {
        let is_named_as_a_folder = folders.contains(key) || key.ends_with(HADOOP_MARKER);
        let is_marker = key.ends_with('/') || (version.size == 0 && is_named_as_a_folder);
        !is_marker
    });
}

fn is_visible_below(key: &str, prefix: &str) -> bool {
    let Some(below) = key.strip_prefix(prefix) else { return false };
    !below.split('/').any(|part| part.starts_with('.'))
}
