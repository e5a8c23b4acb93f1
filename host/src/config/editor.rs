//! Changing the config and its lock together, with the user's comments kept.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::comments;
use super::grant::Grant;
use super::lock::Lock;
use super::syntax::parse_toml_text;
use super::{Config, FORMAT_VERSION};
use crate::text;
use crate::user_file::UserFile;

/// Other editors of this config wait until it is dropped, so ask the user nothing meanwhile.
pub struct Editor {
    pub lock: Lock,
    document: DocumentMut,
    config_file: UserFile,
    lock_file: UserFile,
    turn: Option<File>,
}

impl Editor {
    pub fn open(file: &Path) -> Result<Self> {
        let turn = wait_for_turn(file).with_context(|| format!("cannot edit {}", file.display()))?;
        Ok(Self { turn: Some(turn), ..Self::look(file)? })
    }

    /// For reading alone, which makes no folder and keeps nobody waiting.
    pub fn look(file: &Path) -> Result<Self> {
        let (config_file, lock_file) = (UserFile::read(file)?, UserFile::read(&Lock::beside(file))?);
        parse_toml_text::<toml::Table>(&config_file.text, file)?;
        let mut document: DocumentMut = config_file.text.parse()?;
        if !config_file.exists() {
            document["version"] = i64::from(FORMAT_VERSION).into();
        }
        Ok(Self { lock: Lock::parse(&lock_file)?, document, config_file, lock_file, turn: None })
    }

    /// Where relative paths start.
    pub fn base(&self) -> &Path {
        self.config_file.path.parent().unwrap_or(&self.config_file.path)
    }

    /// The config as it has been edited so far.
    pub fn config(&self) -> Result<Config> {
        Config::parse(&self.document.to_string(), &self.config_file.path, self.lock.clone())
    }

    pub fn names(&self) -> Vec<&str> {
        let plugins = self.document.get("plugins").and_then(Item::as_table_like);
        plugins.into_iter().flat_map(|plugins| plugins.iter().map(|(name, _)| name)).collect()
    }

    pub fn ensure_has(&self, name: &str) -> Result<()> {
        let names = self.names();
        ensure!(
            names.contains(&name),
            "{} has no plugin {name:?}; it has {}",
            self.config_file.path.display(),
            text::listed(names)
        );
        Ok(())
    }

    pub fn ensure_free(&self, name: &str) -> Result<()> {
        ensure!(
            !self.names().contains(&name),
            "the config already has a plugin named `{name}`; run `corral grant {name}` to give it more, \
             `corral update {name}` for a new version, or choose another name with `--name`",
        );
        Ok(())
    }

    /// The `source` of a plugin, as it is written.
    pub fn source(&self, name: &str) -> Option<&str> {
        self.document.get("plugins")?.get(name)?.get("source")?.as_str()
    }

