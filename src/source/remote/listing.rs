//! Finding the objects that a URL names.

use std::path::Path;
use std::sync::Arc;

use futures_util::TryStreamExt;
use glob::{MatchOptions, Pattern};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta};

use super::RemoteObject;
use crate::error::{Error, Result};
use crate::runtime::Runtime;
use crate::runtime::text::{shown, without_secrets};
use crate::source::SharedSource;
use crate::source::finder::{Listing, shard_pattern};

fn key_of(text: &str, url: &Path) -> Result<Key> {
    Key::parse(text)
        .map_err(|_| Error::input(format!("{}: the path has an empty or unusable part", shown(url))))
}

/// The object at a URL, else those below it, else those that it matches as a glob or as `name@10`.
pub fn find(url: &str, anonymous: bool, runtime: &Arc<Runtime>) -> Result<Listing> {
    let (client, name) = runtime.network.client(url, anonymous)?;
    let subject = if client.is_bucket { url.into() } else { without_secrets(url) };
    let subject = Path::new(&subject);
    let sources = |found: Vec<ObjectMeta>| {
        found.into_iter().map(|meta| RemoteObject::found(meta, &client, runtime)).collect()
    };
    let (key, pattern) =
        (key_of(name, subject)?, shard_pattern(name).or(name.contains(['*', '?', '[']).then(|| name.into())));
    if !client.is_bucket || !(name.is_empty() || name.ends_with('/') || pattern.is_some()) {
        // A signed URL allows no HEAD, so on the web one byte is asked for instead.
        let describe =
            |head: bool| GetOptions { head, range: (!head).then(|| (0..1).into()), ..GetOptions::default() };
        let head = || async {
            match client.store.get_opts(&key, describe(true)).await {
                Err(object_store::Error::NotFound { .. }) if client.is_bucket => Ok(None),
                Err(_) if !client.is_bucket => {
                    client.store.get_opts(&key, describe(false)).await.map(|it| Some(it.meta))
                }
                response => response.map(|response| Some(response.meta)),
            }
        };
        if let Some(meta) = client.run(subject, head)?.filter(|meta| meta.size > 0 || !client.is_bucket) {
            return Ok(Listing {
                files: sources(vec![meta]),
                folder: subject.parent().unwrap_or(subject).into(),
                is_named: true,
                is_whole: !client.is_bucket,
            });
        }
    }
    let fixed = pattern.as_ref().map_or(name, |it| {
        it[..it.find(['*', '?', '[']).unwrap_or(0)].rsplit_once('/').unwrap_or_default().0
    });
    let prefix = key_of(fixed, subject)?;
    let mut found: Vec<ObjectMeta> =
        client.run(subject, || client.store.list(Some(&prefix)).try_collect())?;
    let is_hidden = |meta: &ObjectMeta| {
        meta.location
            .prefix_match(&prefix)
            .is_none_or(|mut parts| parts.any(|part| part.as_ref().starts_with('.')))
    };
    found.retain(|meta| !is_hidden(meta) && meta.location != prefix);
    if let Some(pattern) = &pattern {
        let pattern = Pattern::new(pattern.trim_end_matches('/'))
            .map_err(|cause| Error::input(format!("{}: {cause}", shown(subject))))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        found.retain(|meta| {
            Path::new(meta.location.as_ref()).ancestors().any(|path| pattern.matches_path_with(path, options))
        });
    }
    if found.is_empty() {
        return Err(Error::input(format!("{}: no object matches; check the URL", shown(subject))));
    }
    Ok(Listing {
        files: sources(found),
        folder: client.url_of(&prefix).into(),
        is_named: false,
        is_whole: pattern.is_none(),
    })
}

/// The objects directly in a folder. Leave to read an object need not be leave to list its neighbours.
pub fn beside(folder: &Path, anonymous: bool, runtime: &Arc<Runtime>) -> Vec<SharedSource> {
    let list = || {
        let url = folder.to_string_lossy();
        let (client, name) = runtime.network.client(&url, anonymous)?;
        let prefix = key_of(name, folder)?;
        let found = client.run(folder, || client.store.list_with_delimiter(Some(&prefix)))?;
        Ok(found.objects.into_iter().map(|meta| RemoteObject::found(meta, &client, runtime)).collect())
    };
    list()
        .inspect_err(|error: &Error| log::warn!("no label map or metadata is looked for: {error}"))
        .unwrap_or_default()
}
