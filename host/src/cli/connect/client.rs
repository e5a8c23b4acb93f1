//! Where each client keeps its servers, and in which format.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::entry::{Edit, Entry, Fault};
use super::{json, toml};
use crate::home::path_from_env;

#[derive(Clone, Copy, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
}

impl Client {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Codex => "Codex",
        }
    }

    pub fn edit(self, text: &str, entry: &Entry) -> Result<Edit, Fault> {
        match self {
            Self::ClaudeDesktop => json::edit(text, "mcpServers", None, entry),
            Self::ClaudeCode | Self::Cursor => json::edit(text, "mcpServers", Some("stdio"), entry),
            Self::Vscode => json::edit(text, "servers", Some("stdio"), entry),
            Self::Codex => toml::edit(text, "mcp_servers", entry),
        }
    }

    pub fn needs_strict_json(self) -> bool {
        matches!(self, Self::ClaudeDesktop | Self::ClaudeCode)
    }

    pub fn user_config(self) -> Result<PathBuf> {
        let path = match self {
            Self::ClaudeDesktop => claude_desktop_config(),
            Self::ClaudeCode => claude_code_config(),
            Self::Cursor => in_home(".cursor").map(|folder| folder.join("mcp.json")),
            Self::Vscode => vscode_data().map(|folder| folder.join("User").join("mcp.json")),
            Self::Codex => path_from_env("CODEX_HOME")
                .or_else(|| in_home(".codex"))
                .map(|folder| folder.join("config.toml")),
        };
        path.with_context(|| {
            format!("cannot find your home folder; name {}'s config with --file", self.title())
        })
    }
}

fn in_home(name: &str) -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(name))
}

fn claude_desktop_config() -> Option<PathBuf> {
    let under = |folder: PathBuf| folder.join("Claude").join("claude_desktop_config.json");
    // Windows gives a packaged app a private copy of %APPDATA%, whose files hide the real ones.
    let packaged = dirs::data_local_dir()
        .map(|local| under(local.join(r"Packages\Claude_pzs8sxrjxfjjc\LocalCache\Roaming")));
    packaged.filter(|file| cfg!(windows) && file.exists()).or_else(|| dirs::config_dir().map(under))
}

fn claude_code_config() -> Option<PathBuf> {
    let moved = path_from_env("CLAUDE_CONFIG_DIR");
    // Claude Code still prefers the file of its early versions.
    let early = moved.clone().or_else(|| in_home(".claude"))?.join(".config.json");
    if early.exists() { Some(early) } else { Some(moved.or_else(dirs::home_dir)?.join(".claude.json")) }
}

fn vscode_data() -> Option<PathBuf> {
    match path_from_env("VSCODE_PORTABLE") {
        Some(portable) => Some(portable.join("user-data")),
        None => Some(path_from_env("VSCODE_APPDATA").or_else(dirs::config_dir)?.join("Code")),
    }
}
