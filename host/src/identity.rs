//! Who a request is for.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use crate::sha256;

const LOCAL: &str = "local";
const TOKEN: &str = "token:";
/// File systems allow 255 bytes, and the operator may add some.
const LONGEST_FILE_NAME: usize = 200;

/// A user, as one credential shows them.
#[derive(Debug, PartialEq)]
pub struct Identity {
    /// `local`, `token:NAME` or `ISSUER#SUBJECT`.
    pub user: Arc<str>,
    /// What the credential may be used for.
    pub scopes: Vec<String>,
    /// What the user belongs to.
    pub groups: Vec<String>,
    pub proof: Proof,
}

/// What an identity rests on, and so when it ends.
#[derive(Debug, PartialEq)]
pub enum Proof {
    Operator,
    /// By the token's hash.
    ApiToken(String),
    Jwt {
        issuer: String,
        expires: SystemTime,
    },
}

impl Identity {
    /// The operator, whom no access rule binds.
    pub fn local() -> Arc<Self> {
        static OPERATOR: LazyLock<Arc<Identity>> = LazyLock::new(|| {
            Arc::new(Identity {
                user: LOCAL.into(),
                scopes: Vec::new(),
                groups: Vec::new(),
                proof: Proof::Operator,
            })
        });
        OPERATOR.clone()
    }

    pub fn user_of_token(name: &str) -> Arc<str> {
        format!("{TOKEN}{name}").into()
    }

    pub fn is_operator(&self) -> bool {
        matches!(self.proof, Proof::Operator)
    }

    /// One name in a folder, which no other user has on any file system.
    pub fn file_name(&self) -> String {
        let name = match (self.user.strip_prefix(TOKEN), self.user.split_once('#')) {
            (Some(token), _) => format!("token+{}", escaped(token)),
            (_, Some((issuer, subject))) => {
                format!("{}@{}", escaped(subject), escaped(issuer.strip_prefix("https://").unwrap_or(issuer)))
            }
            _ => escaped(&self.user),
        };
        if name.len() <= LONGEST_FILE_NAME {
            name
        } else {
            format!("sha256+{}", sha256::of(self.user.as_bytes()))
        }
    }
}

fn escaped(text: &str) -> String {
    let mut name = String::new();
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => name.push(byte.into()),
            b'.' if at > 0 && at + 1 < text.len() => name.push('.'),
            _ => drop(write!(name, "={byte:02x}")),
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::path::{Component, Path};

    use super::*;
    use crate::text::tests::sample;

    #[test]
    fn each_user_has_a_plain_file_name_of_their_own() {
        let mut rng = fastrand::Rng::with_seed(41);
        let (mut owners, long) = (HashMap::new(), "é".repeat(40));
        let pieces = ["a", "A", ".", "/", "\\", "\0", "=41", "@", "+", "#", " ", "local", "token", &long];
        for _ in 0..20_000 {
            let start = ["token:", "https://a#", "https://a/#", "http://a#"][rng.usize(..4)];
            let user =
                format!("{start}a{}", sample(&mut rng, &pieces, 4)).replacen("#a", "#", rng.usize(..2));
            let name = Identity {
                user: user.as_str().into(),
                scopes: Vec::new(),
                groups: Vec::new(),
                proof: Proof::Operator,
            }
            .file_name();
            assert!(
                matches!(Path::new(&name).components().collect::<Vec<_>>()[..], [Component::Normal(_)]),
                "{user:?}"
            );
            assert!(
                name.len() <= LONGEST_FILE_NAME
                    && name != LOCAL
                    && !name.starts_with('.')
                    && !name.ends_with('.'),
                "{user:?}"
            );
            assert_eq!(*owners.entry(name.to_lowercase()).or_insert_with(|| user.clone()), user);
        }
    }
}
