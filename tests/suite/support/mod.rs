//! A scratch folder for each test, and short ways to look at a tree.

pub mod data;
#[cfg(feature = "fuse")]
pub mod mounted;
#[cfg(feature = "remote")]
pub mod server;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use data::*;
use serde_json::Value;
use tfr_mount::{Node, NodeKind, Options, Tree};

pub const TFR: &str = env!("CARGO_BIN_EXE_tfr");
pub const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sample");

pub struct Scratch(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the payloads in `data/d.tfrecord`.
    pub fn with(payloads: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let scratch = Self::new();
        scratch.write("data/d.tfrecord", framed(payloads));
        scratch
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
        self.path(path)
    }

    /// The tree of `data/`.
    pub fn tree(&self) -> Tree {
        self.tree_with(|_| {})
    }

    pub fn tree_with(&self, change: impl FnOnce(&mut Options)) -> Tree {
        self.open("data", change).unwrap()
    }

    pub fn hinted(&self, hints: &[&str]) -> Tree {
        self.tree_with(|options| options.hints = hints.iter().map(|hint| hint.to_string()).collect())
    }

    pub fn open(&self, source: &str, change: impl FnOnce(&mut Options)) -> tfr_mount::Result<Tree> {
        let mut options = Options::default();
        options.index_dir = Some(self.path("cache/tfr-mount"));
        change(&mut options);
        Tree::open(&[self.path(source)], &options)
    }

    /// A command in the scratch folder that knows nothing of the user: no home, no keys, no proxy.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().stdin(Stdio::null());
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.path("home"))
            .env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// Runs `tfr` with arguments that blanks separate.
    pub fn tfr(&self, arguments: &str) -> Run {
        run(self.command("timeout").args(["300", TFR]).args(arguments.split(' ')))
    }

    /// Runs a script in which `tfr` is ours.
    pub fn shell(&self, script: &str) -> Run {
        let path =
            format!("{}:{}", Path::new(TFR).parent().unwrap().display(), std::env::var("PATH").unwrap());
        run(self
            .command("timeout")
            .args(["-s", "KILL", "600", "bash", "-eo", "pipefail", "-c", script])
            .env("PATH", path))
    }
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let out = String::from_utf8_lossy(&output.stdout).into_owned();
    let err = String::from_utf8_lossy(&output.stderr).into_owned();
    Run { status: output.status.code().unwrap_or(-1), bytes: output.stdout, out, err }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Status 2, and one line that says these things.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) {
        let err = self.exits(2).err;
        assert_eq!(err.lines().count(), 1, "{err}");
        assert_says(&err, words);
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }
}

#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in:\n{text}");
    }
}

pub trait Look {
    fn node(&self, path: &str) -> Node;

    /// A file's bytes, which must be as many as its size says.
    #[track_caller]
    fn bytes(&self, path: &str) -> Vec<u8> {
        let node = self.node(path);
        let bytes = node.read(0, usize::MAX).unwrap();
        assert_eq!(node.size().unwrap(), bytes.len() as u64, "{path}");
        bytes
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    #[track_caller]
    fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&self.bytes(path)).unwrap()
    }

    #[track_caller]
    fn npy(&self, path: &str) -> Npy {
        Npy::parse(&self.bytes(path))
    }

    /// A folder's names, with blanks between them.
    #[track_caller]
    fn ls(&self, path: &str) -> String {
        self.node(path).entries().map(|entry| entry.unwrap().0).collect::<Vec<_>>().join(" ")
    }

    /// All listed files and links below a folder.
    fn files(&self, path: &str) -> BTreeMap<String, Node> {
        let mut files = BTreeMap::new();
        for (name, node) in self.node(path).entries().map(Result::unwrap) {
            let path = format!("{path}/{name}").trim_start_matches('/').to_owned();
            if node.kind() == NodeKind::Folder {
                files.extend(self.files(&path));
            } else {
                files.insert(path, node);
            }
        }
        files
    }

    /// Each record's payload, or None if it is damaged.
    fn payloads(&self, dataset: &str) -> Vec<Option<Vec<u8>>> {
        let mut payloads = Vec::new();
        for entry in self.node(&format!("{dataset}/records")).entries() {
            let (name, folder) = entry.unwrap();
            if let Ok(file) = folder.lookup("record.pb") {
                payloads.push(Some(file.read(0, usize::MAX).unwrap()));
            } else {
                assert!(folder.lookup("DAMAGED.txt").is_ok(), "record {name} is neither sound nor damaged");
                payloads.push(None);
            }
        }
        payloads
    }
}

impl Look for Tree {
    #[track_caller]
    fn node(&self, path: &str) -> Node {
        self.find(path).unwrap()
    }
}

pub fn sound(payloads: &[Vec<u8>]) -> Vec<Option<Vec<u8>>> {
    payloads.iter().cloned().map(Some).collect()
}

/// A tree that keeps its scratch folder alive.
pub struct Kept(Tree, #[allow(dead_code)] Scratch);

impl Scratch {
    pub fn into_tree(self) -> Kept {
        Kept(self.tree(), self)
    }
}

impl std::ops::Deref for Kept {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.0
    }
}
