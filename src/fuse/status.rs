//! The hidden file that `tfr status` reads.
//!
//! The kernel keeps a file's pages, so each lookup gives a new file with the status of that moment.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::{ErrorKind, Result};
use crate::render::json;
use crate::runtime::sync::Mutex;
use crate::tree::{Node, NodeFamily, NodeKind, Parts, Place, Tree};

/// A reader may still be on its way from the lookup to the read while others look the file up.
const EARLIER_SNAPSHOTS_KEPT: usize = 64;

#[derive(Default)]
pub struct Snapshots {
    newest_first: Mutex<VecDeque<Snapshot>>,
}

struct Snapshot {
    number: u64,
    json: Bytes,
}

impl Snapshots {
    /// A new file with the status of this moment.
    pub fn take(self: &Arc<Self>, tree: &Tree, waiting_requests: usize) -> Node {
        let json = json::pretty(&tree.catalog.status(waiting_requests)).into();
        let mut snapshots = self.newest_first.lock();
        let number = snapshots.front().map_or(0, |newest| newest.number + 1);
        snapshots.truncate(EARLIER_SNAPSHOTS_KEPT);
        snapshots.push_front(Snapshot { number, json });
        Node::new(self.clone(), NodeKind::File, number, 0)
    }

    fn json(&self, number: u64) -> Result<Bytes> {
        let snapshots = self.newest_first.lock();
        let snapshot =
            snapshots.iter().find(|snapshot| snapshot.number == number).ok_or(ErrorKind::NotFound)?;
        Ok(snapshot.json.clone())
    }
}

impl NodeFamily for Snapshots {
    fn size(&self, place: Place) -> Result<u64> {
        Ok(self.json(place.item)?.len() as u64)
    }

    fn read(self: Arc<Self>, place: Place, range: Range<u64>) -> Result<Parts> {
        let json = self.json(place.item)?;
        Ok(Parts::within(&json, &range))
    }
}
