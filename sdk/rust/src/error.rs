//! Why a handler gave no result.

use crate::InputKind;
use crate::bindings::contract::types::Failure;
use std::fmt::{self, Display, Write};

/// What a handler that can fail returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. The model reads its text, so name the cause and the next move.
///
/// `?` turns any standard error into [`Error::Failed`], with its chain of causes. That is why
/// this type cannot itself implement `std::error::Error`.
#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    /// No such tool, prompt or resource.
    NotFound(String),
    /// An argument fits its schema but cannot be used.
    InvalidArgument(String),
    /// The handler must ask a kind of question that the client cannot answer.
    MissingCapability(InputKind),
    /// Anything else.
    Failed(String),
}

impl Error {
    /// Makes an [`Error::NotFound`].
    pub fn not_found(message: impl Display) -> Self {
        Self::NotFound(message.to_string())
    }

    /// Makes an [`Error::InvalidArgument`].
    pub fn invalid_argument(message: impl Display) -> Self {
        Self::InvalidArgument(message.to_string())
    }

    /// Makes an [`Error::Failed`].
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound(text) | Self::InvalidArgument(text) | Self::Failed(text) => f.write_str(text),
            Self::MissingCapability(kind) => write!(f, "the client cannot answer {kind:?}"),
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
            // Writing to a `String` cannot fail.
            let _ = write!(message, ": {cause}");
        }
        Self::Failed(message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(text) => Self::NotFound(text),
            Error::InvalidArgument(text) => Self::InvalidArgument(text),
            Error::MissingCapability(kind) => Self::MissingCapability(kind),
            Error::Failed(text) => Self::Failed(text),
        }
    }
}
