//! The console's files, which are part of the binary.

use axum::http::{Uri, header};
use axum::response::IntoResponse;

use super::HttpError;
use crate::model::Quoted;

macro_rules! embed {
    ($($name:literal)*) => { &[$((concat!("/console/", $name), include_str!(concat!("console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "api.js" "app.js" "dom.js" "format.js" "parts.js" "icon.svg" "index.html"
    "styles/frame.css" "styles/pages.css" "styles/parts.css"
    "pages/clients.js" "pages/controls.js" "pages/groups.js" "pages/overview.js" "pages/rebalances.js"
    "pages/records.js" "pages/timeline.js" "pages/topics.js" "pages/transactions.js"
];

/// Answers whatever no route does.
pub async fn file(uri: Uri) -> Result<impl IntoResponse, HttpError> {
    let path = if uri.path() == "/" { "/console/index.html" } else { uri.path() };
    let found = FILES.iter().find(|(name, _)| *name == path);
    let (name, text) = found.ok_or_else(|| HttpError::missing(format_args!("there is nothing at {}", Quoted(path))))?;
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], *text))
}
