//! What is stored: one JSON value for each entry, under its name.

use corral_sdk::{Bucket, Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub text: String,
    pub tags: Vec<String>,
    /// Milliseconds since 1970.
    pub updated: i64,
}

impl Entry {
    pub fn updated_as(&self, format: &str) -> String {
        let time = Timestamp::from_millisecond(self.updated).unwrap_or_default();
        time.strftime(format).to_string()
    }

    /// The entry in full, for the model.
    pub fn shown(&self, name: &str) -> String {
        let tags =
            if self.tags.is_empty() { String::new() } else { format!("; tags: {}", self.tags.join(", ")) };
        format!("## {name} ({}{tags})\n{}\n", self.updated_as("%Y-%m-%d"), self.text)
    }
}

pub fn bucket() -> Result<Bucket> {
    Bucket::open("entries")
}

pub fn missing(name: &str) -> Error {
    Error::not_found(format!("No entry is named {name:?}. Search to find its name."))
}
