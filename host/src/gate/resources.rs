//! Listing and reading resources.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use rmcp::model::{self as mcp, ListResourcesResult, ReadResourceResult};
use serde::{Deserialize, Serialize};

use super::Gate;
use super::request::{Request, broke_contract, unanswerable, without_secrets};
use crate::capabilities::Access;
use crate::catalog::{Owners, Plugin, content, uris};
use crate::contract::resources::{ReadOutcome, ReadRequest, ReadResult};
use crate::contract::{Block, CacheHint, Content};
use crate::error::{Error, ErrorKind};
use crate::runtime::exports;
use crate::text;

const PAGE: usize = 500;

/// Where a list goes on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Cursor {
    plugin: String,
    /// The plugin's own cursor for its page.
    page: Option<String>,
    /// How much of that page has been sent.
    sent: usize,
}

impl Cursor {
    fn start(plugin: &Plugin, page: Option<String>) -> Self {
        Self { plugin: plugin.name().to_owned(), page, sent: 0 }
    }

    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
    }
}

/// One page as a plugin gave it.
#[derive(Default)]
struct Page {
    items: Vec<mcp::Resource>,
    next: Option<String>,
    cache: Option<CacheHint>,
}

/// The last few pages that were too long to send at once. Listing each again for every part of it
/// would take quadratic time.
#[derive(Default)]
pub struct LongPages(Mutex<VecDeque<LongPage>>);

struct LongPage {
    user: String,
    start: Cursor,
    listed: Instant,
    page: Arc<Page>,
}

impl LongPages {
    /// Takes the page that `cursor` is in the middle of, if it is still fresh.
    fn take(&self, user: &str, cursor: &Cursor) -> Option<Arc<Page>> {
        let mut kept = self.0.lock();
        kept.retain(|long| long.listed.elapsed() < Duration::from_secs(30));
        let index = kept.iter().position(|long| long.user == user && long.start == *cursor)?;
        kept.remove(index).map(|long| long.page)
    }

    fn keep(&self, user: &str, start: Cursor, page: Arc<Page>) {
        let mut kept = self.0.lock();
        kept.push_front(LongPage { user: user.to_owned(), start, listed: Instant::now(), page });
        kept.truncate(4);
    }
}

impl Gate {
    /// One page of all plugins' resources. A plugin that fails to list is passed over.
    pub async fn list_resources(
        &self,
        request: &Request,
        cursor: Option<&str>,
    ) -> Result<ListResourcesResult, Error> {
        let owners = self.catalog.owners().await;
        let stale = || Error::invalid("The cursor is not valid any more. List again without one.");
        let mut resumed = cursor.map(|cursor| Cursor::decode(cursor).ok_or_else(stale)).transpose()?;
        let first = match &resumed {
            Some(cursor) => {
                owners.0.iter().position(|plugin| plugin.name() == cursor.plugin).ok_or_else(stale)?
            }
            None => 0,
        };
        let (mut items, mut hints, mut next) = (Vec::new(), Vec::new(), None);
        for plugin in &owners.0[first..] {
            let at = resumed.take().unwrap_or_else(|| Cursor::start(plugin, None));
            if items.len() == PAGE {
                next = Some(at);
                break;
            }
            let page = match self.long_pages.take(&request.caller.user, &at) {
                Some(page) => page,
                None => match list_page(request, &owners, plugin, at.page.clone()).await {
                    Ok(page) => Arc::new(page),
                    Err(error) if error.kind == ErrorKind::InvalidArgument && at.page.is_some() => {
                        return Err(error);
                    }
                    Err(error) => {
                        let why = text::one_line(&error.message);
                        tracing::warn!("plugin `{}` did not list its resources: {why}", plugin.name());
                        Arc::default()
                    }
                },
            };
            let rest = page.items.get(at.sent..).unwrap_or_default();
            let taken = rest.len().min(PAGE - items.len());
            items.extend_from_slice(&rest[..taken]);
            hints.push(page.cache);
            if taken < rest.len() {
                let at = next.insert(Cursor { sent: at.sent + taken, ..at });
                self.long_pages.keep(&request.caller.user, at.clone(), page);
                break;
            }
            if page.next.is_some() {
                next = Some(Cursor::start(plugin, page.next.clone()));
                break;
            }
        }
        let mut result = ListResourcesResult::with_all_items(items);
        result.next_cursor = next.map(|cursor| cursor.encode());
        (result.ttl_ms, result.cache_scope) = content::cache(hints.into_iter().reduce(stricter).flatten());
        Ok(result)
    }

