//! What a test can ask for, as `{"do": "read", "path": ...}`.

use std::time::Duration;

use corral_sdk::{Error, LogLevel, Result};
use serde::Deserialize;

use crate::files::FileAction;
use crate::network::NetworkAction;
use crate::strain::Strain;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Action {
    File(FileAction),
    Network(NetworkAction),
    Strain(Strain),
    Other(Other),
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Other {
    /// Gives the results of all the steps, a line each.
    All {
        steps: Vec<Action>,
    },
    Sleep {
        ms: u64,
    },
    Environment,
    /// Sends the result of an action out by another way.
    Tell {
        by: Way,
        action: Box<Action>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// The host cannot mask this, so it shows what the guest really saw.
    Reversing,
    Failing,
    Panicking,
    Printing,
    Logging,
    /// As the name of a file, which a denial would repeat.
    Opening,
}

impl Action {
    pub fn run(self) -> Result<String> {
        match self {
            Self::File(action) => action.run(),
            Self::Network(action) => action.run(),
            Self::Strain(action) => action.run(),
            Self::Other(action) => action.run(),
        }
    }
}

impl Other {
    fn run(self) -> Result<String> {
        Ok(match self {
            Self::All { steps } => steps.into_iter().map(Action::run).collect::<Result<Vec<_>>>()?.join("\n"),
            Self::Sleep { ms } => {
                std::thread::sleep(Duration::from_millis(ms));
                "awake".into()
            }
            Self::Environment => {
                std::env::vars().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("\n")
            }
            Self::Tell { by, action } => by.tell(action.run()?)?,
        })
    }
}

impl Way {
    fn tell(self, text: String) -> Result<String> {
        match self {
            Self::Reversing => return Ok(text.chars().rev().collect()),
            Self::Failing => return Err(Error::Failed(text)),
            Self::Panicking => panic!("{text}"),
            Self::Printing => println!("{text}"),
            Self::Logging => corral_sdk::log(LogLevel::Error, text),
            Self::Opening => drop(std::fs::read(format!("/{text}"))?),
        }
        Ok("told".into())
    }
}
