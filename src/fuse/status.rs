//! The hidden file that `tfr status` reads.
//!
//! The kernel keeps a file's pages, so each lookup gives a new file with the status of that moment.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::runtime::sync::Mutex;
use bytes::Bytes;

use crate::error::{ErrorKind, Result};
use crate::render::{clamp, json};
use crate::tree::{Node, NodeKind, Place, Tree, View};

const KEPT: usize = 64;

#[derive(Default)]
pub struct Snapshots(Mutex<VecDeque<(u64, Bytes)>>);

impl Snapshots {
    pub fn take(self: &Arc<Self>, tree: &Tree, waiting_requests: usize) -> Node {
        let (status, mut kept) = (json::pretty(&tree.status(waiting_requests)), self.0.lock());
        let number = kept.front().map_or(0, |latest| latest.0 + 1);
        kept.truncate(KEPT);
        kept.push_front((number, status.into()));
        Node::new(self.clone(), NodeKind::File, number, 0)
    }

    fn get(&self, place: Place) -> Result<Bytes> {
        Ok(self
            .0
            .lock()
            .iter()
            .find(|snapshot| snapshot.0 == place.item)
            .ok_or(ErrorKind::NotFound)?
            .1
            .clone())
    }
}

impl View for Snapshots {
    fn size(&self, place: Place) -> Result<u64> {
        Ok(self.get(place)?.len() as u64)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Bytes> {
        self.get(place).map(|bytes| bytes.slice(clamp(&range, bytes.len())))
    }
}
