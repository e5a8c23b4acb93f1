//! Fixed resources, and a template.

use corral_sdk::{CacheHint, json, resource};

use crate::media;

/// A text.
#[resource(uri = "test://static-text", mime_type = "text/plain", cache = CacheHint::public(60_000))]
pub fn text() -> String {
    "A text that never changes.".into()
}

/// A picture.
#[resource(uri = "test://static-binary", mime_type = "image/png")]
pub fn binary() -> Vec<u8> {
    media::PNG.into()
}

/// Something to subscribe to.
#[resource(uri = "test://watched-resource", mime_type = "text/plain")]
pub fn watched() -> String {
    "Nothing new.".into()
}

/// The record with an id.
#[resource(uri = "test://template/{id}/data", mime_type = "application/json")]
pub fn record(id: &str) -> String {
    json!({ "id": id }).to_string()
}
