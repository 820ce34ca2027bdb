//! Descriptors: the built-in ones, and the user's from `--proto`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MessageDescriptor};
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::wire::{self, Field, Wire};
use super::{Arena, example};
use crate::error::{Error, Result};
use crate::runtime::text;
use crate::source::{Confinement, SharedSource};

/// How many messages an error offers to choose from.
const NAMES_OFFERED: usize = 12;

static BUILT_IN: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let encoded: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
    DescriptorPool::decode(encoded).expect("the build script wrote valid descriptors")
});

/// The built-in type that a payload has the structure of.
pub(super) fn recognise(payload: &[u8]) -> Option<MessageDescriptor> {
    if is_event(payload) {
        BUILT_IN.get_message_by_name("tensorflow.Event")
    } else if is_ranking_list(payload) {
        BUILT_IN.get_message_by_name("tensorflow.ExampleListWithContext")
    } else {
        None
    }
}

/// The built-in type that all of some messages have the structure of.
pub(super) fn common_to(messages: &[&[u8]]) -> Option<MessageDescriptor> {
    if are_examples(messages.iter().copied()) {
        return BUILT_IN.get_message_by_name("tensorflow.Example");
    }
    let first = recognise(messages.first()?)?;
    messages[1..].iter().all(|other| recognise(other).as_ref() == Some(&first)).then_some(first)
}

/// An Event has a time, perhaps a step, and exactly one thing that happened.
fn is_event(payload: &[u8]) -> bool {
    const WALL_TIME: u32 = 1;
    const WALL_TIME_TAG: u8 = 0x09;
    const STEP: u32 = 2;
    // The things that can happen have the numbers from the first of these to the second.
    const FILE_VERSION: u32 = 3;
    const META_GRAPH: u32 = 9;
    const SOURCE_METADATA: u32 = 10;
    const PLAUSIBLE_SECONDS: Range<f64> = 0.0..1e11;

    if !payload.starts_with(&[WALL_TIME_TAG]) {
        return false;
    }
    let mut happenings = 0;
    for field in wire::fields(payload) {
        let Ok(Field { number, value }) = field else { return false };
        match (number, value) {
            (WALL_TIME, Wire::Fixed64(time)) if PLAUSIBLE_SECONDS.contains(&f64::from_le_bytes(*time)) => {}
            (STEP, Wire::Varint(_)) | (SOURCE_METADATA, Wire::Bytes(_)) => {}
            (FILE_VERSION, Wire::Bytes(version)) if !version.starts_with(b"brain.Event:") => return false,
            (FILE_VERSION..=META_GRAPH, Wire::Bytes(_)) => happenings += 1,
            _ => return false,
        }
    }
    happenings == 1
}

/// A ranking list has fields 1 and 2 only, which hold Examples.
fn is_ranking_list(payload: &[u8]) -> bool {
    let mut contents = Vec::new();
    for field in wire::fields(payload) {
        let Ok(Field { number: 1 | 2, value: Wire::Bytes(content) }) = field else { return false };
        contents.push(content);
    }
    are_examples(contents.into_iter())
}

/// Whether each is an Example and no more, and one of them has a feature.
fn are_examples<'m>(messages: impl Iterator<Item = &'m [u8]>) -> bool {
    let arena = Arena::default();
    let mut has_feature = false;
    for message in messages {
        let Ok(example) = example::parse(message, &arena) else { return false };
        if example.has_unknown_fields {
            return false;
        }
        has_feature |= example.features.iter().any(|feature| feature.value.has_kind());
    }
    has_feature
}

/// The messages of a `.proto` file or a descriptor set.
#[derive(Clone)]
pub struct MessageTypes {
    pool: DescriptorPool,
    file: SharedSource,
}

/// Where the imports of a `.proto` file may lie.
#[derive(Clone)]
pub enum Imports {
    Anywhere,
    /// For a file that a stranger has named.
    Within(Confinement),
}

impl MessageTypes {
    pub fn load(file: SharedSource, imports: Imports) -> Result<Self> {
        let pool = match DescriptorPool::decode(file.read_sidecar()?) {
            Ok(pool) if pool.files().len() > 0 => pool,
            _ if file.facts().is_remote => {
                let error = Error::input("not a descriptor set, and a .proto file must be local");
                return Err(error.about(file.shown()).advise("download it, with its imports"));
            }
            _ => compile(file.path(), imports).map_err(|error| error.about(file.shown()))?,
        };
        Ok(Self { pool, file })
    }

    /// A name may leave out its package.
    pub fn find(&self, name: &str) -> Result<MessageDescriptor> {
        find_message(&self.pool, name.trim_start_matches('.')).map_err(|error| error.about(self.file.shown()))
    }
}

fn find_message(pool: &DescriptorPool, name: &str) -> Result<MessageDescriptor> {
    if let Some(message) = pool.get_message_by_name(name) {
        return Ok(message);
    }
    let suffix = format!(".{name}");
    let matches: Vec<_> =
        pool.all_messages().filter(|message| message.full_name().ends_with(&suffix)).collect();
    let choices = match matches.as_slice() {
        [only] => return Ok(only.clone()),
        [] => pool.all_messages().collect(),
        _ => matches,
    };
    let names = choices.iter().filter(|message| !message.is_map_entry()).map(MessageDescriptor::full_name);
    let error = Error::input(format!("no single message is named {}", text::printable(name)));
    Err(error.advise(format!("name one of: {}", text::first_few(names, NAMES_OFFERED))))
}

fn compile(path: &Path, imports: Imports) -> Result<DescriptorPool> {
    // Imports are written relative to some root that the user has not named, so they are looked
    // for from the file's folder upwards.
    let absolute = std::path::absolute(path).map_err(|error| Error::input(error.to_string()))?;
    let folders = absolute.ancestors().skip(1).map(Path::to_path_buf).collect();
    let mut compiler = protox::Compiler::with_file_resolver(ProtoFolders { folders, imports });
    let file_name = Path::new(path.file_name().unwrap_or_default());
    match compiler.open_file(text::shown(file_name)) {
        Ok(compiler) => Ok(compiler.descriptor_pool()),
        Err(error) => {
            // Only the debug form says in which file and line.
            let cause = text::printable(format!("{error:?}"));
            Err(Error::input(format!("not a descriptor set, and as a .proto file: {cause}")))
        }
    }
}

/// Reads `.proto` files as editors save them, from the first folder that has them.
struct ProtoFolders {
    folders: Vec<PathBuf>,
    imports: Imports,
}

impl FileResolver for ProtoFolders {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        for folder in &self.folders {
            let path = folder.join(name);
            if matches!(&self.imports, Imports::Within(confinement) if !confinement.admits(&path)) {
                continue;
            }
            if let Ok(bytes) = std::fs::read(path) {
                let source = text::decode(&bytes).map_err(protox::Error::new)?;
                return File::from_source(name, &source);
            }
        }
        GoogleFileResolver::new().open_file(name)
    }
}
