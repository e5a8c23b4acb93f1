//! Granted files as `file://` resources.

use crate::disk::Kind;
use crate::grants::{Grants, Place};
use crate::paths;
use crate::walk::{Options, Walk};
use corral_sdk::{
    Error, ResourceContents, ResourceDefinition, ResourcePage, Result, resource, resource_list,
};

/// As base64, a file of this size still fits the host's default limit on output.
pub const MAX_WHOLE_BYTES: usize = 5 << 20;
const PAGE_SIZE: usize = 500;

/// A file in a granted folder. A folder gives the URIs of its entries.
#[resource(uri = "file:///{+path}", title = "File")]
fn file(#[uri] uri: &str, #[default("")] path: &str) -> Result<ResourceContents> {
    let grants = Grants::current();
    let place = grants.locate(&format!("/{path}")).map_err(Error::not_found)?;
    let contents = match contents(&place) {
        Err(_) if place.kind() == Ok(Kind::Directory) => folder_contents(&place),
        other => other,
    };
    Ok(ResourceContents { uri: uri.to_owned(), ..contents? })
}

/// A whole file: as text if it is UTF-8, and otherwise as bytes.
pub fn contents(place: &Place) -> Result<ResourceContents> {
    let uri = paths::to_uri(&place.absolute());
    let bytes = match String::from_utf8(place.read_all(MAX_WHOLE_BYTES)?) {
        Ok(text) if !text.contains('\0') => {
            let media_type = paths::media_type(&place.relative).unwrap_or("text/plain");
            return Ok(ResourceContents::new(uri, text).with_mime_type(media_type));
        }
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let media_type = paths::media_type(&place.relative).unwrap_or("application/octet-stream");
    Ok(ResourceContents::new(uri, bytes).with_mime_type(media_type))
}

fn folder_contents(place: &Place) -> Result<ResourceContents> {
    let options = Options { depth: 1, include_ignored: false, resume_at: None };
    let uris = Walk::new(place, options)?.map(|entry| paths::to_uri(&entry.place.absolute()) + "\r\n");
    let contents = ResourceContents::new(paths::to_uri(&place.absolute()), uris.collect::<String>());
    Ok(contents.with_mime_type("text/uri-list"))
}

/// A cursor is the index of a granted folder, a colon, and the next path in that folder.
#[resource_list]
fn files(cursor: Option<String>) -> Result<ResourcePage> {
    let (first_root, mut resume_at) = match &cursor {
        None => (0, None),
        Some(cursor) => cursor
            .split_once(':')
            .and_then(|(index, path)| Some((index.parse().ok()?, Some(path))))
            .ok_or_else(|| Error::invalid_argument("the cursor is not valid; list from the start"))?,
    };
    let grants = Grants::current();
    let mut page = ResourcePage::from(Vec::new());
    for (index, root) in grants.roots().enumerate().skip(first_root) {
        let options = Options { depth: usize::MAX, include_ignored: false, resume_at: resume_at.take() };
        for entry in Walk::new(&root, options)?.filter(|entry| entry.kind == Kind::RegularFile) {
            // A file in nested grants is listed once, with the innermost.
            if !std::ptr::eq(grants.locate(&entry.place.absolute())?.folder, root.folder) {
                continue;
            }
            if page.items.len() == PAGE_SIZE {
                page.next_cursor = Some(format!("{index}:{}", entry.place.relative));
                return Ok(page);
            }
            page.items.push(definition(&entry.place));
        }
    }
    Ok(page)
}

fn definition(place: &Place) -> ResourceDefinition {
    ResourceDefinition {
        mime_type: paths::media_type(&place.relative).map(str::to_owned),
        ..ResourceDefinition::new(paths::to_uri(&place.absolute()), place.shown())
    }
}
