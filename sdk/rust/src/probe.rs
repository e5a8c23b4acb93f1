//! Chooses, at compile time, what a handler's return type means.
//!
//! `String` is serialisable but must be text, and one trait cannot say both. A method call prefers
//! an inherent method to a trait's, so the special cases are inherent and the rest are `fallbacks`.

use crate::{Body, CacheHint, Error, ReadResult, ResourceContents, Result, Round, ToolResult};
use std::marker::PhantomData;

pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T, E> Probe<Result<T, E>> {
    pub fn settle(self, result: Result<T, E>) -> Result<T>
    where
        E: Into<Error>,
    {
        result.map_err(Into::into)
    }

    pub fn settled(self) -> Probe<T> {
        Probe::NEW
    }
}

impl<T> Probe<Round<T>> {
    pub fn round(self, round: Round<T>) -> Round<T> {
        round
    }

    pub fn rounded(self) -> Probe<T> {
        Probe::NEW
    }
}

impl<T: Into<ToolResult>> Probe<T> {
    pub fn tool_result(self, value: T) -> Result<ToolResult> {
        Ok(value.into())
    }

    pub fn output_schema(self) -> Option<String> {
        None
    }
}

impl<T: Readable> Probe<T> {
    pub fn read_result(self, value: T, defaults: ReadDefaults) -> Result<ReadResult> {
        let mut result = value.at(defaults.uri);
        result.cache = result.cache.or(defaults.cache);
        for contents in &mut result.contents {
            if contents.mime_type.is_none() {
                contents.mime_type = defaults.mime_type.map(str::to_owned);
            }
        }
        Ok(result)
    }
}

/// What a resource's result gets, unless it says otherwise.
pub struct ReadDefaults<'a> {
    pub uri: &'a str,
    pub mime_type: Option<&'a str>,
    pub cache: Option<CacheHint>,
}

/// What a resource may return without being turned into JSON.
pub trait Readable {
    fn at(self, uri: &str) -> ReadResult;
}

impl<T: Into<Body>> Readable for T {
    fn at(self, uri: &str) -> ReadResult {
        ResourceContents::new(uri, self).into()
    }
}

impl Readable for ResourceContents {
    fn at(self, _: &str) -> ReadResult {
        self.into()
    }
}

impl Readable for Vec<ResourceContents> {
    fn at(self, _: &str) -> ReadResult {
        self.into()
    }
}

impl Readable for ReadResult {
    fn at(self, _: &str) -> ReadResult {
        self
    }
}

pub mod fallbacks {
    use super::{Probe, ReadDefaults};
    use crate::{ReadResult, Result, Round, ToolResult, schema};
    use schemars::JsonSchema;
    use serde::Serialize;

    pub trait AnyReturnValue<T>: Sized {
        fn settle(self, value: T) -> Result<T> {
            Ok(value)
        }

        fn settled(self) -> Self {
            self
        }

        fn round(self, value: T) -> Round<T> {
            Round::Done(value)
        }

        fn rounded(self) -> Self {
            self
        }

        fn tool_result(self, value: T) -> Result<ToolResult>
        where
            T: Serialize,
        {
            ToolResult::structured(&value)
        }

        fn output_schema(self) -> Option<String>
        where
            T: JsonSchema,
        {
            Some(schema::output_schema::<T>())
        }

        fn read_result(self, value: T, mut defaults: ReadDefaults) -> Result<ReadResult>
        where
            T: Serialize,
        {
            defaults.mime_type.get_or_insert("application/json");
            Probe::<String>::NEW.read_result(serde_json::to_string(&value)?, defaults)
        }
    }

    impl<T> AnyReturnValue<T> for Probe<T> {}
}
