//! The page and its files, which are inside the binary.
//!
//! They lie under `page/TOKEN/`, because a module's imports keep its folder and drop its query.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::Site;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

macro_rules! embedded {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

/// By their names.
const FILES: &[(&str, &str)] = embedded![
    "api.js",
    "classes.js",
    "dom.js",
    "feature.js",
    "icon.svg",
    "keys.js",
    "listing.js",
    "main.js",
    "picture.js",
    "player.js",
    "plot.js",
    "record.js",
    "results.js",
    "scroller.js",
    "state.js",
    "style.css",
    "survey.js",
    "takeaway.js",
    "tiles.js",
    "toolbar.js",
    "values.js",
];

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new().route("/", get(page)).route("/page/{token}/{name}", get(file))
}

pub fn token_in_path(path: &str) -> Option<&str> {
    path.strip_prefix("/page/")?.split('/').next()
}

async fn page(State(site): State<Arc<Site>>) -> Response {
    let headers =
        [(header::CONTENT_TYPE, "text/html; charset=utf-8"), (header::CONTENT_SECURITY_POLICY, POLICY)];
    (headers, include_str!("page/index.html").replace("TOKEN", &site.token)).into_response()
}

async fn file(Path((_token, name)): Path<(String, String)>) -> Response {
    let Some((_, text)) = FILES.iter().find(|(own, _)| *own == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, content_type)], *text).into_response()
}
