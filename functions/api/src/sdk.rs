//! Serves the browser SDK's bundle.

use std::sync::LazyLock;

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use sheaf_core::hash::fingerprint;

const BUNDLE: &str = include_str!("../../../sdk/dist/sdk.js");
static ETAG: LazyLock<String> = LazyLock::new(|| format!("\"{}\"", fingerprint(BUNDLE)));

pub async fn script(request: HeaderMap) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/javascript; charset=utf-8"),
        (header::CACHE_CONTROL, "public, max-age=3600"),
        (header::ETAG, ETAG.as_str()),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    // A CDN that compresses the bundle sends the tag back with `W/` before it.
    let cached = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    if cached.is_some_and(|tags| tags.contains(ETAG.as_str())) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, BUNDLE).into_response()
    }
}
