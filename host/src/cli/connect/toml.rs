//! Puts the entry into TOML, keeping its comments and layout.

use std::ops::Range;

use toml_edit::{Document, InlineTable, Item, Table, TableLike, Value};

use super::entry::{Edit, Entry, Fault, NAME};
use crate::config::comments;

pub fn edit(text: &str, servers_key: &str, entry: &Entry) -> Result<Edit, Fault> {
    let parsed = Document::parse(text)
        .map_err(|error| Fault { line: line_of(text, error.span()), problem: error.message().to_owned() })?;
    check_shape(&parsed, servers_key)?;
    let servers = parsed.get(servers_key);
    let is_new = servers.and_then(|servers| servers.get(NAME)).is_none();

    // Appended as text, because the library would put a new table above the file's last comments.
    if is_new && !text.is_empty() && !servers.is_some_and(Item::is_inline_table) {
        let alone = edit("", servers_key, entry)?;
        let gap = if text.ends_with('\n') { "\n" } else { "\n\n" };
        return Ok(Edit { text: format!("{text}{gap}{}", alone.text), ..alone });
    }

    let mut document = parsed.into_mut();
    let mut headless = Table::new();
    headless.set_implicit(true);
    let server = table_at(table_at(document.as_table_mut(), servers_key, headless), NAME, Table::new());
    let mut keys = Vec::new();
    keys.extend(set(server, "command", entry.command.as_str().into()));
    keys.extend(set(server, "args", entry.args.iter().collect()));
    for (variable, value) in &entry.env {
        keys.extend(set(table_at(server, "env", InlineTable::new()), variable, value.into()));
    }
    Ok(Edit { text: document.to_string(), is_new, keys })
}

fn check_shape(document: &Document<&str>, servers_key: &str) -> Result<(), Fault> {
    let mut table: &dyn TableLike = document.as_table();
    for key in [servers_key, NAME, "env"] {
        let Some(item) = table.get(key) else { break };
        table = item.as_table_like().ok_or_else(|| Fault {
            line: line_of(document.raw(), item.span()),
            problem: format!("`{key}` must hold a table"),
        })?;
        if let Some(url) = table.get("url").filter(|_| key == NAME) {
            return Err(Fault::remote_entry(line_of(document.raw(), url.span())));
        }
    }
    Ok(())
}

fn table_at<'a>(parent: &'a mut dyn TableLike, key: &str, empty: impl Into<Item>) -> &'a mut dyn TableLike {
    if !parent.contains_key(key) {
        parent.insert(key, empty.into());
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).expect("the shape was checked")
}

/// Returns the key, unless it already had this value.
fn set(table: &mut dyn TableLike, key: &'static str, value: Value) -> Option<&'static str> {
    if table.get(key).and_then(Item::as_value).is_some_and(|old| is_same(old, &value)) {
        return None;
    }
    comments::set(table, key, value);
    Some(key)
}

fn is_same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::String(old), Value::String(new)) => old.value() == new.value(),
        (Value::Array(old), Value::Array(new)) => {
            old.iter().map(Value::as_str).eq(new.iter().map(Value::as_str))
        }
        _ => false,
    }
}

fn line_of(text: &str, span: Option<Range<usize>>) -> usize {
    1 + text.bytes().take(span.map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count()
}