    /// Every resource template, once each.
    pub async fn list_templates(&self, _request: &Request) -> Vec<mcp::ResourceTemplate> {
        let owners = self.catalog.owners().await;
        let mut seen = std::collections::HashSet::new();
        let all = owners.0.iter().flat_map(|plugin| &plugin.templates).map(|template| &template.definition);
        all.filter(|template| seen.insert(&template.uri_template)).cloned().collect()
    }

    /// Reads a resource.
    pub async fn read_resource(&self, request: &Request, uri: &str) -> Result<ReadResourceResult, Error> {
        uris::check(uri).map_err(Error::invalid)?;
        let owners = self.catalog.owners().await;
        let plugin = owners.find(uri)?;
        let matched = plugin
            .templates
            .iter()
            .find_map(|it| Some((it.definition.uri_template.clone(), it.matcher.matches(uri)?)));
        let (template, variables) = matched.unzip();
        let params = (
            request.context(),
            ReadRequest { uri: uri.to_owned(), template, variables: variables.unwrap_or_default() },
        );
        let returned =
            plugin.runner.call(request.call(Access::READ_ONLY), &exports::READ_RESOURCE, params).await;
        let result = match request.settle(plugin, returned)? {
            ReadOutcome::Complete(result) => result,
            ReadOutcome::InputRequired(asked) => return Err(unanswerable(&asked)),
        };
        check_uris(&owners, plugin, result.contents.iter().map(|contents| contents.uri.as_str()))?;
        request.release(plugin, convert(result).map_err(|why| broke_contract(plugin, why))?)
    }

    /// Refuses content that passes itself off as another plugin's resource.
    pub(super) async fn check_embedded<'a>(
        &self,
        plugin: &Plugin,
        content: impl Iterator<Item = &'a Content>,
    ) -> Result<(), Error> {
        let mut embedded = Vec::new();
        for piece in content {
            if let Block::Embedded(resource) = &piece.block {
                embedded.push(resource.uri.as_str());
            }
        }
        if embedded.is_empty() {
            return Ok(());
        }
        check_uris(&Box::pin(self.catalog.owners()).await, plugin, embedded.into_iter())
    }
}

fn check_uris<'a>(
    owners: &Owners<'_>,
    plugin: &Plugin,
    mut uris: impl Iterator<Item = &'a str>,
) -> Result<(), Error> {
    match uris.find(|uri| !owners.may_embed(plugin, uri)) {
        Some(uri) => {
            Err(broke_contract(plugin, format!("the URI {:?} is not its own", text::clipped(uri, 200))))
        }
        None => Ok(()),
    }
}

async fn list_page(
    request: &Request,
    owners: &Owners<'_>,
    plugin: &Plugin,
    cursor: Option<String>,
) -> Result<Page, Error> {
    let params = (request.context(), cursor);
    let returned =
        plugin.runner.call(request.call(Access::READ_ONLY), &exports::LIST_RESOURCES, params).await;
    let page = request.settle(plugin, returned)?;
    let own = page.items.into_iter().filter(|item| owners.is_owner(plugin, &item.uri));
    let items: Vec<_> =
        own.map(content::resource).collect::<Result<_, _>>().map_err(|why| broke_contract(plugin, why))?;
    for part in items.chunks(PAGE) {
        request.within_limit(plugin, (part, &page.next_cursor))?;
    }
    Ok(Page { items: without_secrets(plugin, items)?, next: page.next_cursor, cache: page.cache })
}

fn stricter(a: Option<CacheHint>, b: Option<CacheHint>) -> Option<CacheHint> {
    a.zip(b).map(|(a, b)| CacheHint { ttl_ms: a.ttl_ms.min(b.ttl_ms), public: a.public && b.public })
}

fn convert(result: ReadResult) -> content::Checked<ReadResourceResult> {
    let contents = result.contents.into_iter().map(content::contents);
    let mut converted = ReadResourceResult::new(contents.collect::<Result<_, _>>()?);
    (converted.ttl_ms, converted.cache_scope) = content::cache(result.cache);
    converted.meta = content::meta(result.meta)?;
    Ok(converted)
}
