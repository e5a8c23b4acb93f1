//! Why a request gave no result, in words for the model.

use crate::contract::InputKind;

/// The class of an [`Error`], which decides its protocol code, exit code and audit result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No such tool, prompt or resource, or its plugin did not load.
    NotFound,
    /// The arguments cannot be used.
    InvalidArgument,
    /// The state or the answers that came back from an earlier round are not valid.
    InvalidState,
    /// The client cannot answer a question that the call must ask.
    MissingCapability(InputKind),
    /// The plugin reported a failure, trapped or broke the contract.
    Failed,
    /// The host refused an access or the call itself.
    Denied,
    /// The call reached a limit other than `timeout`.
    Limit,
    /// The call reached `timeout`.
    Timeout,
}

/// A failed request. The message names the cause and the next move.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Its class.
    pub kind: ErrorKind,
    /// What the model or the user reads.
    pub message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }
}
