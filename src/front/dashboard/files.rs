//! The page itself, from `dashboard/`. It holds no data, so it needs no login.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};

macro_rules! embed {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../../dashboard/", $name)))),+]
    };
}

const FILES: &[(&str, &str)] = embed![
    "activity.css",
    "activity.js",
    "api.js",
    "approvals.js",
    "base.css",
    "skills.js",
    "changes.css",
    "changes.js",
    "connections.js",
    "diff.js",
    "dom.js",
    "filters.js",
    "format.js",
    "icon.svg",
    "index.html",
    "keys.js",
    "layout.css",
    "luau.js",
    "main.js",
    "mode.js",
    "novelties.js",
    "pager.js",
    "parts.js",
    "picture-camera.js",
    "picture-controls.js",
    "picture-layout.js",
    "picture-painter.js",
    "picture-shaders.js",
    "picture-shapes.js",
    "picture.css",
    "picture.js",
    "protected.js",
    "record.js",
    "report.css",
    "report.js",
    "review-diff.js",
    "review.css",
    "review.js",
    "run.js",
    "selection.js",
    "steady.js",
    "timeline.js",
    "tree-row.js",
    "tree.css",
    "tree.js",
    "undo.js",
];

pub(super) fn text(wanted: &str) -> Option<&'static str> {
    let found = FILES.iter().find(|(name, _)| *name == wanted);
    found.map(|(_, text)| *text)
}

pub(super) fn serve(path: &str) -> Response {
    let wanted = match path.trim_start_matches('/') {
        "" => "index.html",
        name => name,
    };
    let Some(text) = text(wanted) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match wanted.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    ([(CONTENT_TYPE, kind)], text).into_response()
}
