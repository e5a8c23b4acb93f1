//! Listing resources and their templates.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use rmcp::model::{self as mcp, ListResourcesResult};
use serde::{Deserialize, Serialize};

use super::Gate;
use super::request::{Request, broke_contract, without_secrets};
use crate::capabilities::Access;
use crate::catalog::{Owners, Plugin, Viewer, content};
use crate::contract::CacheHint;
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
        let mut event = self.begin(request, "resources/list", None)?;
        let listed = self.resources_from(request, &self.catalog().await.owners().await, cursor).await;
        event.resources(listed.iter().flat_map(|page| &page.resources).map(|resource| resource.uri.as_str()));
        event.end(listed)
    }

    async fn resources_from(
        &self,
        request: &Request,
        owners: &Owners<'_>,
        cursor: Option<&str>,
    ) -> Result<ListResourcesResult, Error> {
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
                None => match list_page(request, owners, plugin, at.page.clone()).await {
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
    pub async fn list_templates(&self, request: &Request) -> Result<Vec<mcp::ResourceTemplate>, Error> {
        let (event, catalog) = (self.begin(request, "resources/templates/list", None)?, self.catalog().await);
        let owners = catalog.owners().await;
        let mut seen = std::collections::HashSet::new();
        let all = owners.0.iter().flat_map(|plugin| &plugin.templates).map(|template| &template.definition);
        event.end(Ok(all.filter(|template| seen.insert(&template.uri_template)).cloned().collect()))
    }
}

async fn list_page(
    request: &Request,
    owners: &Owners<'_>,
    plugin: &Plugin,
    cursor: Option<String>,
) -> Result<Page, Error> {
    let params = (request.context(plugin), cursor);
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
