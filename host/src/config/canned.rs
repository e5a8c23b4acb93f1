//! An `http` entry of a test case.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

/// The reply to some requests.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CannedReply {
    /// Without a query, it matches any. The order of a query's pairs does not count.
    pub url: Url,
    /// GET by default.
    pub method: Option<String>,
    /// Text that the request's body must have in it.
    #[serde(default)]
    pub request_contains: String,
    /// 200 by default.
    pub status: Option<u16>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: String,
}
