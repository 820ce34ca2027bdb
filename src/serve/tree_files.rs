//! `tree/PATH`: every path of the mount. A file has ranges and an ETag, and a folder is a name on each line.

use std::ops::Range;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_range::{HttpRange, HttpRangeParseError};
use xxhash_rust::xxh3::Xxh3;

use super::Site;
use super::guard::Failure;
use super::work::Lane;
use crate::error::{Error, Result};
use crate::tree::{Entries, Node, NodeKind};

const PIECE_BYTES: u64 = 1 << 20;
const NAMES_IN_A_PIECE: usize = 4096;
const TEXT: &str = "text/plain; charset=utf-8";

struct Found {
    node: Node,
    size: u64,
    etag: String,
}

pub(super) fn routes() -> Router<Arc<Site>> {
    let root = get(|site, method, headers| serve(site, Path(String::new()), method, headers));
    Router::new().route("/tree", root.clone()).route("/tree/", root).route("/tree/{*path}", get(serve))
}

async fn serve(
    State(site): State<Arc<Site>>,
    Path(path): Path<String>,
    method: Method,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    if path.split('/').any(|part| part == "..") {
        return Err(Error::input("a path may not have .. in it").into());
    }
    let content_type = content_type_of(&path);
    let Found { node, size, etag } = site.work(Lane::Tree, move |site| find(site, &path)).await?;
    if node.kind() == NodeKind::Folder {
        return Ok(([(header::CONTENT_TYPE, TEXT)], listing(site, &node).await?).into_response());
    }

    let header_text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let validators = [
        (header::ETAG, etag.as_str()),
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    if header_text(header::IF_NONE_MATCH).is_some_and(|known| known == "*" || known.contains(&etag)) {
        return Ok((StatusCode::NOT_MODIFIED, validators).into_response());
    }
    let is_same_file = header_text(header::IF_RANGE).is_none_or(|known| known == etag);
    let mut part = None;
    if is_same_file && let Some(ranges) = header_text(header::RANGE) {
        match HttpRange::parse(ranges, size).as_deref() {
            Ok([only]) => part = Some(only.start..only.start + only.length),
            // A server may answer several ranges with the whole.
            Ok(_) => {}
            Err(HttpRangeParseError::InvalidRange | HttpRangeParseError::NoOverlap) => {
                let whole = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
                return Ok((StatusCode::RANGE_NOT_SATISFIABLE, whole).into_response());
            }
        }
    }

    let range = part.clone().unwrap_or(0..size);
    let length = (range.end - range.start).to_string();
    let body = if method == Method::HEAD { Body::empty() } else { contents(site, node, range).await? };
    let whole = (validators, [(header::CONTENT_TYPE, content_type), (header::CONTENT_LENGTH, &length)], body);
    let Some(Range { start, end }) = part.filter(|part| !part.is_empty()) else {
        return Ok(whole.into_response());
    };
    let place = [(header::CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1))];
    Ok((StatusCode::PARTIAL_CONTENT, place, whole).into_response())
}

fn find(site: &Site, path: &str) -> Result<Found> {
    let node = site.browser.tree.find(path)?;
    let size = node.size()?;
    let mut hasher = Xxh3::new();
    hasher.update(&site.browser.identity().to_le_bytes());
    hasher.update(&size.to_le_bytes());
    hasher.update(path.as_bytes());
    Ok(Found { node, size, etag: format!("\"{:032x}\"", hasher.digest128()) })
}

/// Stored bytes may be a page or an SVG with scripts, so only kinds that can run nothing are named.
fn content_type_of(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default() {
        "jpg" => "image/jpeg",
        "png" => "image/png",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "bmp" => "image/bmp",
        "wav" => "audio/wav",
        "flac" => "audio/flac",
        "mp3" => "audio/mpeg",
        "ogg" => "audio/ogg",
        "m4a" => "audio/mp4",
        "mp4" => "video/mp4",
        "webm" => "video/webm",
        "json" => "application/json",
        "txt" | "csv" | "jsonl" | "yaml" | "py" => TEXT,
        _ => "application/octet-stream",
    }
}

async fn contents(site: Arc<Site>, file: Node, range: Range<u64>) -> Result<Body> {
    let read_piece = |(file, unread): &mut (Node, Range<u64>)| {
        let length = PIECE_BYTES.min(unread.end - unread.start);
        let piece = file.read_shared(unread.start, length as usize)?;
        unread.start += length;
        Ok(piece)
    };
    streamed(site, (file, range), read_piece).await
}

async fn listing(site: Arc<Site>, folder: &Node) -> Result<Body> {
    let read_piece = |entries: &mut Entries| {
        let mut lines = String::new();
        for entry in entries.take(NAMES_IN_A_PIECE) {
            let (name, node) = entry?;
            lines += &name;
            lines += if node.kind() == NodeKind::Folder { "/\n" } else { "\n" };
        }
        Ok(lines.into())
    };
    streamed(site, folder.entries(), read_piece).await
}

/// Pieces are made as the client takes them, until one is empty. A failure of the first is the
/// reply's status. A later one breaks the connection, so that no client takes a part for the whole.
async fn streamed<Cursor: Send + 'static>(
    site: Arc<Site>,
    cursor: Cursor,
    read_piece: fn(&mut Cursor) -> Result<Bytes>,
) -> Result<Body> {
    let pieces = stream::try_unfold(cursor, move |mut cursor| {
        let site = site.clone();
        async move {
            site.work(Lane::Tree, move |_| {
                let piece = read_piece(&mut cursor)?;
                Ok((!piece.is_empty()).then_some((piece, cursor)))
            })
            .await
        }
    });
    let mut pieces = Box::pin(pieces.fuse());
    let first = pieces.next().await.transpose()?;
    Ok(Body::from_stream(stream::iter(first.map(Ok)).chain(pieces)))
}
