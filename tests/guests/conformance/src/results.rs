//! A tool for each kind of result.

use std::thread::sleep;
use std::time::Duration;

use corral_sdk::{Content, Error, ResourceContents, Result, json, tool};

use crate::media;

/// Return a text.
#[tool(read_only)]
pub fn test_simple_text() -> &'static str {
    "Plain words."
}

/// Return a picture.
#[tool(read_only)]
pub fn test_image_content() -> Content {
    media::image()
}

/// Return a sound.
#[tool(read_only)]
pub fn test_audio_content() -> Content {
    media::audio()
}

/// Return a resource, whole.
#[tool(read_only)]
pub fn test_embedded_resource() -> Content {
    let contents = ResourceContents::new("test://embedded-resource", "Carried inside a result.");
    Content::embedded(contents.with_mime_type("text/plain"))
}

/// Return a text, a picture and a resource.
#[tool(read_only)]
pub fn test_multiple_content_types() -> Vec<Content> {
    let data = ResourceContents::new("test://mixed-content-resource", json!({ "blocks": 3 }).to_string());
    vec!["Three kinds.".into(), media::image(), Content::embedded(data.with_mime_type("application/json"))]
}

/// Fail.
#[tool(read_only)]
pub fn test_error_handling() -> Result<String> {
    Err(Error::failed("It failed, as it always does."))
}

/// Return a text after a pause, in which a client can drop its stream and resume it.
#[tool(read_only)]
pub fn test_reconnection() -> &'static str {
    sleep(Duration::from_millis(100));
    "Still here."
}
