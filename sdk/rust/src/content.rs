//! Short ways to build content. Every field is public, for whatever these do not set.

use crate::{
    Annotations, Block, Body, Content, Media, Message, ResourceContents, ResourceDefinition, Role, Value,
};

impl Content {
    /// Plain text or Markdown.
    pub fn text(text: impl Into<String>) -> Self {
        Block::Text(text.into()).into()
    }

    /// A picture, from its raw bytes.
    pub fn image(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        let (data, mime_type) = (data.into(), mime_type.into());
        Block::Image(Media { data, mime_type }).into()
    }

    /// A sound, from its raw bytes.
    pub fn audio(data: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Self {
        let (data, mime_type) = (data.into(), mime_type.into());
        Block::Audio(Media { data, mime_type }).into()
    }

    /// A resource that the client may read later.
    pub fn link(resource: ResourceDefinition) -> Self {
        Block::Link(resource).into()
    }

    /// A resource, sent whole.
    pub fn embedded(resource: ResourceContents) -> Self {
        Block::Embedded(resource).into()
    }

    /// Adds hints on its use.
    pub fn with_annotations(mut self, annotations: Annotations) -> Self {
        self.annotations = Some(annotations);
        self
    }

    /// Adds a JSON object, sent as `_meta`.
    pub fn with_meta(mut self, meta: Value) -> Self {
        self.meta = Some(meta.to_string());
        self
    }
}

impl From<Block> for Content {
    fn from(block: Block) -> Self {
        Self { block, annotations: None, meta: None }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl Annotations {
    /// For these readers. Set `priority` and `last_modified` with struct update syntax.
    pub fn audience(audience: impl Into<Vec<Role>>) -> Self {
        Self { audience: audience.into(), priority: None, last_modified: None }
    }
}

impl ResourceDefinition {
    /// A resource with only a URI and a name.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            uri: uri.into(),
            name: name.into(),
            title: None,
            description: None,
            mime_type: None,
            size: None,
            icons: Vec::new(),
            annotations: None,
            meta: None,
        }
    }

    /// Adds the media type of its contents.
    pub fn with_mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }
}

impl ResourceContents {
    /// The text or bytes at `uri`.
    pub fn new(uri: impl Into<String>, body: impl Into<Body>) -> Self {
        Self { uri: uri.into(), mime_type: None, body: body.into(), meta: None }
    }

    /// Adds the media type of the body.
    pub fn with_mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Body {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Blob(bytes)
    }
}

impl From<&[u8]> for Body {
    fn from(bytes: &[u8]) -> Self {
        Self::Blob(bytes.to_vec())
    }
}

impl Message {
    /// A turn of the person.
    pub fn user(content: impl Into<Content>) -> Self {
        let (role, content) = (Role::User, content.into());
        Self { role, content }
    }

    /// A turn of the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        let (role, content) = (Role::Assistant, content.into());
        Self { role, content }
    }
}
