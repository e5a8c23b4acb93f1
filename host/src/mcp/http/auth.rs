//! Who may use the HTTP server.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use http::HeaderValue;
use subtle::ConstantTimeEq;

use crate::home::{self, Home};

const SHORTEST_TOKEN: usize = 16;

/// What a request must show.
pub enum HttpAuth {
    /// Nothing. Any program on this machine can use the plugins.
    None,
    /// This bearer token, from this file.
    Token(String, PathBuf),
}

impl HttpAuth {
    /// The token in Corral's state folder, which is made on first use.
    pub fn token_in(home: &Home) -> Result<Self> {
        let file = home.state.join("http-token");
        let mut fresh = [0; 32];
        getrandom::fill(&mut fresh)?;
        home::create_private(&file, format!("{}\n", hex::encode(fresh)).as_bytes())?;
        let text =
            std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let token = text.trim_start_matches('\u{feff}').trim();
        ensure!(
            token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} does not hold a token of at least {SHORTEST_TOKEN} ASCII characters; delete it to get a new one",
            file.display(),
        );
        Ok(Self::Token(token.to_owned(), file))
    }

    pub(super) fn accepts(&self, authorization: Option<&HeaderValue>) -> bool {
        let Self::Token(token, _) = self else { return true };
        let shown = authorization.and_then(|value| value.to_str().ok()?.split_once(' '));
        shown.is_some_and(|(scheme, shown)| {
            scheme.eq_ignore_ascii_case("bearer") && shown.trim().as_bytes().ct_eq(token.as_bytes()).into()
        })
    }
}

/// Tells the operator how clients get in, without the token.
impl fmt::Display for HttpAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("any program on this machine can connect"),
            Self::Token(_, file) => {
                write!(f, "clients send `Authorization: Bearer TOKEN`, with the token in {}", file.display())
            }
        }
    }
}
