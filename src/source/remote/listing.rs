//! Finding the objects that a URL names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::TryStreamExt;
use glob::{MatchOptions, Pattern};
use object_store::path::Path as ObjectPath;
use object_store::{GetOptions, ObjectMeta};

use super::RemoteObject;
use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::runtime::network::{Address, Client};
use crate::runtime::text::{shown, without_secrets};
use crate::source::finder::shard_pattern;
use crate::source::{SharedSource, SourceFiles};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The object at a URL, else those below it, else those that it matches as a glob or as `name@10`.
pub fn find(url: &str, anonymous: bool, runtime: &Arc<Runtime>) -> Result<SourceFiles> {
    let search = UrlSearch::new(url, anonymous, runtime)?;
    let key = search.object_path(search.key)?;
    if !search.client.is_bucket {
        let meta = search.client.run(&search.subject, || describe_web_file(&search.client, &key))?;
        return Ok(search.one_object(meta));
    }
    if let Some(glob) = as_glob(search.key) {
        return search.matches_of(&glob);
    }
    let is_prefix = search.key.is_empty() || search.key.ends_with('/');
    if !is_prefix {
        let meta = search.client.run(&search.subject, || describe_object(&search.client, &key))?;
        // Some tools mark a folder with an empty object of its name.
        if let Some(meta) = meta
            && meta.size > 0
        {
            return Ok(search.one_object(meta));
        }
    }
    search.all_below(&key)
}

/// The objects directly in a folder. Whoever may read an object may not always list its neighbours.
pub fn beside(folder: &Path, anonymous: bool, runtime: &Arc<Runtime>) -> Vec<SharedSource> {
    let url = folder.to_string_lossy();
    match UrlSearch::new(&url, anonymous, runtime).and_then(|search| search.directly_inside()) {
        Ok(files) => files,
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
        let subject = if client.is_bucket { url.into() } else { without_secrets(url).into() };
        Ok(Self { client, key: address.key, subject, runtime })
    }

    fn one_object(&self, meta: ObjectMeta) -> SourceFiles {
        SourceFiles {
            files: self.sources(vec![meta]),
            folder: self.subject.parent().unwrap_or(&self.subject).into(),
            is_named: true,
            // A web server's folders cannot be listed.
            is_whole: !self.client.is_bucket,
        }
    }

    fn all_below(&self, prefix: &ObjectPath) -> Result<SourceFiles> {
        let objects = self.visible_below(prefix)?;
        self.several_objects(objects, prefix)
    }

    /// The objects that match, and those in folders that match.
    fn matches_of(&self, glob: &str) -> Result<SourceFiles> {
        let prefix = self.object_path(folder_before_wildcards(glob))?;
        let mut objects = self.visible_below(&prefix)?;
        let pattern =
            Pattern::new(glob.trim_end_matches('/')).map_err(|cause| self.refusal(cause.to_string()))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        objects.retain(|object| {
            let path = Path::new(object.location.as_ref());
            path.ancestors().any(|ancestor| pattern.matches_path_with(ancestor, options))
        });
        Ok(SourceFiles { is_whole: false, ..self.several_objects(objects, &prefix)? })
    }

    fn directly_inside(&self) -> Result<Vec<SharedSource>> {
        let prefix = self.object_path(self.key)?;
        let listed =
            self.client.run(&self.subject, || self.client.store.list_with_delimiter(Some(&prefix)))?;
        Ok(self.sources(listed.objects))
    }

    fn visible_below(&self, prefix: &ObjectPath) -> Result<Vec<ObjectMeta>> {
        let list = || self.client.store.list(Some(prefix)).try_collect();
        let mut objects: Vec<ObjectMeta> = self.client.run(&self.subject, list)?;
        objects.retain(|object| is_visible_below(&object.location, prefix));
        Ok(objects)
    }

    fn several_objects(&self, objects: Vec<ObjectMeta>, prefix: &ObjectPath) -> Result<SourceFiles> {
        if objects.is_empty() {
            return Err(self.refusal("no object matches; check the URL".into()));
        }
        let folder = self.client.url_of(prefix).into();
        Ok(SourceFiles { files: self.sources(objects), folder, is_named: false, is_whole: true })
    }

    fn sources(&self, objects: Vec<ObjectMeta>) -> Vec<SharedSource> {
        objects.into_iter().map(|meta| RemoteObject::found(meta, &self.client, self.runtime)).collect()
    }

    fn object_path(&self, key: &str) -> Result<ObjectPath> {
        ObjectPath::parse(key).map_err(|_| self.refusal("the path has an empty or unusable part".into()))
    }

    fn refusal(&self, cause: String) -> Error {
        Error::input(cause).about(shown(&self.subject))
    }
}

fn headers_only() -> GetOptions {
    GetOptions { head: true, ..GetOptions::default() }
}

/// None if the bucket has no object of this very name.
async fn describe_object(client: &Client, key: &ObjectPath) -> object_store::Result<Option<ObjectMeta>> {
    match client.store.get_opts(key, headers_only()).await {
        Ok(response) => Ok(Some(response.meta)),
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

async fn describe_web_file(client: &Client, key: &ObjectPath) -> object_store::Result<ObjectMeta> {
    if let Ok(response) = client.store.get_opts(key, headers_only()).await {
        return Ok(response.meta);
    }
    // A signed URL allows no HEAD, so one byte is asked for instead.
    let first_byte = GetOptions { range: Some((0..1).into()), ..GetOptions::default() };
    let response = client.store.get_opts(key, first_byte).await?;
    Ok(response.meta)
}

/// The glob that a key stands for, if it does.
fn as_glob(key: &str) -> Option<String> {
    shard_pattern(key).or_else(|| key.contains(WILDCARDS).then(|| key.into()))
}

/// `a/b` for `a/b/c*/d`: the most that a server can be asked to list.
fn folder_before_wildcards(glob: &str) -> &str {
    let first_wildcard = glob.find(WILDCARDS).unwrap_or(glob.len());
    match glob[..first_wildcard].rsplit_once('/') {
        Some((folder, _)) => folder,
        None => "",
    }
}

fn is_visible_below(object: &ObjectPath, prefix: &ObjectPath) -> bool {
    let Some(mut parts_below) = object.prefix_match(prefix) else { return false };
    let is_hidden = parts_below.any(|part| part.as_ref().starts_with('.'));
    object != prefix && !is_hidden
}
