//! What the host refused or stopped, in words for the model and for the operator.

use bytesize::ByteSize;

use crate::error::{Error, ErrorKind};
use crate::{platform, text};

/// Something that the host refused or stopped.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    pub kind: ErrorKind,
    /// A clause for both readers, such as "the host denied reading /etc".
    pub what: String,
    /// The table below the plugin's own, and the line in it, that would allow this, if any would.
    pub fix: Option<(String, String)>,
}

impl Denial {
    pub fn of(action: impl std::fmt::Display) -> Self {
        let what = format!("the host denied {}", text::clipped(&action.to_string(), 400));
        Self { kind: ErrorKind::Denied, what, fix: None }
    }

    /// Names the entry under `allow` that lifts it.
    pub fn unless(self, key: &str, entry: &str) -> Self {
        self.unless_line(format!("{key} = [{}]", toml::Value::from(&*text::clipped(entry, 400))))
    }

    pub fn unless_line(self, line: String) -> Self {
        Self { fix: Some(("allow".into(), line)), ..self }
    }

    /// A limit was reached, and `raised` is a value for it that is twice as high.
    pub fn limit(name: &str, value: impl std::fmt::Display, raised: impl std::fmt::Display) -> Self {
        Self {
            kind: ErrorKind::Limit,
            what: format!("the call reached its `{name}` limit of {value}"),
            fix: Some(("limits".into(), format!("{name} = {raised}"))),
        }
    }

    pub fn size_limit(name: &str, bytes: u64) -> Self {
        Self::limit(name, ByteSize(bytes), format_args!("\"{}MiB\"", (bytes * 2).div_ceil(1 << 20)))
    }

    /// The host's own trouble, which no grant would mend.
    pub fn of_host(trouble: &str) -> Self {
        Self { kind: ErrorKind::Limit, what: format!("the host {trouble}"), fix: None }
    }

    /// The host has run out of something, if that is what `cause` says.
    pub fn shortage(cause: &(dyn std::error::Error + 'static)) -> Option<Self> {
        Some(Self::of_host(&format!("has run out of {} for now", platform::shortage(cause)?)))
    }

    /// The model's side of it.
    pub fn to_error(&self) -> Error {
        let next = match self.kind {
            ErrorKind::Denied => "Only the operator can grant more, so do without it or tell the user",
            _ => "Try a smaller request, or ask the user to raise the limit",
        };
        Error::new(self.kind, format!("Sandbox: {}. {next}.", self.what))
    }

    /// The operator's side of it: the config that would allow it.
    pub fn allowed_by(&self, plugin: &str) -> Option<String> {
        let (table, line) = self.fix.as_ref()?;
        Some(format!("[plugins.{plugin}{}{table}]: {line}", if table.is_empty() { "" } else { "." }))
    }

    pub(super) fn report(&self, plugin: &str) {
        let fix = self.allowed_by(plugin).map(|fix| format!(". To allow it, write under {fix}"));
        tracing::warn!(
            "plugin `{plugin}`: {}",
            text::one_line(&(self.what.clone() + &fix.unwrap_or_default()))
        );
    }
}
