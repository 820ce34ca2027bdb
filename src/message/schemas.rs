//! Descriptors: the built-in ones, and the user's from `--proto`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MessageDescriptor};

use super::wire::{self, Wire};
use crate::error::{Error, Result};
use crate::runtime::text;
use crate::runtime::text::shown;
use crate::source::SharedSource;

static BUILT_IN: LazyLock<Option<DescriptorPool>> = LazyLock::new(|| {
    DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..]).ok()
});

/// The built-in type that a payload has the structure of.
pub(super) fn recognise(payload: &[u8]) -> Option<MessageDescriptor> {
    let name = if is_event(payload) {
        "tensorflow.Event"
    } else if is_ranking_list(payload) {
        "tensorflow.ExampleListWithContext"
    } else {
        return None;
    };
    BUILT_IN.as_ref()?.get_message_by_name(name)
}

/// A time, perhaps a step, and exactly one thing that happened.
fn is_event(payload: &[u8]) -> bool {
    let mut happenings = 0;
    let fits = wire::fields(payload).all(|field| match field {
        Ok((1, Wire::Fixed64(time))) => (0.0..1e11).contains(&f64::from_le_bytes(*time)),
        Ok((2, Wire::Varint(_)) | (10, Wire::Bytes(_))) => true,
        Ok((number @ 3..=9, Wire::Bytes(content))) => {
            happenings += 1;
            number != 3 || content.starts_with(b"brain.Event:")
        }
        _ => false,
    });
    payload.first() == Some(&0x09) && fits && happenings == 1
}

/// Fields 1 and 2 only, each an Example, and one of them with a feature.
fn is_ranking_list(payload: &[u8]) -> bool {
    let (arena, mut has_feature) = (super::Arena::default(), false);
    let fits = wire::fields(payload).all(|field| {
        let Ok((1 | 2, Wire::Bytes(item))) = field else { return false };
        super::example::parse(item, &arena).is_ok_and(|example| {
            has_feature |= example
                .features
                .iter()
                .any(|feature| feature.value.lists().iter().any(|list| list.kind().is_some()));
            !example.has_unknown_fields
        })
    });
    fits && has_feature
}

/// Finds a message in a `.proto` file or a descriptor set. A name may leave out its package.
pub fn load_descriptor(file: &SharedSource, name: &str) -> Result<MessageDescriptor> {
    let bytes = file.read_sidecar()?;
    let pool = match DescriptorPool::decode(bytes.clone()) {
        Ok(pool) if pool.files().len() > 0 => pool,
        _ => compile(file.path()).map_err(|cause| Error::input(format!("{}: {cause}", file.shown())))?,
    };
    let name = name.trim_start_matches('.');
    let suffix = format!(".{name}");
    let matches: Vec<_> =
        pool.all_messages().filter(|message| message.full_name().ends_with(&suffix)).collect();
    pool.get_message_by_name(name)
        .or_else(|| matches.first().filter(|_| matches.len() == 1).cloned())
        .ok_or_else(|| {
            let candidates = if matches.is_empty() { pool.all_messages().collect() } else { matches };
            let names =
                candidates.iter().filter(|message| !message.is_map_entry()).map(MessageDescriptor::full_name);
            let (name, names) = (text::printable(name), text::first_few(names, 12));
            Error::input(format!(
                "{}: no single message is named {name}; give --message one of: {names}",
                file.shown()
            ))
        })
}

/// Reads `.proto` files as editors save them. Imports are looked for from the file's folder
/// upwards, because they are written relative to some root that the user has not named.
struct Imports(Vec<PathBuf>);

impl protox::file::FileResolver for Imports {
    fn open_file(&self, name: &str) -> Result<protox::file::File, protox::Error> {
        let Some(bytes) = self.0.iter().find_map(|folder| std::fs::read(folder.join(name)).ok()) else {
            return protox::file::GoogleFileResolver::new().open_file(name);
        };
        protox::file::File::from_source(name, &text::decode(&bytes).map_err(protox::Error::new)?)
    }
}

fn compile(path: &Path) -> Result<DescriptorPool, String> {
    let absolute = std::path::absolute(path).map_err(|error| error.to_string())?;
    let folders = absolute.ancestors().skip(1).map(Path::to_path_buf).collect();
    let mut compiler = protox::Compiler::with_file_resolver(Imports(folders));
    match compiler.open_file(shown(Path::new(path.file_name().unwrap_or_default()))) {
        Ok(compiler) => Ok(compiler.descriptor_pool()),
        // Only the debug form says in which file and line.
        Err(error) => Err(format!(
            "not a descriptor set, and as a .proto file: {}",
            text::printable(format!("{error:?}"))
        )),
    }
}