    /// The table at `path`, made if it is missing.
    fn table<'a>(&mut self, path: impl IntoIterator<Item = &'a str>) -> Result<&mut dyn TableLike> {
        const SHAPE: &str = "the config has a value where a table belongs; `corral doctor` shows the line";
        let mut item = self.document.as_item_mut();
        for key in path {
            let is_headed = item.as_table().is_some_and(|table| !table.is_dotted());
            let parent = item.as_table_like_mut().context(SHAPE)?;
            let mut headed = Table::new();
            headed.set_implicit(true);
            let new =
                if is_headed { Item::Table(headed) } else { toml_edit::value(toml_edit::InlineTable::new()) };
            item = parent.entry(key).or_insert(new);
        }
        item.as_table_like_mut().context(SHAPE)
    }

    /// Sets a key of a plugin's table, or of the table `within` it.
    pub fn set(
        &mut self,
        name: &str,
        within: Option<&str>,
        key: &str,
        value: impl Into<Value>,
    ) -> Result<()> {
        comments::set(self.table(["plugins", name].into_iter().chain(within))?, key, value.into());
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        comments::remove_table(&mut self.document, &["plugins"], name);
    }

    pub fn has_token(&self, name: &str) -> bool {
        self.document.get("auth").and_then(|auth| auth.get("tokens")?.get(name)).is_some()
    }

    pub fn add_token(&mut self, name: &str, hash: &str, scopes: &[String], groups: &[String]) -> Result<()> {
        let table = self.table(["auth", "tokens", name])?;
        table.insert("sha256", hash.into());
        for (key, list) in
            [("scopes", scopes), ("groups", groups)].into_iter().filter(|(_, list)| !list.is_empty())
        {
            table.insert(key, toml_edit::value(Array::from_iter(list)));
        }
        Ok(())
    }

    /// `[auth]` stays, or the last token's going would let the default one in.
    pub fn remove_token(&mut self, name: &str) {
        comments::remove_table(&mut self.document, &["auth", "tokens"], name);
        if let Some(auth) = self.document.get_mut("auth").and_then(Item::as_table_mut) {
            let is_empty = |item: &Item| item.as_table_like().is_some_and(TableLike::is_empty);
            if auth.iter().all(|(_, item)| is_empty(item)) {
                auth.set_implicit(false);
                auth.set_dotted(false);
            }
        }
    }

    /// A plugin's grants, as they are written.
    pub fn grants(&self, name: &str) -> Vec<Grant> {
        let allow = self.document.get("plugins").and_then(|plugins| plugins.get(name)?.get("allow"));
        let mut grants = Vec::new();
        for kind in Grant::KINDS {
            let grant = Grant { kind, target: None };
            match allow.and_then(|allow| allow.get(grant.key())?.clone().into_value().ok()) {
                Some(Value::Array(entries)) => {
                    grants.extend(entries.iter().map(|entry| entry_of(&grant, entry)))
                }
                Some(Value::Boolean(on)) if *on.value() => grants.push(grant),
                _ => {}
            }
        }
        grants
    }

    pub fn has_granted(&self, name: &str, grant: &Grant) -> bool {
        self.grants(name).iter().any(|granted| granted.is_same(grant, self.base()))
    }

    pub fn grant(&mut self, name: &str, grant: &Grant) -> Result<()> {
        match &grant.target {
            _ if self.has_granted(name, grant) => Ok(()),
            Some(target) => self.entries(name, grant).map(|entries| comments::push(entries, target)),
            None => self.set(name, Some("allow"), grant.key(), true),
        }
    }

    pub fn revoke(&mut self, name: &str, grant: &Grant) -> Result<()> {
        if grant.is_switch() {
            return self.set(name, Some("allow"), grant.key(), false);
        }
        let base = self.base().to_owned();
        let entries = self.entries(name, grant)?;
        while let Some(index) =
            { entries.iter().position(|entry| entry_of(grant, entry).is_same(grant, &base)) }
        {
            comments::remove_entry(entries, index);
        }
        Ok(())
    }

    fn entries(&mut self, name: &str, grant: &Grant) -> Result<&mut Array> {
        let entries = self
            .table(["plugins", name, "allow"])?
            .entry(grant.key())
            .or_insert(toml_edit::value(Array::new()));
        if entries.is_array_of_tables() {
            entries.make_value();
        }
        entries.as_array_mut().with_context(|| format!("`{}` under `allow` must be a list", grant.key()))
    }

    /// Writes both files, unless the config would not load.
    pub fn save(self) -> Result<()> {
        debug_assert!(self.turn.is_some());
        self.config()?;
        let text = Some(self.document.to_string()).filter(|text| !text.trim().is_empty());
        // A server takes an empty file for one that is still being saved.
        let text = text.unwrap_or_else(|| format!("version = {FORMAT_VERSION}\n"));
        let old_lock = Lock::parse(&self.lock_file)?;
        let config = (text != self.config_file.text).then(|| self.config_file.stage(&text)).transpose()?;
        let lock =
            (self.lock != old_lock).then(|| self.lock_file.stage(&self.lock.to_text()?)).transpose()?;
        // Whichever write is the last to happen, no plugin is left in the config without its pin.
        let is_removal = self.lock.plugins.len() < old_lock.plugins.len();
        let order = if is_removal { [config, lock] } else { [lock, config] };
        order.into_iter().flatten().try_for_each(|staged| staged.commit())
    }
}

/// The grant that an entry makes, in the list of `like`.
fn entry_of(like: &Grant, entry: &Value) -> Grant {
    let long = entry.as_inline_table().and_then(|table| table.get("path").or(table.get("host")));
    Grant { kind: like.kind, target: long.unwrap_or(entry).as_str().map(str::to_owned) }
}

/// The files themselves are replaced, so they cannot carry the lock.
fn wait_for_turn(config: &Path) -> Result<File> {
    let config = std::path::absolute(config)?;
    let folder = config.parent().context("it has no folder")?;
    crate::home::make_private_dir(folder)?;
    let turn = if cfg!(unix) { File::open(folder) } else { File::create(folder.join(".corral-edit")) }?;
    turn.lock()?;
    Ok(turn)
}
