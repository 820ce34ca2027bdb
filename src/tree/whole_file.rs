//! Files that are made at one go, and when they are first wanted.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::node::{Node, NodeFamily, NodeKind, Place};
use super::parts::Parts;
use crate::error::Result;
use crate::runtime::cache::Owner;
use crate::runtime::{Lazy, Runtime, patience};

/// A small file, which is kept for good once it has been made.
pub fn kept<T: Into<Bytes>>(make: impl Fn() -> Result<T> + Send + Sync + 'static) -> Node {
    let bytes = Lazy::new(move || make().map(T::into));
    Node::of(NodeKind::File, KeptFile { bytes })
}

/// A file that grows with the data, and so lives in the cache. `make` must always give the same bytes.
pub fn cached<T: Into<Vec<u8>>>(
    runtime: &Arc<Runtime>,
    make: impl Fn() -> Result<T> + Send + Sync + 'static,
) -> Node {
    let make = Box::new(move || make().map(T::into));
    let file = CachedFile { runtime: runtime.clone(), make, id: Owner::default(), size: OnceLock::new() };
    Node::of(NodeKind::File, file)
}

/// A file that has a name before it is opened. Opening may wait, and two threads may both do it.
pub fn opened_later(open: impl Fn() -> Result<Node> + Send + Sync + 'static) -> Node {
    Node::of(NodeKind::File, LaterFile { open: Box::new(open), file: OnceLock::new(), is_array: false })
}

/// [`opened_later`] for an array of a whole dataset.
pub fn array(open: impl Fn() -> Result<Node> + Send + Sync + 'static) -> Node {
    Node::of(NodeKind::File, LaterFile { open: Box::new(open), file: OnceLock::new(), is_array: true })
}

/// A file that warns whoever reads it. Merely listing it says nothing.
pub fn with_warnings(file: Node, runtime: &Arc<Runtime>, warnings: Vec<String>) -> Node {
    Node::of(NodeKind::File, WarningFile { file, runtime: runtime.clone(), warnings })
}

struct KeptFile {
    bytes: Lazy<Bytes>,
}

impl NodeFamily for KeptFile {
    fn size(&self, _: Place) -> Result<u64> {
        Ok(self.bytes.get()?.len() as u64)
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Parts> {
        let bytes = self.bytes.get()?;
        Ok(Parts::within(bytes, &range))
    }
}

struct CachedFile {
    runtime: Arc<Runtime>,
    make: Box<dyn Fn() -> Result<Vec<u8>> + Send + Sync>,
    id: Owner,
    size: OnceLock<u64>,
}

impl CachedFile {
    fn bytes(&self) -> Result<Arc<Bytes>> {
        self.runtime.cache.load(self.id.key(0), || {
            patience::slow()?;
            // The cache counts a value's length, so spare capacity must go.
            Ok(Bytes::from((self.make)()?.into_boxed_slice()))
        })
    }
}

impl NodeFamily for CachedFile {
    fn size(&self, _: Place) -> Result<u64> {
        if let Some(&size) = self.size.get() {
            return Ok(size);
        }
        let size = self.bytes()?.len() as u64;
        Ok(*self.size.get_or_init(|| size))
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Parts> {
        let bytes = self.bytes()?;
        Ok(Parts::within(&bytes, &range))
    }
}

struct LaterFile {
    open: Box<dyn Fn() -> Result<Node> + Send + Sync>,
    file: OnceLock<Node>,
    is_array: bool,
}

impl LaterFile {
    fn file(&self) -> Result<&Node> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let opened = (self.open)()?;
        Ok(self.file.get_or_init(|| opened))
    }
}

impl NodeFamily for LaterFile {
    fn size(&self, _: Place) -> Result<u64> {
        self.file()?.size()
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Parts> {
        self.file()?.read_parts(range)
    }

    fn is_array(&self, _: Place) -> bool {
        self.is_array
    }
}

struct WarningFile {
    file: Node,
    runtime: Arc<Runtime>,
    warnings: Vec<String>,
}

impl NodeFamily for WarningFile {
    fn size(&self, _: Place) -> Result<u64> {
        self.file.size()
    }

    fn read(self: Arc<Self>, _: Place, range: Range<u64>) -> Result<Parts> {
        if range.start == 0 {
            for warning in &self.warnings {
                self.runtime.warn(warning.clone());
            }
        }
        self.file.read_parts(range)
    }
}
