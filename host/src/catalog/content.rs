//! The contract's records as MCP's. Whatever could break a client is refused here.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model as mcp;

use crate::contract::{self, Block, Body};

/// What the plugin got wrong.
pub type Checked<T> = Result<T, String>;

pub fn meta(json: Option<String>) -> Checked<Option<mcp::MetaObject>> {
    let parse = |json: String| {
        let mut meta: mcp::MetaObject =
            serde_json::from_str(&json).map_err(|error| format!("`meta` is not a JSON object: {error}"))?;
        // A plugin must not speak for the protocol.
        meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
        Ok(meta)
    };
    json.map(parse).transpose()
}

pub fn role(role: contract::Role) -> mcp::Role {
    match role {
        contract::Role::User => mcp::Role::User,
        contract::Role::Assistant => mcp::Role::Assistant,
    }
}

fn unless_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

pub fn icons(icons: Vec<contract::Icon>) -> Checked<Option<Vec<mcp::Icon>>> {
    let convert = |icon: contract::Icon| {
        if !icon.src.starts_with("https://") && !icon.src.starts_with("data:") {
            return Err("an icon's `src` is not an https: or data: URI".to_owned());
        }
        let mut converted = mcp::Icon::new(icon.src);
        converted.mime_type = icon.mime_type;
        converted.sizes = unless_empty(icon.sizes);
        converted.theme = icon.theme.map(|theme| match theme {
            contract::Theme::Light => mcp::IconTheme::Light,
            contract::Theme::Dark => mcp::IconTheme::Dark,
        });
        Ok(converted)
    };
    icons.into_iter().map(convert).collect::<Checked<_>>().map(unless_empty)
}

pub fn annotations(annotations: Option<contract::Annotations>) -> Checked<Option<mcp::Annotations>> {
    let Some(annotations) = annotations else { return Ok(None) };
    if annotations.priority.is_some_and(|priority| !(0.0..=1.0).contains(&priority)) {
        return Err("a `priority` is not between 0 and 1".into());
    }
    let mut converted = mcp::Annotations::default();
    converted.audience = unless_empty(annotations.audience.into_iter().map(role).collect());
    converted.priority = annotations.priority.map(|priority| priority as f32);
    converted.last_modified = annotations.last_modified;
    Ok(Some(converted))
}

fn uri(uri: String) -> Checked<String> {
    super::uris::check(&uri).map(|()| uri)
}

pub fn resource(resource: contract::ResourceDefinition) -> Checked<mcp::Resource> {
    let mut converted = mcp::Resource::new(uri(resource.uri)?, resource.name);
    converted.title = resource.title;
    converted.description = resource.description;
    converted.mime_type = resource.mime_type;
    converted.size = resource.size;
    converted.icons = icons(resource.icons)?;
    converted.annotations = annotations(resource.annotations)?;
    converted.meta = meta(resource.meta)?;
    Ok(converted)
}

pub fn contents(contents: contract::ResourceContents) -> Checked<mcp::ResourceContents> {
    let (uri, mime_type, meta) = (uri(contents.uri)?, contents.mime_type, meta(contents.meta)?);
    Ok(match contents.body {
        Body::Text(text) => mcp::ResourceContents::TextResourceContents { uri, mime_type, text, meta },
        Body::Blob(bytes) => mcp::ResourceContents::BlobResourceContents {
            uri,
            mime_type,
            blob: BASE64_STANDARD.encode(bytes),
            meta,
        },
    })
}

pub fn block(content: contract::Content) -> Checked<mcp::ContentBlock> {
    let (annotations, meta) = (annotations(content.annotations)?, meta(content.meta)?);
    macro_rules! annotated {
        ($variant:ident, $block:expr) => {{
            let mut block = $block;
            block.annotations = annotations.or(block.annotations);
            block.meta = meta.or(block.meta);
            mcp::ContentBlock::$variant(block)
        }};
    }
    Ok(match content.block {
        Block::Text(text) => annotated!(Text, mcp::TextContent::new(text)),
        Block::Image(image) => {
            annotated!(Image, mcp::ImageContent::new(BASE64_STANDARD.encode(image.data), image.mime_type))
        }
        Block::Audio(audio) => {
            annotated!(Audio, mcp::AudioContent::new(BASE64_STANDARD.encode(audio.data), audio.mime_type))
        }
        Block::Link(link) => annotated!(ResourceLink, resource(link)?),
        Block::Embedded(embedded) => annotated!(Resource, mcp::EmbeddedResource::new(contents(embedded)?)),
    })
}

/// A hint as MCP's `ttlMs` and `cacheScope`.
pub fn cache(hint: Option<contract::CacheHint>) -> (Option<u64>, Option<mcp::CacheScope>) {
    let scope =
        if hint.is_some_and(|hint| hint.public) { mcp::CacheScope::Public } else { mcp::CacheScope::Private };
    (Some(hint.map_or(0, |hint| hint.ttl_ms.min(1 << 53))), Some(scope))
}
