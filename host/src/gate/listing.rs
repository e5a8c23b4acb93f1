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
use crate::identity::Identity;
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
    identity: Arc<Identity>,
    start: Cursor,
    listed: Instant,
    page: Arc<Page>,
}

impl LongPages {
    /// Takes the page that `cursor` is in the middle of, if it is still fresh.
    fn take(&self, identity: &Arc<Identity>, cursor: &Cursor) -> Option<Arc<Page>> {
        let mut kept = self.0.lock();
        kept.retain(|long| long.listed.elapsed() < Duration::from_secs(30));
        let index = kept.iter().position(|long| long.identity == *identity && long.start == *cursor)?;
        kept.remove(index).map(|long| long.page)
    }

    fn keep(&self, identity: &Arc<Identity>, start: Cursor, page: Arc<Page>) {
        let mut kept = self.0.lock();
        kept.push_front(LongPage { identity: identity.clone(), start, listed: Instant::now(), page });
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
        let listed = self
            .resources_from(request, &self.catalog().await.owners(request.identity()).await, cursor)
            .await;
        event.resources(listed.iter().flat_map(|page| &page.resources).map(|resource| resource.uri.as_str()));
        event.end(listed)
    }

    async fn resources_from(
        &self,
        request: &Request,
        owners: &Owners,
        cursor: Option<&str>,
    ) -> Result<ListResourcesResult, Error> {
        let stale = || Error::invalid("The cursor is not valid any more. List again without one.");
        let mut resumed = match cursor {
            Some(cursor) => Some(self.decode(request, cursor).await?.ok_or_else(stale)?),
            None => None,
        };
        let first = match &resumed {
            Some(cursor) => {
                owners.plugins.iter().position(|plugin| plugin.name() == cursor.plugin).ok_or_else(stale)?
            }
            None => 0,
        };
        let (mut items, mut hints, mut next) = (Vec::new(), Vec::new(), None);
        for plugin in &owners.plugins[first..] {
            let at = resumed.take().unwrap_or_else(|| Cursor::start(plugin, None));
            if items.len() == PAGE {
                next = Some(at);
                break;
            }
            let page = match self.long_pages.take(request.identity(), &at) {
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
                self.long_pages.keep(request.identity(), at.clone(), page);
                break;
            }
            if page.next.is_some() {
                next = Some(Cursor::start(plugin, page.next.clone()));
                break;
            }
        }
        let mut result = ListResourcesResult::with_all_items(items);
        if let Some(next) = next {
            result.next_cursor = Some(self.encode(request, &next).await?);
        }
        (result.ttl_ms, result.cache_scope) = request.cache(hints.into_iter().reduce(stricter).flatten());
        Ok(result)
    }

    /// A plugin's own cursor may name a resource that is not for this user, so only the operator's is in the clear.
    async fn encode(&self, request: &Request, cursor: &Cursor) -> Result<String, Error> {
        match request.identity() {
            operator if operator.is_operator() => {
                Ok(BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(cursor).unwrap_or_default()))
            }
            other => self.sealer.hide(other.user.as_bytes(), cursor).await,
        }
    }

    async fn decode(&self, request: &Request, text: &str) -> Result<Option<Cursor>, Error> {
        Ok(match request.identity() {
            operator if operator.is_operator() => {
                BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|json| serde_json::from_slice(&json).ok())
            }
            other => self.sealer.reveal(other.user.as_bytes(), text).await?.map(|(_, cursor)| cursor),
        })
    }

    /// Every resource template, once each.
    pub async fn list_templates(&self, request: &Request) -> Result<Vec<mcp::ResourceTemplate>, Error> {
        let (event, catalog) = (self.begin(request, "resources/templates/list", None)?, self.catalog().await);
        let owners = catalog.owners(request.identity()).await;
        let mut seen = std::collections::HashSet::new();
        let all = owners
            .plugins
            .iter()
            .flat_map(|plugin| plugin.templates.iter().map(move |it| (plugin, &it.definition)));
        let all = all
            .filter(|(plugin, it)| owners.may_show(plugin, &it.uri_template))
            .map(|(_, template)| template);
        event.end(Ok(all.filter(|template| seen.insert(&template.uri_template)).cloned().collect()))
    }
}

async fn list_page(
    request: &Request,
    owners: &Owners,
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
