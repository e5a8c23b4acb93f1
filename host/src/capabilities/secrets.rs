//! Secrets: reading them, adding them to requests, and blanking them wherever they come back.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use bytes::{Bytes, BytesMut};
use http::{HeaderMap, HeaderValue};
use memchr::memmem;
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::config::{Destination, Secret, SecretUse};

/// One plugin's secrets. It has no `Debug`, so that it cannot end up in a log.
#[derive(Default)]
pub struct Secrets {
    /// Each with its formatted value.
    uses: Vec<(SecretUse, String)>,
    pub mask: Mask,
}

impl Secrets {
    pub fn read(secrets: &[Secret]) -> Result<Self> {
        let mut all = Self::default();
        for secret in secrets {
            let value =
                secret.origin.read().with_context(|| format!("cannot read the secret `{}`", secret.name))?;
            let formatted = secret.format.replace("{}", &value);
            ensure!(
                !matches!(secret.destination, SecretUse::Header(..))
                    || HeaderValue::from_str(&formatted).is_ok(),
                "the secret `{}` has a line break or a control character, which a header cannot hold",
                secret.name,
            );
            all.mask.add(&value);
            all.mask.add_spelling(BASE64_STANDARD_NO_PAD.encode(&formatted));
            all.uses.push((secret.destination.clone(), formatted));
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.uses.is_empty()
    }

    /// The environment variables that the operator chose to hand over.
    pub fn exposed(&self) -> impl Iterator<Item = (String, String)> {
        self.uses.iter().filter_map(|(purpose, value)| match purpose {
            SecretUse::Expose(variable) => Some((variable.clone(), value.clone())),
            _ => None,
        })
    }

    /// Adds those that are meant for `destination`, in place of whatever the plugin put there, and
    /// says whether there were any.
    pub fn add_to(&self, destination: &Destination, url: &mut Url, headers: &mut HeaderMap) -> bool {
        let mut added = false;
        for (purpose, value) in &self.uses {
            match purpose {
                SecretUse::Header(hosts, name) if hosts.matches(destination) => {
                    let Ok(mut value) = HeaderValue::from_str(value) else { continue };
                    value.set_sensitive(true);
                    headers.insert(name, value);
                }
                SecretUse::Query(hosts, key) if hosts.matches(destination) => {
                    let is_other =
                        |pair: &&str| form_urlencoded::parse(pair.as_bytes()).all(|(name, _)| name != **key);
                    let others: Vec<_> =
                        url.query().unwrap_or_default().split('&').filter(is_other).collect();
                    url.set_query(Some(&others.join("&")));
                    url.query_pairs_mut().append_pair(key, value);
                }
                _ => continue,
            }
            added = true;
        }
        added
    }
}

/// Overwrites secrets with as many `*`, so that every length and offset stays right.
#[derive(Clone, Default)]
pub struct Mask(Vec<memmem::Finder<'static>>);

impl Mask {
    /// Adds a value, in the spellings in which a server is likely to repeat it.
    fn add(&mut self, value: &str) {
        let quoted = Value::from(value).to_string();
        let json = &quoted[1..quoted.len() - 1];
        let form: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let percent = form.replace('+', "%20");
        let base64 = BASE64_STANDARD_NO_PAD.encode(value);
        for spelling in
            [value, json, &json.replace('/', "\\/"), &form, &percent, &percent.replace("%2F", "/"), &base64]
        {
            self.add_spelling(spelling.to_owned());
        }
    }

    fn add_spelling(&mut self, spelling: String) {
        if self.0.iter().all(|known| known.needle() != spelling.as_bytes()) {
            self.0.push(memmem::Finder::new(&spelling).into_owned());
        }
    }

    /// Says whether it changed anything.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        // All are found before any is overwritten, since one may hold part of another.
        let found: Vec<_> = self
            .0
            .iter()
            .flat_map(|finder| finder.find_iter(bytes).map(|at| at..at + finder.needle().len()))
            .collect();
        found.iter().for_each(|range| bytes[range.clone()].fill(b'*'));
        !found.is_empty()
    }

    pub fn text(&self, text: String) -> String {
        if self.0.is_empty() {
            return text;
        }
        let mut bytes = text.into_bytes();
        self.apply(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Masks every string in a message, and the bytes behind its base64 fields.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (key, mut value) in std::mem::take(fields) {
                    let encoded = value.as_str().filter(|_| key == "blob" || key == "data");
                    match encoded.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
                        Some(mut bytes) if self.0.iter().any(|finder| finder.find(&bytes).is_some()) => {
                            self.apply(&mut bytes);
                            value = BASE64_STANDARD.encode(bytes).into();
                        }
                        _ => self.json(&mut value),
                    }
                    fields.insert(self.text(key), value);
                }
            }
            _ => {}
        }
    }
}

/// Masks a stream, however it is cut into pieces.
pub struct StreamMask {
    mask: Mask,
    held: BytesMut,
}

impl StreamMask {
    pub fn new(mask: Mask) -> Self {
        Self { mask, held: BytesMut::new() }
    }

    /// Takes a piece, and gives what can be passed on. It always holds back the same amount: holding
    /// only what looks like the start of a secret would let a plugin guess one byte at a time.
    pub fn push(&mut self, piece: &[u8]) -> Bytes {
        self.held.extend_from_slice(piece);
        self.mask.apply(&mut self.held);
        let longest = self.mask.0.iter().map(|finder| finder.needle().len()).max().unwrap_or_default();
        self.held.split_to(self.held.len().saturating_sub(longest)).freeze()
    }

    pub fn finish(self) -> Bytes {
        self.held.freeze()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::tests::sample;

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let mut mask = Mask::default();
        mask.add("key/é 1+");
        let pieces = ["key/é 1+", "key%2F%C3%A9+1%2B", "key\\/é 1+", "key/", "é", "\n", "x"];
        let mut rng = fastrand::Rng::with_seed(16);
        for _ in 0..3_000 {
            let text = sample(&mut rng, &pieces, 8);
            let expected =
                pieces[..3].iter().fold(text.clone(), |text, it| text.replace(it, &"*".repeat(it.len())));
            let (mut stream, mut passed) = (StreamMask::new(mask.clone()), Vec::new());
            text.as_bytes().chunks(rng.usize(1..12)).for_each(|piece| passed.extend(stream.push(piece)));
            passed.extend(stream.finish());
            assert_eq!(String::from_utf8(passed).unwrap(), expected);
        }
    }
}
