//! As much of a message as decides its HTTP status. Nothing that is read here lets a request in.

use serde::Deserialize;

use crate::gate::Target;

#[derive(Default, Deserialize)]
pub struct Glance {
    method: String,
    #[serde(default)]
    params: Named,
}

#[derive(Default, Deserialize)]
struct Named {
    name: Option<String>,
    uri: Option<String>,
}

impl Glance {
    pub fn at(body: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Bare {
            method: String,
        }
        let bare =
            || serde_json::from_slice(body).map(|Bare { method }| Self { method, params: Named::default() });
        serde_json::from_slice(body).or_else(|_| bare()).unwrap_or_default()
    }

    pub fn is_initialize(&self) -> bool {
        self.method == "initialize"
    }

    pub fn method(&self) -> &str {
        &self.method
    }

    /// What it names, after its method.
    pub fn target(&self) -> Option<(&'static str, Target<'_>)> {
        let Named { name, uri } = &self.params;
        Some(match self.method.as_str() {
            "tools/call" => ("tools/call", Target::Tool(name.as_ref()?)),
            "prompts/get" => ("prompts/get", Target::Prompt(name.as_ref()?)),
            "resources/read" => ("resources/read", Target::Resource(uri.as_ref()?)),
            "resources/subscribe" => ("resources/subscribe", Target::Resource(uri.as_ref()?)),
            _ => return None,
        })
    }
}
