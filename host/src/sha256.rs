//! SHA-256 digests, as text.

use sha2::{Digest, Sha256};

/// In hexadecimal.
pub fn of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The hexadecimal part of `sha256:...`, which is safe in a path or a URL.
pub fn parse(text: &str) -> Option<&str> {
    let is_hex = |hex: &&str| hex.len() == 64 && hex.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").filter(is_hex)
}
